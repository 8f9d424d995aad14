//! Finds, with vector instructions and before any sorting, grid edges that cannot change a label.
//!
//! Take an edge a-c that comes after both other edges of a triangle a-b-c. The minimum-size sweep
//! never takes it, because it is not in the minimum spanning tree. Merging could take it, but only
//! by going around b after b's component froze. So it can go in two cases:
//!
//! - The first of a-b and b-c is b's lightest edge, and a lone pixel accepts its weight. Then b
//!   joins a or c unless that end is frozen, and a-c only repeats a decision already made.
//! - All edges of a, or of c, are too heavy for a lone pixel. Merging then refuses them all.

use super::tile::{TileGraph, offset};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LANES, Mask, Vector, floats, store, vectorized};
use fearless_simd::prelude::*;
use crate::base::weight::Weight;
use std::ops::RangeInclusive;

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
        let words = self.padded_len() / LANES;
        for direction in 0..self.directions.len() {
            let edges = Edges {
                weights: &self.weights,
                lightest: &lightest,
                triangles: self.triangles(direction),
                ac: self.plane_start(direction),
                ends: [self.margin, self.margin + self.directions[direction].offset],
                limits: limits.clone(),
            };
            let kept = &mut self.kept[direction * words..][..words];
            for (part, kept) in kept.chunks_mut(STRIDE / LANES).enumerate() {
                parallel::check()?;
                vectorized!(simd => edges.keep(simd, part * STRIDE, kept));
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
    for pixel in (0..least.len()).step_by(Vector::<W, S>::LEN) {
        let mut lightest = Vector::<W, S>::splat(simd, W::infinity());
        for start in starts {
            lightest = lightest.min(floats(simd, weights, start + pixel));
        }
        store(lightest, least, pixel);
    }
}

/// The edges of one direction and what surrounds them.
struct Edges<'a, W> {
    weights: &'a [W],
    lightest: &'a [W],
    triangles: Triangles,
    ac: usize,
    ends: [usize; 2],
    limits: RangeInclusive<W>,
}

impl<W: Weight> Edges<'_, W> {
    /// Sets a bit for each edge to keep, from pixel `first` on.
    #[inline(always)]
    fn keep<S: Simd>(&self, simd: S, first: usize, kept: &mut [u16]) {
        let Self { weights, lightest, ends: [a, c], .. } = *self;
        for (word, kept) in kept.iter_mut().enumerate() {
            let mut bits = 0;
            for lane in (0..LANES).step_by(Vector::<W, S>::LEN) {
                let pixel = first + word * LANES + lane;
                let at_ends = floats(simd, lightest, a + pixel).max(floats(simd, lightest, c + pixel));
                let is_refused = at_ends.simd_gt(*self.limits.end());
                let earlier = self.detour(simd, &self.triangles.earlier, pixel, is_refused);
                let other = self.detour(simd, &self.triangles.others, pixel, is_refused);
                let ac = floats(simd, weights, self.ac + pixel);
                bits |= (ac.simd_lt(earlier) & ac.simd_le(other)).to_bitmask() << lane;
            }
            *kept = bits as u16;
        }
    }

    /// The least, over the triangles that qualify, of the heavier of a-b and b-c. Where merging
    /// refuses a-c anyway, all qualify.
    #[inline(always)]
    fn detour<S: Simd>(&self, simd: S, triangles: &[Triangle], pixel: usize, is_refused: Mask<W, S>) -> Vector<W, S> {
        let mut detour = Vector::<W, S>::splat(simd, W::infinity());
        for triangle in triangles {
            let ab = floats(simd, self.weights, triangle.ab + pixel);
            let bc = floats(simd, self.weights, triangle.bc + pixel);
            let at_b = floats(simd, self.lightest, triangle.b + pixel);
            let b_is_alone = ab.min(bc).simd_le(at_b.min(*self.limits.start()));
            detour = (b_is_alone | is_refused).select(detour.min(ab.max(bc)), detour);
        }
        detour
    }
}
