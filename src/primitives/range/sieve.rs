//! Picks out, with vector code, the few values of each band that lie outside its middle.

use super::histogram::{Bin, Ordered, count_into};
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::image::{Image, Sample, Scale, with_samples};
use crate::base::memory::{self, Buffer};
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::simd::{prefetch_range, vectorized};
use fearless_simd::Simd;

/// About this many values are compared in one go. Their bounds stay in the nearest cache.
const STRETCH: usize = 2048;

/// Which values of one band are only counted.
pub struct Sieve {
    /// All from the first to the second.
    pub middle: [f64; 2],
    /// The likely extremes, where nodata and saturation pile up.
    pub piles: [f64; 2],
}

/// One band's values in one block.
#[derive(Default)]
pub struct Catch {
    pub values: Vec<Ordered>,
    /// The other values. The sieve's middle is lumped at its low end.
    pub counted: Vec<Bin>,
    on_piles: [u64; 2],
}

impl Catch {
    #[inline]
    fn add(&mut self, value: f64, sieve: &Sieve) -> Result<()> {
        match sieve.piles.iter().position(|&pile| pile == value) {
            Some(pile) => self.on_piles[pile] += 1,
            None => memory::push(&mut self.values, Ordered::new(value))?,
        }
        Ok(())
    }

    /// Counts those of the `seen` values that were not kept.
    fn finish(&mut self, sieve: &Sieve, seen: u64) -> Result<()> {
        let added = self.values.len() as u64 + self.on_piles[0] + self.on_piles[1];
        // Where this is much, it is mostly a picture of few values, which take little room counted.
        if self.values.len() as u64 > seen / 8 {
            count_into(&mut self.counted, &mut std::mem::take(&mut self.values))?;
        }
        let piles = sieve.piles.into_iter().zip(self.on_piles);
        let mut counted = piles.chain([(sieve.middle[0], seen.saturating_sub(added))]);
        counted.try_for_each(|(value, count)| memory::push(&mut self.counted, Bin { value, count }))
    }
}

/// Each band's catch among the unmasked pixels of `block`, which follow one another in C order.
pub fn sift(image: &Image, block: Block, sieves: &[Sieve]) -> Result<Vec<Catch>> {
    let mut catches = memory::collect(sieves.iter().map(|_| Catch::default()))?;
    let first = image.shape.block().index(block.start);
    let mask = image.mask.map(|mask| &mask[first..][..block.pixels()]);
    // Interleaved bands are compared together, and any others one at a time.
    let group = if image.is_interleaved() { image.channels } else { 1 };
    for (index, (sieves, catches)) in
        sieves.chunks(group).zip(catches.chunks_mut(group)).enumerate()
    {
        parallel::check()?;
        let bands = image.select(index * group..(index + 1) * group);
        if bands.is_interleaved() {
            with_samples!(bands.samples, samples => {
                let mut sifter = Sifter::new(sieves, catches, mask, block)?;
                for (first, span) in bands.stretches(block) {
                    sifter.take(&samples[bands.sample_range(first, span.len())])?;
                }
            });
            continue;
        }
        let mut sifter = Sifter::<f64>::new(sieves, catches, mask, block)?;
        let mut row = Buffer::stale(block.width())?;
        for first in block.rows() {
            bands.read_row(first, 0, Scale::NONE, &mut row);
            sifter.take(&row)?;
        }
    }
    let count = |mask: &[u8]| vectorized!(mask.iter().filter(|&&byte| byte != 0).count());
    let seen = mask.map_or(block.pixels(), count) as u64;
    catches.iter_mut().zip(sieves).try_for_each(|(catch, sieve)| catch.finish(sieve, seen))?;
    Ok(catches)
}

/// Takes a block's pixels in order, each with a value for every sieve.
struct Sifter<'a, T> {
    sieves: &'a [Sieve],
    catches: &'a mut [Catch],
    /// Of the pixels that are still to come.
    mask: Option<&'a [u8]>,
    /// The two ends of the middle, for each value of a stretch.
    bounds: [Buffer<T>; 2],
    /// The values outside their bounds: as bits, and as indices.
    words: Buffer<u64>,
    outside: Buffer<u32>,
}

impl<'a, T: Sample> Sifter<'a, T> {
    fn new(
        sieves: &'a [Sieve],
        catches: &'a mut [Catch],
        mask: Option<&'a [u8]>,
        block: Block,
    ) -> Result<Self> {
        let len = (STRETCH / sieves.len()).clamp(1, block.pixels()) * sieves.len();
        let repeated = |end: usize| {
            let mut bounds = Buffer::stale(len)?;
            for (bound, sieve) in bounds.iter_mut().zip(sieves) {
                *bound = T::from_real(sieve.middle[end]);
            }
            let doublings = std::iter::successors(Some(sieves.len()), |done| Some(2 * done));
            for done in doublings.take_while(|&done| done < len) {
                bounds.copy_within(..done.min(len - done), done);
            }
            Ok(bounds)
        };
        let (bounds, room) = ([repeated(0)?, repeated(1)?], len.next_multiple_of(WORD));
        let (words, outside) = (Buffer::stale(room / WORD)?, Buffer::stale(room)?);
        Ok(Self { sieves, catches, mask, bounds, words, outside })
    }

    fn take(&mut self, values: &[T]) -> Result<()> {
        let (bands, [low, high]) = (self.sieves.len() as u32, &self.bounds);
        for values in values.chunks(low.len()) {
            let words = &mut self.words[..values.len().div_ceil(WORD)];
            vectorized!(simd => mark_outside(simd, values, [low, high], words));
            let count = bits::positions(words, 0, &mut self.outside);
            for &index in &self.outside[..count] {
                let (pixel, band) = ((index / bands) as usize, (index % bands) as usize);
                if self.mask.is_none_or(|mask| mask[pixel] != 0) {
                    self.catches[band].add(values[index as usize].to_real(), &self.sieves[band])?;
                }
            }
            self.mask = self.mask.map(|mask| &mask[values.len() / bands as usize..]);
        }
        Ok(())
    }
}

/// Sets a bit for each value that is outside its bounds, or NaN.
#[inline(always)]
fn mark_outside<S: Simd, T: Sample>(simd: S, values: &[T], bounds: [&[T]; 2], words: &mut [u64]) {
    let ([low, high], (whole, rest)) = (bounds, values.as_chunks::<WORD>());
    let bounds = low.as_chunks::<WORD>().0.iter().zip(high.as_chunks::<WORD>().0);
    for ((word, values), (low, high)) in words.iter_mut().zip(whole).zip(bounds) {
        // Reading the picture takes most of the time, so the next stretch is asked for early.
        prefetch_range(values, STRETCH..STRETCH + WORD);
        *word = bits::from_flags(simd, &flag_outside(values, low, high));
    }
    if let Some(word) = words.get_mut(whole.len()) {
        let done = whole.len() * WORD;
        *word = bits::from_flags(simd, &flag_outside(rest, &low[done..], &high[done..]));
    }
}

#[inline(always)]
fn flag_outside<T: Sample>(values: &[T], low: &[T], high: &[T]) -> [u8; WORD] {
    let mut flags = [0; WORD];
    for (((flag, value), low), high) in flags.iter_mut().zip(values).zip(low).zip(high) {
        *flag = u8::from(!((value >= low) & (value <= high)));
    }
    flags
}
