//! The paper's merge loop, and the batches that feed it.

use super::feed::{FEWEST_IN_BATCH, Feed, batches};
use super::forest::{Component, Sentinel, Size};
use super::judge::{Judge, retain_joinable};
use super::merge::{Merging, Refused};
use super::threshold::Criterion;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use crate::graph::buckets::Batch;
use crate::graph::{Edge, Graph, Reader};
use std::ops::Range;

/// Runs of equal weights at least this long are worth a second pass.
const LONG_TIE: usize = 16;
/// Once more than one edge in this many is listed for the sweep, it is faster to read them again.
const LISTED_SHARE: usize = 8;

/// What a pass does about an edge that is refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnRefusal {
    /// Stops before it. No edge that would be refused may be screened out unseen.
    Halt,
    /// Lists it for the sweep.
    List,
    Ignore,
}

/// A stretch of a [`Merging`] under one criterion.
pub struct Pass<'a, W, N> {
    state: &'a mut Merging<W, N>,
    criterion: &'a Criterion<'a>,
    on_refusal: OnRefusal,
    /// Has room for one more.
    listed: Buffer<Edge<W>>,
    listed_count: usize,
}

impl<'a, W: Weight, N: Size> Pass<'a, W, N> {
    pub fn new(
        state: &'a mut Merging<W, N>,
        criterion: &'a Criterion,
        on_refusal: OnRefusal,
    ) -> Result<Self> {
        Ok(Self { state, criterion, on_refusal, listed: Buffer::stale(1)?, listed_count: 0 })
    }

    /// Takes batches until they run out, no component can accept any more, or it halts.
    pub fn feed(mut self, graph: &impl Graph<W>) -> Result<Refused<W>> {
        let Some(first_key) = self.state.next_key.take() else {
            return Ok(Refused { listed: Buffer::stale(0)?, unlisted_from: None });
        };
        let batches = batches(graph, first_key, FEWEST_IN_BATCH);
        let mut feed = Feed::new(&batches, Reader::Merging)?;
        if self.on_refusal == OnRefusal::List {
            self.listed = Buffer::stale(batches.iter().map(|batch| batch.len).sum::<usize>() + 1)?;
        }
        let (mut done, mut unlisted_from) = (first_key, None);
        for batch in batches {
            let listed_before = self.listed_count;
            if !self.take_batch(graph, &mut feed, &batch)? {
                (self.state.next_key, unlisted_from) = (Some(done), unlisted_from.or(Some(done)));
                break;
            }
            done = batch.keys.end;
            let abound = (self.listed_count - listed_before) * LISTED_SHARE > batch.len;
            if self.on_refusal == OnRefusal::List
                && (self.lone_vertices_refuse(&batch) || (abound && !self.state.has_open))
            {
                (self.on_refusal, unlisted_from) = (OnRefusal::Ignore, Some(done));
            }
        }
        self.criterion.check()?;
        self.listed.truncate(self.listed_count);
        Ok(Refused { listed: self.listed, unlisted_from })
    }

    /// From such a batch on, most edges are refused.
    fn lone_vertices_refuse(&self, batch: &Batch) -> bool {
        W::floor_of(batch.keys.start) > self.criterion.lone_limit()
    }

    /// Returns false if it halts, or if no component can accept any more.
    fn take_batch(
        &mut self,
        graph: &impl Graph<W>,
        feed: &mut Feed<W>,
        batch: &Batch,
    ) -> Result<bool> {
        let (estimate, floor) = (self.criterion.estimate(), W::floor_of(batch.keys.start));
        if estimate.surely_refuses(floor, self.state.heaviest_join, 1) {
            return Ok(false);
        }
        let ignores = self.on_refusal == OnRefusal::Ignore;
        let is_worth_testing = ignores && self.lone_vertices_refuse(batch);
        let forest = &mut self.state.forest;
        let last_node = if ignores { Sentinel::Open.id(forest.vertices()) } else { u32::MAX };
        let edges = feed.sorted(graph, batch, |columns, survivors| {
            forest.climb(columns.ends_mut());
            let count = columns.drain_between(last_node, survivors);
            if !is_worth_testing {
                return count;
            }
            retain_joinable(forest, &mut survivors[..count], estimate, floor)
        })?;
        let joins = forest.joins().len();
        let is_through = self.offer(edges)?;
        if let Some(last) = edges.last()
            && self.state.forest.joins().len() > joins
        {
            self.state.heaviest_join = self.state.heaviest_join.greater(last.weight);
        }
        Ok(is_through)
    }

