//! The minimum-size sweep, on a whole graph or on a part of one.
//!
//! A small region joins across its lightest edge. A part can be certain of that only for a region
//! whose edges and size it knows. It can also make the join only if the other end is known to be
//! large, or is itself such a region; otherwise the size of the result would be unknown. A small
//! region for which either fails is unsure, and is left for the sweep of a larger part.

use super::forest::{Join, Size, Trees};
use super::groups::Groups;
use super::segmentation::Segmentation;
use super::sorter::{Rounds, retain};
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LOOK_AHEAD, prefetch, vectorized};
use crate::base::weight::Weight;
use crate::graph::columns::Columns;
use crate::graph::{Edge, Graph, Phase};

/// A root's doubts, as bits. A region that has any may be larger than the part knows, and is
/// unsure if it looks small.
pub mod doubt {
    /// Merging left its component open.
    pub const OPEN: u8 = 1;
    /// The sweep left one of its edges undecided.
    pub const UNDECIDED_EDGE: u8 = 2;
}

/// Joins the small regions. The doubts come with [`doubt::OPEN`] set, and gain the other one.
///
/// Only the edges at a small, closed component need be read. An edge between any others is either
/// refused, or left to a larger part because one end is unsure.
pub fn sweep<W: Weight, N: Size>(
    graph: &impl Graph<W>,
    segmentation: &mut Segmentation<W, N>,
    min_size: u64,
) -> Result<()> {
    let Some(small) = small_vertices(segmentation, min_size)? else { return Ok(()) };
    // Where many vertices are small, picking out their edges costs more than it saves.
    let few = (bits::count(&small) <= graph.vertices() / 4).then_some(&*small);
    let narrowed = graph.narrowed(few)?;
    let graph = narrowed.as_ref().unwrap_or(graph);
    let doubts = &segmentation.doubts;
    let groups = Groups::new(if doubts.contains(&doubt::OPEN) { doubts.len() } else { 0 })?;
    let mut sweep =
        Sweep { segmentation, small: few.filter(|_| narrowed.is_none()), groups, min_size };

    let Rounds { batches, mut sorters } = Rounds::new(graph, 0, Phase::Sweep)?;
    for round in batches.chunks(sorters.len()) {
        let sorted = parallel::map(sorters.iter_mut().zip(round), |(sorter, batch)| {
            let edges = sorter.sort(graph, batch, |edges, passed| sweep.screen(edges, passed))?;
            order_ties(graph, edges)?;
            Ok(edges)
        })?;
        sorted.into_iter().try_for_each(|edges| sweep.take(edges))?;
    }
    Ok(())
}

/// A bit for each vertex of a small, closed component, unless there is none.
fn small_vertices<W: Weight, N: Size>(
    segmentation: &Segmentation<W, N>,
    min_size: u64,
) -> Result<Option<Buffer<u64>>> {
    let Segmentation { padded_components, vertices, regions, doubts } = segmentation;
    // Only the masked vertices have size 0, and they have no edges.
    let flags =
        Buffer::collect(regions.components().iter().zip(doubts.iter()).map(|(own, &doubts)| {
            u8::from((1..min_size).contains(&own.size.into()) & (doubts == 0))
        }))?;
    if !flags.contains(&1) {
        return Ok(None);
    }
    let (flags, components) = (&*flags, &padded_components[..*vertices]);
    let mut small = Buffer::filled(padded_components.len() / WORD, 0)?;
    let parts = small.chunks_mut(4 * STRIDE / WORD).zip(components.chunks(4 * STRIDE));
    parallel::for_each(parts, |(words, components)| {
        for (words, components) in words.chunks_mut(16).zip(components.chunks(16 * WORD)) {
            let mut own = [0; 16 * WORD];
            own.iter_mut().zip(components).for_each(|(own, &number)| *own = flags[number as usize]);
            vectorized!(simd => for (word, own) in words.iter_mut().zip(own.as_chunks().0) {
                *word = bits::from_flags(simd, own);
            });
        }
        Ok(())
    })?;
    Ok(Some(small))
}

