//! Vector instructions, chosen at run time.
//!
//! Kernels are written once and compiled for each instruction set. None reorders
//! arithmetic, or fuses it only where that is quick, so all give the same bits.

use super::parallel::Context;
use fearless_simd::{Level, SimdFloatElement, prelude::*, u32x16};
use std::ops::Range;

/// The most values in a vector.
pub const LANES: usize = 16;

/// The widest vector of `W` that the instruction set `S` has.
pub type Vector<W, S> = <W as SimdFloatElement>::Native<S>;

pub type Mask<W, S> = <Vector<W, S> as SimdBase<S>>::Mask;

pub fn level() -> Level {
    Context::read(|context| context.level).unwrap_or_else(Level::new)
}

/// Compiles an expression, and the `#[inline(always)]` functions that it calls, for each
/// instruction set, and runs the best. Plain loops need no token; vector types do.
macro_rules! vectorized {
    ($simd:ident => $kernel:expr) => {
        fearless_simd::dispatch!($crate::base::simd::level(), $simd => $kernel)
    };
    ($kernel:expr) => {
        fearless_simd::dispatch!($crate::base::simd::level(), _ => $kernel)
    };
}
pub(crate) use vectorized;

/// The vector that starts at `values[start]`.
#[inline(always)]
pub fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element], start: usize) -> V {
    // This form costs one bounds check, where slicing costs two.
    V::from_slice(simd, values.windows(V::LEN).nth(start).expect("the vector lies in the slice"))
}

/// [`load`] for the widest vector of floats.
#[inline(always)]
pub fn floats<S: Simd, W: SimdFloatElement>(simd: S, values: &[W], start: usize) -> Vector<W, S> {
    load(simd, values, start)
}

#[inline(always)]
pub fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], start: usize) {
    vector.store_slice(&mut values[start..start + V::LEN]);
}

/// The lane of `table` that each of `indices` names.
#[inline(always)]
pub fn permute<S: Simd>(table: u32x16<S>, indices: u32x16<S>) -> u32x16<S> {
    // The shuffle moves bytes, so it needs the indices of each lane's four.
    table.swizzle_dyn((indices * 0x0404_0404 + u32::from_ne_bytes([0, 1, 2, 3])).to_bytes())
}

/// Items between asking for memory and using it, in a loop that spends a few nanoseconds on each.
pub const LOOK_AHEAD: usize = 32;

/// Asks for the cache lines of a range of `items`, which may reach past the end.
#[inline(always)]
pub fn prefetch_range<T>(items: &[T], range: Range<usize>) {
    range.step_by((64 / size_of::<T>()).max(1)).for_each(|index| prefetch(items, index));
}

/// Asks for the cache line of `items[index]`, which may lie past the end.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn fetch(_sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        if let Some(sse2) = Level::baseline().as_sse2() {
            fetch(sse2, items.as_ptr().wrapping_add(index).cast());
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, index);
}
