//! Sets of indices, stored as a bit each.

use super::error::Result;
use super::memory::Buffer;
use super::simd::{LANES, load, store, vectorized};
use fearless_simd::{mask32x16, prelude::*, u8x64, u32x8, u32x16};

/// The bits in a word, and the most values in a [`Wide`](super::wide::Wide). Planes have this much
/// slack, so that loops need no tail.
pub const WORD: usize = 64;

/// Writes `first + i` for each set bit `i` to the front of `positions`, and counts them.
/// `positions` has room for all bits, or for the set ones and a [`WORD`] more.
pub fn positions(words: &[u64], first: u32, positions: &mut [u32]) -> usize {
    let mut count = 0;
    vectorized!(simd => for (&word, first) in words.iter().zip((first..).step_by(WORD)) {
        if word != 0 {
            write_positions(simd, word, first, &mut positions[count..][..WORD]);
            count += word.count_ones() as usize;
        }
    });
    count
}

#[inline(always)]
fn write_positions<S: Simd>(simd: S, word: u64, first: u32, slots: &mut [u32]) {
    let mut filled = 0;
    // Only the widest vectors have an instruction for this. For the others, a table is quicker.
    if S::u32s::LEN == LANES {
        let mut indices = u32x16::from_fn(simd, |lane| lane as u32) + first;
        for lane in (0..WORD).step_by(LANES) {
            let bits = (word >> lane) as u16;
            // On Zen, `compress` waits for its own previous result, and this form does not.
            let chosen = mask32x16::from_bitmask(simd, bits.into());
            store(indices.compress_merge(chosen, indices), slots, filled);
            filled += bits.count_ones() as usize;
            indices += LANES as u32;
        }
    } else {
        let mut first = u32x8::splat(simd, first);
        for byte in word.to_le_bytes() {
            store(first + u32x8::load_array(simd, SET_BITS[usize::from(byte)]), slots, filled);
            filled += byte.count_ones() as usize;
            first += u8::BITS;
        }
    }
}

/// For each byte, the places of its set bits, and then filler.
static SET_BITS: [[u32; 8]; 256] = {
    let (mut table, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        let (byte, place) = (index / 8, index % 8);
        table[byte][(byte % (1 << place)).count_ones() as usize] = place as u32;
        index += 1;
    }
    table
};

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
