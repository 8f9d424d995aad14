//! Merging on a whole graph or on a part of one, from the sure joins to the last refusal.

use super::forest::{Forest, Sentinel, Size};
use super::outline::Outlines;
use super::pass::{OnRefusal, Pass};
use super::threshold::Criterion;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::graph::{Edge, Graph};

/// The edges that merging leaves to the minimum-size sweep.
pub struct Refused<W> {
    /// Those that it refused while an end may have been small, by weight. Their ends are the roots
    /// of that time, which may be sentinels.
    pub listed: Buffer<Edge<W>>,
    /// From this key on, so many were refused that the sweep reads the graph itself.
    pub unlisted_from: Option<u32>,
}

/// A run of the merge loop over a part of a graph, which can be paused and copied.
pub struct Merging<W, N> {
    pub(super) forest: Forest<W, N>,
    pub(super) outlines: Option<Outlines>,
    pub(super) has_open: bool,
    /// No component's internal difference is above this.
    pub(super) heaviest_join: W,
    /// The key of the first batch that is not done, if there is one.
    pub(super) next_key: Option<u32>,
}

impl<W: Weight, N: Size> Merging<W, N> {
    /// Joins the graph's sure edges. `pinned` are the vertices that have edges outside the part.
    pub fn new(
        graph: &impl Graph<W>,
        mut forest: Forest<W, N>,
        pinned: &[u32],
        mut outlines: Option<Outlines>,
    ) -> Result<Self> {
        graph.for_sure_edges(|edges| join_all(&mut forest, edges, &mut outlines))?;
        forest.edit(|trees| {
            for &vertex in pinned {
                trees.hang(trees.roots([vertex; 2])[0], trees.sentinel(Sentinel::Open));
            }
        });
        let internals = forest.components().iter().map(|component| component.internal.order());
        let heaviest_join = W::from_order(vectorized!(internals.fold(0, u64::max)));
        Ok(Self {
            forest,
            outlines,
            has_open: !pinned.is_empty(),
            heaviest_join,
            next_key: Some(0),
        })
    }

    /// Goes on until an edge would be refused, and returns the key to resume at.
    ///
    /// Up to there, every larger `k` does just the same, and edges outside the minimum spanning
    /// tree do nothing. Edges that come a second time on resuming do nothing either.
    pub fn until_refusal(
        &mut self,
        graph: &impl Graph<W>,
        criterion: &Criterion,
    ) -> Result<Option<u32>> {
        Pass::new(self, criterion, OnRefusal::Halt)?.feed(graph)?;
        Ok(self.next_key)
    }

    /// Makes every other join that the part can vouch for.
    pub fn finish(
        mut self,
        graph: &impl Graph<W>,
        criterion: &Criterion,
    ) -> Result<(Forest<W, N>, Refused<W>)> {
        let on_refusal = if criterion.min_size > 0 { OnRefusal::List } else { OnRefusal::Ignore };
        let refused = Pass::new(&mut self, criterion, on_refusal)?.feed(graph)?;
        Ok((self.forest, refused))
    }

    pub fn copy(&self) -> Result<Self> {
        let outlines = self.outlines.as_ref().map(Outlines::copy).transpose()?;
        Ok(Self { forest: self.forest.copy()?, outlines, ..*self })
    }
}

fn join_all<W: Weight, N: Size>(
    forest: &mut Forest<W, N>,
    edges: &[Edge<W>],
    outlines: &mut Option<Outlines>,
) {
    forest.edit(|trees| {
        for edge in edges {
            let [a, b] = trees.roots(edge.ends);
            if a != b {
                let [smaller, larger] = trees.unite(a, b, edge.weight);
                if let Some(outlines) = outlines {
                    outlines.join(smaller.id(), larger.id());
                }
            }
        }
    });
}
