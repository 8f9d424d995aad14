//! The union-find that merging and the sweep both work on.
//!
//! Besides the vertices it has two [`Sentinel`] roots. To mark a component as open or frozen, the
//! merge loop hangs it under one of them, so the search for a root also finds the mark. That loses
//! track of which vertices belong together, so every real join is logged as well, and so is each
//! component that opens or freezes.

use super::chains::Chains;
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{LANES, LOOK_AHEAD, load, prefetch, vectorized};
use crate::base::weight::Weight;
use crate::graph::MOST_VERTICES;
use crate::graph::columns::HANDFUL;
use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u32x16};
use std::debug_assert_matches;
use std::hint::{cold_path, select_unpredictable};
use std::ops::{Add, Mul};

/// The parents of a picture's tile stay in the cache.
const MOST_CACHED_VERTICES: usize = 1 << 18;

/// A type that counts a component's vertices: `u32` where that is enough, to spare the cache.
pub trait Size:
    Pod + Send + Sync + Ord + From<u32> + Into<u64> + Add<Output = Self> + Mul<Output = Self>
{
    /// `count` must fit.
    fn from_count(count: u64) -> Self;
}

impl Size for u32 {
    fn from_count(count: u64) -> Self {
        count as u32
    }
}

impl Size for u64 {
    fn from_count(count: u64) -> Self {
        count
    }
}

/// What a root knows about its component. Other vertices hold an earlier state of theirs, so the
/// size there is never too large.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Component<W, N> {
    pub size: N,
    /// The paper's Int: the weight of the edge that joined it last.
    pub internal: W,
}

/// The extra roots. Their ids follow the vertices' in this order, which [`Trees::state`] relies on.
/// Their internal difference is infinite, so the predicate lets them accept any edge.
#[derive(Clone, Copy)]
pub enum Sentinel {
    Open,
    Frozen,
}

impl Sentinel {
    pub fn id(self, vertices: usize) -> u32 {
        vertices as u32 + self as u32
    }
}

/// What two roots say about their components, before the predicate is asked.
#[derive(Debug)]
pub enum State {
    BothClosed,
    /// One is open, and the other is not marked as frozen.
    OneOpen,
    OneFrozen,
}

/// One root was hung under another.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Join {
    pub child: u32,
    pub parent: u32,
}

pub struct Forest<W, N> {
    /// For the vertices, the sentinels, and padding: whole [`WORD`]s, with one beyond the vertices.
    parents: Buffer<u32>,
    components: Buffer<Component<W, N>>,
    /// The log. It has room for a join for each vertex.
    joins: Buffer<Join>,
    join_count: usize,
    /// For each sentinel, the roots that were hung under it, in order.
    marked: [Buffer<u32>; 2],
    marked_counts: [usize; 2],
    chains: Chains,
}

impl<W: Weight, N: Size> Forest<W, N> {
    /// `initial` writes each vertex's component. A vertex of size 0 that never opens is masked.
    pub fn new(
        vertices: usize,
        initial: impl FnOnce(&mut [Component<W, N>]) -> Result<()>,
    ) -> Result<Self> {
        assert!(vertices <= MOST_VERTICES);
        let sentinels = [Component { size: 1.into(), internal: W::infinity() }; 2];
        let mut components = Buffer::stale(vertices.next_multiple_of(WORD) + WORD)?;
        initial(&mut components[..vertices])?;
        components[vertices..][..sentinels.len()].copy_from_slice(&sentinels);
        let parents = Buffer::collect(0..components.len() as u32)?;
        let (joins, chains) = (Buffer::stale(vertices)?, Chains::new(&[])?);
        // `mark_if` writes one root further, even if it marks nothing.
        let marked = [Buffer::stale(vertices)?, Buffer::stale(vertices + 1)?];
        Ok(Self {
            parents,
            components,
            joins,
            join_count: 0,
            marked,
            marked_counts: [0; 2],
            chains,
        })
    }

