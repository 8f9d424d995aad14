//! Stretches of consecutive vertices that start out as one component, as in a flat area.
//!
//! The first vertex of a chain is its root. The joins of the others are not logged one by one:
//! they simply copy the first vertex's result.

use crate::base::bits;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::vectorized;
use std::mem::replace;

/// The first and the last vertex of each chain of two or more.
pub struct Chains(Buffer<u32>);

impl Chains {
    /// `to_next` has a bit for each vertex that is joined to the next one.
    pub fn new(to_next: &[u64]) -> Result<Self> {
        // The bit changes at the first vertex of a chain, and at its last.
        let mut before = 0;
        let changes =
            to_next.iter().map(|&word| word ^ (word << 1 | replace(&mut before, word) >> 63));
        bits::all_positions(&Buffer::collect(changes)?).map(Self)
    }

    pub fn copy(&self) -> Result<Self> {
        self.0.copy().map(Self)
    }

    /// The first and the last vertex of each.
    #[inline(always)]
    pub fn ends(&self) -> impl Iterator<Item = [usize; 2]> {
        self.0.as_chunks().0.iter().map(|&[first, last]| [first as usize, last as usize])
    }

    /// Gives all vertices of a chain the value of its first.
    pub fn spread(&self, values: &mut [u32]) {
        vectorized!(for [first, last] in self.ends() {
            // In a photograph, nearly all chains are pairs, and need no loop.
            let value = values[first];
            values[last] = value;
            values[first + 1..last].fill(value);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_reach_across_words() {
        let chains = Chains::new(&[0b110 | u64::MAX << 10, 0b1011]).unwrap();
        assert!(chains.ends().eq([[1, 3], [10, 66], [67, 68]]));

        let mut values: Vec<u32> = (0..128).collect();
        chains.spread(&mut values);
        let first = |vertex| match vertex {
            1..=3 => 1,
            10..=66 => 10,
            68 => 67,
            alone => alone,
        };
        assert!(values.into_iter().eq((0..128).map(first)));
    }
}
