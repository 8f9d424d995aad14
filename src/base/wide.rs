//! Four vectors that act as one, for kernels over whole planes.
//!
//! Such kernels read from many places and do little with each vector, so bounds checks and loops
//! would otherwise cost more than the arithmetic.

use super::simd::{Mask, Vector, floats, store};
use fearless_simd::{SimdFloatElement, prelude::*};
use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy)]
pub struct Wide<W: SimdFloatElement, S: Simd>([Vector<W, S>; 4]);

/// A closure for `array::map` would be compiled without the vector instructions.
macro_rules! each {
    ($index:ident => $value:expr) => {
        each!($index => $value; 0 1 2 3)
    };
    ($index:ident => $value:expr; $($at:literal)+) => {
        [$({ let $index: usize = $at; $value }),+]
    };
}

impl<W: SimdFloatElement, S: Simd> Wide<W, S> {
    const PART: usize = Vector::<W, S>::LEN;
    pub const LEN: usize = 4 * Self::PART;

    #[inline(always)]
    pub fn splat(simd: S, value: W) -> Self {
        Self([Vector::<W, S>::splat(simd, value); 4])
    }

    #[inline(always)]
    pub fn load(simd: S, values: &[W], start: usize) -> Self {
        let values = &values[start..][..Self::LEN];
        Self(each!(i => floats(simd, values, i * Self::PART)))
    }

    #[inline(always)]
    pub fn store(self, values: &mut [W], start: usize) {
        let values = &mut values[start..][..Self::LEN];
        each!(i => store(self.0[i], values, i * Self::PART));
    }

    /// Neither side may be NaN.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(each!(i => self.0[i].min(other.0[i])))
    }

    /// Gives `other` for NaN.
    #[inline(always)]
    pub fn min_precise(self, other: Self) -> Self {
        Self(each!(i => self.0[i].min_precise(other.0[i])))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(each!(i => self.0[i].max(other.0[i])))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(each!(i => self.0[i].sqrt()))
    }

    /// `self * factor + addend`, rounded once on every processor.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(each!(i => self.0[i].mul_add_precise(factor.0[i], addend.0[i])))
    }

    #[inline(always)]
    pub fn below(self, other: Self) -> Choice<W, S> {
        Choice(each!(i => self.0[i].simd_lt(other.0[i])))
    }

    #[inline(always)]
    pub fn at_most(self, other: Self) -> Choice<W, S> {
        Choice(each!(i => self.0[i].simd_le(other.0[i])))
    }
}

macro_rules! arithmetic {
    ($($operator:ident::$method:ident),+) => {$(
        impl<W: SimdFloatElement, S: Simd> $operator for Wide<W, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(each!(i => self.0[i].$method(other.0[i])))
            }
        }
    )+};
}
arithmetic!(Add::add, Sub::sub, Mul::mul);

/// A truth value for each lane of a [`Wide`].
#[derive(Clone, Copy)]
pub struct Choice<W: SimdFloatElement, S: Simd>([Mask<W, S>; 4]);

impl<W: SimdFloatElement, S: Simd> Choice<W, S> {
    #[inline(always)]
    pub fn from_bits(simd: S, bits: u64) -> Self {
        Self(each!(i => Mask::<W, S>::from_bitmask(simd, bits >> (i * Wide::<W, S>::PART))))
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        let [a, b, c, d] = each!(i => self.0[i].to_bitmask() << (i * Wide::<W, S>::PART));
        a | b | c | d
    }

    #[inline(always)]
    pub fn select(self, if_true: Wide<W, S>, if_false: Wide<W, S>) -> Wide<W, S> {
        Wide(each!(i => self.0[i].select(if_true.0[i], if_false.0[i])))
    }
}
