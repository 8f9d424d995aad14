//! Counts of one band's values, and the rule that reads the band's span from them.
//!
//! The *span* is where the bulk of the values lies: from the 0.1 to the 99.9 percentile, after
//! leaving out all that equal the smallest or the largest. The percentiles drop hot pixels, and
//! leaving out the two ends drops saturation and undeclared nodata, however much of it there is.

use crate::base::error::Result;
use crate::base::memory;
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// How many of `count` values lie beyond each end of their span. The cap, which a raster meets at
/// 262 megapixels, bounds the size of a histogram.
pub fn tail_length(count: u64) -> u64 {
    (count / 1000).min(1 << 18)
}

/// A value, and how often it occurs.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Bin {
    pub value: f64,
    pub count: u64,
}

/// A value as an integer of the same order, which is far quicker to compare.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ordered(i64);

impl Ordered {
    #[inline]
    pub fn new(value: f64) -> Self {
        Self(Self::flip_if_negative(value.to_bits().cast_signed()))
    }

    fn value(self) -> f64 {
        f64::from_bits(Self::flip_if_negative(self.0).cast_unsigned())
    }

    #[inline]
    fn flip_if_negative(bits: i64) -> i64 {
        bits ^ (bits >> 63 & i64::MAX)
    }
}

/// A band's span from `low` to `high`, and its extremes. All are 0 if it has no values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub smallest: f64,
    pub low: f64,
    pub high: f64,
    pub largest: f64,
}

impl Span {
    pub const EIGHT_BITS: Self = Self { smallest: 0.0, low: 0.0, high: 255.0, largest: 255.0 };

    pub fn width(&self) -> f64 {
        self.high - self.low
    }
}

/// Bins of distinct values in ascending order.
///
/// Only the two ends matter to the span, so everything between them may be lumped into one bin.
/// More values can only move the ends outwards. Histograms of a raster's parts therefore add up to
/// one that gives exactly the span of the whole.
pub struct Histogram {
    bins: Vec<Bin>,
    /// The number of values before each bin, and after that the number of all.
    ranks: Vec<u64>,
}

impl Histogram {
    /// Takes bins in any order, with repeats.
    pub fn new(mut bins: Vec<Bin>) -> Result<Self> {
        add_up(&mut bins);
        let mut ranks = memory::zeroed(bins.len() + 1)?;
        for (index, bin) in bins.iter().enumerate() {
            ranks[index + 1] = ranks[index] + bin.count;
        }
        Ok(Self { bins, ranks })
    }

    /// The histogram of `values`, and of some that are `counted` already. It is exact for tails up
    /// to `tail` long, so only the values near the two ends are sorted.
    pub fn of_ends(values: &mut [Ordered], counted: &[Bin], tail: u64) -> Result<Self> {
        let mut kept = 9 * tail as usize / 4 + 8;
        loop {
            let mut bins = Vec::new();
            if values.len() <= 3 * kept {
                count_into(&mut bins, values)?;
                return Self::with_counted(bins, counted);
            }
            let (lowest, &mut low, rest) = values.select_nth_unstable(kept);
            let (between, &mut high, highest) = rest.select_nth_unstable(rest.len() - 1 - kept);
            let (low, high) = (low.value(), high.value());
            count_into(&mut bins, lowest)?;
            memory::push(&mut bins, Bin { value: low, count: between.len() as u64 + 1 })?;
            memory::push(&mut bins, Bin { value: high, count: 1 })?;
            count_into(&mut bins, highest)?;
            let histogram = Self::with_counted(bins, counted)?;
            if histogram.may_lump([low, high], tail) {
                return Ok(histogram);
            }
            kept *= 3;
        }
    }

    /// `bins` ascend. A few `counted` ones are put in their places, which spares another sort.
    fn with_counted(mut bins: Vec<Bin>, counted: &[Bin]) -> Result<Self> {
        let (few, rest) = counted.split_at(counted.len().min(8));
        memory::reserve(&mut bins, counted.len())?;
        for &bin in few {
            bins.insert(bins.partition_point(|other| other.value < bin.value), bin);
        }
        bins.extend(rest);
        Self::new(bins)
    }

    /// Whether the values from `low` to `high` may be counted as one, for tails up to `tail` long.
    pub fn may_lump(&self, [low, high]: [f64; 2], tail: u64) -> bool {
        let middle = self.middle(tail);
        low == high
            || (!middle.is_empty()
                && self.bins[middle.start - 1].value < low
                && high < self.bins[middle.end].value)
    }

