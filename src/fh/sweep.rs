//! The minimum-size sweep, on a whole graph or on a part of one.
//!
//! A small region always joins across its lightest edge. In a part, that is certain only while all
//! of the region's edges are known and it has met no small region of unknown size. From then on it
//! is *unsure*, and is left for the sweep of a larger part.

use super::feed::Feed;
use super::forest::{Forest, Node, Size, Trees};
use super::merge::Refused;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use crate::graph::columns::RUN;
use crate::graph::{Edge, Graph, Reader};

/// Flags of a root. With either, a small region is unsure.
pub const OPEN: u8 = 1;
pub const MET_UNSURE: u8 = 2;

/// Joins the small regions. `flags` has [`OPEN`] set for the open roots, and gains [`MET_UNSURE`].
pub fn sweep<W: Weight, N: Size>(
    graph: &impl Graph<W>,
    forest: &mut Forest<W, N>,
    Refused { mut listed, unlisted_from }: Refused<W>,
    flags: &mut [u8],
    min_size: u64,
) -> Result<()> {
    if min_size <= 1 || (listed.is_empty() && unlisted_from.is_none()) {
        return Ok(());
    }
    forest.flatten();
    let groups = Groups(Buffer::filled(if flags.contains(&OPEN) { flags.len() } else { 0 }, 0)?);
    let mut sweep = Sweep { flags, groups, min_size };
    let has_small = |forest: &mut Forest<W, N>, edges: &mut [Edge<W>]| {
        forest.retain(edges, |trees, a, b| trees.smaller_size(a, b) < min_size)
    };
    let with_own_ends = |edge: Edge<W>| Edge { ends: graph.ends(edge.id), ..edge };

    order_ties(graph, &mut listed);
    for refusals in listed.chunks_mut(RUN) {
        // Looking up an edge's own ends is slow, so the listed ones are tried first.
        let count =
            forest.retain(refusals, |trees, a, b| (a != b) & (trees.smaller_size(a, b) < min_size));
        let likely = &mut refusals[..count];
        likely.iter_mut().for_each(|edge| *edge = with_own_ends(*edge));
        let count =
            forest.retain(likely, |trees, a, b| (a != b) & (trees.smaller_size(a, b) < min_size));
        sweep.take(forest, &likely[..count])?;
    }
    if let Some(first_key) = unlisted_from {
        let (mut feed, batches) = Feed::new(graph, first_key)?;
        for batch in batches {
            let runs = graph.runs(&batch, Reader::Sweep);
            let edges = feed.sorted(forest, &batch, runs, u32::MAX, has_small)?;
            order_ties(graph, edges);
            sweep.take(forest, edges)?;
        }
    }
    Ok(())
}

/// Unlike merging, the sweep depends on the order of equal weights.
fn order_ties<W: Weight>(graph: &impl Graph<W>, edges: &mut [Edge<W>]) {
    let rank = |edge: &Edge<W>| graph.rank(edge.id);
    let ties = edges.chunk_by_mut(|a, b| a.weight.order() == b.weight.order());
    for tie in ties.filter(|tie| tie.len() > 1 && !tie.is_sorted_by_key(rank)) {
        if tie.len() < 16 { tie.sort_unstable_by_key(rank) } else { tie.sort_by_cached_key(rank) }
    }
}

struct Sweep<'a> {
    flags: &'a mut [u8],
    groups: Groups,
    min_size: u64,
}

impl Sweep<'_> {
    #[inline(never)]
    fn take<W: Weight, N: Size>(
        &mut self,
        forest: &mut Forest<W, N>,
        edges: &[Edge<W>],
    ) -> Result<()> {
        for edges in edges.chunks(STRIDE) {
            parallel::check()?;
            let min_size = self.min_size;
            forest.edit(|trees| {
                for edge in edges {
                    let [a, b] = trees.roots(edge.ends);
                    if (a == b) | (trees.smaller_size(a, b) >= min_size) {
                        continue;
                    }
                    if self.flags[a.id() as usize] | self.flags[b.id() as usize] == 0 {
                        trees.unite(a, b, edge.weight);
                    } else if let Some(roots) = self.meet_flagged(trees, a, b) {
                        // A flagged region keeps its size: a larger part replays its history.
                        trees.join(roots, trees.component(roots[1]));
                    }
                }
            });
        }
        Ok(())
    }

    /// Two regions meet, of which one is small. Returns `[loser, winner]` if they surely join.
    #[inline(always)]
    fn meet_flagged<W: Weight, N: Size>(
        &mut self,
        trees: &Trees<W, N>,
        a: Node,
        b: Node,
    ) -> Option<[Node; 2]> {
        let is_flagged = |root: Node| self.flags[root.id() as usize] != 0;
        let [plain, flagged] = if is_flagged(a) { [b, a] } else { [a, b] };
        let size = |root: u32| trees.size_of(root).min(self.min_size);
        let (groups, other) = (&mut self.groups, plain.id());
        let is_sure = !is_flagged(plain) && size(other) < self.min_size;
        let group = groups.find(flagged.id());
        if is_sure && size(group) + groups.gained(group) >= self.min_size {
            return Some([plain, flagged]);
        }
        if size(other) >= self.min_size {
            groups.gain(group, self.min_size);
        } else {
            self.flags[other as usize] |= MET_UNSURE;
            let other = groups.find(other);
            if other != group {
                let extent = |root: u32| size(root) + groups.gained(root);
                let (smaller, larger) =
                    if extent(other) <= extent(group) { (other, group) } else { (group, other) };
                groups.gain(larger, extent(smaller));
                groups.attach(smaller, larger);
            }
        }
        None
    }
}

/// Unsure regions, grouped by the edges so far. Once a group reaches the minimum size, each member
/// is sure to be in a region that has, whichever of those edges are taken in the end.
///
/// A root's entry is the size that its group has beyond its own; any other's is `!parent`.
struct Groups(Buffer<i64>);

impl Groups {
    fn find(&mut self, mut member: u32) -> u32 {
        let entries = &mut *self.0;
        while let entry @ ..0 = entries[member as usize] {
            if let grandparent @ ..0 = entries[!entry as usize] {
                entries[member as usize] = grandparent;
            }
            member = !entry as u32;
        }
        member
    }

    fn gained(&self, root: u32) -> u64 {
        self.0[root as usize] as u64
    }

    fn gain(&mut self, root: u32, size: u64) {
        self.0[root as usize] = (self.gained(root) + size).min(1 << 61) as i64;
    }

    fn attach(&mut self, root: u32, parent: u32) {
        self.0[root as usize] = !i64::from(parent);
    }
}
