//! Which regions touch, and along how many pixel sides.

use super::runs::{Regions, Run};
use crate::base::error::Result;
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
    let mut ends = memory::zeroed::<u32>(bound)?;
    tallies.iter().for_each(|tally| ends[tally.pair[0] as usize] += 1);
    let mut grouped = Buffer::stale(counts_to_starts(&mut ends))?;
    let grouped = &mut *grouped;
    for tallies in tallies.chunks(STRIDE) {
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
        memory::reserve(&mut totals, group.len())?;
        for tally in group {
            let slot = &mut slots[tally.pair[1] as usize];
            match totals.get_mut(*slot as usize).filter(|total| total.pair == tally.pair) {
                Some(total) => {
                    (total.count, total.sum) = (total.count + tally.count, total.sum + tally.sum)
                }
                None => {
                    *slot = totals.len() as u32;
                    totals.push(*tally);
                }
            }
        }
        totals[first..].sort_unstable_by_key(|total| total.pair[1]);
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
        let [_, height, width] = self.shape.dims;
        let rows: Vec<&[Run]> = self.rows().collect();
        let parts = parallel::map(parallel::ranges(rows.len(), STRIDE / width.max(1)), |part| {
            let mut tallies = Vec::new();
            let mut tally = |[a, b]: [u32; 2], pixels: Range<usize>, offset: usize| {
                if a != b && a.min(b) != 0 {
                    let sum = pixels.clone().map(|pixel| measure(pixel, pixel + offset)).sum();
                    tallies.push(Tally {
                        pair: [a.min(b), a.max(b)],
                        count: pixels.len() as u64,
                        sum,
                    });
                }
            };
            for row in part {
                for runs in rows[row].windows(2) {
                    let end = runs[0].pixels().end;
                    tally([runs[0].region, runs[1].region], end - 1..end, 1);
                }
                let below = (row % height + 1 < height).then_some(1);
                for step in below.into_iter().chain([height]).filter(|step| row + step < rows.len())
                {
                    let offset = step * width;
                    overlaps(rows[row], rows[row + step], offset, |pair, pixels| {
                        tally(pair, pixels, offset)
                    });
                }
            }
            // A small task adds up its own tallies only if that takes no more room than they do.
            if self.count() < tallies.len() {
                add_up(&tallies, self.count() + 1)
            } else {
                Ok(tallies)
            }
        })?;
        let mut tallies = Vec::new();
        memory::reserve(&mut tallies, parts.iter().map(Vec::len).sum())?;
        parts.into_iter().for_each(|part| tallies.extend(part));
        add_up(&tallies, self.count() + 1)
    }
}
