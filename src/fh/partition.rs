//! The regions of a part of a graph, and what the edges between them still matter for.

use super::forest::{Component, Size};
use super::outcome::Outcome;
use super::sweep::OPEN;
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{LANES, load, vectorized};
use crate::base::weight::Weight;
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
    pub fn new<N: Size>(outcome: Outcome<W, N>, min_size: u64) -> Result<Self> {
        let Outcome { forest, merges, mut flags } = outcome;
        let flags = &mut *flags;
        flags[forest.vertices()..].fill(JOINED);
        forest.joins().iter().for_each(|&[loser, _]| flags[loser as usize] = JOINED);
        let roots = roots(flags, forest.chains().followers())?;

        let (mut places, mut regions) =
            (Buffer::stale(forest.vertices() + WORD)?, Buffer::stale(roots.len() + 1)?);
        let (place_of, region_at, components) = (&mut *places, &mut *regions, forest.components());
        region_at[0] = Region::zeroed();
        let mut count = 1;
        for root in roots.iter().map(|&root| root as usize) {
            let (Component { size, internal }, flags) = (components[root], flags[root]);
            let (size, is_open) = (size.into(), flags & OPEN != 0);
            let place = Place::new(count, is_open, (flags != 0) & (size < min_size));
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
        forest.chains().spread(place_of);
        regions.truncate(count as usize);
        Ok(Self { places, regions })
    }

    pub fn places(&self) -> &[Place] {
        bytemuck::cast_slice(&self.places[..self.places.len() - WORD])
    }

    /// [`Place::is_undecided`] for a bit's worth of edges at once: clears the others' bits. Bit `i`
    /// stands for an edge from vertex `first + i` to the one `offset` further on.
    pub fn keep_undecided(&self, first: usize, offset: usize, edges: &mut [u64]) {
        let places = &*self.places;
        vectorized!(simd => for (word, bits) in edges.iter_mut().enumerate() {
            let start = first + word * WORD;
            let (from, to) = (&places[start..][..WORD], &places[start + offset..][..WORD]);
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

/// The vertices that have lost no join and follow no other.
fn roots(flags: &[u8], followers: &[u64]) -> Result<Buffer<u32>> {
    let mut bits = Buffer::stale(flags.len() / WORD)?;
    vectorized!(simd => for (word, bits) in bits.iter_mut().enumerate() {
        *bits = load::<_, u8x64<_>>(simd, flags, word * WORD).simd_lt(JOINED).to_bitmask();
    });
    bits.iter_mut().zip(followers).for_each(|(bits, followers)| *bits &= !followers);
    bits::all_positions(&bits)
}
