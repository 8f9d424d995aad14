//! The floating-point types that edges are weighed in.

use bytemuck::Pod;
use num_traits::Float;
use std::fmt::{Debug, Display};

/// The type of an edge's weight: `f32` or `f64`.
pub trait Weight: Float + Pod + Debug + Display + Send + Sync + sealed::Sealed {
    /// The nearest value to `value`.
    fn nearest(value: f64) -> Self;

    /// The largest value that does not exceed a non-negative `value`. A weight is at most the
    /// result exactly when it is at most `value`.
    fn at_most(value: f64) -> Self;

    /// The same value as an `f64`.
    fn widen(self) -> f64;

    /// 31 bits that never decrease as a non-negative weight grows.
    #[inline(always)]
    fn key(self) -> u32 {
        (self.widen() as f32).abs().to_bits()
    }

    /// The smaller value, in one instruction: `min` spends more on NaN. Gives `other` for NaN.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    /// The larger value, likewise.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if self > other { self } else { other }
    }
}

impl Weight for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn at_most(value: f64) -> Self {
        let nearest = value as f32;
        f32::from_bits(nearest.to_bits() - u32::from(f64::from(nearest) > value))
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }
}

impl Weight for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn at_most(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}
