//! Sets of indices, stored as a bit each.

use super::error::Result;
use super::memory::Buffer;
use super::simd::{LANES, Mask, Vector, floats, load, store, vectorized};
use super::weight::Weight;
use fearless_simd::{prelude::*, u8x64, u32x16};

/// The bits in a word, and the most values in a [`Wide`](super::wide::Wide). Planes have this much
/// slack, so that loops need no tail.
pub const WORD: usize = 64;

/// Writes `first + i` for each set bit `i` to the front of `positions`, and counts them.
/// `positions` has room for all bits, or for the set ones and a [`WORD`] more.
pub fn positions(words: &[u64], first: u32, positions: &mut [u32]) -> usize {
    vectorized!(simd => write_positions(simd, words, first, positions))
}

#[inline(always)]
fn write_positions<S: Simd>(simd: S, words: &[u64], first: u32, positions: &mut [u32]) -> usize {
    let (mut indices, mut count) = (S::u32s::from_fn(simd, |lane| first + lane as u32), 0);
    for &word in words {
        let (slots, mut filled) = (&mut positions[count..][..WORD], 0);
        for lane in (0..WORD).step_by(S::u32s::LEN) {
            let bits = word >> lane & ((1 << S::u32s::LEN) - 1);
            // On Zen, `compress` waits for its own previous result, and this form does not.
            store(
                indices.compress_merge(S::mask32s::from_bitmask(simd, bits), indices),
                slots,
                filled,
            );
            filled += bits.count_ones() as usize;
            indices += S::u32s::LEN as u32;
        }
        count += filled;
    }
    count
}

/// As [`positions`], and also copies the values at those places to the front of `selected`.
pub fn select<W: Weight>(
    words: &[u64],
    first: u32,
    values: &[W],
    positions: &mut [u32],
    selected: &mut [W],
) -> usize {
    vectorized!(simd => {
        write_selected(simd, words, values, selected);
        write_positions(simd, words, first, positions)
    })
}

#[inline(always)]
fn write_selected<S: Simd, W: Weight>(simd: S, words: &[u64], values: &[W], selected: &mut [W]) {
    let (lanes, mut count) = (Vector::<W, S>::LEN, 0);
    for (&word, values) in words.iter().zip(values.as_chunks::<WORD>().0) {
        if word == 0 {
            continue;
        }
        let (slots, mut filled) = (&mut selected[count..][..WORD], 0);
        for lane in (0..WORD).step_by(lanes) {
            let (bits, values) = (word >> lane & ((1 << lanes) - 1), floats(simd, values, lane));
            store(
                values.compress_merge(Mask::<W, S>::from_bitmask(simd, bits), values),
                slots,
                filled,
            );
            filled += bits.count_ones() as usize;
        }
        count += filled;
    }
}

/// A bit for each of the first [`WORD`] places at which the two slices are equal.
#[inline(always)]
pub fn equal<S: Simd>(simd: S, first: &[u32], second: &[u32]) -> u64 {
    let (first, second, mut word) = (&first[..WORD], &second[..WORD], 0);
    for lane in (0..WORD).step_by(LANES) {
        let (a, b): (u32x16<S>, u32x16<S>) = (load(simd, first, lane), load(simd, second, lane));
        word |= a.simd_eq(b).to_bitmask() << lane;
    }
    word
}

/// A bit for each of `flags` that is not 0.
#[inline(always)]
pub fn from_flags<S: Simd>(simd: S, flags: &[u8; WORD]) -> u64 {
    u8x64::load_array(simd, *flags).simd_gt(0).to_bitmask()
}

#[inline(always)]
pub fn contains(words: &[u64], index: u32) -> bool {
    words[index as usize / WORD] >> (index as usize % WORD) & 1 != 0
}

/// The [`WORD`] bits from `first` on. `words` has a word beyond the one that holds `first`.
#[inline(always)]
pub fn word_at(words: &[u64], first: usize) -> u64 {
    let [low, high] = [words[first / WORD], words[first / WORD + 1]].map(u128::from);
    ((high << WORD | low) >> (first % WORD)) as u64
}

pub fn count(words: &[u64]) -> usize {
    vectorized!(words.iter().map(|word| word.count_ones() as usize).sum())
}

/// The places of the set bits.
pub fn all_positions(words: &[u64]) -> Result<Buffer<u32>> {
    let mut all = Buffer::stale(count(words) + WORD)?;
    let count = positions(words, 0, &mut all);
    all.truncate(count);
    Ok(all)
}
