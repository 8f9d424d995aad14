//! Stretches of consecutive vertices that start out as one component, as in a flat area.
//!
//! Only a chain's first vertex takes part in merging. The others follow it, many at a time.

use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{LANES, load, store, vectorized};
use fearless_simd::{mask32x16, prelude::*, u32x16};

/// A bit for each vertex that follows the one before it. Where there are no bits, none does.
pub struct Chains(Buffer<u64>);

impl Chains {
    /// `links` has a bit for each vertex that the next one follows.
    pub fn new(links: &[u64]) -> Result<Self> {
        let carried = |word: usize| word.checked_sub(1).map_or(0, |before| links[before] >> 63);
        Buffer::collect((0..links.len()).map(|word| links[word] << 1 | carried(word))).map(Self)
    }

    pub fn copy(&self) -> Result<Self> {
        self.0.copy().map(Self)
    }

    pub fn followers(&self) -> &[u64] {
        &self.0
    }

    /// Visits the first and last vertex of each chain of two or more.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) -> Result<()> {
        // A bit changes after the first vertex of a chain, and after its last.
        let mut before = 0;
        let changes = Buffer::collect((0..self.0.len() + 1).map(|index| {
            let word = self.0.get(index).copied().unwrap_or(0);
            word ^ (word << 1 | std::mem::replace(&mut before, word) >> 63)
        }))?;
        for &[second, end] in bits::all_positions(&changes)?.as_chunks().0 {
            visit(second as usize - 1, end as usize - 1);
        }
        Ok(())
    }

    /// Gives each follower the value of its chain's first vertex. `values` fill whole [`WORD`]s.
    pub fn spread(&self, values: &mut [u32]) {
        vectorized!(simd => {
            let mut last = 0;
            for (values, &word) in values.as_chunks_mut::<WORD>().0.iter_mut().zip(&*self.0) {
                last = spread(simd, values, word, last);
            }
        });
    }
}

/// Followers look back by 1, 2, 4 and 8 lanes, each until it has seen its chain's first vertex.
/// Those that still wait then take the value before their vector. Returns the last value.
#[inline(always)]
fn spread<S: Simd>(simd: S, values: &mut [u32; WORD], followers: u64, mut before: u32) -> u32 {
    let mut waiting = [followers; 5];
    for step in 0..4 {
        let (by, first_lanes) = (1 << step, 0x0001_0001_0001_0001);
        // These lanes look back past the start of their vector, and so learn nothing.
        let at_edge = first_lanes * ((1 << by) - 1);
        waiting[step + 1] = waiting[step] & (waiting[step] << by | at_edge);
    }
    for lane in (0..WORD).step_by(LANES) {
        let mut vector: u32x16<S> = load(simd, values, lane);
        macro_rules! take {
            ($step:literal, $other:expr) => {
                vector =
                    mask32x16::from_bitmask(simd, waiting[$step] >> lane).select($other, vector)
            };
        }
        take!(0, vector.rotate_elements_right::<1>());
        take!(1, vector.rotate_elements_right::<2>());
        take!(2, vector.rotate_elements_right::<4>());
        take!(3, vector.rotate_elements_right::<8>());
        take!(4, u32x16::splat(simd, before));
        store(vector, values, lane);
        before = vector[LANES - 1];
    }
    before
}
