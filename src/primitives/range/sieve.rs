//! Picks out, with vector code, the few values of each band that lie outside its middle.

use super::histogram::{Bin, Ordered, count_into};
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::image::{Image, Sample, Scale, with_samples};
use crate::base::memory::{self, Buffer};
use crate::base::shape::Block;
use crate::base::simd::{prefetch_range, vectorized};
use fearless_simd::Simd;

/// About this many values are compared in one go. Their bounds stay in the nearest cache.
const STRETCH: usize = 2048;
/// If more of a stretch is outside, that is mostly nodata, which vector code deals with first.
const MOST_FOR_ONE_BY_ONE: usize = STRETCH / 6;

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
/// Several bands must be interleaved.
pub fn sift(image: &Image, block: Block, sieves: &[Sieve]) -> Result<Vec<Catch>> {
    let first = image.shape.block().index(block.start);
    let mask = image.mask.map(|mask| &mask[first..][..block.pixels()]);
    if image.is_interleaved() {
        return with_samples!(image.samples, samples => {
            let mut sifter = Sifter::new(sieves, mask, block)?;
            for (first, span) in image.stretches(block) {
                sifter.take(&samples[image.sample_range(first, span.len())])?;
            }
            sifter.finish()
        });
    }
    debug_assert_eq!(image.channels, 1);
    let (mut sifter, mut row) =
        (Sifter::<f64>::new(sieves, mask, block)?, Buffer::stale(block.width())?);
    for first in block.rows() {
        image.read_row(first, 0, Scale::NONE, &mut row);
        sifter.take(&row)?;
    }
    sifter.finish()
}

/// Takes a block's pixels in order, each with a value for every sieve.
struct Sifter<'a, T> {
    sieves: &'a [Sieve],
    catches: Vec<Catch>,
    /// Of the pixels that are still to come.
    mask: Option<&'a [u8]>,
    unmasked: u64,
    /// The two ends of the middle, for each value of a stretch.
    bounds: [Buffer<T>; 2],
    /// Likewise the two piles, once a stretch has needed them.
    piles: Vec<Pile<T>>,
    /// The values outside their bounds: as bits, and as indices.
    words: Buffer<u64>,
    outside: Buffer<u32>,
}

/// For each value of a stretch, a pile and how often that place has been on it.
struct Pile<T> {
    values: Buffer<T>,
    counts: Buffer<u32>,
}

impl<'a, T: Sample> Sifter<'a, T> {
    fn new(sieves: &'a [Sieve], mask: Option<&'a [u8]>, block: Block) -> Result<Self> {
        let len = (STRETCH / sieves.len()).clamp(1, block.pixels()) * sieves.len();
        let bound = |end: usize| repeated(sieves.iter().map(|sieve| sieve.middle[end]), len);
        let (bounds, room) = ([bound(0)?, bound(1)?], len.next_multiple_of(WORD));
        let (words, outside) = (Buffer::stale(room / WORD)?, Buffer::stale(room)?);
        // A sieve seldom catches more than this.
        let catch = |_| {
            Ok(Catch { values: memory::with_capacity(block.pixels() / 48)?, ..Catch::default() })
        };
        let catches = memory::try_collect(sieves.iter().map(catch))?;
        let count = |mask: &[u8]| vectorized!(mask.iter().filter(|&&byte| byte != 0).count());
        let unmasked = mask.map_or(block.pixels(), count) as u64;
        Ok(Self { sieves, catches, mask, unmasked, bounds, piles: Vec::new(), words, outside })
    }

    fn take(&mut self, values: &[T]) -> Result<()> {
        let bands = self.sieves.len() as u32;
        for values in values.chunks(self.bounds[0].len()) {
            let ([low, high], len) = (&self.bounds, values.len().div_ceil(WORD));
            let words = &mut self.words[..len];
            vectorized!(simd => mark_outside(simd, values, [low, high], words));
            if bits::count(words) > MOST_FOR_ONE_BY_ONE {
                self.unmark_nodata(values)?;
            }
            let count = bits::positions(&self.words[..len], 0, &mut self.outside);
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

    /// Unmarks the values that are masked, and counts and unmarks those on a pile.
    fn unmark_nodata(&mut self, values: &[T]) -> Result<()> {
        let (bands, len) = (self.sieves.len(), self.bounds[0].len());
        for side in self.piles.len()..2 {
            let values = repeated(self.sieves.iter().map(|sieve| sieve.piles[side]), len)?;
            self.piles.push(Pile { values, counts: Buffer::filled(len, 0)? });
        }
        let mut flags = Buffer::filled(len.next_multiple_of(WORD), 1u8)?;
        match self.mask {
            Some(mask) if bands == 1 => {
                flags[..values.len()].copy_from_slice(&mask[..values.len()])
            }
            Some(mask) => flags.chunks_mut(bands).zip(mask).for_each(|(all, &is)| all.fill(is)),
            None => {}
        }
        vectorized!(simd => {
            for Pile { values: pile, counts } in &mut self.piles {
                let places = flags.iter_mut().zip(counts.iter_mut());
                for ((flag, count), (value, pile)) in places.zip(values.iter().zip(pile.iter())) {
                    let is_on_pile = (*flag != 0) & (value == pile);
                    *count += u32::from(is_on_pile);
                    *flag = if is_on_pile { 0 } else { *flag };
                }
            }
            for (word, flags) in self.words.iter_mut().zip(flags.as_chunks().0) {
                *word &= bits::from_flags(simd, flags);
            }
        });
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Catch>> {
        for (band, (catch, sieve)) in self.catches.iter_mut().zip(self.sieves).enumerate() {
            for (total, pile) in catch.on_piles.iter_mut().zip(&self.piles) {
                let counts = pile.counts.iter().skip(band).step_by(self.sieves.len());
                *total += counts.map(|&count| u64::from(count)).sum::<u64>();
            }
            catch.finish(sieve, self.unmasked)?;
        }
        Ok(self.catches)
    }
}

/// `len` values, in which those of a pixel come again and again.
fn repeated<T: Sample>(pixel: impl ExactSizeIterator<Item = f64>, len: usize) -> Result<Buffer<T>> {
    let (mut values, mut done) = (Buffer::stale(len)?, pixel.len());
    values.iter_mut().zip(pixel).for_each(|(slot, value)| *slot = T::from_real(value));
    while done < len {
        values.copy_within(..done.min(len - done), done);
        done *= 2;
    }
    Ok(values)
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