    /// Makes a component of each chain, before any other join. `weights` are those of the edges
    /// from each vertex to the next.
    pub fn join_chains(&mut self, chains: Chains, weights: &[W]) {
        debug_assert_eq!(self.join_count, 0);
        let components = &mut *self.components;
        for [first, last] in chains.ends() {
            // A sure edge is the lightest of both its pixels, so a chain's edges weigh the same.
            debug_assert!(weights[first..last].iter().all(|&weight| weight == weights[first]));
            // Only the last pixel of a row can have another owner, and so another size.
            let size =
                components[first].size * N::from((last - first) as u32) + components[last].size;
            components[first] = Component { size, internal: weights[first] };
        }
        chains.spread(&mut self.parents);
        self.chains = chains;
    }

    pub fn copy(&self) -> Result<Self> {
        let (parents, components) = (self.parents.copy()?, self.components.copy()?);
        let (joins, marked) =
            (self.joins.copy()?, [self.marked[0].copy()?, self.marked[1].copy()?]);
        Ok(Self { parents, components, joins, marked, chains: self.chains.copy()?, ..*self })
    }

    pub fn vertices(&self) -> usize {
        self.joins.len()
    }

    /// The parent of each vertex, and then of each sentinel.
    pub fn parents(&self) -> &[u32] {
        &self.parents
    }

    /// The component of each vertex, and then of each sentinel.
    pub fn components(&self) -> &[Component<W, N>] {
        &self.components
    }

    /// The joins so far, in order. Those within chains are not among them.
    pub fn joins(&self) -> &[Join] {
        &self.joins[..self.join_count]
    }

    /// How many components have opened.
    pub fn open_count(&self) -> usize {
        self.marked_counts[Sentinel::Open as usize]
    }

    /// The roots that are under no sentinel.
    fn unmarked_roots(&self) -> Result<Buffer<u32>> {
        let vertices = self.vertices();
        let mut roots = Buffer::filled(vertices.div_ceil(WORD), 0)?;
        let words = &mut *roots;
        vectorized!(simd => {
            let mut own = u32x16::from_fn(simd, |lane| lane as u32);
            for (bits, parents) in words.iter_mut().zip(self.parents.as_chunks::<WORD>().0) {
                for lane in (0..WORD).step_by(LANES) {
                    let is_root = own.simd_eq(load::<_, u32x16<_>>(simd, parents, lane));
                    *bits |= (is_root & own.simd_lt(vertices as u32)).to_bitmask() << lane;
                    own += LANES as u32;
                }
            }
        });
        bits::all_positions(words)
    }

    /// Hangs each vertex right under its root, or under the sentinel that has taken that.
    pub fn flatten(&mut self) {
        let (parents, joins) = (&mut *self.parents, &self.joins[..self.join_count]);
        // Going backward, a join's parent has already been given its final root.
        for joins in joins.rchunks(HANDFUL) {
            ask_for(parents, joins.iter().map(|join| &join.parent));
            for join in joins.iter().rev() {
                parents[join.child as usize] = parents[join.parent as usize];
            }
        }
        self.chains.spread(parents);
    }

    /// Numbers the components from 1, the open ones first and in the order in which they opened.
    /// Masked vertices count as component 0. Returns each vertex's number, followed by the padding,
    /// and a forest whose vertices are the components.
    pub fn into_numbered(mut self) -> Result<(Buffer<u32>, Self)> {
        let (unmarked, [open, frozen]) = (self.unmarked_roots()?, self.marked_counts);
        let lists = [&self.marked[0][..open], &self.marked[1][..frozen], &unmarked];
        let mut numbered = Buffer::stale(1 + open + frozen + unmarked.len())?;
        let (parents, components, slots) = (&mut *self.parents, &*self.components, &mut *numbered);
        slots[0] = Component::zeroed();
        let mut count = 1;
        for roots in lists {
            for (index, &root) in roots.iter().enumerate() {
                if let Some(&later) = roots.get(index + LOOK_AHEAD) {
                    prefetch(components, later as usize);
                    prefetch(parents, later as usize);
                }
                slots[count] = components[root as usize];
                let is_masked = (count > open) & (slots[count].size.into() == 0);
                parents[root as usize] = if is_masked { 0 } else { count as u32 };
                count += usize::from(!is_masked);
            }
        }
        // This hands on whatever stands in place of a root's parent.
        self.flatten();
        // The other buffers are freed first, so that the new forest can have them.
        let numbers = { self }.parents;
        let copy = |components: &mut [_]| {
            components.copy_from_slice(&numbered[..count]);
            Ok(())
        };
        Ok((numbers, Self::new(count, copy)?))
    }

