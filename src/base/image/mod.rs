//! A checked, borrowed view of a picture or a volume.

#[cfg(feature = "image")]
mod from_image;
#[cfg(feature = "ndarray")]
mod from_ndarray;
mod read;
mod samples;

pub(crate) use samples::with_samples;
pub use samples::{Sample, Samples};

use super::error::{Result, ensure, positive};
use super::shape::Shape;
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
    /// Results stop this far from 0.
    most: f64,
}

impl Scale {
    /// Gives the stored values, however large.
    pub const NONE: Self = Self { offset: 0.0, factor: 1.0, most: f64::INFINITY };

    /// Its results stop at [`MOST_GREY_LEVELS`], even if it changes nothing else.
    pub fn new(offset: f64, factor: f64) -> Self {
        Self { offset, factor, most: MOST_GREY_LEVELS }
    }

    #[inline(always)]
    fn apply<W: Weight>(self, value: impl Sample) -> W {
        if self == Self::NONE {
            return W::nearest(value.to_real());
        }
        let levels = (value.to_real() - self.offset) * self.factor;
        W::nearest(levels.lesser(self.most).greater(-self.most))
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
}
