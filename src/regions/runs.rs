//! Labels of any numbering, read into runs of pixels of densely numbered regions.

use crate::base::error::{Result, ensure};
use crate::base::image::Image;
use crate::base::labels::{Labels, check_size};
use crate::base::memory;
use crate::base::parallel::{self, STRIDE};
use crate::base::shape::Shape;
use num_traits::PrimInt;
use std::fmt::Display;
use std::ops::Range;

/// Pixels of one region that follow one another in a row.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// 0 is the masked pixels; the others count up with their labels.
    pub region: u32,
    start: u32,
    end: u32,
}

impl Run {
    /// Its pixels' indices in C order.
    pub fn pixels(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The regions of a label array, ready to be measured, painted or merged.
///
/// Labels may be any non-negative integers, however sparse. 0 means masked. Results that have a
/// row per region list the regions by increasing label.
#[derive(Clone, Debug)]
pub struct Regions {
    pub(crate) shape: Shape,
    /// Each region's label, after the masked pixels' 0.
    labels: Vec<u64>,
    pub(crate) runs: Vec<Run>,
    /// Where each row's runs start, and where the last row's end.
    rows: Vec<u32>,
}

impl Regions {
    /// Reads labels in C order.
    pub fn new<T: PrimInt + Display + Sync>(labels: &[T], shape: impl Into<Shape>) -> Result<Self> {
        let shape: Shape = shape.into();
        check_size(shape)?;
        ensure!(
            labels.len() == shape.pixels(),
            "labels has {} values for shape {:?}",
            labels.len(),
            shape.axes()
        );
        let (mut runs, mut rows, mut values) = (Vec::new(), vec![0], Vec::new());
        let (mut start, width) = (0, shape.dims[2].max(1));
        for (index, row) in labels.chunks(width).enumerate() {
            if index * width % STRIDE < width {
                parallel::check()?;
            }
            memory::reserve(&mut runs, width)?;
            memory::reserve(&mut values, width)?;
            for run in row.chunk_by(|a, b| a == b) {
                ensure!(run[0] >= T::zero(), "labels must not be negative, but one is {}", run[0]);
                values.push(run[0].to_u64().unwrap_or(u64::MAX));
                runs.push(Run { region: 0, start, end: start + run.len() as u32 });
                start += run.len() as u32;
            }
            rows.push(runs.len() as u32);
        }
        let labels = number(&values, &mut runs)?;
        Ok(Self { shape, labels, runs, rows })
    }

    /// The number of regions.
    pub fn count(&self) -> usize {
        self.labels.len() - 1
    }

    /// The regions' labels, in increasing order.
    pub fn labels(&self) -> &[u64] {
        &self.labels[1..]
    }

    /// The extent of the label array.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The label of a run's region.
    pub(crate) fn label(&self, region: u32) -> u64 {
        self.labels[region as usize]
    }

    /// Each row's runs, in C order.
    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = &[Run]> + Clone {
        self.rows.windows(2).map(|bounds| &self.runs[bounds[0] as usize..bounds[1] as usize])
    }

    /// The pixels in each region, the masked ones first.
    pub(crate) fn areas(&self) -> Result<Vec<u64>> {
        let mut areas = memory::zeroed(self.labels.len())?;
        self.runs.iter().for_each(|run| areas[run.region as usize] += run.pixels().len() as u64);
        Ok(areas)
    }

    /// A value for each pixel, from its region.
    pub(crate) fn spread<T: bytemuck::Pod>(
        &self,
        mut value: impl FnMut(u32) -> T,
    ) -> Result<Vec<T>> {
        let mut values = memory::zeroed(self.shape.pixels())?;
        self.runs.iter().for_each(|run| values[run.pixels()].fill(value(run.region)));
        Ok(values)
    }

    /// Labels in which regions of the same group are one. Groups are below `groups.len()`, and
    /// `groups[0]`, the masked pixels', is ignored.
    pub(crate) fn relabel(&self, groups: &[u32]) -> Result<Labels> {
        let (mut labels, mut count) = (memory::zeroed::<i32>(groups.len())?, 0);
        let values = self.spread(|region| {
            if region == 0 {
                return 0;
            }
            let label = &mut labels[groups[region as usize] as usize];
            if *label == 0 {
                count += 1;
                *label = count;
            }
            *label
        })?;
        Ok(Labels { shape: self.shape, values })
    }

    pub(crate) fn check_image(&self, image: &Image) -> Result<()> {
        let (ours, theirs) = (self.shape.axes(), image.shape.axes());
        ensure!(ours == theirs, "labels has shape {ours:?} but image has {theirs:?}");
        ensure!(
            image.mask.is_none()
                || (self.runs.iter().filter(|run| run.region != 0))
                    .flat_map(Run::pixels)
                    .all(|p| image.includes(p)),
            "labels must be 0 wherever the image is masked"
        );
        Ok(())
    }

    /// Calls `work` with `image` masked wherever the labels are 0.
    pub(crate) fn masking<R>(
        &self,
        image: &Image,
        work: impl FnOnce(&Image) -> Result<R>,
    ) -> Result<R> {
        self.check_image(image)?;
        if self.runs.iter().all(|run| run.region != 0) {
            return work(image);
        }
        work(&image.with_mask_bytes(&self.spread(|region| u8::from(region != 0))?)?)
    }
}

impl TryFrom<&Labels> for Regions {
    type Error = crate::Error;

    fn try_from(labels: &Labels) -> Result<Self> {
        Self::new(&labels.values, labels.shape)
    }
}

/// Gives each run the rank of its value, and returns the distinct values, which start with 0.
fn number(values: &[u64], runs: &mut [Run]) -> Result<Vec<u64>> {
    let highest = values.iter().copied().max().unwrap_or(0);
    let mut labels = vec![0];
    if highest <= 4 * values.len() as u64 {
        let mut ranks = memory::zeroed::<u32>(highest as usize + 1)?;
        values.iter().for_each(|&value| ranks[value as usize] = u32::from(value != 0));
        for (rank, value) in ranks.iter_mut().zip(0..).filter(|(rank, _)| **rank != 0) {
            *rank = labels.len() as u32;
            labels.push(value);
        }
        runs.iter_mut().zip(values).for_each(|(run, &value)| run.region = ranks[value as usize]);
    } else {
        let mut sorted = memory::collect(values.iter().copied().zip(0..runs.len() as u32))?;
        sorted.sort_unstable_by_key(|&(value, _)| value);
        for (value, run) in sorted {
            if labels.last() != Some(&value) {
                labels.push(value);
            }
            runs[run as usize].region = labels.len() as u32 - 1;
        }
    }
    Ok(labels)
}
