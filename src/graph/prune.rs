//! Finds, with vector instructions and before any sorting, grid edges that cannot change a label.
//!
//! Take an edge a-c that comes after both other edges of a triangle a-b-c. The minimum-size sweep
//! never takes it, because it is not in the minimum spanning tree. Merging could take it, but only
//! by going around b after b's component froze. So it can go in two cases:
//!
//! - The first of a-b and b-c is b's lightest edge, and a lone pixel accepts its weight. Then b
//!   joins a or c unless that end is frozen, and a-c only repeats a decision already made.
//! - All edges of a, or of c, are too heavy for a lone pixel. Merging then refuses them all.
//!
//! Otherwise it is kept, but is not *needed* until something freezes, which in many tiles is never.
//! The same goes for the heaviest side of a square.
//!
//! An edge that is the lightest of both its pixels, and that a lone pixel accepts, is *sure* to be
//! joined, and needs no sorting. That includes all of weight 0, so one that closes a square of
//! those can go as well.

use super::tile::{TileGraph, offset};
use crate::base::bits::WORD;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::base::wide::Wide;
use fearless_simd::Simd;
use std::ops::RangeInclusive;

/// Pixels whose edges are judged in all directions at once, while their weights are in the cache.
const STRIP: usize = 1024;

/// Where to read a triangle's values. Adding pixel a's index gives the place of each.
struct Triangle {
    ab: usize,
    bc: usize,
    b: usize,
}

/// The triangles over one direction's edges.
#[derive(Default)]
struct Triangles {
    /// Both other edges have earlier directions, so they come first when weights are equal.
    earlier: Vec<Triangle>,
    others: Vec<Triangle>,
}

impl<W: Weight> TileGraph<W> {
    /// Decides which edges are kept, for any threshold that gives a lone pixel one of `limits`.
    pub fn prune(&mut self, limits: RangeInclusive<W>, seam_pixels: &[u32]) -> Result<()> {
        let lightest = self.lightest_edges(seam_pixels)?;
        let words = self.words();
        let weights = &*self.weights;
        let directions = (0..self.directions.len()).map(|direction| Edges {
            weights,
            lightest: &lightest,
            triangles: self.triangles(direction),
            ac: self.plane_start(direction),
            ends: [self.margin, self.margin + self.directions[direction].offset],
            squares: self.squares(direction),
            is_first: direction == 0,
            limits: limits.clone(),
        });
        let directions: Vec<_> = directions.collect();
        for strip in parallel::ranges(words, STRIP / WORD) {
            parallel::check()?;
            for (direction, edges) in directions.iter().enumerate() {
                let span = direction * words + strip.start..direction * words + strip.end;
                let sets = [&mut self.kept, &mut self.needed, &mut self.sure]
                    .map(|set| &mut set[span.clone()]);
                vectorized!(simd => edges.choose(simd, strip.start * WORD, sets));
            }
        }
        Ok(())
    }

    /// Each pixel's lightest edge, between margins. Seam pixels have unseen edges, and get 0.
    fn lightest_edges(&self, seam_pixels: &[u32]) -> Result<Buffer<W>> {
        let mut buffer = Buffer::stale(self.padded_len() + 2 * self.margin)?;
        let (before, lightest) = buffer.split_at_mut(self.margin);
        let (lightest, after) = lightest.split_at_mut(self.padded_len());
        before.fill(W::zero());
        after.fill(W::zero());
        let starts = self.directions.iter().enumerate().flat_map(|(index, direction)| {
            [self.plane_start(index), self.plane_start(index) - direction.offset]
        });
        let (starts, weights): (Vec<_>, _) = (starts.collect(), &*self.weights);
        vectorized!(simd => least_of(simd, weights, &starts, lightest));
        seam_pixels.iter().for_each(|&pixel| lightest[pixel as usize] = W::zero());
        Ok(buffer)
    }

    /// For an edge along an axis, where to read the other three sides of each square beside it. In
    /// the first square, those all come earlier in the order of ties, unless this is direction 0.
    fn squares(&self, direction: usize) -> Vec<[usize; 3]> {
        let is_along_an_axis = |index: usize| {
            self.directions[index].step.delta.iter().filter(|&&delta| delta != 0).count() == 1
        };
        let across = (0..self.directions.len()).filter(|&other| {
            other != direction && is_along_an_axis(other) && is_along_an_axis(direction)
        });
        let (this, offset) = (self.plane_start(direction), self.directions[direction].offset);
        let both_sides = |other: usize| {
            let (side, step) = (self.plane_start(other), self.directions[other].offset);
            [[side - step, this - step, side - step + offset], [side, this + step, side + offset]]
        };
        across.flat_map(both_sides).collect()
    }

    fn triangles(&self, direction: usize) -> Triangles {
        let dims = self.block.dims();
        // The direction of the edge between two pixels near a, and where its weight is.
        let edge = |from: [isize; 3], to: [isize; 3]| {
            let (first, second) = (from.min(to), from.max(to));
            let delta = [0, 1, 2].map(|axis| second[axis] - first[axis]);
            let index = self.directions.iter().position(|d| d.step.delta == delta)?;
            Some((index, self.plane_start(index).wrapping_add_signed(offset(first, dims))))
        };
        let c = self.directions[direction].step.delta;
        let mut triangles = Triangles::default();
        for b in self.directions.iter().flat_map(|d| [d.step.delta, d.step.delta.map(|x| -x)]) {
            if let (Some((ab_direction, ab)), Some((bc_direction, bc))) =
                (edge([0; 3], b), edge(b, c))
            {
                let is_earlier = ab_direction.max(bc_direction) < direction;
                let list = if is_earlier { &mut triangles.earlier } else { &mut triangles.others };
                list.push(Triangle { ab, bc, b: self.margin.wrapping_add_signed(offset(b, dims)) });
            }
        }
        triangles
    }
}

