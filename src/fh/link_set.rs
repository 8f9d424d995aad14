//! Gathers undecided edges, keeping only the first between two regions.
//!
//! Recent pairs of regions sit in a small table until another pair takes their slot. A pair that
//! comes up again after that gets a second link, which costs a little time and changes no label.

use super::partition::Place;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::weight::Weight;
use bytemuck::{Pod, Zeroable};
use std::hint::select_unpredictable;

/// An edge's weight above its rank, each in half of the bits: the earlier edge has the lower turn.
pub trait Turn: Pod + Ord + Send {
    fn new(weight: impl Weight, rank: u64) -> Self;
    fn weight<W: Weight>(self) -> W;
    fn rank(self) -> u64;
}

macro_rules! turns {
    ($($whole:ty: $half:ty),+) => {$(
        impl Turn for $whole {
            #[inline(always)]
            fn new(weight: impl Weight, rank: u64) -> Self {
                Self::from(weight.order()) << <$half>::BITS | Self::from(rank)
            }

            #[inline(always)]
            fn weight<W: Weight>(self) -> W {
                W::from_order(((self >> <$half>::BITS) as $half).into())
            }

            #[inline(always)]
            fn rank(self) -> u64 {
                (self as $half).into()
            }
        }
    )+};
}
turns!(u64: u32, u128: u64);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Candidate<T> {
    /// The places of its ends, the lower first. 0 marks an empty slot.
    pair: u64,
    pub turn: T,
}

impl<T> Candidate<T> {
    #[inline(always)]
    pub fn new([a, b]: [Place; 2], turn: T) -> Self {
        Self { pair: bytemuck::cast([a.min(b), a.max(b)]), turn }
    }

    #[inline(always)]
    pub fn ends(&self) -> [Place; 2] {
        bytemuck::cast(self.pair)
    }
}

pub type Candidates<T> = Buffer<Candidate<T>>;

pub struct LinkSet<T> {
    slots: Candidates<T>,
    evicted: Candidates<T>,
    count: usize,
}

impl<T: Turn> LinkSet<T> {
    /// For at most `most` edges, of which about `recent` may lie between two of the same pair.
    pub fn new(most: usize, recent: usize) -> Result<Self> {
        let slots = recent.min(most).next_power_of_two().clamp(2, 1 << 22);
        let slots = Buffer::filled(slots, Zeroable::zeroed())?;
        Ok(Self { slots, evicted: Buffer::stale(most + 1)?, count: 0 })
    }

    /// Nothing here branches on the data.
    #[inline(never)]
    pub fn extend(&mut self, candidates: &[Candidate<T>]) {
        let (slots, evicted) = (&mut *self.slots, &mut *self.evicted);
        let (last_slot, mut count) =
            (slots.len().checked_sub(1).expect("there are slots"), self.count);
        for &Candidate { pair, turn } in candidates {
            let slot =
                &mut slots[(pair.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 42) as usize & last_slot];
            let (known_pair, known_turn) = (slot.pair, slot.turn);
            evicted[count] = Candidate { pair: known_pair, turn: known_turn };
            count += usize::from((known_pair != pair) & (known_pair != 0));
            let rival = select_unpredictable(known_pair == pair, known_turn, turn);
            *slot = Candidate { pair, turn: select_unpredictable(rival < turn, rival, turn) };
        }
        self.count = count;
    }

    pub fn finish(mut self) -> Candidates<T> {
        let evicted = &mut *self.evicted;
        for &known in self.slots.iter() {
            evicted[self.count] = known;
            self.count += usize::from(known.pair != 0);
        }
        self.evicted.truncate(self.count);
        self.evicted
    }
}
