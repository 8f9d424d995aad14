//! The paper's merge loop, over edges that are already sorted.

use super::forest::{Forest, Sentinel, Size, State, Trees};
use super::perimeters::Perimeters;
use super::predicate::{Criterion, Predicate};
use crate::base::error::Result;
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::LOOK_AHEAD;
use crate::base::weight::Weight;
use crate::graph::Edge;
use std::hint::cold_path;
use std::ops::Range;

/// This many edges of equal weight are worth going through twice.
const LONG_TIE: usize = 16;

/// What happens to an edge between two components.
enum Verdict {
    Join,
    Refuse,
    /// One end is open, so a larger part must decide. The other end is open from now on.
    Defer,
}

pub struct MergeLoop<'a, W, N> {
    pub forest: &'a mut Forest<W, N>,
    pub perimeters: Option<&'a mut Perimeters>,
    pub criterion: &'a Criterion<'a>,
    /// Whether to stop before the first edge that is refused, and freeze nothing.
    pub halts: bool,
}

impl<W: Weight, N: Size> MergeLoop<'_, W, N> {
    /// Takes the next edges. Returns false if it halts.
    ///
    /// Equal weights may be taken in any order. Making their joins before deferring any of them
    /// keeps openness from spreading through a flat area, which would leave each pixel undecided.
    pub fn take(&mut self, mut edges: &[Edge<W>]) -> Result<bool> {
        while self.forest.open_count() > 0
            && let Some(tie) = long_tie(edges)
        {
            let (lighter, tied) = (&edges[..tie.start], &edges[tie.clone()]);
            if !(self.decide_all(lighter)? && self.join_only(tied)? && self.decide_all(tied)?) {
                return Ok(false);
            }
            edges = &edges[tie.end..];
        }
        self.decide_all(edges)
    }

    fn decide_all(&mut self, edges: &[Edge<W>]) -> Result<bool> {
        self.in_strides::<false>(edges)
    }

    /// Defers no edge, so the same edges must be taken again.
    fn join_only(&mut self, edges: &[Edge<W>]) -> Result<bool> {
        self.in_strides::<true>(edges)
    }

    fn in_strides<const JOIN_ONLY: bool>(&mut self, edges: &[Edge<W>]) -> Result<bool> {
        for edges in edges.chunks(STRIDE) {
            parallel::check()?;
            let is_through = match self.perimeters.is_some() {
                false => self.run::<JOIN_ONLY, false>(edges),
                true => self.run::<JOIN_ONLY, true>(edges),
            };
            if !is_through {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The loop itself. It is compiled apart for `PERIMETERS`, which would slow the usual case.
    #[inline(never)]
    fn run<const JOIN_ONLY: bool, const PERIMETERS: bool>(
        &mut self,
        mut edges: &[Edge<W>],
    ) -> bool {
        let (predicate, halts) = (self.criterion.predicate(), self.halts);
        let mut perimeters = self.perimeters.as_deref_mut().filter(|_| PERIMETERS);
        self.forest.edit(|trees| {
            edges.iter().take(LOOK_AHEAD).for_each(|edge| trees.look_ahead(edge.ends));
            while let Some(edge) = edges.split_off_first() {
                if let Some(later) = edges.get(LOOK_AHEAD) {
                    trees.look_ahead(later.ends);
                    if let Some(perimeters) = &perimeters {
                        perimeters.look_ahead(later.ends);
                    }
                }
                let (roots @ [a, b], weight) = (trees.roots(edge.ends), edge.weight);
                if a == b {
                    continue;
                }
                match decide(trees, predicate, perimeters.as_deref(), roots, weight, !halts) {
                    Verdict::Join => {
                        let join = trees.unite(roots, weight);
                        if let Some(perimeters) = &mut perimeters {
                            perimeters.join(join.child, join.parent);
                        }
                    }
                    Verdict::Refuse if halts => return false,
                    Verdict::Refuse => {}
                    Verdict::Defer if JOIN_ONLY => {}
                    // The open end's root is a sentinel, whose id is the higher.
                    Verdict::Defer => trees.open(a.min(b)),
                }
            }
            true
        })
    }
}

/// Decides an edge between two roots. If it `freezes`, one that refuses is marked as frozen.
#[inline(always)]
fn decide<W: Weight, N: Size>(
    trees: &mut Trees<W, N>,
    predicate: Predicate<W>,
    perimeters: Option<&Perimeters>,
    roots @ [a, b]: [u32; 2],
    weight: W,
    freezes: bool,
) -> Verdict {
    let (first, second) = (trees.component(a), trees.component(b));
    if !predicate.both_surely_accept(weight, first, second) {
        cold_path();
        let perimeters = perimeters.map_or((0, 0), |known| (known.of(a), known.of(b)));
        let (first_refuses, second_refuses) = predicate.refusers(weight, first, second, perimeters);
        trees.mark_if(first_refuses & freezes, a, Sentinel::Frozen);
        trees.mark_if(second_refuses & freezes, b, Sentinel::Frozen);
        if first_refuses | second_refuses {
            return Verdict::Refuse;
        }
    }
    match trees.state(roots) {
        State::BothClosed => Verdict::Join,
        State::OneOpen => Verdict::Defer,
        State::OneFrozen => Verdict::Refuse,
    }
}

/// The first long stretch of equal weights that a quick look finds. Missing one costs only time.
fn long_tie<W: Weight>(edges: &[Edge<W>]) -> Option<Range<usize>> {
    let order = |edge: &Edge<W>| edge.weight.order();
    let is_tied = |some: &&[Edge<W>; LONG_TIE]| order(&some[0]) == order(&some[LONG_TIE - 1]);
    let tied = order(&edges.as_chunks().0.iter().find(is_tied)?[0]);
    Some(edges.partition_point(|e| order(e) < tied)..edges.partition_point(|e| order(e) <= tied))
}
