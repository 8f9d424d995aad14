//! A checked, borrowed view of a picture or a volume.

#[cfg(feature = "image")]
mod from_image;
#[cfg(feature = "ndarray")]
mod from_ndarray;
mod samples;

pub(crate) use samples::with_samples;
pub use samples::{Sample, Samples};

use super::error::{Result, ensure, positive};
use super::parallel;
use super::shape::{Block, Shape};
use super::simd::{prefetch_range, vectorized};
use super::weight::Weight;
use std::ops::Range;

/// Scaled values stop here, since the squares of larger ones could overflow an `f32` when summed
/// over many channels.
pub const MOST_GREY_LEVELS: f64 = 1e15;

/// Turns stored values into the units that a kernel works in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub offset: f64,
    pub factor: f64,
}

impl Scale {
    pub const NONE: Self = Self { offset: 0.0, factor: 1.0 };

    #[inline(always)]
    fn apply<W: Weight>(self, value: impl Sample) -> W {
        if self == Self::NONE {
            return W::nearest(value.to_real());
        }
        let levels = (value.to_real() - self.offset) * self.factor;
        W::nearest(levels.lesser(MOST_GREY_LEVELS).greater(-MOST_GREY_LEVELS))
    }
}

/// What a caller has said about the span of values that counts as 255 grey levels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataRange<'a> {
    Automatic,
    Shared(f64),
    PerBand(&'a [f64]),
}

/// Samples that no one slice may cover, since the memory between them is not ours to borrow.
pub(crate) trait Scattered: Sync {
    /// Fills `row` with one channel of the pixels from `first` on, in an image of this `shape`.
    fn read_row(&self, shape: Shape, first: [usize; 3], channel: usize, row: &mut [f64]);
}

impl std::fmt::Debug for dyn Scattered + '_ {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Scattered")
    }
}

/// A picture or a volume with any number of channels, and optionally a mask.
///
/// It borrows a slice, or with the features `image` and `ndarray`, a picture of those crates.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pub(crate) samples: Samples<'a>,
    /// Where the samples are if `samples` is empty and only tells their type. The strides then
    /// step through the channels alone, so that a sample's place is its channel.
    pub(crate) scattered: Option<&'a dyn Scattered>,
    pub(crate) shape: Shape,
    pub(crate) channels: usize,
    /// In samples, along z, y, x and the channels.
    pub(crate) strides: [isize; 4],
    /// Where the first pixel's first channel is.
    pub(crate) origin: usize,
    /// Bytes rather than `bool`, because NumPy lets any byte stand for true.
    pub(crate) mask: Option<&'a [u8]>,
    pub(crate) data_range: DataRange<'a>,
}

impl<'a> Image<'a> {
    /// Views samples in C order with interleaved channels, as most decoders deliver them.
    pub fn new<T: Sample>(
        samples: &'a [T],
        shape: impl Into<Shape>,
        channels: usize,
    ) -> Result<Self> {
        let shape: Shape = shape.into();
        ensure!(
            shape.pixels().checked_mul(channels) == Some(samples.len()),
            "image has {} samples, which is not shape {:?} times {channels} channels",
            samples.len(),
            shape.axes()
        );
        let row = shape.dims[2].saturating_mul(channels);
        let strides =
            [shape.dims[1].saturating_mul(row), row, channels, 1].map(|step| step as isize);
        Self::strided(samples, shape, channels, &strides[3 - shape.ndim()..])
    }