/// Sorts edges of equal weight by rank. Unlike merging, the sweep depends on their order.
fn order_ties<W: Weight>(graph: &impl Graph<W>, edges: &mut [Edge<W>]) -> Result<()> {
    let rank = |edge: &Edge<W>| graph.rank(edge.id);
    let ties = edges.chunk_by_mut(|a, b| a.weight.order() == b.weight.order());
    for tie in ties.filter(|tie| tie.len() > 1 && !tie.is_sorted_by_key(rank)) {
        if tie.len() < 16 {
            tie.sort_unstable_by_key(rank);
            continue;
        }
        // A rank may cost a cache miss, so a long tie looks each one up only once.
        let ranked = tie.iter().zip(0..).map(|(edge, at)| u128::from(rank(edge)) << 64 | at);
        let mut order = Buffer::stale(tie.len())?;
        order.iter_mut().zip(ranked).for_each(|(slot, ranked)| *slot = ranked);
        order.sort_unstable();
        let sorted = Buffer::collect(order.iter().map(|&ranked| tie[ranked as u64 as usize]))?;
        tie.copy_from_slice(&sorted);
    }
    Ok(())
}

struct Sweep<'a, W, N> {
    segmentation: &'a mut Segmentation<W, N>,
    /// The result of [`small_vertices`], if the screen has to pick out their edges.
    small: Option<&'a [u64]>,
    groups: Groups,
    min_size: u64,
}

impl<W: Weight, N: Size> Sweep<'_, W, N> {
    /// Moves to `survivors` the edges that may lead out of a small region, and counts them.
    fn screen(&self, edges: &mut Columns<W>, survivors: &mut [Edge<W>]) -> usize {
        if let Some(small) = self.small {
            edges.retain(|[a, b]| bits::contains(small, a) | bits::contains(small, b));
        }
        self.segmentation.find_regions(edges.ends_mut());
        let count = edges.drain_crossing(u32::MAX, survivors);
        let (components, min_size) = (self.segmentation.regions.components(), self.min_size);
        retain(&mut survivors[..count], |Edge { ends: [a, b], .. }| {
            components[a as usize].size.min(components[b as usize].size).into() < min_size
        })
    }

    /// The sweep's loop, over edges that are in order.
    #[inline(never)]
    fn take(&mut self, edges: &[Edge<W>]) -> Result<()> {
        let Self { segmentation, groups, min_size, .. } = self;
        let Segmentation { regions, doubts, .. } = segmentation;
        let (doubts, min_size) = (&mut **doubts, *min_size);
        for edges in edges.chunks(STRIDE) {
            parallel::check()?;
            regions.edit(|trees| {
                for (index, edge) in edges.iter().enumerate() {
                    if let Some(later) = edges.get(index + LOOK_AHEAD) {
                        trees.look_ahead(later.ends);
                        later.ends.into_iter().for_each(|end| prefetch(doubts, end as usize));
                    }
                    let [a, b] = trees.roots(edge.ends);
                    if (a == b) | (trees.size(a).min(trees.size(b)) >= min_size) {
                        continue;
                    }
                    if doubts[a as usize] | doubts[b as usize] == 0 {
                        trees.unite([a, b], edge.weight);
                    } else {
                        take_in_doubt(trees, [a, b], doubts, groups, min_size);
                    }
                }
            });
        }
        Ok(())
    }
}

/// Takes an edge between two regions, of which one looks small and one has doubts.
#[inline(always)]
fn take_in_doubt<W: Weight, N: Size>(
    trees: &mut Trees<W, N>,
    [a, b]: [u32; 2],
    doubts: &mut [u8],
    groups: &mut Groups,
    min_size: u64,
) {
    let [other, doubtful] = if doubts[a as usize] != 0 { [b, a] } else { [a, b] };
    let size = |root: u32| trees.size(root).min(min_size);
    let group = groups.leader(doubtful);
    let is_group_large = size(group) + groups.extra_size(group) >= min_size;
    if size(other) >= min_size {
        // If the doubtful region is still small, it joins this large one.
        groups.grow(group, min_size);
    } else if doubts[other as usize] == 0 && is_group_large {
        // The size is not added. A larger part will merge and sweep the doubtful region from an
        // earlier weight on, when it did not have these vertices yet.
        trees.attach(Join { child: other, parent: doubtful });
    } else {
        doubts[other as usize] |= doubt::UNDECIDED_EDGE;
        let other_group = groups.leader(other);
        groups.unite(other_group, group, size);
    }
}
