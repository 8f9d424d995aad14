//! Each region's size, place and colour.

use super::runs::Regions;
use crate::base::error::{Result, ensure};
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
        self.check_image(image)?;
        parallel::map(0..image.channels, |channel| {
            let sums = self.sums(image, channel)?;
            if sums.iter().any(|sums| !sums.sum.is_finite()) {
                self.masking(image, |image| Extremes::of(image, [0; 3]))?;
                ensure!(false, "image values are too large to add up");
            }
            memory::collect(sums.into_iter().map(
                |Sums { count, first, sum, squares, min, max }| {
                    let (shift, mean_square) = (sum / count as f64, squares / count as f64);
                    Intensity {
                        mean: first + shift,
                        std: (mean_square - shift * shift).max(0.0).sqrt(),
                        min,
                        max,
                    }
                },
            ))
        })
    }

    fn sums(&self, image: &Image, channel: usize) -> Result<Vec<Sums>> {
        let mut regions = memory::zeroed::<Sums>(self.count())?;
        let mut row = memory::zeroed::<f64>(self.shape.dims[2])?;
        for (first, runs) in self.shape.block().rows().zip(self.rows()) {
            parallel::check()?;
            image.read_row(first, channel, Scale::NONE, &mut row);
            let row_start = runs[0].pixels().start;
            for run in runs.iter().filter(|run| run.region != 0) {
                let values = &row[run.pixels().start - row_start..run.pixels().end - row_start];
                let region = &mut regions[run.region as usize - 1];
                let mut sums = *region;
                if sums.count == 0 {
                    (sums.first, sums.min, sums.max) = (values[0], values[0], values[0]);
                }
                sums.count += values.len();
                for &value in values {
                    sums.sum += value - sums.first;
                    sums.squares += (value - sums.first) * (value - sums.first);
                    (sums.min, sums.max) = (value.lesser(sums.min), value.greater(sums.max));
                }
                *region = sums;
            }
        }
        Ok(regions)
    }
}