    pub fn bins(&self) -> &[Bin] {
        &self.bins
    }

    /// The bin that holds the value of this rank, or the number of bins if there is none.
    fn bin_at(&self, rank: u64) -> usize {
        self.ranks[1..].partition_point(|&end| end <= rank)
    }

    /// The bins that are left once `count` values are taken from each end of `bins`.
    fn without(&self, count: u64, bins: Range<usize>) -> Range<usize> {
        let (first, end) = (self.ranks[bins.start] + count, self.ranks[bins.end]);
        if first + count >= end {
            return 0..0;
        }
        self.bin_at(first)..self.bin_at(end - 1 - count) + 1
    }

    /// The bins that [`Self::span`] never reads, as long as tails are no longer than `tail`.
    pub fn middle(&self, tail: u64) -> Range<usize> {
        let past_a_tail = |bins| without_ends(self.without(tail + 1, bins));
        // The first tail may be wild values, and the second lies beyond the percentiles.
        past_a_tail(past_a_tail(0..self.bins.len()))
    }

    /// The bins, with the [`Self::middle`] lumped into one.
    #[cfg(feature = "python")]
    pub fn into_ends(mut self, tail: u64) -> Vec<Bin> {
        let middle = self.middle(tail);
        if !middle.is_empty() {
            self.bins[middle.start].count = self.count(middle.clone());
            self.bins.drain(middle.start + 1..middle.end);
        }
        self.bins
    }

    pub fn median(&self) -> Option<f64> {
        self.bins.get(self.bin_at(self.ranks[self.bins.len()] / 2)).map(|bin| bin.value)
    }

    fn count(&self, bins: Range<usize>) -> u64 {
        self.ranks[bins.end] - self.ranks[bins.start]
    }

    /// The span, as if wild values were masked.
    ///
    /// A *wild* value is rare, and lies further outside the span than the span is wide. Left in,
    /// it would move a percentile by one rank, which is enough to change a label somewhere.
    pub fn span(&self) -> Span {
        let (all, Some(first), Some(last)) =
            (0..self.bins.len(), self.bins.first(), self.bins.last())
        else {
            return Span::default();
        };
        let rare = tail_length(self.count(all.clone())) + 1;
        let mut tame = all.clone();
        loop {
            let [low, high] = self.percentiles(tame.clone());
            let distance_if_rare = |distance: f64, outer_bins| {
                if self.count(outer_bins) <= rare { distance } else { 0.0 }
            };
            let below = distance_if_rare(low - self.bins[tame.start].value, 0..tame.start + 1);
            let above =
                distance_if_rare(self.bins[tame.end - 1].value - high, tame.end - 1..all.end);
            if below.max(above) <= high - low {
                return Span { smallest: first.value, low, high, largest: last.value };
            }
            if below > above { tame.start += 1 } else { tame.end -= 1 }
        }
    }

    /// A picture of very few values has nothing left without its ends, so then they stay.
    fn percentiles(&self, bins: Range<usize>) -> [f64; 2] {
        let inner = without_ends(bins.clone());
        let choices = [
            self.without(tail_length(self.count(inner.clone())), inner),
            self.without(tail_length(self.count(bins.clone())) + 1, bins.clone()),
        ];
        let chosen = choices.into_iter().find(|choice| choice.len() > 1).unwrap_or(bins);
        [self.bins[chosen.start].value, self.bins[chosen.end - 1].value]
    }
}

fn without_ends(bins: Range<usize>) -> Range<usize> {
    if bins.len() > 2 { bins.start + 1..bins.end - 1 } else { 0..0 }
}

/// Sorts `values`, and adds a bin for each distinct one.
pub fn count_into(bins: &mut Vec<Bin>, values: &mut [Ordered]) -> Result<()> {
    values.sort_unstable();
    values.chunk_by(Ordered::eq).try_for_each(|equal| {
        memory::push(bins, Bin { value: equal[0].value(), count: equal.len() as u64 })
    })
}

/// Sorts bins, and adds up those of one value.
pub fn add_up(bins: &mut Vec<Bin>) {
    bins.retain(|bin| bin.count > 0);
    bins.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
    bins.dedup_by(|next, kept| {
        let is_repeat = next.value == kept.value;
        kept.count += if is_repeat { next.count } else { 0 };
        is_repeat
    });
}
