//! Allocations that fail with an error, and scratch buffers that are recycled.

use super::error::{Error, Result};
use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::DropGuard;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, ThreadId};

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// A vector of zeros. The system backs a large one with memory only as it is written.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))
}

/// Makes room for `more` items.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| out_of_memory::<T>(items.len().saturating_add(more)))
}

/// An empty vector with room for `len` items.
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, len)?;
    Ok(items)
}

#[inline]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    reserve(items, 1)?;
    items.push(item);
    Ok(())
}

/// Collects items whose number is known.
pub fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = with_capacity(items.len())?;
    collected.extend(items);
    Ok(collected)
}

/// Collects any number of items, up to the first error.
pub fn try_collect<T>(items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut collected = with_capacity(items.size_hint().0)?;
    for item in items {
        push(&mut collected, item?)?;
    }
    Ok(collected)
}

struct Pages {
    map: MmapMut,
    /// The thread that asked for them last.
    user: ThreadId,
}

/// Scratch memory kept for the next tile or call: faulting fresh pages in costs as much as
/// segmenting them.
static SPARE: Mutex<Vec<Pages>> = Mutex::new(Vec::new());
static RECYCLERS: AtomicUsize = AtomicUsize::new(0);
const MOST_SPARE_BYTES: usize = 72 << 20;
const MOST_SPARE_BUFFERS: usize = 256;
/// Of small buffers, a thread keeps this many of each length: half a mebibyte in all.
const MOST_SPARE_ALIKE: usize = 8;
const SMALLEST_MAPPED_BYTES: usize = 32 << 10;
/// Repeated, this is an index far out of range, and a float far below 0.
const RUBBISH: u8 = 0xe5;
const HUGE_PAGE: usize = 2 << 20;

/// Gives up after a while, so that a lock inherited through `fork` hangs nothing.
fn lock_spare() -> Option<MutexGuard<'static, Vec<Pages>>> {
    (0..200).find_map(|_| SPARE.try_lock().inspect_err(|_| thread::yield_now()).ok())
}

/// The smallest spare buffer that holds `bytes` without wasting most of itself.
///
/// This thread's own come first. Writing to what lies in a distant core's cache makes a small
/// picture 15% slower.
fn take_spare(bytes: usize) -> Option<Pages> {
    let (user, mut spare) = (thread::current().id(), lock_spare()?);
    let fitting = spare.iter().enumerate().filter(|(_, pages)| pages.map.len() / bytes == 1);
    let (best, _) = fitting.rev().min_by_key(|(_, pages)| (pages.user != user, pages.map.len()))?;
    Some(Pages { user, ..spare.remove(best) })
}

fn keep_spare(pages: Pages) {
    let is_recycling = RECYCLERS.load(Relaxed) > 0;
    if (is_recycling || pages.map.len() <= MOST_SPARE_BYTES / 4)
        && let Some(mut spare) = lock_spare()
    {
        spare.push(pages);
    }
    if !is_recycling {
        trim_spare();
    }
}

/// Keeps the most recently used buffers that fit the limits, and gives the others back.
pub fn trim_spare() {
    let Some(mut spare) = lock_spare() else { return };
    let (mut bytes, mut surplus) = (0, Vec::new());
    for index in (0..spare.len()).rev() {
        let len = spare[index].map.len();
        if len > MOST_SPARE_BYTES / 4
            || bytes + len > MOST_SPARE_BYTES
            || spare.len() - index > MOST_SPARE_BUFFERS
        {
            surplus.push(spare.remove(index));
        } else {
            bytes += len;
        }
    }
    // Unmapping is slow, so other threads get the lock first.
    drop(spare);
}

/// Gives back the longest unused buffers, about `bytes` of them, if more than the usual limit is
/// spare. So keeping buffers for later does not raise a call's peak memory.
fn make_room(bytes: usize) {
    let Some(mut spare) = lock_spare() else { return };
    let total: usize = spare.iter().map(|pages| pages.map.len()).sum();
    let mut excess = total.saturating_sub(MOST_SPARE_BYTES).min(bytes);
    let is_surplus = |pages: &&Pages| {
        let before = excess;
        excess = excess.saturating_sub(pages.map.len());
        before > 0
    };
    let count = spare.iter().take_while(is_surplus).count();
    let _surplus: Vec<_> = spare.drain(..count).collect();
    drop(spare);
}

/// Runs `work`. Meanwhile, freed buffers of any size are kept until new memory is needed.
pub fn keeping_all<R>(work: impl FnOnce() -> R) -> R {
    RECYCLERS.fetch_add(1, Relaxed);
    let _leave = DropGuard::new((), |()| _ = RECYCLERS.fetch_sub(1, Relaxed));
    work()
}

