//! Adds up the cues over each leaf and along each border.
//!
//! Leaves are always at the picture's own size, and each of their pixels reads the cues of the
//! cell that it lies in. Lengths and areas are scaled to a photograph of the fitted size.

use super::block::{Block, WIDTH};
use super::cues::{Cues, HISTOGRAM_BLOCKS};
use super::sums::{BorderSums, Moments, RegionSums};
use crate::base::error::Result;
use crate::base::simd::vectorized;
use crate::base::{memory, parallel};
use crate::objects::leaves::pyramid::coarse_pixels;
use crate::regions::borders::overlaps;
use crate::regions::runs::{Regions, Run};
use crate::regions::tree::pairs::PairMap;
use bytemuck::Zeroable;
use std::ops::Range;

/// The borders between leaves, and each leaf's length along the frame and the mask.
pub struct Borders {
    pub pairs: Vec<[u32; 2]>,
    pub sums: Vec<BorderSums>,
    pub frames: Vec<f32>,
}

/// Lays leaves over cues.
pub struct Survey<'a> {
    leaves: &'a Regions,
    cues: &'a Cues,
    /// The row of cells for each row of pixels, and likewise the columns.
    rows: Vec<u32>,
    columns: Vec<u32>,
    /// A pixel's height and width.
    pixel: [f64; 2],
}

impl<'a> Survey<'a> {
    pub fn new(leaves: &'a Regions, cues: &'a Cues, pixel: [f64; 2]) -> Result<Self> {
        let [_, height, width] = leaves.shape.dims;
        let rows = coarse_pixels(height, cues.size[0])?;
        Ok(Self { leaves, cues, rows, columns: coarse_pixels(width, cues.size[1])?, pixel })
    }

    /// The cells that some pixels of row `y` lie in.
    #[inline(always)]
    fn cells(&self, y: usize, columns: &Range<usize>) -> Range<usize> {
        let row = self.rows[y] as usize * self.cues.size[1];
        row + self.columns[columns.start] as usize..row + self.columns[columns.end - 1] as usize + 1
    }

    #[inline(always)]
    fn moments(&self, mass: f64, y: f64, columns: &Range<usize>) -> Moments {
        let centre =
            [y * self.pixel[0], (columns.start + columns.end) as f64 / 2.0 * self.pixel[1]];
        Moments::of_stretch(mass, centre, columns.len() as f64 * self.pixel[1])
    }

    /// The sums over the leaves' insides. Region 0, the masked pixels, stays empty.
    pub fn regions(&self) -> Result<Vec<RegionSums>> {
        let mut regions = memory::zeroed::<RegionSums>(self.leaves.count() + 1)?;
        let (surfaces, bins) = (&*self.cues.surfaces, &*self.cues.bins);
        for (y, row) in self.leaves.rows().enumerate() {
            parallel::check()?;
            let first = y * self.columns.len();
            vectorized!(for run in row.iter().filter(|run| run.region != 0) {
                let columns = run.pixels().start - first..run.pixels().end - first;
                let (sums, cells) = (&mut regions[run.region as usize], self.cells(y, &columns));
                let area = columns.len() as f64 * self.pixel[0] * self.pixel[1];
                sums.moments.add(&self.moments(area, y as f64 + 0.5, &columns));
                let share = area as f32 / cells.len() as f32;
                let counts: &mut [f32; HISTOGRAM_BLOCKS * WIDTH] =
                    bytemuck::cast_mut(&mut sums.histograms);
                let mut surface = Block::default();
                for (&cell, bins) in surfaces[cells.clone()].iter().zip(&bins[cells]) {
                    surface += cell;
                    bins.iter().for_each(|&bin| counts[bin as usize] += share);
                }
                sums.surface += surface * share;
            });
        }
        Ok(regions)
    }

    pub fn borders(&self) -> Result<Borders> {
        let frames = memory::zeroed(self.leaves.count() + 1)?;
        let mut borders = Borders { pairs: Vec::new(), sums: Vec::new(), frames };
        let mut indices = PairMap::default();
        let rows: Vec<&[Run]> = memory::collect(self.leaves.rows())?;
        let width = self.columns.len();
        // Each side of a row: its regions, the columns that it spans, and whether it lies below.
        let mut sides = Vec::new();
        for (y, row) in rows.iter().enumerate() {
            parallel::check()?;
            let below = rows.get(y + 1).copied().unwrap_or(&[]);
            sides.clear();
            memory::reserve(&mut sides, 2 * row.len() + below.len())?;
            for [left, right] in row.array_windows() {
                let x = left.pixels().end - y * width;
                sides.push(([left.region, right.region], x - 1..x + 1, false));
            }
            overlaps(row, below, width, |[a, b], pixels| {
                if a != b {
                    sides.push(([a, b], pixels.start - y * width..pixels.end - y * width, true));
                }
            });
            for run in [row[0], row[row.len() - 1]] {
                borders.frames[run.region as usize] += self.pixel[0] as f32;
            }
            for _ in [0, rows.len() - 1].into_iter().filter(|&edge| edge == y) {
                for run in *row {
                    let length = run.pixels().len() as f64 * self.pixel[1];
                    borders.frames[run.region as usize] += length as f32;
                }
            }
            indices.reserve(sides.len())?;
            memory::reserve(&mut borders.pairs, sides.len())?;
            memory::reserve(&mut borders.sums, sides.len())?;
            vectorized!(for (pair, columns, is_below) in &sides {
                self.add_side(&mut borders, &mut indices, *pair, y, columns, *is_below);
            });
        }
        Ok(borders)
    }

    #[inline(always)]
    fn add_side(
        &self,
        borders: &mut Borders,
        indices: &mut PairMap,
        [a, b]: [u32; 2],
        y: usize,
        columns: &Range<usize>,
        is_below: bool,
    ) {
        let length = if is_below { columns.len() as f64 * self.pixel[1] } else { self.pixel[0] };
        if a.min(b) == 0 {
            borders.frames[a.max(b) as usize] += length as f32;
            return;
        }
        let index = indices.get_or_insert(a, b, borders.pairs.len() as u32) as usize;
        if index == borders.pairs.len() {
            borders.pairs.push([a, b]);
            borders.sums.push(Zeroable::zeroed());
        }
        let (ours, theirs) =
            (self.cells(y, columns), self.cells(y + usize::from(is_below), columns));
        let (share, mut edges) = (length as f32 / (2 * ours.len()) as f32, Block::default());
        for (&ours, &theirs) in self.cues.edges[ours].iter().zip(&self.cues.edges[theirs]) {
            edges += ours + theirs;
        }
        let sums = &mut borders.sums[index];
        sums.edges += edges * share;
        sums.moments.add(&self.moments(
            length,
            y as f64 + if is_below { 1.0 } else { 0.5 },
            columns,
        ));
    }
}
