//! The paper's merge loop, on a whole graph or on a part of one.

use super::feed::Feed;
use super::forest::{Component, Forest, Node, Sentinel, Size, Trees};
use super::outline::Outlines;
use super::threshold::{Criterion, Estimate, Extent};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use crate::graph::{Edge, Graph};
use bytemuck::{Pod, Zeroable};
use std::hint::select_unpredictable;
use std::ops::Range;

/// Runs of equal weights at least this long are worth a second pass.
const LONG_TIE: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Refusal<W> {
    pub weight: W,
    pub id: u32,
}

/// The edges that merging leaves to the minimum-size sweep.
pub struct Refused<W> {
    /// Those that it refused, by weight, but for some between large components.
    pub listed: Buffer<Refusal<W>>,
    /// If no component could accept any more, it did not look at the edges from this key on.
    pub unseen_from: Option<u32>,
}

/// Makes every join that a part of a graph can vouch for. `pinned` are the vertices that have
/// edges outside the part.
pub fn merge<W: Weight, N: Size>(
    graph: &impl Graph<W>,
    forest: &mut Forest<W, N>,
    pinned: &[u32],
    criterion: &Criterion,
    mut outlines: Option<Outlines>,
) -> Result<Refused<W>> {
    graph.for_sure_edges(|edges| join_all(forest, edges, &mut outlines))?;
    forest.edit(|trees| {
        for &vertex in pinned {
            trees.hang(trees.roots([vertex; 2])[0], trees.sentinel(Sentinel::Open));
        }
    });
    let internals = forest.components().iter().map(|component| component.internal.order());
    let mut merger = Merger {
        heaviest_join: W::from_order(internals.max().unwrap_or(0)),
        forest,
        has_open: !pinned.is_empty(),
        halts: graph.holds_back(),
        judge: Judge { criterion, estimate: criterion.estimate(), outlines },
        refused: Buffer::stale(1)?,
        refused_count: 0,
    };
    let mut ending = merger.feed(graph, 0)?;
    if let Ending::Halted(key) = ending {
        // Nothing has been refused yet, so the edges that come a second time do no harm.
        graph.release(key)?;
        merger.halts = false;
        ending = merger.feed(graph, key)?;
    }

    criterion.check()?;
    merger.refused.truncate(merger.refused_count);
    let unseen_from = if let Ending::Exhausted(key) = ending { Some(key) } else { None };
    Ok(Refused { listed: merger.refused, unseen_from })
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

/// Why feeding stopped, and the key of the first batch that is not done.
enum Ending {
    Complete,
    /// An edge was about to be refused, so the graph's held-back edges are needed.
    Halted(u32),
    /// Every component refuses all that is left.
    Exhausted(u32),
}

struct Merger<'a, W, N> {
    forest: &'a mut Forest<W, N>,
    has_open: bool,
    /// Stop at the first edge that would be refused.
    halts: bool,
    judge: Judge<'a, W>,
    /// No component's internal difference is above this.
    heaviest_join: W,
    refused: Buffer<Refusal<W>>,
    refused_count: usize,
}

