//! The union-find that merging and the sweep both work on.
//!
//! Besides the vertices it has sentinel roots. Hanging a component under one gives it a special
//! fate at no cost to the merge loop. Only real joins are logged, and the log and the [`Chains`]
//! alone say which vertices belong together.

use super::chains::Chains;
use crate::base::bits::WORD;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::prefetch;
use crate::base::weight::Weight;
use crate::graph::{Edge, MOST_VERTICES};
use bytemuck::{Pod, Zeroable};
use std::hint::select_unpredictable;
use std::ops::{Add, Mul};

/// A type that counts a component's vertices: `u32` where that is enough, to spare the cache.
pub trait Size:
    Pod + Sync + Ord + From<u32> + Into<u64> + Add<Output = Self> + Mul<Output = Self>
{
    /// Above any real size.
    const HUGE: Self;
}

impl Size for u32 {
    const HUGE: Self = 1 << 31;
}

impl Size for u64 {
    const HUGE: Self = 1 << 62;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Component<W, N> {
    pub size: N,
    /// The paper's Int: the weight of the edge that joined it last.
    pub internal: W,
}

/// The sentinels, whose ids follow the vertices' in this order.
#[derive(Clone, Copy)]
pub enum Sentinel {
    /// Holds the components whose fate depends on edges outside this graph. Accepts any edge.
    Open,
    /// Holds the components that have refused an edge and are large enough to stay as they are.
    Frozen,
    /// Holds nothing. An edge from here to `Frozen` is refused and so reaches the sweep.
    Sweep,
}

impl Sentinel {
    pub fn id(self, vertices: usize) -> u32 {
        vertices as u32 + self as u32
    }
}

pub struct Forest<W, N> {
    /// Every value is an index into both this and `components`. The unchecked reads rest on that.
    parents: Buffer<u32>,
    components: Buffer<Component<W, N>>,
    /// `[loser, winner]` for each join.
    joins: Buffer<[u32; 2]>,
    join_count: usize,
    chains: Chains,
}

impl<W: Weight, N: Size> Forest<W, N> {
    /// `initial` writes each vertex's component. A vertex of size 0 that never opens is masked.
    pub fn new(vertices: usize, initial: impl FnOnce(&mut [Component<W, N>])) -> Result<Self> {
        assert!(vertices <= MOST_VERTICES);
        // Only the frozen components are known to be large.
        let sentinels = [1.into(), N::HUGE, 1.into()];
        let mut components = Buffer::stale((vertices + sentinels.len()).next_multiple_of(WORD))?;
        initial(&mut components[..vertices]);
        components[vertices..][..sentinels.len()]
            .copy_from_slice(&sentinels.map(|size| Component { size, internal: W::infinity() }));
        let parents = Buffer::collect(0..components.len() as u32)?;
        let (joins, chains) = (Buffer::stale(vertices)?, Chains::new(&[])?);
        Ok(Self { parents, components, joins, join_count: 0, chains })
    }

    /// Makes a component of each chain, before any other join. `weights` are those of the edges
    /// from each vertex to the next. Along a chain they are equal, and so are the sizes but for the
    /// last.
    pub fn join_chains(&mut self, chains: Chains, weights: &[W]) -> Result<()> {
        let components = &mut *self.components;
        chains.for_each(|first, last| {
            let size =
                components[first].size * N::from((last - first) as u32) + components[last].size;
            components[first] = Component { size, internal: weights[first] };
        })?;
        chains.spread(&mut self.parents);
        self.chains = chains;
        Ok(())
    }

    pub fn copy(&self) -> Result<Self> {
        let (parents, components) = (self.parents.copy()?, self.components.copy()?);
        Ok(Self {
            parents,
            components,
            joins: self.joins.copy()?,
            chains: self.chains.copy()?,
            ..*self
        })
    }

    pub fn chains(&self) -> &Chains {
        &self.chains
    }

    /// The parents and components of the vertices and the sentinels.
    pub fn nodes(&self) -> (&[u32], &[Component<W, N>]) {
        (&self.parents, &self.components)
    }

    pub fn parents(&self) -> &[u32] {
        &self.parents[..self.vertices()]
    }

    pub fn vertices(&self) -> usize {
        self.joins.len()
    }

    pub fn components(&self) -> &[Component<W, N>] {
        &self.components[..self.vertices()]
    }

    pub fn joins(&self) -> &[[u32; 2]] {
        &self.joins[..self.join_count]
    }

    /// For each vertex that has never lost a join, whether its component is open.
    pub fn openness(&self) -> impl ExactSizeIterator<Item = bool> {
        let open = Sentinel::Open.id(self.vertices());
        self.parents().iter().map(move |&parent| parent == open)
    }

    /// Takes all components back from the sentinels, and hangs each vertex right under its root.
    pub fn flatten(&mut self) {
        let parents = &mut *self.parents;
        parents.iter_mut().zip(0..).for_each(|(parent, vertex)| *parent = vertex);
        for &[loser, winner] in self.joins[..self.join_count].iter().rev() {
            parents[loser as usize] = parents[winner as usize];
        }
        self.chains.spread(parents);
    }

    /// Lends the forest to an inner loop, as plain slices that the compiler keeps in registers.
    #[inline(always)]
    pub fn edit<R>(&mut self, work: impl FnOnce(&mut Trees<W, N>) -> R) -> R {
        let mut trees = Trees {
            vertices: self.vertices(),
            parents: &mut self.parents,
            components: &mut self.components,
            joins: &mut self.joins,
            join_count: self.join_count,
        };
        let result = work(&mut trees);
        self.join_count = trees.join_count;
        result
    }

