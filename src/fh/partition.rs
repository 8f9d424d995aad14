//! The regions of a graph, or of a part of one, after merging and the minimum-size sweep.

use super::forest::{Component, Forest, Size};
use super::merge::Merging;
use super::sweep::{OPEN, sweep};
use super::threshold::Criterion;
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::simd::{self, LANES, load, vectorized};
use crate::base::weight::Weight;
use crate::base::wide::WORD;
use crate::graph::Graph;
use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u8x64, u32x16};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Region<W> {
    pub size: u64,
    pub internal: W,
    /// Its own vertices' place.
    pub place: Place,
}

/// A vertex's region, and what its edges still matter for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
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

    pub fn is_open(self) -> bool {
        self.0 & Self::OPEN != 0
    }

    /// Whether merging may still take an edge between these two.
    #[inline(always)]
    pub fn may_merge(self, other: Self) -> bool {
        self.0 & other.0 & Self::OPEN != 0
    }

    /// Whether merging or the sweep may still take an edge between these two.
    #[inline(always)]
    pub fn is_undecided(self, other: Self) -> bool {
        let is_unsure = (self.0 | other.0) & Self::UNSURE != 0;
        (self.region() != other.region()) & (is_unsure | self.may_merge(other))
    }

    /// The place as the end of an edge, which merging may have lost its claim to already.
    #[inline(always)]
    pub fn seen_by(self, may_merge: bool) -> Self {
        Self(self.0 & !(u32::from(!may_merge) * Self::OPEN))
    }
}

pub struct Partition<W> {
    /// Followed by a [`WORD`] of slack.
    places: Buffer<u32>,
    /// In no particular order, after region 0, which holds the masked vertices.
    pub regions: Buffer<Region<W>>,
}

/// A flag beside the sweep's: the vertex has lost a join.
const JOINED: u8 = 4;

impl<W: Weight> Partition<W> {
    /// Finishes merging and sweeps a part of a graph, as far as the part can vouch for.
    pub(super) fn new<N: Size>(
        graph: &impl Graph<W>,
        merging: Merging<W, N>,
        criterion: &Criterion,
    ) -> Result<Self> {
        let (mut forest, refused) = merging.finish(graph, criterion)?;
        let (vertices, merges) = (forest.vertices(), forest.joins().len());
        let mut flags = Buffer::filled(vertices.next_multiple_of(WORD), JOINED)?;
        let flags = &mut *flags;
        flags
            .iter_mut()
            .zip(forest.openness())
            .for_each(|(flag, is_open)| *flag = u8::from(is_open) * OPEN);
        sweep(graph, &mut forest, refused, flags, criterion.min_size)?;
        forest.joins().iter().for_each(|&[loser, _]| flags[loser as usize] = JOINED);
        let roots = roots(flags, vertices - forest.joins().len())?;

        let (mut places, mut regions) =
            (Buffer::stale(vertices + WORD)?, Buffer::stale(roots.len() + 1)?);
        let (place_of, region_at, components) = (&mut *places, &mut *regions, forest.components());
        region_at[0] = Region::zeroed();
        let mut count = 1;
        for root in roots.iter().map(|&root| root as usize) {
            let (Component { size, internal }, flags) = (components[root], flags[root]);
            let (size, is_open) = (size.into(), flags & OPEN != 0);
            let place = Place::new(count, is_open, (flags != 0) & (size < criterion.min_size));
            let is_masked = (size == 0) & !is_open;
            region_at[count as usize] = Region { size, internal, place };
            place_of[root] = if is_masked { 0 } else { place.0 };
            count += u32::from(!is_masked);
        }
        let (merged, swept) = forest.joins().split_at(merges);
        for (joins, kept_bits) in [(swept, !Place::OPEN), (merged, !0)] {
            for &[loser, winner] in joins.iter().rev() {
                place_of[loser as usize] = place_of[winner as usize] & kept_bits;
            }
        }
        regions.truncate(count as usize);
        Ok(Self { places, regions })
    }

    /// Writes a whole graph's labels, which count from 1 in the order of the regions' first vertices.
    pub fn write(&self, labels: &mut [i32]) -> Result<()> {
        let mut known = Buffer::filled(self.regions.len(), -1)?;
        let (known, mut count) = (&mut *known, 0);
        known[0] = 0;
        for (label, place) in labels.iter_mut().zip(self.places()) {
            let known = &mut known[place.region() as usize];
            if *known < 0 {
                count += 1;
                *known = count;
            }
            *label = *known;
        }
        Ok(())
    }

    pub fn places(&self) -> &[Place] {
        bytemuck::cast_slice(&self.places[..self.places.len() - WORD])
    }

    /// [`Place::is_undecided`] for a bit's worth of edges at once: clears the others' bits. Bit `i`
    /// stands for an edge from vertex `first + i` to the one `offset` further on.
    pub fn keep_undecided(&self, first: usize, offset: usize, edges: &mut [u64]) {
        let places = &*self.places;
        vectorized!(simd => for (word, bits) in edges.iter_mut().enumerate() {
            let (from, to) = (&places[first + word * WORD..][..WORD], &places[first + word * WORD + offset..][..WORD]);
            let mut undecided = 0;
            for lane in (0..WORD).step_by(LANES) {
                let (a, b): (u32x16<_>, u32x16<_>) = (load(simd, from, lane), load(simd, to, lane));
                let flags = (a & b & Place::OPEN) | ((a | b) & Place::UNSURE);
                undecided |= (((a ^ b) >> 2).simd_gt(0) & flags.simd_gt(0)).to_bitmask() << lane;
            }
            *bits &= undecided;
        });
    }
}

/// The `count` vertices that have lost no join.
fn roots(flags: &[u8], count: usize) -> Result<Buffer<u32>> {
    let mut bits = Buffer::stale(flags.len() / WORD)?;
    vectorized!(simd => for (word, bits) in bits.iter_mut().enumerate() {
        *bits = load::<_, u8x64<_>>(simd, flags, word * WORD).simd_lt(JOINED).to_bitmask();
    });
    let mut roots = Buffer::stale(count + WORD)?;
    simd::positions(&bits, 0, &mut roots);
    roots.truncate(count);
    Ok(roots)
}

/// Segments a whole graph.
pub fn label_graph<W: Weight>(graph: &impl Graph<W>, criterion: &Criterion) -> Result<Vec<i32>> {
    let lone = Component { size: 1u32, internal: W::zero() };
    let forest = Forest::new(graph.vertices(), |components| components.fill(lone))?;
    let partition = Partition::new(graph, Merging::new(graph, forest, &[], None)?, criterion)?;
    let mut labels = memory::zeroed(graph.vertices())?;
    partition.write(&mut labels)?;
    Ok(labels)
}
