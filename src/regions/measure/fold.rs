//! Sums and extremes of each channel of a region's batches.

use super::values::{Batch, Reader};
use crate::base::error::{Result, ensure};
use crate::base::memory;
use crate::base::simd::vectorized;
use crate::regions::grouped::Segment;

/// Which totals are wanted. Each costs a pass over the values.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    /// The sums are of differences from the region's first value. That way a large offset costs no
    /// precision, and the mean of equal values is that value.
    pub is_centred: bool,
    pub sum: bool,
    pub squares: bool,
    pub min: bool,
    pub max: bool,
}

/// One region's totals, each with an entry per channel.
pub struct Totals<'a> {
    reader: Reader<'a>,
    wanted: Wanted,
    scratch: Vec<f64>,
    pub pixels: f64,
    pub first: Vec<f64>,
    pub sum: Vec<f64>,
    pub squares: Vec<f64>,
    pub min: Vec<f64>,
    pub max: Vec<f64>,
}

impl<'a> Totals<'a> {
    pub fn new(reader: Reader<'a>, channels: usize, wanted: Wanted) -> Result<Self> {
        let row = || memory::zeroed(channels);
        let (first, sum, squares, min, max) = (row()?, row()?, row()?, row()?, row()?);
        Ok(Self { reader, wanted, scratch: Vec::new(), pixels: 0.0, first, sum, squares, min, max })
    }

    /// Replaces the totals by those of another region.
    pub fn read(&mut self, segments: &[Segment]) -> Result<()> {
        let Self { reader, wanted, scratch, pixels, first, sum, squares, min, max } = self;
        let channels = first.len();
        *pixels = 0.0;
        reader.read(segments, &mut |Batch { values, weights }| {
            if scratch.len() < values.len() {
                *scratch = memory::zeroed(values.len().next_power_of_two())?;
            }
            let (scratch, is_first) = (&mut scratch[..values.len()], *pixels == 0.0);
            vectorized!({
                // Without the `+ 0.0`, these become masked stores, which are slow on AMD's AVX2.
                if wanted.min {
                    scratch.copy_from_slice(values);
                    fold(scratch, min, is_first, |a, b| (if a < b { a } else { b }) + 0.0);
                }
                if wanted.max {
                    scratch.copy_from_slice(values);
                    fold(scratch, max, is_first, |a, b| (if a > b { a } else { b }) + 0.0);
                }
                if wanted.is_centred {
                    if is_first {
                        first.copy_from_slice(&values[..channels]);
                    }
                    subtract(values, first, scratch);
                }
                if wanted.squares {
                    scratch.iter_mut().zip(&*values).for_each(|(square, v)| *square = v * v);
                    fold(weigh(scratch, weights, channels), squares, is_first, |a, b| a + b);
                }
                if wanted.sum {
                    fold(weigh(values, weights, channels), sum, is_first, |a, b| a + b);
                }
            });
            *pixels += match weights {
                [] => (values.len() / channels) as f64,
                _ => weights.iter().map(|&weight| weight as i64).sum::<i64>() as f64,
            };
            Ok(())
        })?;
        let are_finite = sum.iter().fold(true, |all, sum| all & sum.is_finite());
        ensure!(are_finite, "the values are too large to add up: scale them down");
        Ok(())
    }

    /// Needs the centred sum.
    pub fn mean(&self, channel: usize) -> f64 {
        self.first[channel] + self.sum[channel] / self.pixels
    }
}

/// Combines all cells of `values` into `totals`, which a region's first batch replaces.
///
/// The later half of the cells is folded onto the earlier until one is left. That is vector code
/// for any number of channels, in an order that no processor changes.
#[inline(always)]
fn fold(values: &mut [f64], totals: &mut [f64], is_first: bool, combine: impl Fn(f64, f64) -> f64) {
    let channels = totals.len();
    let mut cells = values.len() / channels;
    while cells > 1 {
        let (earlier, later) =
            values[..cells * channels].split_at_mut(cells.div_ceil(2) * channels);
        earlier.iter_mut().zip(&*later).for_each(|(a, &b)| *a = combine(*a, b));
        cells = cells.div_ceil(2);
    }
    for (total, &value) in totals.iter_mut().zip(&*values) {
        *total = if is_first { value } else { combine(*total, value) };
    }
}

/// Subtracts one cell from all.
#[inline(always)]
fn subtract(values: &mut [f64], cell: &[f64], scratch: &mut [f64]) {
    if let [only] = *cell {
        return values.iter_mut().for_each(|value| *value -= only);
    }
    scratch[..cell.len()].copy_from_slice(cell);
    let mut filled = cell.len();
    while filled < scratch.len() {
        scratch.copy_within(..filled.min(scratch.len() - filled), filled);
        filled *= 2;
    }
    values.iter_mut().zip(&*scratch).for_each(|(value, repeated)| *value -= repeated);
}

#[inline(always)]
fn weigh<'v>(values: &'v mut [f64], weights: &[f64], channels: usize) -> &'v mut [f64] {
    if channels == 1 {
        values.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
    } else {
        for (cell, weight) in values.chunks_exact_mut(channels).zip(weights) {
            cell.iter_mut().for_each(|value| *value *= weight);
        }
    }
    values
}
