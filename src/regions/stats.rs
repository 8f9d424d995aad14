//! Each region's size, place and colour.

use super::runs::Regions;
use crate::base::error::{Error, Result};
use crate::base::image::{Image, Scale};
use crate::base::weight::Weight;
use crate::base::{memory, parallel};
use crate::primitives::range::Extremes;

/// Where a region lies. Coordinates are `[z, y, x]`; a picture's z is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    /// The number of pixels.
    pub area: u64,
    /// The lowest coordinates of its pixels.
    pub start: [usize; 3],
    /// One more than the highest.
    pub end: [usize; 3],
    /// The mean coordinates.
    pub centroid: [f64; 3],
}

/// A region's values in one channel, in the image's own units.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Intensity {
    pub mean: f64,
    /// Of the population.
    pub std: f64,
    pub min: f64,
    pub max: f64,
}

/// Sums are of differences from a region's first value, so that a large offset costs no precision.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Sums {
    count: usize,
    first: f64,
    sum: f64,
    squares: f64,
    min: f64,
    max: f64,
}

impl Regions {
    /// Each region's area, bounding box and centroid.
    pub fn geometry(&self) -> Result<Vec<Geometry>> {
        let empty = Geometry { area: 0, start: [usize::MAX; 3], end: [0; 3], centroid: [0.0; 3] };
        let mut regions = memory::collect(std::iter::repeat_n(empty, self.count()))?;
        for ([z, y, _], runs) in self.shape.block().rows().zip(self.rows()) {
            let row_start = runs[0].pixels().start;
            for run in runs.iter().filter(|run| run.region != 0) {
                let (region, len) = (&mut regions[run.region as usize - 1], run.pixels().len());
                let x = run.pixels().start - row_start;
                region.area += len as u64;
                for (axis, (first, last)) in
                    [(z, z), (y, y), (x, x + len - 1)].into_iter().enumerate()
                {
                    region.start[axis] = region.start[axis].min(first);
                    region.end[axis] = region.end[axis].max(last + 1);
                    region.centroid[axis] += ((first + last) * len) as f64 / 2.0;
                }
            }
        }
        regions.iter_mut().for_each(|r| r.centroid = r.centroid.map(|sum| sum / r.area as f64));
        Ok(regions)
    }

    /// For each channel, each region's mean, standard deviation, minimum and maximum.
    pub fn intensities(&self, image: &Image) -> Result<Vec<Vec<Intensity>>> {
        let intensity = |Sums { count, first, sum, squares, min, max }| {
            let (shift, mean_square) = (sum / count as f64, squares / count as f64);
            let std = (mean_square - shift * shift).max(0.0).sqrt();
            Intensity { mean: first + shift, std, min, max }
        };
        let channels = self.sums::<true>(image)?.into_iter();
        channels.map(|sums| memory::collect(sums.into_iter().map(intensity))).collect()
    }

    /// Each region's mean in each channel: a palette for [`Regions::paint`].
    pub fn mean_colours(&self, image: &Image) -> Result<Vec<f64>> {
        let (sums, channels) = (self.sums::<false>(image)?, image.channels);
        let mean = |sums: &Sums| sums.first + sums.sum / sums.count as f64;
        memory::collect(
            (0..self.count() * channels).map(|i| mean(&sums[i % channels][i / channels])),
        )
    }

    /// By channel, then region. Squares and extremes are only gathered with `SPREAD`.
    fn sums<const SPREAD: bool>(&self, image: &Image) -> Result<Vec<Vec<Sums>>> {
        self.check_image(image)?;
        // Three channels at once take little longer than one, since a sum must wait for its last
        // step.
        let groups =
            parallel::map(parallel::ranges(image.channels, 3), |group| match group.len() {
                3 => self.sum_channels::<3, SPREAD>(image, group.start),
                2 => self.sum_channels::<2, SPREAD>(image, group.start),
                _ => self.sum_channels::<1, SPREAD>(image, group.start),
            })?;
        let channels: Vec<Vec<Sums>> = groups.into_iter().flatten().collect();
        if channels.iter().flatten().any(|sums| !sums.sum.is_finite()) {
            self.masking(image, |image| Extremes::of(image, [0; 3]))?;
            return Err(Error::Invalid("image values are too large to add up".into()));
        }
        Ok(channels)
    }

    fn sum_channels<const N: usize, const SPREAD: bool>(
        &self,
        image: &Image,
        first_channel: usize,
    ) -> Result<Vec<Vec<Sums>>> {
        let width = self.shape.dims[2];
        let mut regions = memory::zeroed::<[Sums; N]>(self.count())?;
        let mut rows = memory::zeroed::<f64>(N * width)?;
        for (first, runs) in self.shape.block().rows().zip(self.rows()) {
            parallel::check()?;
            for (row, channel) in rows.chunks_mut(width).zip(first_channel..) {
                image.read_row(first, channel, Scale::NONE, row);
            }
            for run in runs.iter().filter(|run| run.region != 0) {
                let (x, len) = (run.pixels().start - runs[0].pixels().start, run.pixels().len());
                let values: [&[f64]; N] =
                    std::array::from_fn(|channel| &rows[channel * width + x..][..len]);
                let region = &mut regions[run.region as usize - 1];
                let mut all = *region;
                for (sums, values) in all.iter_mut().zip(values) {
                    if sums.count == 0 {
                        (sums.first, sums.min, sums.max) = (values[0], values[0], values[0]);
                    }
                    sums.count += len;
                }
                for pixel in 0..len {
                    for (sums, values) in all.iter_mut().zip(&values) {
                        sums.add::<SPREAD>(values[pixel]);
                    }
                }
                *region = all;
            }
        }
        (0..N).map(|channel| memory::collect(regions.iter().map(|all| all[channel]))).collect()
    }
}

impl Sums {
    #[inline(always)]
    fn add<const SPREAD: bool>(&mut self, value: f64) {
        self.sum += value - self.first;
        if SPREAD {
            self.squares += (value - self.first) * (value - self.first);
            (self.min, self.max) = (value.lesser(self.min), value.greater(self.max));
        }
    }
}
