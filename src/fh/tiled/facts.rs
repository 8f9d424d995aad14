//! Compares a tile's weights with one another, once, and keeps the answers as sets of pixels.

use super::detours::{Detours, NearEdge, Side};
use crate::base::bits::WORD;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::base::wide::{Choice, Wide};
use crate::graph::grid::{BitPlanes, Shifted, TileGraph};
use fearless_simd::Simd;
use std::ops::{Range, RangeInclusive};

/// Words whose facts are all found at once, while the pixels' weights are in the cache.
const STRIP: usize = 8;

/// The planes of each direction. Those of the comparisons, and one for `may_merge`, follow.
#[derive(Clone, Copy)]
enum Fact {
    /// The edge that leaves the pixel exists.
    Present,
    /// It weighs 0.
    Zero,
    /// It is the pixel's [first](Facts::is_first).
    LeavesFirst,
    /// The edge that arrives at the pixel is.
    ArrivesFirst,
}

impl Fact {
    const COUNT: usize = 4;

    fn plane(self, direction: usize) -> usize {
        direction * Self::COUNT + self as usize
    }
}

/// Each method gives a set with a bit for each pixel a. Its arguments are counted from that pixel.
pub struct Facts {
    pub detours: Detours,
    planes: BitPlanes,
}

impl Facts {
    /// They hold for any criterion under which a lone pixel's limit is among `lone_limits`.
    pub fn new<W: Weight>(
        tile: &TileGraph<W>,
        seam: &[u32],
        lone_limits: RangeInclusive<W>,
    ) -> Result<Self> {
        let detours = Detours::new(tile);
        let first_comparison = Fact::COUNT * tile.directions.len();
        let may_merge = first_comparison + detours.comparisons.len();
        let mut planes = BitPlanes::stale(tile, may_merge + 1)?;
        let mut on_seam = Buffer::filled(tile.words(), 0)?;
        let words = &mut *on_seam;
        seam.iter().for_each(|&pixel| words[pixel as usize / WORD] |= 1 << (pixel as usize % WORD));
        let out = planes.words_mut();
        let mut finder = Finder { tile, on_seam: words, lone_limits, out, may_merge };
        for words in parallel::ranges(tile.words(), STRIP) {
            parallel::check()?;
            vectorized!(simd => {
                finder.find_first_edges(simd, words.clone());
                for (plane, &pair) in (first_comparison..).zip(&detours.comparisons) {
                    finder.compare(simd, pair, plane, words.clone());
                }
            });
        }
        Ok(Self { detours, planes })
    }

    pub fn is_present(&self, edge: NearEdge) -> Shifted<'_> {
        self.planes.shifted(Fact::Present.plane(edge.direction), edge.first)
    }

    pub fn is_zero(&self, edge: NearEdge) -> Shifted<'_> {
        self.planes.shifted(Fact::Zero.plane(edge.direction), edge.first)
    }

    /// Whether no edge of `end` is lighter than this one, and a lone pixel accepts it. A seam pixel
    /// may have any edge outside the tile, so there that holds only for a weight of 0.
    pub fn is_first(&self, edge: NearEdge, end: isize) -> Shifted<'_> {
        let fact = if end == edge.first { Fact::LeavesFirst } else { Fact::ArrivesFirst };
        self.planes.shifted(fact.plane(edge.direction), end)
    }

    /// Whether a side of a detour comes before a-c, by weight and then by rank.
    pub fn precedes(&self, side: Side) -> Shifted<'_> {
        let plane = Fact::COUNT * self.detours.around.len() + side.comparison;
        self.planes.shifted(plane, side.anchor).negated_if(side.is_reversed)
    }

    /// Whether a lone pixel may accept any edge of this one.
    pub fn may_merge(&self, pixel: isize) -> Shifted<'_> {
        let plane = Fact::COUNT * self.detours.around.len() + self.detours.comparisons.len();
        self.planes.shifted(plane, pixel)
    }
}

struct Finder<'a, W> {
    tile: &'a TileGraph<W>,
    on_seam: &'a [u64],
    lone_limits: RangeInclusive<W>,
    /// The words of all planes.
    out: &'a mut [u64],
    /// The plane of [`Facts::may_merge`].
    may_merge: usize,
}

impl<W: Weight> Finder<'_, W> {
    /// Finds the facts that rest on each pixel's lightest edge.
    #[inline(always)]
    fn find_first_edges<S: Simd>(&mut self, simd: S, words: Range<usize>) {
        let (tile, len) = (self.tile, self.on_seam.len());
        let (weights, stride) = (tile.all_weights(), tile.plane_start(1) - tile.plane_start(0));
        let (zero, absent) = (Wide::splat(simd, W::zero()), Wide::splat(simd, W::infinity()));
        let lowest_limit = Wide::splat(simd, *self.lone_limits.start());
        let highest_limit = Wide::splat(simd, *self.lone_limits.end());
        for pixel in (words.start * WORD..words.end * WORD).step_by(Wide::<W, S>::LEN) {
            let (word, lane) = (pixel / WORD, pixel % WORD);
            let mut write =
                |plane: usize, bits: u64| set(&mut self.out[plane * len + word], lane, bits);
            let starts = (tile.plane_start(0) + pixel..).step_by(stride);
            // In each direction, one edge leaves a pixel and one arrives at it.
            let edges = tile.directions.iter().zip(starts).map(|(d, at)| (at, at - d.offset));
            let mut lightest = absent;
            for (leaving, arriving) in edges.clone() {
                let leaving = Wide::load(simd, weights, leaving);
                lightest = lightest.min(leaving.min(Wide::load(simd, weights, arriving)));
            }
            lightest = Choice::from_bits(simd, self.on_seam[word] >> lane).select(zero, lightest);
            write(self.may_merge, lightest.at_most(highest_limit).bits());
            let first = lightest.min(lowest_limit);
            for (direction, (leaving, arriving)) in edges.enumerate() {
                let leaving = Wide::load(simd, weights, leaving);
                let arriving = Wide::load(simd, weights, arriving);
                write(Fact::Present.plane(direction), leaving.below(absent).bits());
                write(Fact::Zero.plane(direction), leaving.at_most(zero).bits());
                write(Fact::LeavesFirst.plane(direction), leaving.at_most(first).bits());
                write(Fact::ArrivesFirst.plane(direction), arriving.at_most(first).bits());
            }
        }
    }

    /// Marks the pixels at which the first of two edges is no heavier than the second.
    #[inline(always)]
    fn compare<S: Simd>(
        &mut self,
        simd: S,
        pair: [NearEdge; 2],
        plane: usize,
        words: Range<usize>,
    ) {
        let (tile, out) = (self.tile, &mut self.out[plane * self.on_seam.len()..][words.clone()]);
        let weights = |edge: NearEdge| {
            tile.all_weights()[edge.start(tile) + words.start * WORD..].as_chunks::<WORD>().0
        };
        for ((word, first), second) in out.iter_mut().zip(weights(pair[0])).zip(weights(pair[1])) {
            for lane in (0..WORD).step_by(Wide::<W, S>::LEN) {
                let choice = Wide::load(simd, first, lane).at_most(Wide::load(simd, second, lane));
                set(word, lane, choice.bits());
            }
        }
    }
}

/// Writes a word's bits from `lane` on. Those before it are written already.
#[inline(always)]
fn set(word: &mut u64, lane: usize, bits: u64) {
    *word = if lane == 0 { bits } else { *word | bits << lane };
}
