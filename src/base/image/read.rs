//! Reads an image's values, in whatever type and layout they are stored.

use super::{Image, Sample, Samples, Scale, with_samples};
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::simd::{prefetch_range, vectorized};
use crate::base::weight::Weight;
use std::ops::Range;

impl Image<'_> {
    /// Where a pixel's channel is among the samples.
    #[inline]
    pub(super) fn place(&self, [z, y, x]: [usize; 3], channel: usize) -> usize {
        let along =
            [z, y, x, channel].into_iter().zip(self.strides).map(|(at, step)| at as isize * step);
        self.origin.wrapping_add_signed(along.sum())
    }

    /// The stored values of one channel at some pixels.
    pub(crate) fn values_at(&self, pixels: &[[usize; 3]], channel: usize, values: &mut [f64]) {
        let slots = pixels.iter().zip(values);
        if self.scattered.is_some() {
            return slots.for_each(|(&pixel, value)| {
                self.read_row(pixel, channel, Scale::NONE, std::slice::from_mut(value));
            });
        }
        with_samples!(self.samples, samples => slots.for_each(|(&pixel, value)| {
            *value = Scale::NONE.apply(samples[self.place(pixel, channel)]);
        }));
    }

    /// Whether a row's samples follow one another, pixel by pixel.
    pub(crate) fn is_interleaved(&self) -> bool {
        self.strides[2] == self.channels as isize && (self.channels == 1 || self.strides[3] == 1)
    }

    /// Cuts a block into stretches that can each be read as one row: a single row, or several with
    /// no gaps between them. Gives the first pixel of each, and its place in the block's C order.
    pub(crate) fn stretches(
        &self,
        block: Block,
    ) -> impl Iterator<Item = ([usize; 3], Range<usize>)> {
        const MOST_PIXELS: usize = 4096;
        let ([_, height, width], [_, down, across, _]) = (block.dims(), self.strides);
        let has_gaps = self.scattered.is_some() || across.checked_mul(width as isize) != Some(down);
        let rows = if has_gaps { 1 } else { MOST_PIXELS / width };
        let slices = block.along(0).enumerate();
        slices.flat_map(move |(slice, z)| {
            parallel::ranges(height, rows).map(move |ys| {
                let span = (slice * height + ys.start) * width..(slice * height + ys.end) * width;
                ([z, block.start[1] + ys.start, block.start[2]], span)
            })
        })
    }

    /// Where the samples of `pixels` from `first` on are, if the image
    /// [is interleaved](Self::is_interleaved).
    pub(crate) fn sample_range(&self, first: [usize; 3], pixels: usize) -> Range<usize> {
        let start = self.place(first, 0);
        start..start + pixels * self.channels
    }

    /// Fills `row` with one channel of the pixels from `first` on.
    pub(crate) fn read_row<W: Weight>(
        &self,
        first: [usize; 3],
        channel: usize,
        scale: Scale,
        row: &mut [W],
    ) {
        let start = self.place(first, channel);
        if let Some(scattered) = self.scattered {
            const STRETCH: usize = 512;
            let ([z, y, first_x], mut stored) = (first, [0.0; STRETCH]);
            for (x, part) in (first_x..).step_by(STRETCH).zip(row.chunks_mut(STRETCH)) {
                scattered.read_row(self.shape, [z, y, x], start, &mut stored[..part.len()]);
                part.iter_mut().zip(&stored).for_each(|(value, &x)| *value = scale.apply(x));
            }
            return;
        }
        // Rows are read one after another, and in a tile they lie too far apart to be expected.
        let later = start.wrapping_add_signed(self.strides[1].wrapping_mul(4));
        if let step @ 1..=4 = self.strides[2]
            && row.len() < self.shape.dims[2]
        {
            let range = later..later.saturating_add(row.len() * step as usize);
            with_samples!(self.samples, values => prefetch_range(values, range));
        }
        macro_rules! read_common_layouts {
            ($($variant:ident: $($step:literal)+),+) => {
                match (self.samples, self.strides[2]) {
                    $($((Samples::$variant(values), $step) => {
                        vectorized!(read::<_, _, $step>(&values[start..], scale, row))
                    })+)+
                    (samples, step) => with_samples!(samples, values => {
                        read_any(values, start, step, scale, row)
                    }),
                }
            };
        }
        read_common_layouts!(U8: 1 3 4, U16: 1 3, I16: 1, F32: 1 3, F64: 1 3);
    }
}

/// Reads every `STEP`th value. A step known to the compiler becomes vector shuffles.
#[inline(always)]
fn read<T: Sample, W: Weight, const STEP: usize>(values: &[T], scale: Scale, row: &mut [W]) {
    // The picture may end before the last pixel's other channels would.
    let Some(last) = row.len().checked_sub(1) else { return };
    row[last] = scale.apply(values[last * STEP]);
    let pixels = row.iter_mut().zip(values.as_chunks::<STEP>().0);
    // Without scaling, the compiler need not go through `f64`.
    if scale == Scale::NONE {
        pixels.for_each(|(value, pixel)| *value = W::nearest(pixel[0].to_real()));
    } else {
        pixels.for_each(|(value, pixel)| *value = scale.apply(pixel[0]));
    }
}

/// Reads values that are `step` apart. They are gathered first, so that vector code can scale them.
fn read_any<T: Sample, W: Weight>(
    values: &[T],
    mut place: usize,
    step: isize,
    scale: Scale,
    row: &mut [W],
) {
    let mut gathered = [T::zeroed(); 256];
    for part in row.chunks_mut(gathered.len()) {
        for value in &mut gathered[..part.len()] {
            *value = values[place];
            place = place.wrapping_add_signed(step);
        }
        vectorized!(read::<_, _, 1>(&gathered, scale, part));
    }
}
