//! Edges grouped by the leading bits of their weights: the first, coarse step of sorting them.

use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::primitives::sort::counts_to_starts;
use bytemuck::Pod;
use std::ops::Range;

/// Keeps a key's exponent and four more bits: 16 buckets for each doubling of weight.
const SHIFT: u32 = 19;
const BUCKETS: usize = 1 << (31 - SHIFT);

pub struct Buckets<E> {
    entries: Buffer<E>,
    /// Where each bucket ends, after a leading 0.
    bounds: Vec<u32>,
}

impl<E: Pod> Buckets<E> {
    /// Buckets `(key, entry)` pairs, keeping their order within a bucket. They come in runs short
    /// enough to let a cancelled call stop between them.
    #[inline(always)]
    pub fn fill<Run>(runs: impl Iterator<Item = Run> + Clone) -> Result<Self>
    where
        Run: Iterator<Item = (u32, E)>,
    {
        let bucket = |key: u32| (key >> SHIFT) as usize % BUCKETS;
        let mut bounds = vec![0; BUCKETS + 1];
        let next: &mut [u32; BUCKETS] = bounds.last_chunk_mut().expect("there is one more bound");
        for run in runs.clone() {
            parallel::check()?;
            run.for_each(|(key, _)| next[bucket(key)] += 1);
        }
        let mut entries = Buffer::stale(counts_to_starts(next))?;
        let slots = &mut *entries;
        for run in runs {
            parallel::check()?;
            for (key, entry) in run {
                let next = &mut next[bucket(key)];
                slots[*next as usize] = entry;
                *next += 1;
            }
        }
        Ok(Self { entries, bounds })
    }

    /// Buckets the edges `0..count` on all threads.
    pub fn fill_parts(count: usize, edge: impl Fn(usize) -> (u32, E) + Sync) -> Result<Vec<Self>>
    where
        E: Send,
    {
        let part_len = count.div_ceil(parallel::threads()).max(STRIDE);
        parallel::map(parallel::ranges(count, part_len), |part| {
            let runs = parallel::ranges(part.len(), STRIDE);
            Self::fill(runs.map(|run| (part.start + run.start..part.start + run.end).map(&edge)))
        })
    }

    pub fn entries(&self, batch: &Batch) -> &[E] {
        let bound = |key: u32| self.bounds[(key >> SHIFT) as usize] as usize;
        &self.entries[bound(batch.keys.start)..bound(batch.keys.end)]
    }
}

/// Neighbouring buckets that are sorted together.
pub struct Batch {
    pub keys: Range<u32>,
    pub len: usize,
}

/// Covers all edges, lightest first, with batches of at least `fewest` edges, the last excepted.
pub fn batches<E>(parts: &[Buckets<E>], fewest: usize) -> Vec<Batch> {
    let before = |bucket: usize| parts.iter().map(|p| p.bounds[bucket] as usize).sum::<usize>();
    let first_reaching = |count: usize| {
        let (mut low, mut high) = (0, BUCKETS);
        while low < high {
            let middle = (low + high) / 2;
            (low, high) = if before(middle) < count { (middle + 1, high) } else { (low, middle) };
        }
        low
    };
    let (mut batches, mut done, total) = (Vec::new(), 0, before(BUCKETS));
    while done < total {
        let start = first_reaching(done + 1) - 1;
        // Zero weights lie many empty buckets below the rest, which would blunt the radix sort.
        let end = if start == 0 { 1 } else { first_reaching(total.min(done + fewest)) };
        let keys = (start as u32) << SHIFT..(end as u32) << SHIFT;
        batches.push(Batch { keys, len: before(end) - done });
        done = before(end);
    }
    batches
}
