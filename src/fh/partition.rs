//! The regions of a graph, or of a part of one, after merging and the minimum-size sweep.

use super::forest::{Component, Forest, Size};
use super::sweep::Sweep;
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LANES, load, vectorized};
use crate::base::weight::Weight;
use crate::graph::Graph;
use fearless_simd::{prelude::*, u32x16};

#[derive(Clone, Copy)]
pub struct Region<W> {
    pub size: u64,
    pub internal: W,
    /// Its first vertex.
    pub leader: u32,
    /// Merging in a larger part may still join it to others.
    pub is_open: bool,
    /// It is small as far as this part knows, and only a larger part's sweep can tell its fate.
    pub is_unsure: bool,
}

/// A vertex's region, and what its edges still matter for.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Place(u32);

impl Place {
    /// The vertex is in an open component: in its own right, and not swept into one.
    const OPEN: u32 = 1;
    const UNSURE: u32 = 2;

    fn new(region: u32, is_open: bool, is_unsure: bool) -> Self {
        Self(
            region << 2 | (u32::from(is_open) * Self::OPEN) | (u32::from(is_unsure) * Self::UNSURE),
        )
    }

    #[inline(always)]
    pub fn region(self) -> u32 {
        self.0 >> 2
    }

    /// Whether merging may still take an edge between these two.
    #[inline(always)]
    pub fn may_merge(self, other: Self) -> bool {
        self.0 & other.0 & Self::OPEN != 0
    }

    /// Whether an edge between these two may still be taken, by the sweep, or by merging if it
    /// `could_merge` so far.
    #[inline(always)]
    pub fn is_undecided(self, other: Self, could_merge: bool) -> bool {
        let is_unsure = (self.0 | other.0) & Self::UNSURE != 0;
        (self.region() != other.region()) & (is_unsure | (could_merge & self.may_merge(other)))
    }
}

pub struct Partition<W> {
    /// Followed by [`LANES`] values of slack.
    places: Buffer<u32>,
    /// In the order of their first vertices, after region 0, which holds the masked ones.
    pub regions: Vec<Region<W>>,
}

impl<W: Weight> Partition<W> {
    pub(super) fn new(forest: Forest<W, impl Size>, graph: &impl Graph<W>) -> Result<Self> {
        forest.criterion.check()?;
        let min_size = forest.criterion.min_size;
        let (mut places, mut components) = number_components(&forest, min_size)?;
        let (numbers, vertices) = (&*places, places.len() - LANES);
        let ends = |id| graph.ends(id).map(|vertex| numbers[vertex as usize]);
        let mut refused = forest.into_refused();
        for tie in refused
            .chunk_by_mut(|a, b| a.weight.order() == b.weight.order())
            .filter(|tie| tie.len() > 1)
        {
            tie.sort_by_key(|refusal| graph.rank(refusal.id));
        }
        let mut joined = Sweep::new(&mut components, min_size)?.run(&refused, ends)?;

        let mut regions = vec![components[0]];
        let mut region_of_root = Buffer::filled(components.len(), 0u32)?;
        let mut place_of_component = Buffer::filled(components.len(), Place(0))?;
        let (region_of_root, place_of_component) = (&mut *region_of_root, &mut *place_of_component);
        for (number, component) in components.iter().enumerate().skip(1) {
            let root = joined.find(number as u32) as usize;
            if region_of_root[root] == 0 {
                region_of_root[root] = regions.len() as u32;
                memory::reserve(&mut regions, 1)?;
                regions.push(Region { leader: component.leader, ..components[root] });
            }
            let is_unsure = components[root].is_unsure;
            place_of_component[number] =
                Place::new(region_of_root[root], component.is_open, is_unsure);
        }
        places[..vertices]
            .iter_mut()
            .for_each(|place| *place = place_of_component[*place as usize].0);
        Ok(Self { places, regions })
    }

    pub fn places(&self) -> &[Place] {
        bytemuck::cast_slice(&self.places[..self.places.len() - LANES])
    }

    /// [`Place::is_undecided`] for a bit's worth of edges at once: clears the others' bits. Bit `i`
    /// stands for an edge from vertex `first + i` to the one `offset` further on.
    pub fn keep_undecided(&self, first: usize, offset: usize, edges: &mut [u16]) {
        let places = &*self.places;
        vectorized!(simd => for (word, bits) in edges.iter_mut().enumerate() {
            let a: u32x16<_> = load(simd, places, first + word * LANES);
            let b: u32x16<_> = load(simd, places, first + word * LANES + offset);
            let flags = (a & b & Place::OPEN) | ((a | b) & Place::UNSURE);
            *bits &= (((a ^ b) >> 2).simd_gt(0) & flags.simd_gt(0)).to_bitmask() as u16;
        });
    }

    /// Writes the labels of a whole graph.
    pub fn write(&self, labels: &mut [i32]) {
        labels.iter_mut().zip(self.places()).for_each(|(label, p)| *label = p.region() as i32);
    }
}

/// Numbers the forest's components by their first vertices. Returns each vertex's number too.
fn number_components<W: Weight>(
    forest: &Forest<W, impl Size>,
    min_size: u64,
) -> Result<(Buffer<u32>, Vec<Region<W>>)> {
    let mut vertices = forest.roots()?;
    let count = vertices.len() - LANES;
    let mut number_of_root = Buffer::filled(count, 0u32)?;
    let (number_of_root, component) = (&mut *number_of_root, forest.components());
    let masked =
        Region { size: 0, internal: W::zero(), leader: 0, is_open: false, is_unsure: false };
    let mut components = vec![masked];
    for (part, vertices) in vertices[..count].chunks_mut(STRIDE).enumerate() {
        parallel::check()?;

        for (leader, vertex) in ((part * STRIDE) as u32..).zip(vertices) {
            let number = &mut number_of_root[*vertex as usize];
            if *number == 0 {
                let (Component { size, internal }, is_open) = component(*vertex);
                let size: u64 = size.into();
                if size > 0 || is_open {
                    *number = components.len() as u32;
                    let is_unsure = is_open && size < min_size;
                    memory::reserve(&mut components, 1)?;
                    components.push(Region { size, internal, leader, is_open, is_unsure });
                }
            }
            *vertex = *number;
        }
    }
    Ok((vertices, components))
}