    /// Takes the next edges, sorted. Returns false if it halts.
    ///
    /// Openness spreads along edges, and whatever it reaches is left for later. Equal weights may
    /// be taken in any order, so their joins go first.
    fn offer(&mut self, mut edges: &[Edge<W>]) -> Result<bool> {
        while self.state.has_open
            && let Some(tie) = long_tie(edges)
        {
            let (lighter, tied) = (&edges[..tie.start], &edges[tie.clone()]);
            if !(self.take::<true>(lighter)?
                && self.take::<false>(tied)?
                && self.take::<true>(tied)?)
            {
                return Ok(false);
            }
            edges = &edges[tie.end..];
        }
        self.take::<true>(edges)
    }

    fn take<const FINAL: bool>(&mut self, edges: &[Edge<W>]) -> Result<bool> {
        for edges in edges.chunks(STRIDE) {
            parallel::check()?;
            let is_through =
                match self.state.outlines.is_some() || self.state.forest.outgrows_cache() {
                    false => self.merge_loop::<FINAL, false>(edges),
                    true => self.merge_loop::<FINAL, true>(edges),
                };
            if !is_through {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Without `FINAL`, only joins are made, and the same edges must be offered again. Without
    /// `EXTRAS`, the usual loop is spared the outlines and the look ahead.
    #[inline(never)]
    fn merge_loop<const FINAL: bool, const EXTRAS: bool>(&mut self, edges: &[Edge<W>]) -> bool {
        let (criterion, halts) = (self.criterion, self.on_refusal == OnRefusal::Halt);
        let listed_below = if self.on_refusal == OnRefusal::List { criterion.min_size } else { 0 };
        let estimate = criterion.estimate();
        let mut judge = Judge { criterion, estimate, outlines: self.state.outlines.as_mut() };
        let (listed, mut listed_count) = (&mut *self.listed, self.listed_count);
        let is_through = self.state.forest.edit(|trees| {
            let open = trees.sentinel(Sentinel::Open);
            for (index, edge) in edges.iter().enumerate() {
                if EXTRAS {
                    trees.look_ahead(&edges[index..]);
                    if let (Some(outlines), Some(later)) = (&judge.outlines, edges.get(index + 8)) {
                        outlines.look_ahead(later.ends);
                    }
                }
                let ([a, b], weight) = (trees.roots(edge.ends), edge.weight);
                let accepts =
                    |c: Component<W, N>| estimate.surely_accepts(weight, c.internal, c.size.into());
                let is_accepted = accepts(trees.component(a)) & accepts(trees.component(b));
                let is_refused = if a == b {
                    continue;
                } else if !is_accepted && judge.freeze(trees, weight, [a, b], halts) {
                    true
                } else if a.max(b) < open {
                    let [smaller, larger] = trees.unite(a, b, weight);
                    if EXTRAS && let Some(outlines) = &mut judge.outlines {
                        outlines.join(smaller.id(), larger.id());
                    }
                    continue;
                } else {
                    a.max(b) > open
                };
                if is_refused && halts {
                    return false;
                } else if FINAL && is_refused {
                    listed[listed_count] = Edge { ends: [a.id(), b.id()], ..*edge };
                    listed_count += usize::from(trees.smaller_size(a, b) < listed_below);
                } else if FINAL {
                    trees.hang(a.min(b), open);
                }
            }
            true
        });
        self.listed_count = listed_count;
        is_through
    }
}

/// The first long run of equal weights that a quick look finds.
fn long_tie<W: Weight>(edges: &[Edge<W>]) -> Option<Range<usize>> {
    let order = |edge: &Edge<W>| edge.weight.order();
    let is_tied = |run: &&[Edge<W>; LONG_TIE]| order(&run[0]) == order(&run[LONG_TIE - 1]);
    let tied = order(&edges.as_chunks().0.iter().find(is_tied)?[0]);
    Some(edges.partition_point(|e| order(e) < tied)..edges.partition_point(|e| order(e) <= tied))
}
