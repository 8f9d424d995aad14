//! Merging from start to end: the sure edges first, and then the others, a batch at a time.

use super::forest::{Component, Forest, Sentinel, Size};
use super::merge_loop::MergeLoop;
use super::perimeters::Perimeters;
use super::predicate::{Criterion, Estimate};
use super::sorter::{Rounds, Sorter, retain};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::graph::buckets::Batch;
use crate::graph::columns::Columns;
use crate::graph::{Edge, Graph, Phase};

/// Merging in progress. It can be paused at its first refusal, and copied there.
pub struct Merging<W, N> {
    forest: Forest<W, N>,
    perimeters: Option<Perimeters>,
    /// No join of the loop was heavier. Those before the loop count once [`Self::may_accept`] asks.
    heaviest_join: W,
    /// The key of the first batch that is not done, if there is one.
    next_key: Option<u32>,
}

impl<W: Weight, N: Size> Merging<W, N> {
    /// Joins the graph's sure edges, and opens the components of `seam`: the vertices that have
    /// edges outside the graph.
    pub fn new(
        graph: &impl Graph<W>,
        mut forest: Forest<W, N>,
        seam: &[u32],
        mut perimeters: Option<Perimeters>,
    ) -> Result<Self> {
        debug_assert_eq!(graph.vertices(), forest.vertices());
        graph.for_sure_edges(|edges| join_all(&mut forest, edges, &mut perimeters))?;
        forest.edit(|trees| {
            for &vertex in seam {
                let [root, _] = trees.roots([vertex; 2]);
                if root != Sentinel::Open.id(graph.vertices()) {
                    trees.open(root);
                }
            }
        });
        Ok(Self { forest, perimeters, heaviest_join: W::zero(), next_key: Some(0) })
    }

    pub fn copy(&self) -> Result<Self> {
        let perimeters = self.perimeters.as_ref().map(Perimeters::copy).transpose()?;
        Ok(Self { forest: self.forest.copy()?, perimeters, ..*self })
    }

    /// Goes on until an edge would be refused, and returns whether there is one.
    ///
    /// Up to there, every larger `k` does just the same, and edges outside the minimum spanning
    /// tree do nothing. Resuming repeats a part of the last batch, which changes nothing.
    pub fn until_refusal(&mut self, graph: &impl Graph<W>, criterion: &Criterion) -> Result<bool> {
        self.take_batches(graph, criterion, true)?;
        Ok(self.next_key.is_some())
    }

    /// Each vertex's root so far, followed by padding. All open components have the same.
    pub fn roots(&mut self) -> &[u32] {
        self.forest.flatten();
        self.forest.parents()
    }

    /// Makes all the remaining joins between closed components.
    pub fn finish(mut self, graph: &impl Graph<W>, criterion: &Criterion) -> Result<Forest<W, N>> {
        self.take_batches(graph, criterion, false)?;
        Ok(self.forest)
    }

    /// Takes batches until they run out, no component can accept any more, or the loop halts.
    fn take_batches(
        &mut self,
        graph: &impl Graph<W>,
        criterion: &Criterion,
        halts: bool,
    ) -> Result<()> {
        let Some(first_key) = self.next_key else { return Ok(()) };
        let Rounds { batches, mut sorters } = Rounds::new(graph, first_key, Phase::Merging)?;
        for round in batches.chunks(sorters.len()) {
            if !self.may_accept(criterion, &round[0]) {
                return criterion.check();
            }
            let sorted = self.sort(graph, &mut sorters, round, criterion, halts)?;
            for (batch, edges) in round.iter().zip(sorted) {
                if !self.merge(edges, criterion, halts)? {
                    return criterion.check();
                }
                self.next_key = Some(batch.keys.end);
            }
        }
        self.next_key = None;
        criterion.check()
    }