/// The elementwise minimum of the stretches of `weights` at `starts`.
#[inline(always)]
fn least_of<S: Simd, W: Weight>(simd: S, weights: &[W], starts: &[usize], least: &mut [W]) {
    for pixel in (0..least.len()).step_by(Wide::<W, S>::LEN) {
        let mut lightest = Wide::splat(simd, W::infinity());
        for start in starts {
            lightest = lightest.min(Wide::load(simd, weights, start + pixel));
        }
        lightest.store(least, pixel);
    }
}

/// The edges of one direction and what surrounds them.
struct Edges<'a, W> {
    weights: &'a [W],
    lightest: &'a [W],
    triangles: Triangles,
    squares: Vec<[usize; 3]>,
    is_first: bool,
    ac: usize,
    ends: [usize; 2],
    limits: RangeInclusive<W>,
}

impl<W: Weight> Edges<'_, W> {
    /// Sets a bit for each edge that is kept, needed or sure, from pixel `first` on.
    #[inline(always)]
    fn choose<S: Simd>(&self, simd: S, first: usize, [kept, needed, sure]: [&mut [u64]; 3]) {
        for (word, ((kept, needed), sure)) in kept.iter_mut().zip(needed).zip(sure).enumerate() {
            (*kept, *needed, *sure) = (0, 0, 0);
            for lane in (0..WORD).step_by(Wide::<W, S>::LEN) {
                let [is_kept, is_needed, is_sure] = self.judge(simd, first + word * WORD + lane);
                *kept |= (is_kept ^ is_sure) << lane;
                *needed |= (is_needed ^ is_sure) << lane;
                *sure |= is_sure << lane;
            }
        }
    }

    /// Which edges from `pixel` on are kept, needed and sure. Each kind includes the next.
    #[inline(always)]
    fn judge<S: Simd>(&self, simd: S, pixel: usize) -> [u64; 3] {
        let ac = Wide::load(simd, self.weights, self.ac + pixel);
        let mut counts = ac.below(Wide::splat(simd, W::infinity())).bits();
        if let Some(sides) = self.squares.first()
            && !self.is_first
        {
            let heaviest = self.heaviest(simd, sides, pixel).max(ac);
            counts &= Wide::splat(simd, W::zero()).below(heaviest).bits();
        }
        let [any, safe] = self.detours(simd, &self.triangles.earlier, pixel);
        let (mut is_needed, mut is_unsafe) =
            (counts & ac.below(any).bits(), counts & ac.below(safe).bits());
        let [mut any, safe] = self.detours(simd, &self.triangles.others, pixel);
        // Where there are triangles, squares would add little.
        if self.triangles.others.is_empty() && self.triangles.earlier.is_empty() {
            for sides in &self.squares {
                any = any.min(self.heaviest(simd, sides, pixel));
            }
        }
        is_needed &= ac.at_most(any).bits();
        is_unsafe &= ac.at_most(safe).bits();

        let at_a = Wide::load(simd, self.lightest, self.ends[0] + pixel);
        let at_c = Wide::load(simd, self.lightest, self.ends[1] + pixel);
        let may_merge = at_a.max(at_c).at_most(Wide::splat(simd, *self.limits.end())).bits();
        let is_lightest = ac.at_most(at_a.min(at_c).min(Wide::splat(simd, *self.limits.start())));
        [is_needed | (may_merge & is_unsafe), is_needed, is_needed & is_lightest.bits()]
    }

    #[inline(always)]
    fn heaviest<S: Simd>(&self, simd: S, sides: &[usize; 3], pixel: usize) -> Wide<W, S> {
        let mut heaviest = Wide::load(simd, self.weights, sides[0] + pixel);
        for side in &sides[1..] {
            heaviest = heaviest.max(Wide::load(simd, self.weights, side + pixel));
        }
        heaviest
    }

    /// The heavier of a-b and b-c: its least over all triangles, and over those whose b is sure not
    /// to be frozen.
    #[inline(always)]
    fn detours<S: Simd>(&self, simd: S, triangles: &[Triangle], pixel: usize) -> [Wide<W, S>; 2] {
        let [mut any, mut safe] = [Wide::splat(simd, W::infinity()); 2];
        let lone_limit = Wide::splat(simd, *self.limits.start());
        for triangle in triangles {
            let ab = Wide::load(simd, self.weights, triangle.ab + pixel);
            let bc = Wide::load(simd, self.weights, triangle.bc + pixel);
            let at_b = Wide::load(simd, self.lightest, triangle.b + pixel);
            let b_is_alone = ab.min(bc).at_most(at_b.min(lone_limit));
            any = any.min(ab.max(bc));
            safe = b_is_alone.select(safe.min(ab.max(bc)), safe);
        }
        [any, safe]
    }
}
