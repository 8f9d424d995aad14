//! Edges grouped by the leading bits of their weights: the first, coarse step of sorting them.

use super::columns::HANDFUL;
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{prefetch, prefetch_range, vectorized};
use crate::base::weight::Weight;
use bytemuck::Pod;
use std::ops::Range;

/// How many leading bits of a key name its bucket. All lists of one graph have the same grain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grain {
    /// The exponent and five more bits: 32 buckets for each doubling of weight.
    Fine = 13,
    /// Four for each doubling. A small graph would spend its time on the empty ones of `Fine`.
    Coarse = 10,
}

impl Grain {
    const fn buckets(self) -> usize {
        1 << self as u32
    }

    #[inline(always)]
    fn bucket(self, key: u32) -> usize {
        (key >> (31 - self as u32)) as usize
    }

    fn first_key(self, bucket: usize) -> u32 {
        (bucket as u32) << (31 - self as u32)
    }
}

/// Where the buckets of a list lie.
pub struct Bounds {
    grain: Grain,
    /// The start of each bucket, and then the end of the last.
    starts: Vec<u32>,
}

impl Bounds {
    /// The number of entries before the bucket of `key`.
    fn count_before(&self, key: u32) -> usize {
        self.starts[self.grain.bucket(key)] as usize
    }

    /// The number of entries from the bucket of `key` on.
    pub fn count_from(&self, key: u32) -> usize {
        self.starts[self.grain.buckets()] as usize - self.count_before(key)
    }
}

/// A list of entries in the order of their buckets.
pub struct Buckets<E> {
    pub entries: Buffer<E>,
    pub bounds: Bounds,
}

impl<E: Pod> Buckets<E> {
    /// Buckets an entry for each item, keeping their order within a bucket. Items come in strides
    /// short enough to let a cancelled call stop between them.
    #[inline(always)]
    pub fn fill<T: Copy>(
        grain: Grain,
        strides: impl Iterator<Item = impl ExactSizeIterator<Item = T>> + Clone,
        key: impl Fn(T) -> u32,
        entry: impl Fn(T) -> E,
    ) -> Result<Self> {
        match grain {
            Grain::Fine => {
                Self::fill_all::<T, { Grain::Fine.buckets() }>(grain, strides, key, entry)
            }
            Grain::Coarse => {
                Self::fill_all::<T, { Grain::Coarse.buckets() }>(grain, strides, key, entry)
            }
        }
    }

    /// With their number known to the compiler, the buckets need no bounds checks.
    #[inline(always)]
    fn fill_all<T: Copy, const BUCKETS: usize>(
        grain: Grain,
        strides: impl Iterator<Item = impl ExactSizeIterator<Item = T>> + Clone,
        key: impl Fn(T) -> u32,
        entry: impl Fn(T) -> E,
    ) -> Result<Self> {
        let bucket = |item| (key(item) >> (31 - BUCKETS.ilog2())) as usize % BUCKETS;
        let lengths = strides.clone().map(|stride| stride.len());
        let mut starts = memory::zeroed(BUCKETS + 1)?;
        let counts: &mut [u32; BUCKETS] =
            starts.first_chunk_mut().expect("there is one more start");
        // Counting notes each item's place in its bucket. Were the entries placed by counting once
        // more, each would have to wait for the one before.
        let total = lengths.clone().sum();
        let mut places = Buffer::stale(total)?;
        let mut places = parallel::split(&mut places, lengths);
        for (stride, places) in strides.clone().zip(&mut places) {
            parallel::check()?;
            count(stride, &bucket, counts, places);
        }
        place_buckets(counts);
        let mut entries = Buffer::stale(total)?;
        for (stride, places) in strides.zip(places) {
            parallel::check()?;
            scatter(stride, &bucket, &entry, counts, places, &mut entries);
        }
        starts[BUCKETS] = total as u32;
        Ok(Self { entries, bounds: Bounds { grain, starts } })
    }

    /// Buckets the edges with indices in `range`.
    #[inline(always)]
    pub fn from_fn(
        range: Range<usize>,
        key: impl Fn(usize) -> u32,
        entry: impl Fn(usize) -> E,
    ) -> Result<Self> {
        let strides =
            range.clone().step_by(STRIDE).map(|start| start..range.end.min(start + STRIDE));
        Self::fill(Grain::Fine, strides, key, entry)
    }

    /// Where a batch's entries are.
    pub fn span(&self, batch: &Batch) -> Range<usize> {
        self.bounds.count_before(batch.keys.start)..self.bounds.count_before(batch.keys.end)
    }