    /// Lends the forest to an inner loop, as plain slices that the compiler keeps in registers.
    #[inline(always)]
    pub fn edit<R>(&mut self, work: impl FnOnce(&mut Trees<W, N>) -> R) -> R {
        let parents = &mut *self.parents;
        let mut trees = Trees {
            // With equal lengths, one bounds check serves both slices.
            components: &mut self.components[..parents.len()],
            parents,
            joins: &mut self.joins,
            join_count: self.join_count,
            marked: self.marked.each_mut().map(|roots| &mut **roots),
            marked_counts: &mut self.marked_counts,
        };
        let result = work(&mut trees);
        self.join_count = trees.join_count;
        result
    }

    /// Replaces edges' ends by their ancestors three steps up, and hangs them right under those.
    ///
    /// That nearly always reaches the root, and a fixed number of steps needs no branch.
    #[inline(never)]
    pub fn climb(&mut self, ends: [&mut [u32]; 2]) {
        let parents = &mut *self.parents;
        ask_for(parents, ends.iter().flat_map(|ends| ends.iter()));
        for ends in ends {
            for end in ends {
                let vertex = std::mem::replace(end, ancestor(parents, *end));
                parents[vertex as usize] = *end;
            }
        }
    }

    /// As [`Forest::climb`], but leaves the trees as they are, so threads may share the forest.
    /// Paths are then longer, so it takes one more step.
    #[inline(never)]
    pub fn look_up(&self, ends: [&mut [u32]; 2]) {
        let parents = &*self.parents;
        for ends in ends {
            ask_for(parents, ends.iter());
            ends.iter_mut().for_each(|end| *end = parents[ancestor(parents, *end) as usize]);
        }
    }
}

/// Starts loading the parents of some vertices, unless the forest is small enough to be at hand.
#[inline(always)]
fn ask_for<'a>(parents: &[u32], vertices: impl Iterator<Item = &'a u32>) {
    if parents.len() > MOST_CACHED_VERTICES {
        vertices.for_each(|&vertex| prefetch(parents, vertex as usize));
    }
}

/// The vertex three steps up.
#[inline(always)]
pub fn ancestor(parents: &[u32], vertex: u32) -> u32 {
    let parent = |vertex: u32| parents[vertex as usize];
    parent(parent(parent(vertex)))
}

/// A [`Forest`] while an inner loop works on it.
pub struct Trees<'a, W, N> {
    parents: &'a mut [u32],
    components: &'a mut [Component<W, N>],
    joins: &'a mut [Join],
    join_count: usize,
    marked: [&'a mut [u32]; 2],
    marked_counts: &'a mut [usize; 2],
}

