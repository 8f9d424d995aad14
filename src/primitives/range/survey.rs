//! Makes each band's histogram, exact at both ends, without sorting the whole band.
//!
//! A small sample shows roughly where a band's middle lies. One pass of a [`Sieve`] then picks out
//! the values outside it, about one in a hundred. The sample decides only the time: if it misled,
//! the pass is repeated with a narrower middle.

use super::extremes::Extremes;
use super::histogram::{Bin, Histogram, Ordered, add_up};
use super::sieve::{Catch, Sieve, sift};
use crate::base::error::{Result, ensure};
use crate::base::image::Image;
use crate::base::memory;
use crate::base::parallel::{self, STRIDE};

/// Each band's unmasked values, which must be finite, counted exactly for tails up to `tail` long.
/// `origin` is where the image lies in a larger one, for the error message.
pub fn survey(image: &Image, origin: [usize; 3], tail: u64) -> Result<Vec<Histogram>> {
    let pixels = image.shape.pixels();
    // A larger sample takes longer, and a smaller one lets more values through the sieve.
    let sample_size = (4 * pixels.isqrt()).min(pixels);
    let sample = spread_pixels(image, sample_size)?;
    let sample_tail = 3 * tail * sample_size as u64 / (2 * pixels.max(1) as u64) + 1;
    // Interleaved bands are read together, and any others one at a time.
    let together = if image.is_interleaved() { image.channels } else { 1 };
    let groups = parallel::map(parallel::ranges(image.channels, together), |bands| {
        let (bands, mut sample_tail) = (image.select(bands), sample_tail);
        loop {
            let sieves =
                parallel::map(0..together, |band| sieve(&bands, &sample, band, sample_tail))?;
            let histograms = histograms(&bands, &sieves, tail)?;
            let suffices = |(sieve, all): (&Sieve, &Histogram)| all.may_lump(sieve.middle, tail);
            if !are_finite(&histograms) || sieves.iter().zip(&histograms).all(suffices) {
                return Ok(histograms);
            }
            sample_tail *= 4;
        }
    })?;
    let histograms = memory::try_collect(groups.into_iter().flatten().map(Ok))?;
    if !are_finite(&histograms) {
        Extremes::of(image, origin)?;
        ensure!(false, "image changed while it was being read");
    }
    Ok(histograms)
}

fn are_finite(histograms: &[Histogram]) -> bool {
    histograms.iter().flat_map(Histogram::bins).all(|bin| bin.value.is_finite())
}

/// One pass over some bands, with a sieve for each.
fn histograms(bands: &Image, sieves: &[Sieve], tail: u64) -> Result<Vec<Histogram>> {
    let blocks = bands.shape.block().bands(8 * STRIDE / bands.channels.min(8));
    let parts = parallel::map(blocks, |block| sift(bands, block, sieves))?;
    parallel::map(0..bands.channels, |band| histogram(parts.iter().map(|part| &part[band]), tail))
}

/// The unmasked ones of `count` pixels that are spread evenly, in step with no row or column.
fn spread_pixels(image: &Image, count: usize) -> Result<Vec<[usize; 3]>> {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let step = image.shape.pixels() / count.max(1);
    let jitter = |i: usize| (((i as u64).wrapping_mul(GOLDEN_RATIO) >> 32) * step as u64) >> 32;
    let pixels = (0..count).map(|i| i * step + jitter(i) as usize);
    let mut positions = memory::with_capacity(count)?;
    positions.extend(pixels.filter(|&p| image.includes(p)).map(|p| image.shape.position(p)));
    Ok(positions)
}

/// The sieve that would keep tails of this length among the `sample`.
fn sieve(image: &Image, sample: &[[usize; 3]], band: usize, tail: u64) -> Result<Sieve> {
    let mut values = memory::zeroed(sample.len())?;
    image.values_at(sample, band, &mut values);
    let mut values = memory::collect(values.into_iter().map(Ordered::new))?;
    let sample = Histogram::of_ends(&mut values, &[], tail)?;

    let value = |bin: Option<&Bin>| bin.map(|bin| bin.value).filter(|value| value.is_finite());
    let median = sample.median().filter(|value| value.is_finite()).unwrap_or(0.0);
    let ends = |bins: &[Bin]| [bins.first(), bins.last()].map(|bin| value(bin).unwrap_or(median));
    Ok(Sieve { middle: ends(&sample.bins()[sample.middle(tail)]), piles: ends(sample.bins()) })
}

/// Adds up what the tasks have caught of one band.
fn histogram<'a>(catches: impl Iterator<Item = &'a Catch>, tail: u64) -> Result<Histogram> {
    let (mut values, mut counted) = (Vec::new(), Vec::new());
    for catch in catches {
        memory::reserve(&mut values, catch.values.len())?;
        values.extend(&catch.values);
        memory::reserve(&mut counted, catch.counted.len())?;
        counted.extend(&catch.counted);
    }
    add_up(&mut counted);
    Histogram::of_ends(&mut values, &counted, tail)
}
