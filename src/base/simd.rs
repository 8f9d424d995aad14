//! Vector instructions, chosen at run time.
//!
//! Kernels are plain loops over fixed numbers of lanes, which the compiler builds once for each
//! instruction set. None fuses or reorders arithmetic, so all give the same bits.

use super::parallel::Context;
use fearless_simd::{Level, dispatch, prelude::*, u32x16};

/// Values that a kernel handles at once. Buffers have this much slack, so loops need no tail.
pub const LANES: usize = 32;

pub fn level() -> Level {
    Context::read(|context| context.level).unwrap_or_else(Level::new)
}

/// Compiles an expression, and the `#[inline(always)]` functions that it calls, for each
/// instruction set, and runs the best.
macro_rules! vectorized {
    ($kernel:expr) => {
        fearless_simd::dispatch!($crate::base::simd::level(), _ => $kernel)
    };
}
pub(crate) use vectorized;

/// The [`LANES`] values from `start` on.
#[inline(always)]
pub fn lanes<T>(values: &[T], start: usize) -> &[T; LANES] {
    values[start..start + LANES].try_into().expect("the slice has LANES items")
}

#[inline(always)]
pub fn lanes_mut<T>(values: &mut [T], start: usize) -> &mut [T; LANES] {
    (&mut values[start..start + LANES]).try_into().expect("the slice has LANES items")
}

/// Writes `first + i` for each non-zero `flags[i]` to the front of `positions`, and counts them.
/// Both slices are as long as a whole number of [`LANES`].
pub fn positions(flags: &[u8], first: u32, positions: &mut [u32]) -> usize {
    dispatch!(level(), simd => {
        let mut indices = u32x16::from_fn(simd, |lane| first + lane as u32);
        let mut count = 0;
        for flags in flags.as_chunks::<16>().0 {
            let chosen = u32x16::from_fn(simd, |lane| flags[lane].into()).simd_gt(0);
            indices.compress(chosen).store_slice(&mut positions[count..count + 16]);
            count += chosen.to_bitmask().count_ones() as usize;
            indices += 16;
        }
        count
    })
}