    /// Views samples in any layout. `strides` counts samples, for each axis and then the channels.
    /// Along an axis with a negative stride, the last position comes first in `samples`.
    pub fn strided<T: Sample>(
        samples: &'a [T],
        shape: impl Into<Shape>,
        channels: usize,
        strides: &[isize],
    ) -> Result<Self> {
        let shape: Shape = shape.into();
        ensure!(channels > 0, "image has no channels");
        ensure!(
            strides.len() == shape.ndim() + 1,
            "strides {strides:?} must have one entry for each axis and one for the channels"
        );
        let lengths = shape.axes().iter().chain([&channels]);
        let reach = |(length, step): (&usize, &isize)| {
            length.saturating_sub(1).saturating_mul(step.unsigned_abs())
        };
        let reaches = lengths.clone().zip(strides).map(reach);
        ensure!(
            shape.pixels() == 0 || reaches.fold(0, usize::saturating_add) < samples.len(),
            "strides {strides:?} reach past the image's {} samples",
            samples.len()
        );
        let origin = lengths
            .zip(strides)
            .filter(|(_, step)| **step < 0)
            .map(reach)
            .fold(0, usize::saturating_add);
        let mut padded = [0; 4];
        padded[3 - shape.ndim()..].copy_from_slice(strides);
        Ok(Self {
            samples: T::samples(samples),
            scattered: None,
            shape,
            channels,
            strides: padded,
            origin,
            mask: None,
            data_range: DataRange::Automatic,
        })
    }

    /// Leaves out the pixels whose entry, in C order, is false. Their values affect nothing.
    pub fn with_mask(self, mask: &'a [bool]) -> Result<Self> {
        self.with_mask_bytes(bytemuck::cast_slice(mask))
    }

    pub(crate) fn with_mask_bytes(self, mask: &'a [u8]) -> Result<Self> {
        let pixels = self.shape.pixels();
        ensure!(mask.len() == pixels, "mask has {} entries for {pixels} pixels", mask.len());
        Ok(Self { mask: Some(mask), ..self })
    }

    /// States the span of values that counts as 255 grey levels.
    ///
    /// Without it, that is 255 for `u8`. It is 1, 255 or 65535 for a grey or RGB picture that lies
    /// in such a range and fills half of it. Otherwise each channel has its own span, from the 0.1
    /// to the 99.9 percentile, which hot pixels, saturation and nodata do not stretch.
    pub fn with_data_range(self, data_range: f64) -> Result<Self> {
        positive("data_range", data_range)?;
        Ok(Self { data_range: DataRange::Shared(data_range), ..self })
    }

    /// As [`Image::with_data_range`], with a span for each channel.
    pub fn with_data_ranges(self, data_ranges: &'a [f64]) -> Result<Self> {
        let channels = self.channels;
        ensure!(
            data_ranges.len() == channels,
            "data_range has {} values, but the image has {channels} channels",
            data_ranges.len()
        );
        data_ranges.iter().try_for_each(|&range| positive("data_range", range))?;
        Ok(Self { data_range: DataRange::PerBand(data_ranges), ..self })
    }

    /// The spatial extent.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of values per pixel.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// The same picture with only some of its channels.
    pub(crate) fn select(&self, channels: Range<usize>) -> Self {
        let origin = self.origin.wrapping_add_signed(channels.start as isize * self.strides[3]);
        let data_range = match self.data_range {
            DataRange::PerBand(ranges) => DataRange::PerBand(&ranges[channels.clone()]),
            other => other,
        };
        Self { origin, channels: channels.len(), data_range, ..*self }
    }

    /// Whether the pixel at `index` in C order is unmasked.
    #[inline]
    pub(crate) fn includes(&self, index: usize) -> bool {
        self.mask.is_none_or(|mask| mask[index] != 0)
    }

    /// Whether every sample belongs to exactly one pixel, so that order-blind work may scan them.
    pub(crate) fn is_dense(&self) -> bool {
        let [depth, height, width] = self.shape.dims;
        let mut axes: Vec<_> = self
            .strides
            .map(isize::unsigned_abs)
            .into_iter()
            .zip([depth, height, width, self.channels])
            .collect();
        axes.retain(|&(_, length)| length > 1);
        axes.sort();
        let follows = |size, (stride, length)| (stride == size).then(|| size * length);
        axes.into_iter().try_fold(1, follows) == Some(self.samples.len())
    }

    /// Where a pixel's channel is among the samples.
    #[inline]
    fn place(&self, [z, y, x]: [usize; 3], channel: usize) -> usize {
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
        let later = start.wrapping_add_signed(4 * self.strides[1]);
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
