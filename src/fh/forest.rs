//! The union-find behind the merge loop, and the loop itself.
//!
//! Besides the vertices, the forest has sentinel roots. Hanging a component under one gives it a
//! special fate at no cost to the loop, and lets the screen drop edges between two such components.
//! Only real joins are logged, and the log alone says which vertices belong together.

use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::weight::Weight;
use crate::graph::Edge;
use bytemuck::{Pod, Zeroable};
use std::hint::select_unpredictable;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Component<W> {
    pub size: u64,
    /// The heaviest edge that it accepts.
    pub limit: W,
}

/// The sentinels' ids, which follow the vertices'.
#[derive(Clone, Copy)]
pub struct Sentinels {
    /// Holds the components whose fate depends on edges outside this graph. Accepts any edge.
    pub open: u32,
    /// Holds the components that have refused an edge and are large enough to stay as they are.
    pub frozen: u32,
    /// Holds nothing. An edge from here to `frozen` is refused and so reaches the sweep.
    pub sweep: u32,
}

impl Sentinels {
    pub fn after(vertices: usize) -> Self {
        let first = vertices as u32;
        Self { open: first, frozen: first + 1, sweep: first + 2 }
    }
}

pub struct Forest<W> {
    parents: Buffer<u32>,
    components: Buffer<Component<W>>,
    sentinels: Sentinels,
    /// `[loser, winner]` for each join.
    joins: Buffer<[u32; 2]>,
    join_count: usize,
    /// The ids of the refused edges that touch a small component, lightest first.
    refused: Buffer<u32>,
    refused_count: usize,
    min_size: u64,
}

impl<W: Weight> Forest<W> {
    pub fn new(
        vertices: usize,
        edges: usize,
        min_size: u64,
        initial: impl FnOnce(&mut [Component<W>]),
    ) -> Result<Self> {
        let mut components = Buffer::stale(vertices + 3)?;
        initial(&mut components[..vertices]);
        let (huge, nothing) = (1 << 62, -W::one());
        components[vertices..].copy_from_slice(&[
            Component { size: huge, limit: W::infinity() },
            Component { size: huge, limit: nothing },
            Component { size: 0, limit: nothing },
        ]);
        Ok(Self {
            parents: Buffer::from_fn(vertices + 3, |vertex| vertex as u32)?,
            components,
            sentinels: Sentinels::after(vertices),
            joins: Buffer::stale(vertices)?,
            join_count: 0,
            refused: Buffer::stale(edges + 1)?,
            refused_count: 0,
            min_size,
        })
    }

    /// Makes the components of these vertices open.
    pub fn open(&mut self, vertices: &[u32]) {
        let parents = &mut *self.parents;
        for &vertex in vertices {
            let mut root = vertex as usize;
            while parents[root] as usize != root {
                root = parents[root] as usize;
            }
            parents[root] = self.sentinels.open;
        }
    }

    /// Copies to `survivors` the edges whose ends have no common ancestor three steps up, with
    /// those ancestors as their ends, and counts them. Nothing here branches on the data.
    #[inline(always)]
    pub fn screen(
        &mut self,
        edges: impl Iterator<Item = Edge<W>>,
        survivors: &mut [Edge<W>],
    ) -> usize {
        let parents = &mut *self.parents;
        let mut count = 0;
        for edge in edges {
            let [a, b] = edge.ends;
            let up = |vertex: u32| parents[vertex as usize];
            let ends = [up(up(up(a))), up(up(up(b)))];
            parents[a as usize] = ends[0];
            parents[b as usize] = ends[1];
            survivors[count] = Edge { ends, ..edge };
            count += usize::from(ends[0] != ends[1]);
        }
        count
    }

    /// Offers sorted edges to their components. `limit(weight, size, [loser, winner])` gives the
    /// limit of a joined component. Without `FINAL`, only joins are made, and the same edges must
    /// be offered again.
    #[inline(always)]
    pub fn merge<const FINAL: bool>(
        &mut self,
        edges: &[Edge<W>],
        mut limit: impl FnMut(W, u64, [u32; 2]) -> W,
    ) {
        let (parents, components) = (&mut *self.parents, &mut *self.components);
        let (joins, refused) = (&mut *self.joins, &mut *self.refused);
        let (mut join_count, mut refused_count) = (self.join_count, self.refused_count);
        let (Sentinels { open, frozen, .. }, min_size) = (self.sentinels, self.min_size);
        for &Edge { weight, id, ends } in edges {
            let up = |vertex: u32| parents[vertex as usize];
            let (mut a, mut b) = (up(ends[0]), up(ends[1]));
            while (up(a) != a) | (up(b) != b) {
                (a, b) = (up(a), up(b));
            }
            if a == b {
                continue;
            }
            let (first, second) = (components[a as usize], components[b as usize]);
            if weight > first.limit.lesser(second.limit) {
                if FINAL {
                    refused[refused_count] = id;
                    refused_count += usize::from(first.size.min(second.size) < min_size);
                    for (root, Component { size, limit }) in [(a, first), (b, second)] {
                        let is_done = (weight > limit) & (size >= min_size.max(1));
                        parents[root as usize] = select_unpredictable(is_done, frozen, root);
                    }
                }
                continue;
            }
            let [loser, winner] = select_unpredictable(first.size < second.size, [a, b], [b, a]);
            if winner != open {
                let size = first.size + second.size;
                let limit = limit(weight, size.max(1), [loser, winner]);
                components[winner as usize] = Component { size, limit };
                joins[join_count] = [loser, winner];
                join_count += 1;
            } else if !FINAL {
                continue;
            }
            parents[loser as usize] = winner;
        }
        (self.join_count, self.refused_count) = (join_count, refused_count);
    }

    /// Each vertex's root, from the log of real joins.
    pub fn roots(&self) -> Result<Buffer<u32>> {
        let mut buffer = Buffer::from_fn(self.sentinels.open as usize, |vertex| vertex as u32)?;
        let roots = &mut *buffer;
        for &[loser, winner] in self.joins[..self.join_count].iter().rev() {
            roots[loser as usize] = roots[winner as usize];
        }
        Ok(buffer)
    }

    /// Looks up a root's component, and whether it is open.
    pub fn components(&self) -> impl Fn(u32) -> (Component<W>, bool) {
        let (parents, components, open) = (&*self.parents, &*self.components, self.sentinels.open);
        move |root| (components[root as usize], parents[root as usize] == open)
    }

    pub fn refused(&self) -> &[u32] {
        &self.refused[..self.refused_count]
    }
}