/// Fails unless a little more memory can be had. A refused `Box` or short `Vec` aborts the process,
/// so a call must give up before it comes to that.
pub fn check_headroom() -> Result<()> {
    const BYTES: usize = 4 << 20;
    MmapMut::map_anon(BYTES).map(drop).map_err(|_| Error::OutOfMemory { bytes: BYTES })
}

fn map_pages(bytes: usize) -> Option<Pages> {
    make_room(bytes);
    // Rounding up lets tiles of slightly different sizes share buffers, and fills huge pages.
    let unit = if bytes > HUGE_PAGE * 3 / 4 { HUGE_PAGE } else { bytes.next_power_of_two() / 8 };
    let map = MmapMut::map_anon(bytes.checked_next_multiple_of(unit)?).ok()?;
    check_headroom().ok()?;
    #[cfg(target_os = "linux")]
    // Only a hint: it saves page faults where the system offers huge pages.
    let _ = map.advise(memmap2::Advice::HugePage);
    Some(Pages { map, user: thread::current().id() })
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

thread_local! {
    /// This thread's spare small buffers, at the logarithm of their length. Allocating and clearing
    /// new ones would take a tenth of the time for a tiny picture.
    static SPARE_LINES: RefCell<[Vec<Vec<CacheLine>>; 10]> = RefCell::default();
}

fn take_lines(bytes: usize) -> Result<Vec<CacheLine>> {
    let len = bytes.div_ceil(size_of::<CacheLine>()).next_power_of_two();
    let spare = SPARE_LINES.try_with(|spare| spare.borrow_mut()[len.ilog2() as usize].pop());
    spare.ok().flatten().map_or_else(|| zeroed(len), Ok)
}

fn keep_lines(lines: Vec<CacheLine>) {
    // If the thread is ending, or the list cannot grow, the lines are simply freed.
    let _ = SPARE_LINES.try_with(|spare| {
        let alike = &mut spare.borrow_mut()[lines.len().ilog2() as usize];
        (alike.len() < MOST_SPARE_ALIKE).then(|| push(alike, lines))
    });
}

/// A slice of scratch memory.
pub struct Buffer<T> {
    pages: Option<Pages>,
    /// Holds the items instead, if they are few.
    lines: Vec<CacheLine>,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` items of arbitrary value, to be written before they are read.
    pub fn stale(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let mut buffer = Self { pages: None, lines: Vec::new(), len, items: PhantomData };
        if bytes < SMALLEST_MAPPED_BYTES {
            buffer.lines = take_lines(bytes)?;
        } else {
            let pages = take_spare(bytes).or_else(|| map_pages(bytes)).or_else(|| {
                // The spare buffers may be all that stands in the way.
                drop(lock_spare().map(|mut spare| std::mem::take(&mut *spare)));
                map_pages(bytes)
            });
            buffer.pages = Some(pages.ok_or(Error::OutOfMemory { bytes })?);
        }
        // Fresh memory is zero, which would hide a read before a write from the tests.
        if cfg!(debug_assertions) && bytes > 0 {
            bytemuck::cast_slice_mut::<T, u8>(&mut buffer).fill(RUBBISH);
        }
        Ok(buffer)
    }

    pub fn filled(len: usize, value: T) -> Result<Self> {
        let mut buffer = Self::stale(len)?;
        buffer.fill(value);
        Ok(buffer)
    }

    #[inline]
    pub fn collect(items: impl ExactSizeIterator<Item = T>) -> Result<Self> {
        let mut buffer = Self::stale(items.len())?;
        buffer.iter_mut().zip(items).for_each(|(slot, item)| *slot = item);
        Ok(buffer)
    }

    pub fn copy(&self) -> Result<Self> {
        let mut copy = Self::stale(self.len)?;
        copy.copy_from_slice(self);
        Ok(copy)
    }

    /// Gives the memory back to the system at once, where dropping would keep it for reuse.
    pub fn release(mut self) {
        self.pages = None;
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = match &self.pages {
            Some(pages) => &pages.map,
            None => bytemuck::cast_slice(&self.lines),
        };
        bytemuck::cast_slice(&bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = match &mut self.pages {
            Some(pages) => &mut pages.map,
            None => bytemuck::cast_slice_mut(&mut self.lines),
        };
        bytemuck::cast_slice_mut(&mut bytes[..self.len * size_of::<T>()])
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some(pages) = self.pages.take() {
            keep_spare(pages);
        } else if !self.lines.is_empty() {
            keep_lines(std::mem::take(&mut self.lines));
        }
    }
}
