//! One move of mean shift: from a point to the mean of the pixels in its window.

use crate::base::error::Result;
use crate::base::image::Image;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LANES, load};
use fearless_simd::{f32x8, f32x16, prelude::*};
use std::ops::Range;

/// The lightness of masked pixels and of padding: too far from any color to be in a window.
pub const FAR: f32 = 1e18;

/// A point of the joint space: x, y, and then L, u and v.
pub type Point = [f32; 5];

/// Lightness counts double among bright colors.
#[inline(always)]
pub fn lightness_weight(lightness: f32) -> f32 {
    if lightness > 80.0 { 4.0 } else { 1.0 }
}

/// Each row's L, then its u, then its v, each followed by [`LANES`] values of padding. `luv` has
/// three planes, or one for a grey picture.
pub fn padded_rows(image: &Image, luv: &[Buffer<f32>]) -> Result<Buffer<f32>> {
    let [_, height, width] = image.shape.dims;
    let (stride, rows_per_task) = (width + LANES, STRIDE.div_ceil(width));
    let mut padded = Buffer::stale(3 * stride * height)?;
    let tasks = padded.chunks_mut(3 * stride * rows_per_task).enumerate();
    parallel::for_each(tasks, |(task, part)| {
        for (index, line) in part.chunks_mut(stride).enumerate() {
            let (first, channel) = ((task * rows_per_task + index / 3) * width, index % 3);
            line.fill(if channel == 0 { FAR } else { 0.0 });
            let Some(plane) = luv.get(channel) else { continue };
            for (x, (slot, &value)) in line.iter_mut().zip(&plane[first..][..width]).enumerate() {
                *slot = if image.includes(first + x) { value } else { *slot };
            }
        }
        Ok(())
    })?;
    Ok(padded)
}

/// A picture, and the size of the windows on it.
#[derive(Clone, Copy)]
pub struct Windows<'a> {
    /// From [`padded_rows`].
    pub values: &'a [f32],
    pub height: usize,
    pub width: usize,
    pub spatial_radius: f32,
    pub range_radius: f32,
}

impl Windows<'_> {
    #[inline(always)]
    pub fn color(&self, x: usize, y: usize) -> [f32; 3] {
        let stride = self.width + LANES;
        let row = &self.values[3 * y * stride + x..];
        [row[0], row[stride], row[2 * stride]]
    }

    /// The most pixels that one window reads.
    pub fn area(&self) -> usize {
        let side = (2.0 * self.spatial_radius + 1.0) as usize;
        side.min(self.height) * side.min(self.width).next_multiple_of(LANES)
    }

    #[inline(always)]
    fn reach(&self, at: f32, len: usize) -> Range<usize> {
        let (first, end) = (at - self.spatial_radius + 1.0, at + self.spatial_radius + 1.0);
        first as u32 as usize..(end as u32 as usize).min(len)
    }

    /// From a point to the mean of the pixels in its window. It is NaN if there are none.
    ///
    /// Vectors have 16 lanes on every processor, so that the sums are added in one order.
    #[inline(always)]
    pub fn shift<S: Simd>(&self, simd: S, [x, y, l, u, v]: Point) -> Point {
        let (stride, weight) = (self.width + LANES, f32x16::splat(simd, lightness_weight(l)));
        let (zero, lanes) = (f32x16::splat(simd, 0.0), f32x16::from_fn(simd, |lane| lane as f32));
        let (one, squared_range) = (zero + 1.0, self.range_radius * self.range_radius);
        let mut sums = [zero; 6];
        let (mut columns, rows) = (self.reach(x, self.width), self.reach(y, self.height));
        while !columns.is_empty() {
            let dx = lanes + (columns.start as i32 as f32 - x);
            let room = -(dx * dx) + self.spatial_radius * self.spatial_radius;
            let mut at = 3 * rows.start * stride + columns.start;
            let mut row = rows.start as i32 as f32;
            for _ in rows.clone() {
                let lines = &self.values[at..][..2 * stride + LANES];
                let dl = load::<_, f32x16<S>>(simd, lines, 0) - l;
                let du = load::<_, f32x16<S>>(simd, lines, stride) - u;
                let dv = load::<_, f32x16<S>>(simd, lines, 2 * stride) - v;
                let dy = f32x16::splat(simd, row - y);
                // The weight is a power of two, so fusing its product changes no rounding.
                let distance = (dl * dl).mul_add(weight, du * du) + dv * dv;
                let inside = room.simd_gt(dy * dy) & distance.simd_lt(squared_range);
                // Times 1 or 0, a finite term is exact too. On AVX2 that is quicker than choosing.
                let share = inside.select(one, zero);
                for (sum, term) in sums.iter_mut().zip([dx, dy, dl, du, dv]) {
                    *sum = term.mul_add(share, *sum);
                }
                sums[5] += share;
                (at, row) = (at + 3 * stride, row + 1.0);
            }
            columns.start += LANES;
        }
        let [dx, dy, dl, du, dv, count] = sums;
        let totals = totals([dx, dy, dl, du, dv, count, zero, zero]);
        let [dx, dy, dl, du, dv, ..] = *(totals / totals[5]);
        [dx, dy, dl, du, dv]
    }
}

/// The sum of each vector's lanes. Each step folds two vectors in half and interleaves the halves,
/// so all eight take little longer than one.
#[inline(always)]
fn totals<S: Simd>([a, b, c, d, e, f, g, h]: [f32x16<S>; 8]) -> f32x8<S> {
    #[inline(always)]
    fn fold<S: Simd>(first: f32x16<S>, second: f32x16<S>) -> f32x16<S> {
        first.zip_low(second) + first.zip_high(second)
    }
    let (low, high) = fold(fold(fold(a, e), fold(c, g)), fold(fold(b, f), fold(d, h))).split();
    low + high
}
