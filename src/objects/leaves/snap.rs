//! Smooths borders, and draws them to the picture's edges.
//!
//! Each pixel may take the label of a pixel beside it. The pixels around it vote for their own
//! labels, and the more alike in colour, the more a vote counts. So a border straightens where the
//! picture is flat, and stays or moves onto the edge where there is one.

use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LANES, load, store, vectorized};
use crate::objects::map::Map;
use bytemuck::Pod;
use fearless_simd::prelude::*;
use std::ops::Range;

/// How far away a voter can be.
const REACH: usize = 2;
const SIDE: usize = 2 * REACH + 1;
/// The squared distance in colour at which a vote counts half.
const TOLERANCE: f32 = 100.0;

/// One round of voting on a picture's labels. They start at 1, since 0 marks what lies beyond.
pub fn snap(labels: &[i32], bands: &[Map]) -> Result<Buffer<i32>> {
    let width = bands[0].width;
    let (stride, rows_per_task) = (width + 2 * REACH + LANES, (STRIDE / 4 / width).max(16));
    let tolerance = TOLERANCE * (bands.len() as f32 / 3.0).max(1.0);
    let mut snapped = Buffer::stale(labels.len())?;
    let tasks = parallel::ranges(bands[0].height, rows_per_task);
    parallel::for_each(tasks.zip(snapped.chunks_mut(rows_per_task * width)), |(rows, output)| {
        let labels = &*padded(labels, width, &rows, stride)?;
        let bands = bands.iter().map(|band| padded(&band.values, width, &rows, stride));
        let bands = bands.collect::<Result<Vec<_>>>()?;
        let bands: Vec<&[f32]> = bands.iter().map(|band| &**band).collect();
        let ballot = Ballot { labels, stride, tolerance };
        let row = &mut *Buffer::stale(stride)?;
        for (y, output) in output.chunks_mut(width).enumerate() {
            let first = (y + REACH) * stride + REACH;
            vectorized!(simd => match bands[..] {
                // A number of bands that the compiler knows keeps the sums in registers.
                [l, a, b] => ballot.hold(simd, &[l, a, b], first, width, row),
                _ => ballot.hold(simd, &bands, first, width, row),
            });
            output.copy_from_slice(&row[..width]);
        }
        Ok(())
    })?;
    Ok(snapped)
}

/// Some rows of a picture with a margin for the voters. Beyond the picture it holds zeros.
fn padded<T: Pod>(
    values: &[T],
    width: usize,
    rows: &Range<usize>,
    stride: usize,
) -> Result<Buffer<T>> {
    let mut padded = Buffer::filled((rows.len() + 2 * REACH) * stride, T::zeroed())?;
    for y in rows.start.saturating_sub(REACH)..(rows.end + REACH).min(values.len() / width) {
        let start = (y + REACH - rows.start) * stride + REACH;
        padded[start..start + width].copy_from_slice(&values[y * width..][..width]);
    }
    Ok(padded)
}

struct Ballot<'a> {
    labels: &'a [i32],
    stride: usize,
    tolerance: f32,
}

impl Ballot<'_> {
    /// Writes the new labels of `width` pixels from `first` on, and overruns by less than a vector.
    #[inline(always)]
    fn hold<S: Simd>(
        &self,
        simd: S,
        bands: &[&[f32]],
        first: usize,
        width: usize,
        row: &mut [i32],
    ) {
        for x in (0..width).step_by(S::i32s::LEN) {
            store(self.winners(simd, bands, first + x), row, x);
        }
    }

    /// The new labels of the pixels from `first` on. A tie keeps the old label.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)] // Plain ranges are unrolled, where iterators may not be.
    fn winners<S: Simd>(&self, simd: S, bands: &[&[f32]], first: usize) -> S::i32s {
        let own: S::i32s = load(simd, self.labels, first);
        let (across, down) =
            (self.rival(simd, own, first, 1), self.rival(simd, own, first, self.stride));
        if (across.simd_eq(own) & down.simd_eq(own)).all_true() {
            return own;
        }
        let zero = S::f32s::splat(simd, 0.0);
        let (candidates, mut votes) = ([own, across, down], [zero; 3]);
        for y in 0..SIDE {
            let row = first + y * self.stride - REACH * self.stride - REACH;
            let mut distances = [zero + self.tolerance; SIDE];
            for band in 0..bands.len() {
                let colour: S::f32s = load(simd, bands[band], first);
                let voters = &bands[band][row..][..SIDE - 1 + S::f32s::LEN];
                for x in 0..SIDE {
                    let difference =
                        S::f32s::from_slice(simd, &voters[x..x + S::f32s::LEN]) - colour;
                    distances[x] += difference * difference;
                }
            }
            let voters = &self.labels[row..][..SIDE - 1 + S::f32s::LEN];
            for x in 0..SIDE {
                let label = S::i32s::from_slice(simd, &voters[x..x + S::f32s::LEN]);
                let vote = S::f32s::splat(simd, SAY[y][x]) / distances[x];
                for index in 0..3 {
                    let is_for = label.simd_eq(candidates[index]);
                    votes[index] = is_for.select(votes[index] + vote, votes[index]);
                }
            }
        }
        let is_down = votes[2].simd_gt(votes[1]);
        let (rival, its_votes) = (is_down.select(down, across), is_down.select(votes[2], votes[1]));
        its_votes.simd_gt(votes[0]).select(rival, own)
    }

    /// Another label that lies `step` before or after each pixel, or else its own.
    #[inline(always)]
    fn rival<S: Simd>(&self, simd: S, own: S::i32s, first: usize, step: usize) -> S::i32s {
        let before: S::i32s = load(simd, self.labels, first - step);
        let after: S::i32s = load(simd, self.labels, first + step);
        let rival = (before.simd_eq(own) | before.simd_eq(0)).select(after, before);
        rival.simd_eq(0).select(own, rival)
    }
}

/// What each voter's place counts for. A round window favours no direction.
const SAY: [[f32; SIDE]; SIDE] = [
    [0.4, 0.9, 1.0, 0.9, 0.4],
    [0.9, 1.0, 1.0, 1.0, 0.9],
    [1.0, 1.0, 0.2, 1.0, 1.0],
    [0.9, 1.0, 1.0, 1.0, 0.9],
    [0.4, 0.9, 1.0, 0.9, 0.4],
];
