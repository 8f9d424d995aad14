//! The minimum-size sweep, on a whole graph or on a part of one.
//!
//! A small region always joins across its lightest edge. In a part, that is certain only while all
//! of the region's edges are known and it has met no small region of unknown size. From then on it
//! is *unsure*, and is left for the sweep of a larger part.

use super::feed::{FEWEST_IN_BATCH, Feed, batch_len, batches, retain};
use super::forest::{Forest, Node, Size, Trees};
use super::merge::Refused;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use crate::graph::columns::{Columns, RUN};
use crate::graph::{Edge, Graph, Reader};

/// Flags of a root. With either, a small region is unsure.
pub const OPEN: u8 = 1;
pub const MET_UNSURE: u8 = 2;

/// Threads screen a batch each, in at least this many rounds, so that later ones see the joins of
/// earlier ones.
const FEWEST_ROUNDS: usize = 4;
/// A shorter batch does not pay for waking a thread, and a longer one only takes more memory.
const SHARED_BATCH: [usize; 2] = [1 << 15, 1 << 18];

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
    let is_whole = !flags.contains(&OPEN);
    let groups = Groups(Buffer::filled(if is_whole { 0 } else { flags.len() }, 0)?);
    let mut sweep = Sweep { forest, flags, groups, min_size };
    sweep.take_listed(graph, &mut listed)?;
    // Beside a part of a graph, the other threads are busy with other parts.
    let threads = if is_whole { parallel::threads() } else { 1 };
    unlisted_from.map_or(Ok(()), |first_key| sweep.take_from(graph, first_key, threads))
}

/// Unlike merging, the sweep depends on the order of equal weights.
fn order_ties<W: Weight>(graph: &impl Graph<W>, edges: &mut [Edge<W>]) {
    let rank = |edge: &Edge<W>| graph.rank(edge.id);
    let ties = edges.chunk_by_mut(|a, b| a.weight.order() == b.weight.order());
    for tie in ties.filter(|tie| tie.len() > 1 && !tie.is_sorted_by_key(rank)) {
        if tie.len() < 16 { tie.sort_unstable_by_key(rank) } else { tie.sort_by_cached_key(rank) }
    }
}

struct Sweep<'a, W, N> {
    forest: &'a mut Forest<W, N>,
    flags: &'a mut [u8],
    groups: Groups,
    min_size: u64,
}

impl<W: Weight, N: Size> Sweep<'_, W, N> {
    fn take_listed(&mut self, graph: &impl Graph<W>, listed: &mut [Edge<W>]) -> Result<()> {
        order_ties(graph, listed);
        let mut columns = Columns::new();
        for edges in listed.chunks_mut(RUN) {
            // Looking up an edge's own ends is slow, so the listed ones are tried first.
            columns.extend(edges.iter().copied());
            let likely = self.screen(&mut columns, edges);
            columns.extend(edges[..likely].iter().map(|&e| Edge { ends: graph.ends(e.id), ..e }));
            let count = self.screen(&mut columns, edges);
            self.take(&edges[..count])?;
        }
        Ok(())
    }

    /// Takes all of the graph's edges from `first_key` on.
    fn take_from(&mut self, graph: &impl Graph<W>, first_key: u32, threads: usize) -> Result<()> {
        let edges: usize = graph.bounds().iter().map(|bounds| bounds.count_from(first_key)).sum();
        let share = edges / (FEWEST_ROUNDS * threads);
        let is_shared = threads > 1 && share >= batch_len(SHARED_BATCH[0]);
        let fewest = if is_shared { share.min(SHARED_BATCH[1]) } else { FEWEST_IN_BATCH };
        let batches = batches(graph, first_key, fewest);
        let feeds =
            (0..if is_shared { threads } else { 1 }).map(|_| Feed::new(&batches, Reader::Sweep));
        let mut feeds: Vec<_> = feeds.collect::<Result<_>>()?;
        for round in batches.chunks(feeds.len()) {
            let sorted = parallel::map(feeds.iter_mut().zip(round), |(feed, batch)| {
                let edges =
                    feed.sorted(graph, batch, |edges, survivors| self.screen(edges, survivors))?;
                order_ties(graph, edges);
                Ok(edges)
            })?;
            sorted.into_iter().try_for_each(|edges| self.take(edges))?;
        }
        Ok(())
    }

    /// Moves to `survivors` the edges that may lead out of a small region, and counts them.
    fn screen(&self, edges: &mut Columns<W>, survivors: &mut [Edge<W>]) -> usize {
        self.forest.look_up(edges.ends_mut());
        let count = edges.drain_between(u32::MAX, survivors);
        let ((_, components), min_size) = (self.forest.nodes(), self.min_size);
        retain(&mut survivors[..count], |[a, b]| {
            components[a].size.min(components[b].size).into() < min_size
        })
    }

    #[inline(never)]
    fn take(&mut self, edges: &[Edge<W>]) -> Result<()> {
        let Self { forest, flags, groups, min_size } = self;
        let (flags, min_size) = (&mut **flags, *min_size);
        for edges in edges.chunks(STRIDE) {
            parallel::check()?;
            forest.edit(|trees| {
                for edge in edges {
                    let [a, b] = trees.roots(edge.ends);
                    if (a == b) | (trees.smaller_size(a, b) >= min_size) {
                        continue;
                    }
                    if flags[a.id() as usize] | flags[b.id() as usize] == 0 {
                        trees.unite(a, b, edge.weight);
                    } else if let Some(roots) = meet_flagged(trees, [a, b], flags, groups, min_size)
                    {
                        // A flagged region keeps its size: a larger part replays its history.
                        trees.join(roots, trees.component(roots[1]));
                    }
                }
            });
        }
        Ok(())
    }
}

/// Two regions meet, of which one is small. Returns `[loser, winner]` if they surely join.
#[inline(always)]
fn meet_flagged<W: Weight, N: Size>(
    trees: &Trees<W, N>,
    [a, b]: [Node; 2],
    flags: &mut [u8],
    groups: &mut Groups,
    min_size: u64,
) -> Option<[Node; 2]> {
    let is_flagged = |root: Node| flags[root.id() as usize] != 0;
    let [plain, flagged] = if is_flagged(a) { [b, a] } else { [a, b] };
    let size = |root: u32| trees.size_of(root).min(min_size);
    let other = plain.id();
    let is_sure = !is_flagged(plain) && size(other) < min_size;
    let group = groups.find(flagged.id());
    if is_sure && size(group) + groups.gained(group) >= min_size {
        return Some([plain, flagged]);
    }
    if size(other) >= min_size {
        groups.gain(group, min_size);
    } else {
        flags[other as usize] |= MET_UNSURE;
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
