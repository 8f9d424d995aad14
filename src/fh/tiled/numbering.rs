//! Numbers regions in the order of their first pixels, without sorting them.

use crate::base::error::Result;
use crate::base::memory;
use crate::base::parallel;
use crate::base::shape::{Block, Shape};
use crate::primitives::sort::counts_to_starts;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A bit for each pixel of a block, set where a region starts, with running counts of those bits.
pub struct Numbering {
    block: Block,
    whole: Block,
    bits: Vec<u64>,
    /// The number of set bits before each word.
    before: Vec<u32>,
}

impl Numbering {
    /// `firsts` are indices, in `whole`, of distinct pixels of `block`.
    pub fn new(block: Block, whole: Block, firsts: &[&[u64]]) -> Result<Self> {
        let mut numbering = Self { block, whole, bits: Vec::new(), before: Vec::new() };
        let mut words = memory::zeroed(block.pixels().div_ceil(64))?;
        let bits = &*AtomicU64::from_mut_slice(&mut words);
        parallel::for_each(firsts, |firsts| {
            for near in firsts.chunk_by(|&a, &b| numbering.index(a) / 64 == numbering.index(b) / 64)
            {
                let word = near.iter().fold(0, |word, &p| word | 1 << (numbering.index(p) % 64));
                bits[numbering.index(near[0]) / 64].fetch_or(word, Relaxed);
            }
            Ok(())
        })?;
        numbering.bits = words;
        numbering.before = memory::collect(numbering.bits.iter().map(|word| word.count_ones()))?;
        let regions = counts_to_starts(&mut numbering.before);
        debug_assert_eq!(regions, firsts.iter().map(|firsts| firsts.len()).sum::<usize>());
        Ok(numbering)
    }

    #[inline]
    fn index(&self, pixel: u64) -> usize {
        if self.block == self.whole {
            return pixel as usize;
        }
        self.block.index(Shape::from(self.whole.end).position(pixel as usize))
    }

    /// The first pixels again, in order.
    #[cfg(feature = "python")]
    pub fn firsts(&self) -> Result<Vec<u64>> {
        let shape = Shape::from(self.block.dims());
        let mut firsts = Vec::new();
        memory::reserve(&mut firsts, crate::base::bits::count(&self.bits))?;
        for (word, mut bits) in self.bits.iter().copied().enumerate() {
            while bits != 0 {
                let position = shape.position(word * 64 + bits.trailing_zeros() as usize);
                firsts.push(
                    self.whole.index([0, 1, 2].map(|axis| self.block.start[axis] + position[axis]))
                        as u64,
                );
                bits &= bits - 1;
            }
        }
        Ok(firsts)
    }

    /// How many regions start before the one that starts at `first`.
    #[inline]
    pub fn count_before(&self, first: u64) -> u32 {
        let index = self.index(first);
        let earlier = self.bits[index / 64] & ((1 << (index % 64)) - 1);
        self.before[index / 64] + earlier.count_ones()
    }
}
