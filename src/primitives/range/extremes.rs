//! Finds an image's smallest and largest value, or the place of one that is not finite.

use crate::base::error::{Error, Result};
use crate::base::image::{Image, Sample, Scale, with_samples};
use crate::base::memory;
use crate::base::parallel::{self, STRIDE};
use crate::base::shape::Block;
use crate::base::simd::{LANES, vectorized};
use crate::base::weight::Weight;

/// The smallest and largest of some values. NaN counts as infinitely large.
#[derive(Clone, Copy, Debug)]
pub struct Extremes {
    pub low: f64,
    pub high: f64,
}

impl Extremes {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    /// Of an image's unmasked values, which must be finite. `origin` is where the image lies in a
    /// larger one, for the error message.
    pub fn of(image: &Image, origin: [usize; 3]) -> Result<Self> {
        if image.mask.is_none() && image.is_dense() {
            let parts =
                parallel::map(parallel::ranges(image.samples.len(), 4 * STRIDE), |range| {
                    Ok(with_samples!(image.samples, values => Self::of_values(&values[range])))
                })?;
            let extremes = parts.into_iter().fold(Self::EMPTY, Self::union);
            if extremes.is_finite() {
                return Ok(extremes);
            }
        }
        let bands = image.shape.block().bands(STRIDE);
        let parts = parallel::map(bands, |band| Self::of_rows(image, band, origin))?;
        Ok(parts.into_iter().fold(Self::EMPTY, Self::union))
    }

    fn of_rows(image: &Image, band: Block, origin: [usize; 3]) -> Result<Self> {
        let mut extremes = Self::EMPTY;
        let mut row = memory::zeroed::<f64>(band.width())?;
        for (first, span) in band.rows().zip(image.shape.block().spans(band)) {
            let Some(x) = span.clone().position(|pixel| image.includes(pixel)) else { continue };
            for channel in 0..image.channels {
                image.read_row(first, channel, Scale::NONE, &mut row);
                if let Some(mask) = image.mask {
                    let stand_in = row[x];
                    for (value, &included) in row.iter_mut().zip(&mask[span.clone()]).skip(x) {
                        *value = if included != 0 { *value } else { stand_in };
                    }
                }
                extremes = extremes.union(Self::of_values(&row[x..]));
                if !extremes.is_finite() {
                    let x = x + row[x..].iter().take_while(|value| value.is_finite()).count();
                    let at = [first[0] + origin[0], first[1] + origin[1], x + origin[2]];
                    return Err(Error::Invalid(format!(
                        "image holds {} at {:?}: leave such pixels out with Image::with_mask, or replace them",
                        row[x],
                        &at[3 - image.shape.ndim()..]
                    )));
                }
            }
        }
        Ok(extremes)
    }

    fn of_values<T: Sample>(values: &[T]) -> Self {
        let (whole, rest) = values.as_chunks::<LANES>();
        let finite_or_high = |value: T| value.to_real().lesser(f64::INFINITY);
        let (low, high) = vectorized!({
            let (mut low, mut high) = ([Self::EMPTY.low; LANES], [Self::EMPTY.high; LANES]);
            for values in whole {
                for lane in 0..LANES {
                    low[lane] = finite_or_high(values[lane]).lesser(low[lane]);
                    high[lane] = finite_or_high(values[lane]).greater(high[lane]);
                }
            }
            (low, high)
        });
        let rest = rest.iter().map(|&value| (finite_or_high(value), finite_or_high(value)));
        let parts = low.into_iter().zip(high).chain(rest);
        parts.map(|(low, high)| Self { low, high }).fold(Self::EMPTY, Self::union)
    }

    fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn is_finite(self) -> bool {
        self.low > f64::NEG_INFINITY && self.high < f64::INFINITY
    }
}