    /// Replaces edges' ends by their ancestors three steps up, and hangs them right under those.
    #[inline(never)]
    pub fn climb(&mut self, [firsts, seconds]: [&mut [u32]; 2]) {
        if self.outgrows_cache() {
            let parents = &*self.parents;
            firsts.iter().chain(&*seconds).for_each(|&end| prefetch(parents, end as usize));
        }
        self.edit(|trees| {
            for (a, b) in firsts.iter_mut().zip(seconds) {
                [*a, *b] = trees.shorten([*a, *b]);
            }
        });
    }

    /// As [`Forest::climb`], but leaves the trees as they are. That suits shallow ones.
    #[inline(never)]
    pub fn look_up(&self, ends: [&mut [u32]; 2]) {
        let parents = &*self.parents;
        let parent = |vertex: u32| parents[vertex as usize];
        for ends in ends {
            ends.iter_mut().for_each(|end| *end = parent(parent(parent(*end))));
        }
    }

    /// Whether the loops should [`Trees::look_ahead`].
    pub fn outgrows_cache(&self) -> bool {
        self.vertices() > 300_000
    }
}

/// A sentinel, or a value read from `parents`: either way, an index that needs no check. It must
/// not be carried from one forest to another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node(u32);

impl Node {
    pub fn id(self) -> u32 {
        self.0
    }
}

pub struct Trees<'a, W, N> {
    parents: &'a mut [u32],
    components: &'a mut [Component<W, N>],
    joins: &'a mut [[u32; 2]],
    join_count: usize,
    vertices: usize,
}

/// The crate's only unsafe code. Skipping these checks makes a segmentation about 2% faster.
///
/// `parents` starts as `0..len`, and only ever receives nodes and values read from itself. Ids from
/// outside come in through the checked read in [`Trees::enter`]. So every node is below the length
/// of `parents`, which is also that of `components`.
#[allow(unsafe_code)]
impl<W: Weight, N: Size> Trees<'_, W, N> {
    #[inline(always)]
    fn parent(&self, node: Node) -> Node {
        // SAFETY: a node is in bounds, as argued above.
        Node(unsafe { *self.parents.get_unchecked(node.0 as usize) })
    }

    #[inline(always)]
    pub fn component(&self, node: Node) -> Component<W, N> {
        // SAFETY: a node is in bounds, as argued above.
        unsafe { *self.components.get_unchecked(node.0 as usize) }
    }

    #[inline(always)]
    pub fn hang(&mut self, root: Node, parent: Node) {
        // SAFETY: a node is in bounds, as argued above.
        unsafe { *self.parents.get_unchecked_mut(root.0 as usize) = parent.0 };
    }

    #[inline(always)]
    pub fn join(&mut self, [loser, winner]: [Node; 2], joined: Component<W, N>) {
        self.hang(loser, winner);
        self.joins[self.join_count] = [loser.0, winner.0];
        self.join_count += 1;
        // SAFETY: a node is in bounds, as argued above.
        unsafe { *self.components.get_unchecked_mut(winner.0 as usize) = joined };
    }
}

impl<W: Weight, N: Size> Trees<'_, W, N> {
    #[inline(always)]
    pub fn sentinel(&self, sentinel: Sentinel) -> Node {
        Node(sentinel.id(self.vertices))
    }

    /// Joins two roots by an edge of this weight, and returns them as `[smaller, larger]`.
    #[inline(always)]
    pub fn unite(&mut self, a: Node, b: Node, weight: W) -> [Node; 2] {
        let (first, second) = (self.component(a).size, self.component(b).size);
        let smaller = select_unpredictable(first < second, a, b);
        let larger = select_unpredictable(first < second, b, a);
        self.join([smaller, larger], Component { size: first + second, internal: weight });
        [smaller, larger]
    }

    /// Starts loading what later edges will need: their ends' parents, and then those parents' own.
    #[inline(always)]
    pub fn look_ahead(&self, edges: &[Edge<W>]) {
        if let Some(edges) = edges.first_chunk::<25>() {
            for (near, far) in edges[12].ends.into_iter().zip(edges[24].ends) {
                prefetch(self.parents, far as usize);
                prefetch(self.parents, self.enter(near).0 as usize);
                prefetch(self.components, self.enter(near).0 as usize);
            }
        }
    }

    /// Hangs two vertices right under their ancestors three steps up, and returns those.
    #[inline(always)]
    fn shorten(&mut self, [a, b]: [u32; 2]) -> [u32; 2] {
        let first = self.parent(self.parent(self.enter(a)));
        let second = self.parent(self.parent(self.enter(b)));
        (self.parents[a as usize], self.parents[b as usize]) = (first.0, second.0);
        [first.0, second.0]
    }

    #[inline(always)]
    pub fn smaller_size(&self, a: Node, b: Node) -> u64 {
        self.component(a).size.min(self.component(b).size).into()
    }

    pub fn size_of(&self, root: u32) -> u64 {
        self.components[root as usize].size.into()
    }

    /// A vertex's parent.
    #[inline(always)]
    fn enter(&self, vertex: u32) -> Node {
        Node(self.parents[vertex as usize])
    }

    /// The roots of two vertices, found in one loop so that there is one branch to predict.
    #[inline(always)]
    pub fn roots(&self, [a, b]: [u32; 2]) -> [Node; 2] {
        let (mut a, mut b) = (self.enter(a), self.enter(b));
        while (self.parent(a).0 ^ a.0) | (self.parent(b).0 ^ b.0) != 0 {
            (a, b) = (self.parent(a), self.parent(b));
        }
        [a, b]
    }
}
