//! A radix sort for many small batches whose keys span a known range.

use std::ops::Range;

const MOST_DIGIT_BITS: u32 = 11;
/// Bits sorted beyond log2 of the item count. Few items then agree in all the sorted bits.
const SPARE_BITS: u32 = 5;
const FEWEST_FOR_RADIX: usize = 24;

/// Sorts `items` by `order`, given a `key` within `keys` that never decreases in that order.
///
/// Two stable counting passes order the items by their keys' leading bits, and a comparison sort
/// mends the few groups that are still out of order. `spare` is at least as long as `items`.
#[inline(never)]
pub fn radix_sort<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    counts: &mut Vec<u32>,
    keys: Range<u32>,
    key: impl Fn(&T) -> u32,
    order: impl Fn(&T) -> u64,
) {
    if items.len() < FEWEST_FOR_RADIX {
        return items.sort_unstable_by_key(order);
    }
    if items.is_sorted_by_key(&order) {
        return;
    }
    let key_bits = u32::BITS - (keys.end - 1 - keys.start).leading_zeros();
    let digit_bits = ((items.len().ilog2() + 2 + SPARE_BITS) / 2).min(MOST_DIGIT_BITS);
    let shift = key_bits.saturating_sub(2 * digit_bits);
    let (key, least) = (&key, keys.start);
    let prefix = move |item: &T| ((key(item) - least) >> shift) as usize;
    let digits = 1 << digit_bits;
    let low = move |prefix: usize| prefix & (digits - 1);
    let high = move |prefix: usize| prefix >> digit_bits;

    counts.clear();
    counts.resize(2 * digits, 0);
    let (low_starts, high_starts) = counts.split_at_mut(digits);
    for item in &*items {
        let prefix = prefix(item);
        low_starts[low(prefix)] += 1;
        high_starts[high(prefix)] += 1;
    }
    counts_to_starts(low_starts);
    counts_to_starts(high_starts);
    let spare = &mut spare[..items.len()];
    scatter(items, spare, low_starts, move |item| low(prefix(item)));
    scatter(spare, items, high_starts, move |item| high(prefix(item)));

    let mut sorted = 0;
    while let Some(step) = items[sorted..].windows(2).position(|w| order(&w[0]) > order(&w[1])) {
        let (before, after) = items.split_at(sorted + step);
        let in_group = |item: &&T| prefix(item) == prefix(&after[0]);
        let start = before.len() - before.iter().rev().take_while(in_group).count();
        sorted = before.len() + after.iter().take_while(in_group).count();
        items[start..sorted].sort_unstable_by_key(&order);
    }
}

/// Replaces each count by the sum of those before it, and returns the total.
#[inline]
pub fn counts_to_starts(counts: &mut [u32]) -> usize {
    counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start)) as usize
}

#[inline(never)]
fn scatter<T: Copy>(from: &[T], to: &mut [T], starts: &mut [u32], digit: impl Fn(&T) -> usize) {
    for item in from {
        let next = &mut starts[digit(item)];
        let slot = *next as usize;
        *next += 1;
        to[slot] = *item;
    }
}
