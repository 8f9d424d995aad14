//! The mean shift filter: moves each pixel to the nearest mode of position and colour.

use crate::base::error::Result;
use crate::base::image::Image;
use crate::base::memory::{self, Buffer};
use crate::base::parallel;
use crate::base::simd::{LANES, load, vectorized};
use fearless_simd::{f32x16, prelude::*};
use std::ops::Range;

const MOST_MOVES: usize = 100;
/// A move shorter than the root of this ends a path.
const SETTLED: f32 = 0.01;
/// The shortcut depends on the visiting order, so it stays within bands of about this many rows.
/// They follow from the picture's height alone, whatever the number of threads.
const BAND_ROWS: usize = 48;
/// The lightness of masked pixels and of padding: too far from any colour to be in a window.
const FAR: f32 = 1e18;

/// Lightness counts double among bright colours.
pub fn lightness_weight(lightness: f32) -> f32 {
    if lightness > 80.0 { 4.0 } else { 1.0 }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unvisited,
    OnPath,
    Finished,
}

/// A point of the joint space: x, y, and then L, u and v.
type Point = [f32; 5];

pub struct Filter {
    /// L, u and v, with [`LANES`] values of padding after each row.
    planes: [Buffer<f32>; 3],
    height: usize,
    width: usize,
    spatial_radius: f32,
    range_radius: f32,
}

impl Filter {
    /// `luv` has three planes, or one for a grey picture.
    pub fn new(
        image: &Image,
        luv: &[Buffer<f32>],
        spatial_radius: f32,
        range_radius: f32,
    ) -> Result<Self> {
        let [_, height, width] = image.shape.dims;
        let padded = |channel: usize| {
            let mut plane =
                Buffer::filled(height * (width + LANES), if channel == 0 { FAR } else { 0.0 })?;
            for (y, row) in
                plane.chunks_mut(width + LANES).enumerate().filter(|_| channel < luv.len())
            {
                for (x, &value) in luv[channel][y * width..][..width].iter().enumerate() {
                    row[x] = if image.includes(y * width + x) { value } else { row[x] };
                }
            }
            Ok(plane)
        };
        let planes = [padded(0)?, padded(1)?, padded(2)?];
        Ok(Self {
            planes,
            height,
            width,
            spatial_radius,
            range_radius: range_radius.min(FAR / 100.0),
        })
    }

    /// Each pixel's filtered colour.
    pub fn run(&self) -> Result<Vec<[f32; 3]>> {
        let mut modes = memory::zeroed(self.height * self.width)?;
        let rows = self.height.div_ceil(self.height.div_ceil(BAND_ROWS).next_multiple_of(2));
        let bands = parallel::ranges(self.height, rows).zip(modes.chunks_mut(rows * self.width));
        parallel::for_each(
            bands,
            |(rows, modes)| vectorized!(simd => self.band(simd, rows, modes)),
        )?;
        Ok(modes)
    }

    #[inline(always)]
    fn band<S: Simd>(&self, simd: S, rows: Range<usize>, modes: &mut [[f32; 3]]) -> Result<()> {
        let (width, planes) = (self.width, [&*self.planes[0], &*self.planes[1], &*self.planes[2]]);
        let colour_at = |x: usize, y: usize| {
            let at = y * (width + LANES) + x;
            [planes[0][at], planes[1][at], planes[2][at]]
        };
        let (mut states, mut path) = (vec![State::Unvisited; modes.len()], Vec::new());
        for start in 0..modes.len() {
            if start % 64 == 0 {
                parallel::check()?;
            }
            let (x, y) = (start % width, rows.start + start / width);
            let [l, u, v] = colour_at(x, y);
            if states[start] == State::Finished || l == FAR {
                continue;
            }
            let mut point = [x as f32, y as f32, l, u, v];
            states[start] = State::OnPath;
            path.push(start);
            for _ in 0..MOST_MOVES {
                let Some(shift) = self.shift(simd, planes, point) else { break };
                (0..5).for_each(|axis| point[axis] += shift[axis]);
                if squared_length(&shift) < SETTLED {
                    break;
                }
                // The shortcut: a pixel that lies on this path, in position and in colour, shares
                // its end.
                let (x, y) =
                    (((point[0] + 0.5) as usize).min(width - 1), (point[1] + 0.5) as usize);
                if !rows.contains(&y) {
                    continue;
                }
                let (passed, [l, u, v]) = ((y - rows.start) * width + x, colour_at(x, y));
                let distance = squared_length(&[l - point[2], u - point[3], v - point[4]]);
                if distance >= 0.5 * self.range_radius * self.range_radius {
                    continue;
                } else if states[passed] == State::Finished {
                    point[2..].copy_from_slice(&modes[passed]);
                    break;
                } else if states[passed] == State::Unvisited {
                    states[passed] = State::OnPath;
                    path.push(passed);
                }
            }
            for pixel in path.drain(..) {
                (modes[pixel], states[pixel]) = ([point[2], point[3], point[4]], State::Finished);
            }
        }
        Ok(())
    }

    /// From a point to the mean of the pixels in its window, if there are any. Vectors have 16
    /// lanes on every processor, so that the sums are added in one order.
    #[inline(always)]
    fn shift<S: Simd>(
        &self,
        simd: S,
        planes: [&[f32]; 3],
        [x, y, l, u, v]: Point,
    ) -> Option<Point> {
        let (radius, weight) = (self.spatial_radius, lightness_weight(l));
        let reach = |at: f32, len: usize| {
            (at - radius + 1.0) as usize..((at + radius + 1.0) as usize).min(len)
        };
        let zero = f32x16::splat(simd, 0.0);
        let (mut count, mut sums) = (zero, [zero; 5]);
        for column in reach(x, self.width).step_by(LANES) {
            let dx = f32x16::from_fn(simd, |lane| lane as f32) + (column as f32 - x);
            let room = -(dx * dx) + radius * radius;
            for row in reach(y, self.height) {
                let (at, dy) = (row * (self.width + LANES) + column, row as f32 - y);
                let dl = load::<_, f32x16<S>>(simd, planes[0], at) - l;
                let du = load::<_, f32x16<S>>(simd, planes[1], at) - u;
                let dv = load::<_, f32x16<S>>(simd, planes[2], at) - v;
                let distance = dl * dl * weight + du * du + dv * dv;
                let inside =
                    room.simd_gt(dy * dy) & distance.simd_lt(self.range_radius * self.range_radius);
                count = inside.select(count + 1.0, count);
                for (sum, difference) in sums.iter_mut().zip([dx, zero + dy, dl, du, dv]) {
                    *sum = inside.select(*sum + difference, *sum);
                }
            }
        }
        let (count, mut shift) = (total(count), [0.0; 5]);
        for (shift, sum) in shift.iter_mut().zip(sums) {
            *shift = total(sum) / count;
        }
        (count > 0.0).then_some(shift)
    }
}

#[inline(always)]
fn total<S: Simd>(lanes: f32x16<S>) -> f32 {
    let (low, high) = lanes.split();
    let (low, high) = (low + high).split();
    let [a, b, c, d] = *(low + high);
    (a + c) + (b + d)
}

#[inline(always)]
fn squared_length(vector: &[f32]) -> f32 {
    vector.iter().map(|x| x * x).sum()
}
