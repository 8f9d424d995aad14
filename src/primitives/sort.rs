//! A radix sort for many small batches whose keys span a known range.

use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::simd::{load, store, vectorized};
use bytemuck::Pod;
use fearless_simd::{prelude::*, u16x32};
use std::ops::Range;

const FEWEST_FOR_RADIX: usize = 24;
/// Up to here, a count for each prefix fits the fastest cache.
const MOST_FOR_ONE_PASS: usize = 4096;
/// Bits sorted beyond log2 of the item count, in one pass and in two. Few items then agree in all
/// the sorted bits.
const SPARE_BITS: [u32; 2] = [3, 7];
const MOST_DIGIT_BITS: u32 = 11;

/// Sorts `items` in place. It is quickest if the integers are spread evenly over their range.
pub fn sort_by_integer<T: Pod>(items: &mut [T], integer: impl Fn(&T) -> u64) -> Result<()> {
    let least = items.iter().map(&integer).min().unwrap_or(0);
    let span = items.iter().map(&integer).max().unwrap_or(0) - least;
    let shift = span.bit_width().saturating_sub(31);
    let key = |item: &T| ((integer(item) - least) >> shift) as u32;
    let (mut copy, mut spare) =
        (Buffer::collect(items.iter().copied())?, Buffer::stale(items.len())?);
    let keys = 0..(span >> shift) as u32 + 1;
    items.copy_from_slice(radix_sort(&mut copy, &mut spare, &mut Vec::new(), keys, key, &integer)?);
    Ok(())
}

/// Sorts `items` by `order`, given a `key` within `keys` that never decreases in that order.
///
/// Counting orders the items by their keys' leading bits, and comparisons mend the few items that
/// are still out of order. The result is in `items` or in `spare`, which is at least as long.
#[inline(never)]
pub fn radix_sort<'a, T: Copy>(
    items: &'a mut [T],
    spare: &'a mut [T],
    counts: &mut Vec<u32>,
    keys: Range<u32>,
    key: impl Fn(&T) -> u32,
    order: impl Fn(&T) -> u64,
) -> Result<&'a mut [T]> {
    if items.len() < FEWEST_FOR_RADIX {
        items.sort_unstable_by_key(&order);
    }
    if items.is_sorted_by_key(&order) {
        return Ok(items);
    }
    let (spare, is_small) = (&mut spare[..items.len()], items.len() <= MOST_FOR_ONE_PASS);
    let bits = match is_small {
        true => items.len().ilog2() + SPARE_BITS[0],
        false => ((items.len().ilog2() + SPARE_BITS[1]) / 2).min(MOST_DIGIT_BITS) * 2,
    };
    let shift = (keys.end - 1 - keys.start).bit_width().saturating_sub(bits);
    let (key, least) = (&key, keys.start);
    let prefix = move |item: &T| ((key(item) - least) >> shift) as usize;
    let sorted = if is_small {
        let prefixes = ((keys.end - 1 - least) >> shift) as usize + 1;
        in_one_pass(items, spare, counts, prefixes, prefix)?;
        spare
    } else {
        in_two_passes(items, spare, counts, bits / 2, prefix)?;
        items
    };
    mend(sorted, prefix, order);
    Ok(sorted)
}

#[inline(never)]
fn in_one_pass<T: Copy>(
    from: &[T],
    to: &mut [T],
    counts: &mut Vec<u32>,
    prefixes: usize,
    prefix: impl Fn(&T) -> usize,
) -> Result<()> {
    const LEN: usize = 32;
    // So few items can be counted in 16 bits, which halves the work of the running sum below.
    let counts: &mut [u16] =
        bytemuck::cast_slice_mut(zeros(counts, prefixes.next_multiple_of(LEN) / 2)?);
    from.iter().for_each(|item| counts[prefix(item)] += 1);
    vectorized!(simd => {
        let mut before = u16x32::splat(simd, 0);
        for counts in counts.as_chunks_mut::<LEN>().0 {
            let own: u16x32<_> = load(simd, counts, 0);
            let mut sums = own + own.shift_elements_right::<1>(0);
            sums += sums.shift_elements_right::<2>(0);
            sums += sums.shift_elements_right::<4>(0);
            sums += sums.shift_elements_right::<8>(0);
            sums += sums.shift_elements_right::<16>(0);
            store(before + sums - own, counts, 0);
            before += sums[LEN - 1];
        }
    });
    scatter(from, to, counts, prefix);
    Ok(())
}

fn zeros(counts: &mut Vec<u32>, len: usize) -> Result<&mut [u32]> {
    counts.clear();
    memory::reserve(counts, len)?;
    counts.resize(len, 0);
    Ok(counts)
}

/// The result is in `items` again.
#[inline(never)]
fn in_two_passes<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    counts: &mut Vec<u32>,
    digit_bits: u32,
    prefix: impl Fn(&T) -> usize + Copy,
) -> Result<()> {
    let digits = 1 << digit_bits;
    let low = move |prefix: usize| prefix & (digits - 1);
    let high = move |prefix: usize| prefix >> digit_bits;
    let (low_starts, high_starts) = zeros(counts, 2 * digits)?.split_at_mut(digits);
    for item in &*items {
        let prefix = prefix(item);
        low_starts[low(prefix)] += 1;
        high_starts[high(prefix)] += 1;
    }
    counts_to_starts(low_starts);
    counts_to_starts(high_starts);
    scatter(items, spare, low_starts, move |item| low(prefix(item)));
    scatter(spare, items, high_starts, move |item| high(prefix(item)));
    Ok(())
}

/// Sorts items that are in order but for those of equal prefix.
#[inline(never)]
fn mend<T>(items: &mut [T], prefix: impl Fn(&T) -> usize, order: impl Fn(&T) -> u64) {
    let mut index = 1;
    while let Some(step) = items[index - 1..].array_windows().position(|[a, b]| order(a) > order(b))
    {
        index += step;
        items.swap(index - 1, index);
        // Usually only two items share the prefix, and the swap has settled them.
        if index > 1 && order(&items[index - 2]) > order(&items[index - 1]) {
            let (before, after) = items.split_at(index);
            let shares_prefix = |item: &&T| prefix(item) == prefix(&after[0]);
            let start = index - before.iter().rev().take_while(shares_prefix).count();
            index += after.iter().take_while(shares_prefix).count();
            items[start..index].sort_unstable_by_key(&order);
        }
    }
}

/// Replaces each count by the sum of those before it, and returns the total.
#[inline]
pub fn counts_to_starts(counts: &mut [u32]) -> usize {
    counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start)) as usize
}

#[inline(never)]
fn scatter<T: Copy, Count: Copy + Into<u32> + From<u8> + std::ops::AddAssign>(
    from: &[T],
    to: &mut [T],
    starts: &mut [Count],
    digit: impl Fn(&T) -> usize,
) {
    for item in from {
        let next = &mut starts[digit(item)];
        let slot = (*next).into() as usize;
        *next += 1.into();
        to[slot] = *item;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_of_any_range_are_sorted() {
        for (len, shift) in [(0, 0), (20, 0), (900, 0), (900, 60), (9000, 0), (9000, 40)] {
            let scrambled =
                |index: u64| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift | 1 << 63;
            let mut items: Vec<u64> = (0..len).map(scrambled).collect();
            let mut expected = items.clone();
            expected.sort_unstable();
            sort_by_integer(&mut items, |&item| item).unwrap();
            assert_eq!(items, expected);
        }
    }
}