impl<W: Weight, N: Size> Merger<'_, W, N> {
    fn feed(&mut self, graph: &impl Graph<W>, first_key: u32) -> Result<Ending> {
        let mut feed = Feed::new(graph, first_key)?;
        if !self.halts && self.judge.criterion.min_size > 1 {
            self.refused = Buffer::stale(feed.batches.iter().map(|b| b.len).sum::<usize>() + 1)?;
        }
        let mut done = first_key;
        for batch in std::mem::take(&mut feed.batches) {
            let floor = W::floor_of(batch.keys.start);
            if self.judge.estimate.surely_refuses(floor, self.heaviest_join, 1) {
                return Ok(Ending::Exhausted(done));
            }
            let joins = self.forest.joins().len();
            let edges = feed.sorted(self.forest, &batch, graph.edges(&batch), |_| true)?;
            let is_through = self.offer(edges)?;
            if let Some(last) = edges.last()
                && self.forest.joins().len() > joins
            {
                self.heaviest_join = self.heaviest_join.greater(last.weight);
            }
            if !is_through {
                return Ok(Ending::Halted(done));
            }
            done = batch.keys.end;
        }
        Ok(Ending::Complete)
    }

    /// Takes the next edges, sorted. Returns false if it halts.
    ///
    /// Openness spreads along edges, and whatever it reaches is left for later. Equal weights may
    /// be taken in any order, so their joins go first.
    fn offer(&mut self, mut edges: &[Edge<W>]) -> Result<bool> {
        while self.has_open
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
            let is_through = match self.judge.outlines {
                None => self.merge_loop::<FINAL, false>(edges),
                Some(_) => self.merge_loop::<FINAL, true>(edges),
            };
            if !is_through {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Without `FINAL`, only joins are made, and the same edges must be offered again.
    #[inline(never)]
    fn merge_loop<const FINAL: bool, const OUTLINES: bool>(&mut self, edges: &[Edge<W>]) -> bool {
        let (judge, halts) = (&mut self.judge, self.halts);
        let (estimate, has_sweep) = (judge.estimate, judge.criterion.min_size > 1);
        let (refused, mut refused_count) = (&mut *self.refused, self.refused_count);
        let is_through = self.forest.edit(|trees| {
            let open = trees.sentinel(Sentinel::Open);
            for edge in edges {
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
                    if OUTLINES && let Some(outlines) = &mut judge.outlines {
                        outlines.join(smaller.id(), larger.id());
                    }
                    continue;
                } else {
                    a.max(b) > open
                };
                if is_refused && halts {
                    return false;
                } else if FINAL && is_refused {
                    refused[refused_count] = Refusal { weight, id: edge.id };
                    refused_count += usize::from(has_sweep);
                } else if FINAL {
                    trees.hang(a.min(b), open);
                }
            }
            true
        });
        self.refused_count = refused_count;
        is_through
    }
}

/// Decides the edges that an [`Estimate`] does not accept outright.
struct Judge<'a, W> {
    criterion: &'a Criterion<'a>,
    estimate: Estimate<W>,
    outlines: Option<Outlines>,
}

impl<W: Weight> Judge<'_, W> {
    /// Whether either root refuses the weight. One that does is frozen, unless this is a trial.
    #[inline(always)]
    fn freeze<N: Size>(
        &self,
        trees: &mut Trees<W, N>,
        weight: W,
        roots: [Node; 2],
        is_trial: bool,
    ) -> bool {
        let components = roots.map(|root| trees.component(root));
        let mut refuses =
            components.map(|c| self.estimate.surely_refuses(weight, c.internal, c.size.into()));
        if !(refuses[0] | refuses[1]) {
            refuses = [0, 1].map(|end| self.refuses(weight, roots[end], components[end]));
        }
        for end in 0..2 {
            // A small one must stay apart from the others, for the screen to pass its edges on.
            let is_large = components[end].size.into() >= self.criterion.min_size;
            trees.hang(
                roots[end],
                select_unpredictable(
                    refuses[end] & is_large & !is_trial,
                    trees.sentinel(Sentinel::Frozen),
                    roots[end],
                ),
            );
        }
        refuses[0] | refuses[1]
    }

    #[cold]
    fn refuses<N: Size>(
        &self,
        weight: W,
        root: Node,
        Component { size, internal }: Component<W, N>,
    ) -> bool {
        if internal.is_infinite() {
            return false;
        }
        let perimeter = self.outlines.as_ref().map_or(0, |outlines| outlines.perimeter(root.id()));
        // A seam pixel's size is 0 until it meets its owner, across an edge that anything accepts.
        let extent = Extent { size: size.into().max(1), perimeter };
        weight.widen() > self.criterion.limit(internal.widen(), extent)
    }
}

/// The first long run of equal weights that a quick look finds.
fn long_tie<W: Weight>(edges: &[Edge<W>]) -> Option<Range<usize>> {
    let order = |edge: &Edge<W>| edge.weight.order();
    let is_tied = |run: &&[Edge<W>; LONG_TIE]| order(&run[0]) == order(&run[LONG_TIE - 1]);
    let tied = order(&edges.as_chunks().0.iter().find(is_tied)?[0]);
    Some(edges.partition_point(|e| order(e) < tied)..edges.partition_point(|e| order(e) <= tied))
}
