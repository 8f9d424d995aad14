//! Sets with a bit for each pixel of a tile, which can be read at any shift.
//!
//! A statement about a pixel's neighbour is the same statement about the pixel, shifted. So logic
//! on a neighbourhood becomes logic on shifted sets, for hundreds of pixels at a time.

use super::tile::TileGraph;
use crate::base::bits::WORD;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::load;
use crate::base::weight::Weight;
use fearless_simd::{prelude::*, u64x8};

/// Some words of a set.
pub type Words<S> = u64x8<S>;
pub const WORDS_AT_ONCE: usize = 8;

pub struct BitPlanes {
    /// The planes, between margins that let a shifted read go past either end.
    words: Buffer<u64>,
    margin: usize,
    /// The words of one plane.
    len: usize,
}

impl BitPlanes {
    /// Planes of arbitrary bits.
    pub fn stale<W: Weight>(tile: &TileGraph<W>, count: usize) -> Result<Self> {
        let (margin, len) = (tile.margin / WORD, tile.words());
        Ok(Self { words: Buffer::stale(count * len + 2 * margin + WORDS_AT_ONCE)?, margin, len })
    }

    /// The planes' words, one plane after another.
    pub fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words[self.margin..]
    }

    /// A plane in which bit `i` is that of pixel `i + shift`. It is arbitrary where no such pixel
    /// exists.
    #[inline]
    pub fn shifted(&self, plane: usize, shift: isize) -> Shifted<'_> {
        let first = ((self.margin + plane * self.len) * WORD).wrapping_add_signed(shift);
        Shifted { words: &self.words[first / WORD..], bit: (first % WORD) as u32, flip: 0 }
    }
}

/// A view of one plane.
#[derive(Clone, Copy)]
pub struct Shifted<'a> {
    words: &'a [u64],
    bit: u32,
    flip: u64,
}

impl Shifted<'_> {
    pub fn negated_if(self, is_negated: bool) -> Self {
        Self { flip: if is_negated { !self.flip } else { self.flip }, ..self }
    }

    /// The bits from `word` on that all of `sets` have.
    #[inline(always)]
    pub fn all<S: Simd, const N: usize>(simd: S, sets: &[Self; N], word: usize) -> Words<S> {
        let mut all = Words::splat(simd, u64::MAX);
        for set in sets {
            all &= set.read(simd, word);
        }
        all
    }

    /// The words from `word` on.
    #[inline(always)]
    pub fn read<S: Simd>(&self, simd: S, word: usize) -> Words<S> {
        let words = &self.words[word..][..WORDS_AT_ONCE + 1];
        let (low, high): (Words<S>, Words<S>) = (load(simd, words, 0), load(simd, words, 1));
        // Two steps, because one by a whole word would not clear it.
        (low >> self.bit | high << 1 << (WORD as u32 - 1 - self.bit)) ^ self.flip
    }
}
