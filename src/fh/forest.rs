//! The union-find behind the merge loop, and the loop itself.
//!
//! Besides the vertices, the forest has sentinel roots. Hanging a component under one gives it a
//! special fate at no cost to the loop, and lets the screen drop edges between two such components.
//! Only real joins are logged, and the log alone says which vertices belong together.

use super::outline::Outlines;
use super::threshold::{Criterion, Estimate, Extent};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::LANES;
use crate::base::weight::Weight;
use crate::graph::{Edge, MOST_VERTICES};
use bytemuck::{Pod, Zeroable};
use std::hint::select_unpredictable;

/// A type that counts a component's vertices: `u32` where that is enough, to spare the cache.
pub trait Size: Pod + Ord + Into<u64> + std::ops::Add<Output = Self> {
    /// Above any real size, even after one is added to it.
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

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Refusal<W> {
    pub weight: W,
    pub id: u32,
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

/// Every value in `parents` is an index into both `parents` and `components`, which are equally
/// long. The unchecked reads rest on that.
pub struct Forest<'a, W, N> {
    parents: Buffer<u32>,
    components: Buffer<Component<W, N>>,
    sentinels: Sentinels,
    /// `[loser, winner]` for each join.
    joins: Buffer<[u32; 2]>,
    join_count: usize,
    /// The refused edges that touch a small component, lightest first.
    refused: Buffer<Refusal<W>>,
    refused_count: usize,
    /// Stop at the first edge that would be refused.
    pub halts: bool,
    pub criterion: &'a Criterion<'a>,
    estimate: Estimate<W>,
    outlines: Option<Outlines>,
}

/// A value read from the forest's `parents`, and so an index that needs no check.
///
/// Skipping those checks makes a whole segmentation about a tenth faster.
#[derive(Clone, Copy, PartialEq)]
struct Ancestor(u32);

impl Ancestor {
    #[inline(always)]
    fn of(vertex: u32, parents: &[u32]) -> Self {
        Self(parents[vertex as usize])
    }

    /// Its entry in the same forest's `parents` or `components`.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn entry<T>(self, entries: &mut [T]) -> &mut T {
        debug_assert!((self.0 as usize) < entries.len());
        // SAFETY: `parents` starts as 0..len, and only ever receives sentinels and values read from
        // it. Ids from outside enter through the checked read in `of`. This type is private, and
        // is used on no other slices.
        unsafe { entries.get_unchecked_mut(self.0 as usize) }
    }

    #[inline(always)]
    fn up(self, parents: &mut [u32]) -> Self {
        Self(*self.entry(parents))
    }
}

impl<'a, W: Weight, N: Size> Forest<'a, W, N> {
    /// `initial` writes each vertex's component. A vertex of size 0 that never opens is masked.
    pub fn new(
        vertices: usize,
        criterion: &'a Criterion<'a>,
        outlines: Option<Outlines>,
        initial: impl FnOnce(&mut [Component<W, N>]),
    ) -> Result<Self> {
        assert!(vertices <= MOST_VERTICES);
        let mut components = Buffer::stale(vertices + 3)?;
        initial(&mut components[..vertices]);
        components[vertices..].copy_from_slice(&[
            Component { size: N::HUGE, internal: W::infinity() },
            Component { size: N::HUGE, internal: W::neg_infinity() },
            Component { size: N::zeroed(), internal: W::neg_infinity() },
        ]);
        Ok(Self {
            parents: Buffer::collect(0..vertices as u32 + 3)?,
            components,
            sentinels: Sentinels::after(vertices),
            joins: Buffer::stale(vertices + 1)?,
            join_count: 0,
            refused: Buffer::stale(0)?,
            halts: false,
            refused_count: 0,
            criterion,
            estimate: criterion.estimate(),
            outlines,
        })
    }

    /// Makes room for refusals. It is called once, before there are any.
    pub fn expect_refusals(&mut self, most: usize) -> Result<()> {
        self.refused = Buffer::stale(if self.criterion.min_size > 1 { most + 1 } else { 1 })?;
        Ok(())
    }

    /// Makes the components of these vertices open.
    pub fn open(&mut self, vertices: &[u32]) {
        let parents = &mut *self.parents;
        for &vertex in vertices {
            let mut root = Ancestor::of(vertex, parents);
            while root.up(parents) != root {
                root = root.up(parents);
            }
            *root.entry(parents) = self.sentinels.open;
        }
    }

    /// Copies to `survivors` the edges whose ends have no common ancestor three steps up, with
    /// those ancestors as their ends, and counts them. Nothing here branches on the data.
    #[inline(never)]
    pub fn screen(
        &mut self,
        edges: impl Iterator<Item = Edge<W>>,
        survivors: &mut [Edge<W>],
    ) -> usize {
        let parents = &mut *self.parents;
        let mut count = 0;
        for edge in edges {
            let [a, b] = edge.ends;
            let first = Ancestor::of(a, parents).up(parents).up(parents);
            let second = Ancestor::of(b, parents).up(parents).up(parents);
            (parents[a as usize], parents[b as usize]) = (first.0, second.0);
            survivors[count] = Edge { ends: [first.0, second.0], ..edge };
            count += usize::from(first != second);
        }
        count
    }