impl<W: Weight, N: Size> Trees<'_, W, N> {
    #[inline(always)]
    fn id(&self, sentinel: Sentinel) -> u32 {
        sentinel.id(self.joins.len())
    }

    #[inline(always)]
    fn parent(&self, vertex: u32) -> u32 {
        self.parents[vertex as usize]
    }

    /// The roots of two vertices. After a screen, those are nearly always their parents.
    #[inline(always)]
    pub fn roots(&mut self, ends: [u32; 2]) -> [u32; 2] {
        let [first, second] = ends.map(|end| self.parent(end));
        if self.parent(first) == first && self.parent(second) == second {
            return [first, second];
        }
        // Only a long path comes here, and is shortened for the next search.
        cold_path();
        let (mut a, mut b) = (first, second);
        while self.parent(a) != a || self.parent(b) != b {
            (a, b) = (self.parent(a), self.parent(b));
        }
        (self.parents[first as usize], self.parents[second as usize]) = (a, b);
        [a, b]
    }

    #[inline(always)]
    pub fn component(&self, root: u32) -> Component<W, N> {
        // Read field by field, the weight goes straight to a floating-point register.
        let component = &self.components[root as usize];
        Component { size: component.size, internal: component.internal }
    }

    #[inline(always)]
    pub fn size(&self, root: u32) -> u64 {
        self.component(root).size.into()
    }

    #[inline(always)]
    pub fn state(&self, [a, b]: [u32; 2]) -> State {
        match a.max(b) {
            last if last < self.id(Sentinel::Open) => State::BothClosed,
            last if last == self.id(Sentinel::Open) => State::OneOpen,
            _ => State::OneFrozen,
        }
    }

    /// Hangs a root under a sentinel if it `is_marked`, without a branch.
    #[inline(always)]
    pub fn mark_if(&mut self, is_marked: bool, root: u32, sentinel: Sentinel) {
        let count = &mut self.marked_counts[sentinel as usize];
        self.marked[sentinel as usize][*count] = root;
        *count += usize::from(is_marked);
        self.parents[root as usize] = select_unpredictable(is_marked, self.id(sentinel), root);
    }

    /// Marks a closed root's component as open.
    #[inline(always)]
    pub fn open(&mut self, root: u32) {
        self.mark_if(true, root, Sentinel::Open);
    }

    /// Joins two roots by an edge of this weight. The smaller becomes the child, so no tree gets
    /// deeper than the logarithm of its size.
    #[inline(always)]
    pub fn unite(&mut self, [a, b]: [u32; 2], weight: W) -> Join {
        let (first, second) = (self.component(a).size, self.component(b).size);
        let child = select_unpredictable(first < second, a, b);
        let parent = select_unpredictable(first < second, b, a);
        let join = Join { child, parent };
        // Writing to both is quicker than waiting to learn which one to write to.
        for root in [a, b] {
            self.parents[root as usize] = parent;
            self.components[root as usize] = Component { size: first + second, internal: weight };
        }
        self.log(join);
        join
    }

    /// Joins two roots, and leaves the parent's size and internal difference as they are.
    #[inline(always)]
    pub fn attach(&mut self, join: Join) {
        self.parents[join.child as usize] = join.parent;
        self.log(join);
    }

    #[inline(always)]
    fn log(&mut self, join: Join) {
        debug_assert!(join.child != join.parent);
        debug_assert_matches!(self.state([join.child, join.parent]), State::BothClosed);
        self.joins[self.join_count] = join;
        self.join_count += 1;
    }

    /// Starts loading what an edge will need. A screen has left its ends at or near their roots.
    #[inline(always)]
    pub fn look_ahead(&self, ends: [u32; 2]) {
        for end in ends {
            prefetch(self.parents, end as usize);
            prefetch(self.components, end as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::assert_matches;

    fn lone_vertices(count: usize) -> Forest<f32, u32> {
        Forest::new(count, |all| {
            all.fill(Component { size: 1, internal: 0.0 });
            Ok(())
        })
        .unwrap()
    }

    #[test]
    fn numbering_takes_components_back_from_the_sentinels() {
        let mut forest = lone_vertices(5);
        forest.edit(|trees| {
            trees.unite([0, 1], 1.0);
            trees.unite([2, 3], 1.0);
            trees.open(2);
            trees.open(0);
            let roots = trees.roots([1, 4]);
            assert_matches!(trees.state(roots), State::OneOpen);
            trees.mark_if(true, 4, Sentinel::Frozen);
            let roots = trees.roots([1, 4]);
            assert_matches!(trees.state(roots), State::OneFrozen);
        });
        let (numbers, numbered) = forest.into_numbered().unwrap();
        assert_eq!(numbers[..5], [2, 2, 1, 1, 3]);
        assert!(numbered.components()[..4].iter().map(|component| component.size).eq([0, 2, 2, 1]));
    }

    #[test]
    fn many_objects_on_one_background_leave_the_tree_flat() {
        let mut forest = lone_vertices(1000);
        forest.edit(|trees| {
            for object in 1..1000 {
                let roots = trees.roots([object, 0]);
                trees.unite(roots, 1.0);
            }
        });
        assert!(forest.parents()[..1000].iter().all(|&parent| parent == 1));
    }
}
