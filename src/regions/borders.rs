//! Which regions touch, and along how many pixel sides.

use super::runs::{Regions, Run};
use super::sorting::sort_by_key;
use crate::base::error::{Result, at_most};
use crate::base::memory::{self, Buffer};
use crate::base::parallel::{self, STRIDE};
use crate::primitives::sort::counts_to_starts;
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// What has been counted for a pair of regions.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    pub pair: [u32; 2],
    /// Pixels, or pairs of pixels.
    pub count: u64,
    /// A quantity summed over those.
    pub sum: f64,
}

/// Adds up the tallies of equal pairs, in their given order, and sorts the result by pair. Pairs
/// are below `bound`.
pub fn add_up(tallies: &[Tally], bound: usize) -> Result<Vec<Tally>> {
    add_up_parts(&[tallies], bound)
}

/// [`add_up`] for tallies that lie in several lists.
pub fn add_up_parts(parts: &[impl AsRef<[Tally]>], bound: usize) -> Result<Vec<Tally>> {
    let pieces = || parts.iter().flat_map(|part| part.as_ref().chunks(STRIDE));
    let mut ends = memory::zeroed::<u32>(bound)?;
    at_most(u32::MAX as usize, pieces().map(<[_]>::len).sum(), "stretches of border")?;
    for tallies in pieces() {
        parallel::check()?;
        tallies.iter().for_each(|tally| ends[tally.pair[0] as usize] += 1);
    }
    let mut grouped = Buffer::stale(counts_to_starts(&mut ends))?;
    let grouped = &mut *grouped;
    for tallies in pieces() {
        parallel::check()?;
        for tally in tallies {
            let end = &mut ends[tally.pair[0] as usize];
            grouped[*end as usize] = *tally;
            *end += 1;
        }
    }
    let (mut totals, mut slots) = (Vec::<Tally>::new(), ends);
    for group in grouped.chunk_by(|a, b| a.pair[0] == b.pair[0]) {
        let first = totals.len();
        for tallies in group.chunks(STRIDE) {
            parallel::check()?;
            memory::reserve(&mut totals, tallies.len())?;
            for tally in tallies {
                let slot = &mut slots[tally.pair[1] as usize];
                match totals.get_mut(*slot as usize).filter(|total| total.pair == tally.pair) {
                    Some(total) => {
                        total.count += tally.count;
                        total.sum += tally.sum;
                    }
                    None => {
                        *slot = totals.len() as u32;
                        totals.push(*tally);
                    }
                }
            }
        }
        sort_by_key(&mut totals[first..], |total| total.pair[1])?;
    }
    Ok(totals)
}

/// Calls `visit(regions, pixels)` wherever a run of `first` lies `offset` pixels before one of
/// `second`. The two cover equally many pixels.
pub fn overlaps(
    first: &[Run],
    second: &[Run],
    offset: usize,
    mut visit: impl FnMut([u32; 2], Range<usize>),
) {
    let (mut i, mut j) = (0, 0);
    while let (Some(a), Some(b)) = (first.get(i), second.get(j)) {
        let (ours, theirs) = (a.pixels(), b.pixels().start - offset..b.pixels().end - offset);
        visit([a.region, b.region], ours.start.max(theirs.start)..ours.end.min(theirs.end));
        i += usize::from(ours.end <= theirs.end);
        j += usize::from(theirs.end <= ours.end);
    }
}

/// Two regions that touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Border {
    /// Their labels, the smaller first.
    pub labels: [u64; 2],
    /// The number of pixel sides, or voxel faces, that they share.
    pub length: u64,
}

impl Regions {
    /// The pairs of regions that share a pixel side or a voxel face, sorted by their labels.
    pub fn adjacency(&self) -> Result<Vec<Border>> {
        let border = |tally: Tally| Border {
            labels: tally.pair.map(|r| self.label(r)),
            length: tally.count,
        };
        memory::collect(self.borders(|_, _| 0.0)?.into_iter().map(border))
    }

    /// Each border's length, and its sum of `measure` over the pairs of pixels across it.
    pub(crate) fn borders(
        &self,
        measure: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<Vec<Tally>> {
        let (rows, width) = (self.rows().len(), self.shape.dims[2]);
        let parts = parallel::map(parallel::ranges(rows, STRIDE / width.max(1)), |part| {
            let mut tallies = Vec::new();
            for row in part {
                self.tally_row(row, &measure, &mut tallies)?;
            }
            // A small task adds up its own tallies only if that takes no more room than they do.
            if self.count() < tallies.len() {
                add_up(&tallies, self.count() + 1)
            } else {
                Ok(tallies)
            }
        })?;
        add_up_parts(&parts, self.count() + 1)
    }

    /// Adds a tally for each stretch of border within a row, or between it and the next rows.
    fn tally_row(
        &self,
        row: usize,
        measure: impl Fn(usize, usize) -> f64,
        tallies: &mut Vec<Tally>,
    ) -> Result<()> {
        let (runs, steps) = (self.row(row), self.steps_to_next_rows(row));
        let facing = steps.clone().map(|(_, step)| runs.len() + self.row(row + step).len());
        memory::reserve(tallies, runs.len() + facing.sum::<usize>())?;
        let mut tally = |[a, b]: [u32; 2], pixels: Range<usize>, offset: usize| {
            if a != b && a.min(b) != 0 {
                let sum = pixels.clone().map(|pixel| measure(pixel, pixel + offset)).sum();
                tallies.push(Tally { pair: [a.min(b), a.max(b)], count: pixels.len() as u64, sum });
            }
        };
        for [left, right] in runs.array_windows() {
            let end = left.pixels().end;
            tally([left.region, right.region], end - 1..end, 1);
        }
        for (_, step) in steps {
            let offset = step * self.shape.dims[2];
            overlaps(runs, self.row(row + step), offset, |pair, pixels| {
                tally(pair, pixels, offset)
            });
        }
        Ok(())
    }

    /// The axes along which a row has a next one, and how many rows further on that is.
    pub(crate) fn steps_to_next_rows(
        &self,
        row: usize,
    ) -> impl Iterator<Item = (usize, usize)> + Clone {
        let [depth, height, _] = self.shape.dims;
        let below = (row % height + 1 < height).then_some((1, 1));
        below.into_iter().chain((row / height + 1 < depth).then_some((0, height)))
    }
}
