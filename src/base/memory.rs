//! Allocations that fail with an error, and scratch buffers that are recycled.

use super::error::{Error, Result};
use bytemuck::{Pod, Zeroable};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// A vector of zeros. The system backs a large one with memory only as it is written.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))
}

/// Makes room for `more` items.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| out_of_memory::<T>(items.len().saturating_add(more)))
}

/// Collects items whose number is known.
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = Vec::new();
    reserve(&mut collected, items.len())?;
    collected.extend(items);
    Ok(collected)
}

/// Scratch memory kept for the next tile or call: faulting fresh pages in costs as much as
/// segmenting them. It is only ever try-locked, so a lock inherited through `fork` hangs nothing.
static SPARE: Mutex<Vec<Vec<u64>>> = Mutex::new(Vec::new());
const MOST_SPARE_BYTES: usize = 64 << 20;
const MOST_SPARE_BUFFERS: usize = 256;
/// Larger buffers do not come from tiles, and would only crowd those out.
const LARGEST_SPARE_BYTES: usize = 12 << 20;
/// The allocator recycles smaller ones well enough.
const SMALLEST_SPARE_BYTES: usize = 16 << 10;
const CACHE_LINE: usize = 64;

fn is_worth_keeping(words: usize) -> bool {
    (SMALLEST_SPARE_BYTES / 8..=LARGEST_SPARE_BYTES / 8).contains(&words)
}

/// The smallest spare buffer that holds `words` without wasting most of itself.
fn take_spare(words: usize) -> Option<Vec<u64>> {
    let mut spare = SPARE.try_lock().ok()?;
    let fitting = spare.iter().enumerate().filter(|(_, b)| (words..2 * words).contains(&b.len()));
    let (best, _) = fitting.rev().min_by_key(|(_, buffer)| buffer.len())?;
    Some(spare.remove(best))
}

fn keep_spare(buffer: Vec<u64>) {
    let Ok(mut spare) = SPARE.try_lock() else { return };
    spare.push(buffer);
    let bytes = |spare: &[Vec<u64>]| spare.iter().map(|buffer| 8 * buffer.len()).sum::<usize>();
    while spare.len() > MOST_SPARE_BUFFERS || bytes(&spare) > MOST_SPARE_BYTES {
        spare.remove(0);
    }
}

/// A slice of scratch memory that starts on a cache line.
pub struct Buffer<T> {
    words: Vec<u64>,
    start: usize,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` items of arbitrary value, to be written before they are read.
    pub fn stale(len: usize) -> Result<Self> {
        let needed = len.saturating_mul(size_of::<T>()).saturating_add(CACHE_LINE).div_ceil(8);
        let words = if is_worth_keeping(needed) {
            // Rounding up lets tiles of slightly different sizes share buffers.
            let rounded = needed.next_multiple_of(needed.next_power_of_two() / 8);
            take_spare(needed).map_or_else(|| zeroed(rounded), Ok)?
        } else {
            zeroed(needed)?
        };
        let start = words.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        Ok(Self { words, start, len, item: PhantomData })
    }

    pub fn filled(len: usize, value: T) -> Result<Self> {
        let mut buffer = Self::stale(len)?;
        buffer.fill(value);
        Ok(buffer)
    }

    pub fn from_fn(len: usize, item: impl Fn(usize) -> T) -> Result<Self> {
        let mut buffer = Self::stale(len)?;
        buffer.iter_mut().enumerate().for_each(|(index, slot)| *slot = item(index));
        Ok(buffer)
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&self.words);
        bytemuck::cast_slice(&bytes[self.start..][..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words);
        bytemuck::cast_slice_mut(&mut bytes[self.start..][..self.len * size_of::<T>()])
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if is_worth_keeping(self.words.len()) {
            keep_spare(std::mem::take(&mut self.words));
        }
    }
}
