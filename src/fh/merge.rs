//! Feeds a graph's edges to the merge loop: batch by batch, screened, then sorted.

use super::forest::{Component, Forest, Size};
use super::outline::Outlines;
use super::partition::Partition;
use super::threshold::Criterion;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use crate::graph::buckets::{Buckets, batches};
use crate::graph::{Edge, Graph};
use crate::primitives::sort::radix_sort;
use std::cmp::Ordering;

/// Smaller batches are screened against fresher components, but cost more to set up.
const FEWEST_IN_BATCH: usize = 512;
/// Runs of equal weights at least this long are worth a second pass.
const LONG_TIE: usize = 16;

/// A graph, or a part of one, ready to be segmented.
pub struct Task<'a, W: Weight, G: Graph<W>> {
    pub graph: &'a G,
    pub buckets: &'a [Buckets<G::Entry>],
    pub vertices: usize,
    /// The vertices that have edges outside this part.
    pub pinned: &'a [u32],
    /// The length of a row, if the vertices are a whole 2-D picture's pixels.
    pub width: Option<usize>,
}

/// The partition of a whole graph whose vertices all start alone.
pub fn partition<W: Weight, G: Graph<W>>(
    graph: &G,
    buckets: &[Buckets<G::Entry>],
    vertices: usize,
    criterion: &Criterion,
) -> Result<Partition<W>> {
    let lone = Component { size: 1u32, internal: W::zero() };
    let task = Task { graph, buckets, vertices, pinned: &[], width: None };
    task.run(criterion, |components| components.fill(lone))
}

impl<W: Weight, G: Graph<W>> Task<'_, W, G> {
    /// Makes every join that this part of the graph can vouch for. `initial` writes each vertex's
    /// size and internal difference; an unpinned vertex of size 0 is masked.
    pub(super) fn run<N: Size>(
        &self,
        criterion: &Criterion,
        initial: impl FnOnce(&mut [Component<W, N>]),
    ) -> Result<Partition<W>> {
        let batches = batches(self.buckets, FEWEST_IN_BATCH);
        let edges = batches.iter().map(|batch| batch.len).sum();
        let width = self.width.filter(|_| criterion.needs_perimeter());
        let outlines = width.map(|width| Outlines::new(self.vertices, width)).transpose()?;
let mut merger = Merger {
            forest: Forest::new(self.vertices, edges, criterion, outlines, initial)?,
pinned: self.pinned,
            is_opened: false,
        };
        let longest = batches.iter().map(|batch| batch.len).max().unwrap_or(0);
        let (mut survivors, mut spare) = (Buffer::stale(longest)?, Buffer::stale(longest)?);
        let mut counts = Vec::new();
        for batch in batches {
            let mut count = 0;
            for entries in self.buckets.iter().flat_map(|part| part.entries(&batch).chunks(STRIDE))
            {
                parallel::check()?;
                count += merger.forest.screen(self.graph, entries, &mut survivors[count..]);
            }
            let survivors = &mut survivors[..count];
            let key = |edge: &Edge<W>| edge.weight.key();
            radix_sort(survivors, &mut spare, &mut counts, batch.keys, key, |a, b| {
                self.order(a, b)
            });
            merger.offer(survivors)?;
        }
        merger.open_pinned();
        criterion.check()?;
        drop((survivors, spare));
        Partition::new(merger.forest, self.graph, criterion.min_size)
    }

    #[inline(always)]
    fn order(&self, a: &Edge<W>, b: &Edge<W>) -> Ordering {
        let (first, second) = (a.weight, b.weight);
        if first < second {
            Ordering::Less
        } else if first > second {
            Ordering::Greater
        } else {
            self.graph.rank(a.id).cmp(&self.graph.rank(b.id))
        }
    }
}

struct Merger<'a, W, N> {
forest: Forest<'a, W, N>,
pinned: &'a [u32],
    is_opened: bool,
}

impl<W: Weight, N: Size> Merger<'_, W, N> {
    /// Takes the next edges, sorted. Openness spreads along edges, and whatever it reaches is left
    /// for later, so it is held back as long as the order allows.
    fn offer(&mut self, mut edges: &[Edge<W>]) -> Result<()> {
        if !self.is_opened {
            // Every component accepts a weight of 0, whatever lies outside.
            let free;
            (free, edges) = edges.split_at(edges.partition_point(|e| { e.weight }.is_zero()));
            self.merge::<true>(free)?;
            if !edges.is_empty() {
                self.open_pinned();
            }
        }
        if self.pinned.is_empty() {
            return self.merge::<true>(edges);
        }
        // Equal weights may be taken in any order, so their joins go first.
        while let Some(window) = (edges.windows(LONG_TIE).step_by(LONG_TIE))
            .find(|window| { window[0].weight } == { window[LONG_TIE - 1].weight })
        {
            let weight = window[0].weight;
            let (lighter, rest) = edges.split_at(edges.partition_point(|e| { e.weight } < weight));
            let tie;
            (tie, edges) = rest.split_at(rest.partition_point(|edge| { edge.weight } == weight));
            self.merge::<true>(lighter)?;
            self.merge::<false>(tie)?;
            self.merge::<true>(tie)?;
        }
        self.merge::<true>(edges)
    }

    fn open_pinned(&mut self) {
        if !std::mem::replace(&mut self.is_opened, true) {
            self.forest.open(self.pinned);
        }
    }

    fn merge<const FINAL: bool>(&mut self, edges: &[Edge<W>]) -> Result<()> {
        edges.chunks(STRIDE).try_for_each(|edges| parallel::check().map(|()| self.forest.merge::<FINAL>(edges)))
    }
}