    /// Offers sorted edges to their components. Without `FINAL`, only joins are made, and the same
    /// edges must be offered again. Returns false if it halts.
    #[inline(never)]
    pub fn merge<const FINAL: bool>(&mut self, edges: &[Edge<W>]) -> bool {
        let (parents, components) = (&mut *self.parents, &mut *self.components);
        let (joins, refused) = (&mut *self.joins, &mut *self.refused);
        let (mut join_count, mut refused_count) = (self.join_count, self.refused_count);
        let (Sentinels { open, frozen, .. }, estimate) = (self.sentinels, self.estimate);
        let large = self.criterion.min_size.clamp(1, N::HUGE.into());
        for edge in edges {
            let weight = edge.weight;
            let (mut a, mut b) =
                (Ancestor::of(edge.ends[0], parents), Ancestor::of(edge.ends[1], parents));
            while (a.up(parents) != a) | (b.up(parents) != b) {
                (a, b) = (a.up(parents), b.up(parents));
            }
            if a == b {
                continue;
            }
            let (first, second) = (*a.entry(components), *b.entry(components));
            let accepts = |c: Component<W, N>| {
                estimate.surely_accepts(weight, c.internal, W::count(c.size.into()))
            };
            if !(accepts(first) & accepts(second)) {
                let refuses = |c: Component<W, N>| {
                    estimate.surely_refuses(weight, c.internal, W::count(c.size.into()))
                };
                let mut refusals = [refuses(first), refuses(second)];
                if !(refusals[0] | refusals[1]) {
                    refusals = [(a, first), (b, second)].map(|(root, component)| {
                        refuses_exactly(
                            self.criterion,
                            self.outlines.as_ref(),
                            weight,
                            root.0,
                            component,
                        )
                    });
                }
                if refusals[0] | refusals[1] {
                    if self.halts {
                        self.join_count = join_count;
                        return false;
                    }
                    if FINAL {
                        let sizes: [u64; 2] = [first.size.into(), second.size.into()];
                        refused[refused_count] = Refusal { weight, id: edge.id };
                        refused_count += usize::from(sizes[0].min(sizes[1]).max(1) < large);
                        *a.entry(parents) =
                            select_unpredictable(refusals[0] & (sizes[0] >= large), frozen, a.0);
                        *b.entry(parents) =
                            select_unpredictable(refusals[1] & (sizes[1] >= large), frozen, b.0);
                    }
                    continue;
                }
            }
            let is_smaller = { first.size } < { second.size };
            let (loser, winner) =
                (select_unpredictable(is_smaller, a, b), select_unpredictable(is_smaller, b, a));
            if winner.0 != open {
                *winner.entry(components) =
                    Component { size: first.size + second.size, internal: weight };
                joins[join_count] = [loser.0, winner.0];
                join_count += 1;
                if let Some(outlines) = &mut self.outlines {
                    outlines.join(loser.0, winner.0);
                }
            } else if !FINAL {
                continue;
            }
            *loser.entry(parents) = winner.0;
        }
        (self.join_count, self.refused_count) = (join_count, refused_count);
        true
    }

    /// Each vertex's root, from the log of real joins, followed by [`LANES`] values of slack.
    pub fn roots(&self) -> Result<Buffer<u32>> {
        let mut buffer = Buffer::collect(0..self.sentinels.open + LANES as u32)?;
        let roots = &mut *buffer;
        for &[loser, winner] in self.joins[..self.join_count].iter().rev() {
            roots[loser as usize] = roots[winner as usize];
        }
        Ok(buffer)
    }

    /// Looks up a root's component, and whether it is open.
    pub fn components(&self) -> impl Fn(u32) -> (Component<W, N>, bool) {
        let (parents, components, open) = (&*self.parents, &*self.components, self.sentinels.open);
        move |root| (components[root as usize], parents[root as usize] == open)
    }

    pub fn into_refused(mut self) -> Buffer<Refusal<W>> {
        self.refused.truncate(self.refused_count);
        self.refused
    }
}

#[cold]
fn refuses_exactly<W: Weight, N: Size>(
    criterion: &Criterion,
    outlines: Option<&Outlines>,
    weight: W,
    root: u32,
    Component { size, internal }: Component<W, N>,
) -> bool {
    if internal.is_infinite() {
        return internal < W::zero();
    }
    // A seam pixel's size is 0 until it meets its owner, across an edge that anything accepts.
    let extent =
        Extent { size: size.into().max(1), perimeter: outlines.map_or(0, |o| o.perimeter(root)) };
    weight.widen() > criterion.limit(internal.widen(), extent)
}
