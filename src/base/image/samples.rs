//! The number types that pictures are stored in.

macro_rules! sample_types {
    ($($variant:ident($type:ty)),+) => {
        /// A slice of any primitive number type. Slices, arrays and vectors convert into it.
        #[derive(Clone, Copy, Debug)]
        #[allow(missing_docs)]
        pub enum Samples<'a> {
            $($variant(&'a [$type])),+
        }
        $(impl Sample for $type {
            fn samples(values: &[Self]) -> Samples<'_> {
                Samples::$variant(values)
            }
        }
        impl sealed::Number for $type {
            #[inline(always)]
            fn to_real(self) -> f64 {
                self as f64
            }

            fn from_real(value: f64) -> Self {
                value as Self
            }
        })+
    };
}
sample_types!(
    U8(u8),
    I8(i8),
    U16(u16),
    I16(i16),
    U32(u32),
    I32(i32),
    U64(u64),
    I64(i64),
    F32(f32),
    F64(f64)
);

/// Evaluates an expression on the typed slice inside a [`Samples`].
macro_rules! with_samples {
    ($samples:expr, $values:ident => $body:expr) => {
        with_samples!(@each $samples, $values, $body, U8 I8 U16 I16 U32 I32 U64 I64 F32 F64)
    };
    (@each $samples:expr, $values:ident, $body:expr, $($variant:ident)+) => {
        match $samples {
            $($crate::Samples::$variant($values) => $body),+
        }
    };
}
pub(crate) use with_samples;

pub(super) mod sealed {
    pub trait Number: bytemuck::Pod + PartialOrd + Send + Sync {
        fn to_real(self) -> f64;
        fn from_real(value: f64) -> Self;
    }
}

/// A primitive number type that pictures are stored in. No other type can implement it.
pub trait Sample: sealed::Number {
    /// Wraps a slice of this type.
    fn samples(values: &[Self]) -> Samples<'_>;
}

impl Samples<'_> {
    pub(crate) fn len(&self) -> usize {
        with_samples!(self, values => values.len())
    }

    pub(crate) fn is_float(&self) -> bool {
        matches!(self, Self::F32(_) | Self::F64(_))
    }
}
