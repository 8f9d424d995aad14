//! The regions of a block, and for each vertex, what its edges may still do in a larger block.

use crate::base::bits::WORD;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LANES, load, vectorized};
use crate::base::weight::Weight;
use crate::fh::core::forest::{Component, Join, Size};
use crate::fh::core::predicate::Criterion;
use crate::fh::core::segmentation::Segmentation;
use crate::fh::core::sweep::doubt;
use crate::graph::grid::Runs;
use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u32x16};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Region<W> {
    pub size: u64,
    pub internal: W,
    /// Its root's.
    membership: Membership,
}

impl<W> Region<W> {
    pub fn is_open(&self) -> bool {
        self.membership.0 & Membership::MAY_MERGE != 0
    }

    pub fn is_unsure(&self) -> bool {
        self.membership.0 & Membership::UNSURE != 0
    }
}

/// A vertex's region, above two doubts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Membership(u32);

impl Membership {
    /// Merging put the vertex in an open component. One that only the sweep added lacks this flag.
    const MAY_MERGE: u32 = 1;
    /// The region is unsure.
    const UNSURE: u32 = 2;

    fn new(region: u32, is_open: bool, is_unsure: bool) -> Self {
        Self(
            region << 2
                | (u32::from(is_open) * Self::MAY_MERGE)
                | (u32::from(is_unsure) * Self::UNSURE),
        )
    }

    #[inline(always)]
    pub fn region(self) -> u32 {
        self.0 >> 2
    }

    /// Whether merging may still take an edge between these two.
    #[inline(always)]
    pub fn may_merge(self, other: Self) -> bool {
        self.0 & other.0 & Self::MAY_MERGE != 0
    }

    /// Whether merging or the sweep may still take an edge between these two.
    #[inline(always)]
    pub fn is_undecided(self, other: Self) -> bool {
        let is_unsure = (self.0 | other.0) & Self::UNSURE != 0;
        (self.region() != other.region()) & (is_unsure | self.may_merge(other))
    }

    /// The membership as the end of a link. If merging has refused that link, it stays refused.
    #[inline(always)]
    pub fn as_end_of_link(self, may_merge: bool) -> Self {
        Self(self.0 & !(u32::from(!may_merge) * Self::MAY_MERGE))
    }
}

pub struct Partition<W> {
    /// Followed by at least a [`WORD`] of slack.
    memberships: Buffer<u32>,
    vertices: usize,
    /// Region 0 holds the masked vertices. The open regions follow in the order in which they
    /// opened. A larger block will come to them in about that order, which spares its cache.
    pub regions: Buffer<Region<W>>,
}

impl<W: Weight> Partition<W> {
    pub fn new<N: Size>(segmentation: Segmentation<W, N>, criterion: &Criterion) -> Result<Self> {
        let Segmentation { padded_components, vertices, regions: forest, doubts } = segmentation;
        let (mut by_component, mut regions) =
            (Buffer::stale(doubts.len())?, Buffer::stale(doubts.len())?);
        let (membership_of, region_at, mut count) = (&mut *by_component, &mut *regions, 0);
        let components = forest.components().iter().zip(forest.parents()).zip(doubts.iter());
        for (index, ((&Component { size, internal }, &root), &doubts)) in components.enumerate() {
            let (size, is_open) = (size.into(), doubts & doubt::OPEN != 0);
            let membership =
                Membership::new(count, is_open, (doubts != 0) & (size < criterion.min_size));
            region_at[count as usize] = Region { size, internal, membership };
            membership_of[index] = membership.0;
            count += u32::from(root as usize == index);
        }
        regions.truncate(count as usize);
        for &Join { child, .. } in forest.joins() {
            let root = forest.parents()[child as usize];
            membership_of[child as usize] = membership_of[root as usize] & !Membership::MAY_MERGE;
        }

        let (mut memberships, membership_of) = (padded_components, &*by_component);
        replace_all(&mut memberships[..vertices], |component| membership_of[component as usize])?;
        Ok(Self { memberships, vertices, regions })
    }

    pub fn memberships(&self) -> &[Membership] {
        bytemuck::cast_slice(&self.memberships[..self.vertices])
    }

    /// Each vertex's membership as an integer, and then the slack.
    pub fn padded_memberships(&self) -> &[u32] {
        &self.memberships
    }

    /// Each vertex's region.
    pub fn region_runs(&self) -> Result<Runs> {
        let mut runs = Runs::new(&self.memberships, self.vertices)?;
        runs.values_mut().iter_mut().for_each(|bits| *bits = Membership(*bits).region());
        Ok(runs)
    }

    /// For each vertex, the value that `by_region` has for its region.
    pub fn into_values(mut self, by_region: &[u32]) -> Result<Buffer<u32>> {
        self.memberships.truncate(self.vertices);
        replace_all(&mut self.memberships, |bits| by_region[Membership(bits).region() as usize])?;
        Ok(self.memberships)
    }

    /// [`Membership::is_undecided`] for many edges at once: clears the bits of the decided ones.
    /// Bit `i` stands for an edge from vertex `first + i` to the one `offset` further on.
    pub fn keep_undecided(&self, first: usize, offset: usize, edges: &mut [u64]) {
        let memberships = &*self.memberships;
        vectorized!(simd => for (word, bits) in edges.iter_mut().enumerate() {
            let start = first + word * WORD;
            let from = &memberships[start..][..WORD];
            let to = &memberships[start + offset..][..WORD];
            let mut undecided = 0;
            for lane in (0..WORD).step_by(LANES) {
                let (a, b): (u32x16<_>, u32x16<_>) = (load(simd, from, lane), load(simd, to, lane));
                let flags = (a & b & Membership::MAY_MERGE) | ((a | b) & Membership::UNSURE);
                undecided |= (((a ^ b) >> 2).simd_gt(0) & flags.simd_gt(0)).to_bitmask() << lane;
            }
            *bits &= undecided;
        });
    }
}

/// The tasks are so long that a tile needs only one.
fn replace_all(values: &mut [u32], replace: impl Fn(u32) -> u32 + Sync) -> Result<()> {
    parallel::for_each(values.chunks_mut(4 * STRIDE), |values| {
        values.iter_mut().for_each(|value| *value = replace(*value));
        Ok(())
    })
}