    pub fn handfuls(&self, batch: &Batch) -> impl Iterator<Item = &[E]> {
        // Reading goes on from here, but after too long a pause for the processor to expect that.
        let ask_for_next = |some: &&[E]| prefetch_range(some, some.len()..2 * some.len());
        self.entries[self.span(batch)].chunks(HANDFUL).inspect(ask_for_next)
    }
}

/// Replaces each bucket's count by its start. Most are empty, and vector code passes over those.
fn place_buckets(counts: &mut [u32]) {
    let mut start = 0;
    vectorized!(for counts in counts.as_chunks_mut::<64>().0 {
        if counts.iter().fold(0, |any, count| any | count) == 0 {
            *counts = [start; _];
        } else {
            counts.iter_mut().for_each(|count| start += std::mem::replace(count, start));
        }
    });
}

#[inline(never)]
fn count<T, const BUCKETS: usize>(
    stride: impl Iterator<Item = T>,
    bucket: &impl Fn(T) -> usize,
    counts: &mut [u32; BUCKETS],
    places: &mut [u32],
) {
    for (item, place) in stride.zip(places) {
        let count = &mut counts[bucket(item)];
        (*place, *count) = (*count, *count + 1);
    }
}

#[inline(never)]
fn scatter<T: Copy, E, const BUCKETS: usize>(
    stride: impl Iterator<Item = T>,
    bucket: &impl Fn(T) -> usize,
    entry: &impl Fn(T) -> E,
    starts: &[u32; BUCKETS],
    places: &[u32],
    slots: &mut [E],
) {
    for (item, place) in stride.zip(places) {
        let slot = (starts[bucket(item)] + place) as usize;
        // There are more buckets than the processor can follow by itself.
        prefetch(slots, slot + 64 / size_of::<E>());
        slots[slot] = entry(item);
    }
}

/// Neighbouring buckets that are sorted together.
pub struct Batch {
    pub keys: Range<u32>,
    pub len: usize,
}

impl Batch {
    /// A weight that no edge of this batch is below.
    pub fn floor<W: Weight>(&self) -> W {
        W::floor_of(self.keys.start)
    }
}

/// Covers the edges from the bucket of `first_key` on with batches, lightest first. Each has at
/// least `fewest` edges, except for the last and for that of bucket 0.
pub fn batches(lists: &[&Bounds], first_key: u32, fewest: usize) -> Result<Vec<Batch>> {
    let Some(grain) = lists.first().map(|list| list.grain) else { return Ok(Vec::new()) };
    debug_assert!(lists.iter().all(|list| list.grain == grain));
    let before =
        |bucket: usize| lists.iter().map(|list| list.starts[bucket] as usize).sum::<usize>();
    // The first bucket after `from` that has at least `count` entries before it.
    let first_reaching = |count: usize, mut from: usize| {
        for step in [256, 16, 1] {
            while from + step < grain.buckets() && before(from + step) < count {
                from += step;
            }
        }
        from + 1
    };
    let mut end = grain.bucket(first_key);
    let (mut batches, mut done, total) = (Vec::new(), before(end), before(grain.buckets()));
    while done < total {
        let start = first_reaching(done + 1, end) - 1;
        // Weights of 0 get their own batch. They lie many empty buckets below the rest, and the
        // radix sort is quick only if a batch's keys fill their range.
        end = if start == 0 { 1 } else { first_reaching(total.min(done + fewest), start) };
        let keys = grain.first_key(start)..grain.first_key(end);
        memory::push(&mut batches, Batch { keys, len: before(end) - done })?;
        done = before(end);
    }
    Ok(batches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_hand_out_every_entry_once_and_in_order() {
        let weight = |index: usize| (index * 37 % 101) as f32 / 3.0;
        let lists = [0..400, 400..400, 400..1000]
            .map(|range| Buckets::from_fn(range, |index| weight(index).key(), weight).unwrap());
        let mut handed_out = Vec::new();
        for batch in batches(&lists.each_ref().map(|list| &list.bounds), 0, 50).unwrap() {
            let mut weights: Vec<f32> =
                lists.iter().flat_map(|list| list.handfuls(&batch)).flatten().copied().collect();
            assert_eq!(weights.len(), batch.len);
            assert!(weights.iter().all(|&weight| weight >= batch.floor()));
            weights.sort_by(f32::total_cmp);
            handed_out.extend(weights);
        }
        assert!(handed_out.is_sorted() && handed_out.len() == 1000);
    }
}
