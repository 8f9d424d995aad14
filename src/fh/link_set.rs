//! Gathers undecided edges, keeping only the lightest between two regions.
//!
//! Recent pairs of regions sit in a small table until another pair takes their slot. A pair that
//! comes up again after that gets a second link, which costs a little time and changes no label.

use super::partition::Place;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::weight::Weight;
use bytemuck::{Pod, Zeroable};
use std::hint::select_unpredictable;

const SLOT_BITS: u32 = 11;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Candidate<W: Weight, Rank> {
    /// The two regions, and in the top bit `may_merge`. 0 marks an empty slot.
    pair: u64,
    /// Orders edges of equal weight.
    pub rank: Rank,
    weight: W::Raw,
}

impl<W: Weight, Rank> Candidate<W, Rank> {
    pub fn regions(&self) -> [u32; 2] {
        [self.pair as u32, (self.pair << 1 >> 33) as u32]
    }

    pub fn may_merge(&self) -> bool {
        self.pair >> 63 != 0
    }

    pub fn weight(&self) -> W {
        bytemuck::cast(self.weight)
    }
}

pub struct LinkSet<W: Weight, Rank> {
    slots: Buffer<Candidate<W, Rank>>,
    evicted: Buffer<Candidate<W, Rank>>,
    count: usize,
}

impl<W: Weight, Rank: Pod + Ord> LinkSet<W, Rank> {
    pub fn new(most: usize) -> Result<Self> {
        let slots = Buffer::filled(if most == 0 { 0 } else { 1 << SLOT_BITS }, Zeroable::zeroed())?;
        Ok(Self { slots, evicted: Buffer::stale(most + 1)?, count: 0 })
    }

    /// Adds edges as `(weight, places of the ends, rank, whether merging was still possible)`.
    /// Nothing here branches on the data.
    #[inline(never)]
    pub fn extend(&mut self, edges: impl Iterator<Item = (W::Raw, [Place; 2], Rank, bool)>) {
        let (slots, evicted) = (&mut self.slots[..1 << SLOT_BITS], &mut *self.evicted);
        let mut count = self.count;
        for (weight, [a, b], rank, could_merge) in edges {
            let [low, high] =
                [a.region().min(b.region()), a.region().max(b.region())].map(u64::from);
            let pair = u64::from(could_merge & a.may_merge(b)) << 63 | high << 32 | low;
            let slot =
                &mut slots[(pair.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize];
            let known = *slot;
            evicted[count] = known;
            count += usize::from((known.pair != pair) & (known.pair != 0));
            let (old, new): (u64, u64) = (known.weight.into(), weight.into());
            let stays =
                (known.pair == pair) & ((old < new) | ((old == new) & ({ known.rank } < rank)));
            slot.pair = pair;
            slot.rank = select_unpredictable(stays, known.rank, rank);
            slot.weight = select_unpredictable(stays, known.weight, weight);
        }
        self.count = count;
    }

    pub fn finish(mut self) -> Buffer<Candidate<W, Rank>> {
        let evicted = &mut *self.evicted;
        for &known in self.slots.iter() {
            evicted[self.count] = known;
            self.count += usize::from(known.pair != 0);
        }
        self.evicted.truncate(self.count);
        self.evicted
    }
}
