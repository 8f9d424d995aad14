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

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Candidate<Raw, Rank> {
    /// The places of its ends. 0 marks an empty slot.
    pair: u64,
    /// Orders edges of equal weight.
    pub rank: Rank,
    /// The bits of its weight.
    pub weight: Raw,
}

impl<Raw, Rank> Candidate<Raw, Rank> {
    pub fn regions(&self) -> [u32; 2] {
        let [a, b]: [Place; 2] = bytemuck::cast(self.pair);
        [a.region(), b.region()]
    }

    pub fn may_merge(&self) -> bool {
        let [a, b]: [Place; 2] = bytemuck::cast(self.pair);
        a.may_merge(b)
    }
}

pub struct LinkSet<W: Weight, Rank> {
    slots: Buffer<Candidate<W::Raw, Rank>>,
    evicted: Buffer<Candidate<W::Raw, Rank>>,
    count: usize,
}

impl<W: Weight, Rank: Pod + Into<u64>> LinkSet<W, Rank> {
    /// For at most `most` edges, of which about `recent` may lie between two of the same pair.
    pub fn new(most: usize, recent: usize) -> Result<Self> {
        let slots = Buffer::filled(
            recent.min(most).next_power_of_two().clamp(2, 1 << 22),
            Zeroable::zeroed(),
        )?;
        Ok(Self { slots, evicted: Buffer::stale(most + 1)?, count: 0 })
    }

    /// Adds edges as `(weight, places of the ends, rank)`.
    /// Nothing here branches on the data.
    #[inline(never)]
    pub fn extend(&mut self, edges: impl Iterator<Item = (W::Raw, [Place; 2], Rank)>) {
        let (slots, evicted) = (&mut *self.slots, &mut *self.evicted);
        let shift = 64 - slots.len().ilog2();
        let mut count = self.count;
        for (weight, [a, b], rank) in edges {
            let pair: u64 = bytemuck::cast([a.min(b), a.max(b)]);
            let slot = &mut slots[(pair.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize];
            let known = *slot;
            evicted[count] = known;
            count += usize::from((known.pair != pair) & (known.pair != 0));
            let stays = (known.pair == pair)
                & (Self::order(known.weight, known.rank) < Self::order(weight, rank));
            slot.pair = pair;
            slot.rank = select_unpredictable(stays, known.rank, rank);
            slot.weight = select_unpredictable(stays, known.weight, weight);
        }
        self.count = count;
    }

    #[inline(always)]
    fn order(weight: W::Raw, rank: Rank) -> u128 {
        u128::from(weight.into()) << (8 * size_of::<Rank>()) | u128::from(rank.into())
    }

    pub fn finish(mut self) -> Buffer<Candidate<W::Raw, Rank>> {
        let evicted = &mut *self.evicted;
        for &known in self.slots.iter() {
            evicted[self.count] = known;
            self.count += usize::from(known.pair != 0);
        }
        self.evicted.truncate(self.count);
        self.evicted
    }
}
