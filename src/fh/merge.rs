//! Feeds a graph's edges to the merge loop: batch by batch, screened, then sorted.

use super::forest::{Component, Forest, Size};

use super::partition::Partition;
use super::threshold::Criterion;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use crate::graph::buckets::batches;
use crate::graph::{Edge, Graph};
use crate::primitives::sort::radix_sort;
use std::ops::Range;

/// Smaller batches are screened against fresher components, but cost more to set up.
const FEWEST_IN_BATCH: usize = 512;
/// Runs of equal weights at least this long are worth a second pass.
const LONG_TIE: usize = 16;

/// The partition of a whole graph whose vertices all start alone.
pub fn partition<W: Weight>(graph: &impl Graph<W>, criterion: &Criterion) -> Result<Partition<W>> {
    let lone = Component { size: 1u32, internal: W::zero() };
    let forest =
        Forest::new(graph.vertices(), criterion, None, |components| components.fill(lone))?;
    merge_all(graph, forest, &[])
}

/// Makes every join that a part of a graph can vouch for. `pinned` are the vertices that have
/// edges outside the part.
pub(super) fn merge_all<W: Weight, N: Size>(
    graph: &impl Graph<W>,
    forest: Forest<W, N>,
    pinned: &[u32],
) -> Result<Partition<W>> {
    let mut merger = Merger { forest, pinned, is_opened: false };
    merger.forest.halts = graph.holds_back();
    if let Some(key) = merger.feed(graph, 0)? {
        // Nothing has been refused yet, so edges that come a second time do no harm.
        graph.release(key)?;
        merger.forest.halts = false;
        merger.feed(graph, key)?;
    }
    merger.open_pinned();
    Partition::new(merger.forest, graph)
}

struct Merger<'a, W, N> {
    forest: Forest<'a, W, N>,
    pinned: &'a [u32],
    is_opened: bool,
}

impl<W: Weight, N: Size> Merger<'_, W, N> {
    /// Takes the edges from `first_key` on. Returns the key to resume at, if the forest halts.
    fn feed(&mut self, graph: &impl Graph<W>, first_key: u32) -> Result<Option<u32>> {
        let batches = batches(&graph.bounds(), first_key, FEWEST_IN_BATCH);
        if !self.forest.halts {
            self.forest.expect_refusals(batches.iter().map(|batch| batch.len).sum())?;
        }
        let longest = batches.iter().map(|batch| batch.len).max().unwrap_or(0);
        let (mut survivors, mut spare) = (Buffer::stale(longest)?, Buffer::stale(longest)?);
        let (mut counts, mut resume_at) = (Vec::new(), first_key);
        for batch in batches {
            let mut count = 0;
            for edges in graph.edges(&batch) {
                parallel::check()?;
                count += self.forest.screen(edges, &mut survivors[count..]);
            }
            let survivors = &mut survivors[..count];
            let next_key = batch.keys.end;
            let (key, order) = (|e: &Edge<W>| e.weight.key(), |e: &Edge<W>| e.weight.order());
            radix_sort(survivors, &mut spare, &mut counts, batch.keys, key, order);
            if !self.offer(survivors)? {
                return Ok(Some(resume_at));
            }
            resume_at = next_key;
        }
        Ok(None)
    }

    /// Takes the next edges, sorted, and tells whether the forest got through them.
    ///
    /// Openness spreads along edges, and whatever it reaches is left for later. So it is held back
    /// for as long as the order allows.
    fn offer(&mut self, mut edges: &[Edge<W>]) -> Result<bool> {
        if !self.is_opened {
            // Every component accepts a weight of 0, whatever lies outside.
            let free;
            (free, edges) = edges.split_at(edges.partition_point(|edge| edge.weight.order() == 0));
            self.merge::<true>(free)?;
            if !edges.is_empty() {
                self.open_pinned();
            }
        }
        // Equal weights may be taken in any order, so their joins go first.
        while !self.pinned.is_empty()
            && let Some(tie) = long_tie(edges)
        {
            let (lighter, tied) = (&edges[..tie.start], &edges[tie.clone()]);
            if !(self.merge::<true>(lighter)?
                && self.merge::<false>(tied)?
                && self.merge::<true>(tied)?)
            {
                return Ok(false);
            }
            edges = &edges[tie.end..];
        }
        self.merge::<true>(edges)
    }

    fn open_pinned(&mut self) {
        if !std::mem::replace(&mut self.is_opened, true) {
            self.forest.open(self.pinned);
        }
    }

    fn merge<const FINAL: bool>(&mut self, edges: &[Edge<W>]) -> Result<bool> {
        for edges in edges.chunks(STRIDE) {
            parallel::check()?;
            if !self.forest.merge::<FINAL>(edges) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The first long run of equal weights that a quick look finds.
fn long_tie<W: Weight>(edges: &[Edge<W>]) -> Option<Range<usize>> {
    let order = |edge: &Edge<W>| edge.weight.order();
    let is_tied = |run: &&[Edge<W>; LONG_TIE]| order(&run[0]) == order(&run[LONG_TIE - 1]);
    let tied = order(&edges.as_chunks().0.iter().find(is_tied)?[0]);
    Some(edges.partition_point(|e| order(e) < tied)..edges.partition_point(|e| order(e) <= tied))
}
