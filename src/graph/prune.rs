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
use crate::base::simd::{LANES, lanes, lanes_mut, vectorized};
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
        let (lowest, highest) = limits.into_inner();
        let len = self.padded_len();
        for direction in 0..self.directions.len() {
            let (triangles, start) = (self.triangles(direction), self.plane_start(direction));
            let (a, c) = (self.margin, self.margin + self.directions[direction].offset);
            let (weights, lightest) = (&*self.weights, &*lightest);
            let kept = &mut self.kept[direction * len..][..len];
            for part in parallel::ranges(len, STRIDE) {
                parallel::check()?;
                vectorized!(for pixel in part.step_by(LANES) {
                    let (at_a, at_c) = (lanes(lightest, a + pixel), lanes(lightest, c + pixel));
                    let mut allowance = [W::zero(); LANES];
                    for i in 0..LANES {
                        let is_refused = at_a[i].greater(at_c[i]) > highest;
                        allowance[i] = if is_refused { W::infinity() } else { W::zero() };
                    }
                    let around = Around { weights, lightest, pixel, lowest, allowance };
                    let earlier = around.lightest_detour(&triangles.earlier);
                    let other = around.lightest_detour(&triangles.others);
                    let (weight, kept) = (lanes(weights, start + pixel), lanes_mut(kept, pixel));
                    for i in 0..LANES {
                        kept[i] = u8::from((weight[i] < earlier[i]) & (weight[i] <= other[i]));
                    }
                });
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
        vectorized!(for pixel in (0..lightest.len()).step_by(LANES) {
            let mut least = [W::infinity(); LANES];
            for start in &starts {
                let weight = lanes(weights, start + pixel);
                for i in 0..LANES {
                    least[i] = weight[i].lesser(least[i]);
                }
            }
            *lanes_mut(lightest, pixel) = least;
        });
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

/// The surroundings of [`LANES`] edges of one direction.
struct Around<'a, W> {
    weights: &'a [W],
    lightest: &'a [W],
    pixel: usize,
    /// A weight that a lone pixel surely accepts.
    lowest: W,
    /// Infinite where merging refuses the edge anyway, so that any triangle will do. Else 0.
    allowance: [W; LANES],
}

impl<W: Weight> Around<'_, W> {
    /// The least, over the triangles that qualify, of the heavier of a-b and b-c.
    #[inline(always)]
    fn lightest_detour(&self, triangles: &[Triangle]) -> [W; LANES] {
        let mut detour = [W::infinity(); LANES];
        for triangle in triangles {
            let ab = lanes(self.weights, triangle.ab + self.pixel);
            let bc = lanes(self.weights, triangle.bc + self.pixel);
            let at_b = lanes(self.lightest, triangle.b + self.pixel);
            for i in 0..LANES {
                let accepted = at_b[i].lesser(self.lowest).greater(self.allowance[i]);
                let heavier = ab[i].greater(bc[i]);
                let candidate =
                    if ab[i].lesser(bc[i]) <= accepted { heavier } else { W::infinity() };
                detour[i] = candidate.lesser(detour[i]);
            }
        }
        detour
    }
}
