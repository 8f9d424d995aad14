//! A value for each pixel of a tile, stored once for each *run* of pixels that share it.

use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{LANES, load, permute, store, vectorized};
use fearless_simd::{prelude::*, u32x16};

pub struct Runs {
    /// A bit for each pixel, set if it is the last of its run. A word of slack follows.
    lasts: Buffer<u64>,
    /// The number of set bits before each word.
    before: Buffer<u32>,
    /// Followed by [`LANES`] of slack.
    values: Buffer<u32>,
}

impl Runs {
    /// The runs of the first `len` of `values`, which go on past a whole number of [`WORD`]s.
    pub fn new(values: &[u32], len: usize) -> Result<Self> {
        let words = len.div_ceil(WORD);
        let mut lasts = Buffer::filled(words + 1, 0)?;
        vectorized!(simd => for (word, lasts) in lasts[..words].iter_mut().enumerate() {
            *lasts = !bits::equal(simd, &values[word * WORD..], &values[word * WORD + 1..]);
        });
        // The last pixel ends a run, and the slack has none.
        let last = 1 << ((len - 1) % WORD);
        lasts[words - 1] = lasts[words - 1] & (last - 1) | last;

        let mut count = 0;
        let before = vectorized!(Buffer::collect(lasts.iter().map(|word| {
            count += word.count_ones();
            count - word.count_ones()
        })))?;
        let mut by_run = Buffer::stale(count as usize + WORD)?;
        bits::positions(&lasts, 0, &mut by_run);
        by_run[..count as usize].iter_mut().for_each(|pixel| *pixel = values[*pixel as usize]);
        by_run.truncate(count as usize + LANES);
        Ok(Self { lasts, before, values: by_run })
    }

    pub fn values_mut(&mut self) -> &mut [u32] {
        let count = self.values.len() - LANES;
        &mut self.values[..count]
    }

    /// Visits the first pixel and the value of each run, from the last run to the first.
    pub fn visit_backward(&self, mut visit: impl FnMut(u32, u32)) -> Result<()> {
        let lasts = bits::all_positions(&self.lasts)?;
        for (last, &value) in lasts[..lasts.len() - 1].iter().zip(&self.values[1..]).rev() {
            visit(last + 1, value);
        }
        visit(0, self.values[0]);
        Ok(())
    }

    /// Fills `out` with the values of the pixels from `first` on.
    pub fn write(&self, first: usize, out: &mut [u32]) {
        let (vectors, rest) = out.as_chunks_mut::<LANES>();
        let parts = (&*self.lasts, &*self.before, &*self.values);
        vectorized!(simd => {
            for (index, out) in vectors.iter_mut().enumerate() {
                store(values_at(simd, parts, first + index * LANES), out, 0);
            }
            if !rest.is_empty() {
                let values = values_at(simd, parts, first + vectors.len() * LANES);
                rest.copy_from_slice(&values.as_slice()[..rest.len()]);
            }
        });
    }
}

/// The values of [`LANES`] pixels. A pixel's run is the number of runs that end before it.
#[inline(always)]
fn values_at<S: Simd>(
    simd: S,
    (lasts, before, values): (&[u64], &[u32], &[u32]),
    pixel: usize,
) -> u32x16<S> {
    let (word, bit) = (pixel / WORD, pixel % WORD);
    let run = before[word] + (lasts[word] & ((1 << bit) - 1)).count_ones();
    let ahead = bits::word_at(lasts, pixel);
    let earlier_lanes = u32x16::from_fn(simd, |lane| (1 << lane) - 1);
    permute(load(simd, values, run as usize), (earlier_lanes & ahead as u32).count_ones())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_stretch_is_written_as_it_was_given() {
        let values: Vec<u32> = (0..500).map(|pixel| pixel * pixel / 500).collect();
        for len in [1, 63, 64, 65, 400] {
            let mut runs = Runs::new(&values, len).unwrap();
            assert_eq!(runs.values_mut().len(), values[..len].chunk_by(|a, b| a == b).count());
            for first in 0..len {
                let mut written = vec![0; len - first];
                runs.write(first, &mut written);
                assert_eq!(written, values[first..len]);
            }
        }
    }
}