    /// False if the batch is too heavy even for the highest limit that a component could have.
    fn may_accept(&mut self, criterion: &Criterion, batch: &Batch) -> bool {
        let refuses = |internal| {
            criterion.estimate().surely_refuses(batch.floor(), Component { size: 1u32, internal })
        };
        // Unless `k` is small, no batch is that heavy, and the components are never read.
        if refuses(self.heaviest_join) {
            let components = &self.forest.components()[..self.forest.vertices()];
            let internals = components.iter().map(|component| component.internal.order());
            self.heaviest_join = W::from_order(vectorized!(internals.fold(0, u64::max)));
        }
        !refuses(self.heaviest_join)
    }

    /// Screens the batches of a round, and sorts what is left.
    ///
    /// An edge within a component is always dropped. One that is sure to be refused is dropped
    /// too, unless the loop must halt at it.
    fn sort<'s>(
        &mut self,
        graph: &impl Graph<W>,
        sorters: &'s mut [Sorter<W>],
        round: &[Batch],
        criterion: &Criterion,
        halts: bool,
    ) -> Result<Vec<&'s mut [Edge<W>]>> {
        let forest = &mut self.forest;
        // Only the sentinel of the frozen components has a higher id.
        let last_end = Sentinel::Open.id(forest.vertices());
        // A limit may still rise during the round, unless it lies below all of the round's edges.
        let floor: W = round[0].floor();
        // Testing limits pays once a lone vertex refuses, since most edges are then refused.
        let tests_limits = !halts && floor > criterion.lone_limit();
        let drain = |forest: &Forest<W, N>, columns: &mut Columns<W>, survivors: &mut [Edge<W>]| {
            let count = columns.drain_crossing(last_end, survivors);
            if !tests_limits {
                return count;
            }
            retain_acceptable(forest, &mut survivors[..count], criterion.estimate(), floor)
        };
        if sorters.len() == 1 {
            return Ok(vec![sorters[0].sort(graph, &round[0], |columns, survivors| {
                forest.climb(columns.ends_mut());
                drain(forest, columns, survivors)
            })?]);
        }
        parallel::map(sorters.iter_mut().zip(round), |(sorter, batch)| {
            sorter.sort(graph, batch, |columns, survivors| {
                forest.look_up(columns.ends_mut());
                drain(forest, columns, survivors)
            })
        })
    }

    /// Runs the merge loop. Returns false if it halts.
    fn merge(&mut self, edges: &[Edge<W>], criterion: &Criterion, halts: bool) -> Result<bool> {
        let (forest, perimeters) = (&mut self.forest, self.perimeters.as_mut());
        let joins_before = forest.joins().len();
        let is_through = MergeLoop { forest, perimeters, criterion, halts }.take(edges)?;
        if let Some(last) = edges.last()
            && self.forest.joins().len() > joins_before
        {
            self.heaviest_join = self.heaviest_join.greater(last.weight);
        }
        Ok(is_through)
    }
}

/// Joins the ends of sure edges.
pub fn join_all<W: Weight, N: Size>(
    forest: &mut Forest<W, N>,
    edges: &[Edge<W>],
    perimeters: &mut Option<Perimeters>,
) {
    forest.edit(|trees| {
        for edge in edges {
            let [a, b] = trees.roots(edge.ends);
            if a != b {
                let join = trees.unite([a, b], edge.weight);
                if let Some(perimeters) = perimeters {
                    perimeters.join(join.child, join.parent);
                }
            }
        }
    });
}

/// Keeps at the front the edges whose ends may both accept a weight of `floor`, and counts them.
fn retain_acceptable<W: Weight, N: Size>(
    forest: &Forest<W, N>,
    edges: &mut [Edge<W>],
    estimate: Estimate<W>,
    floor: W,
) -> usize {
    let (parents, components) = (forest.parents(), forest.components());
    // The screen may have stopped short of the root, and only a root's component is up to date.
    let refuses = |end: usize| {
        (parents[end] as usize == end) & estimate.surely_refuses(floor, components[end])
    };
    retain(edges, |Edge { ends: [a, b], .. }| !(refuses(a as usize) | refuses(b as usize)))
}
