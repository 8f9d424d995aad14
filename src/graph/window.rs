//! Finds most pixels' nearest neighbours without a tree, by scanning outward.
//!
//! A pixel at some distance in the picture is at least that far away once colour counts too. So a
//! search is over when the distance in the picture alone exceeds that of its last neighbour. One
//! vector lane serves each pixel; those that would need a large window are left to the tree.

use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::simd::{LANES, load, vectorized};
use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*};

const REACH: usize = 26;
/// A search of the tree costs about as much as trying this many offsets.
const OFFSETS_PER_SEARCH: usize = 200;
/// With more of either, nearly every pixel would be left to the tree.
const MOST_CHANNELS: usize = 8;
const MOST_NEIGHBOURS: usize = 32;
const BAND_ROWS: usize = 8;

pub struct Window {
    /// The channels, with a margin. There and under the mask they are infinite.
    planes: Vec<Buffer<f32>>,
    /// The index of the point at each place of a plane.
    points: Buffer<u32>,
    height: usize,
    stride: usize,
    /// Squared distances and the steps within a plane that cover them, nearest first.
    offsets: Vec<(f32, i32)>,
}

impl Window {
    pub fn suits(channels: usize, neighbours: usize) -> bool {
        channels <= MOST_CHANNELS && neighbours <= MOST_NEIGHBOURS
    }

    /// `points` are a picture's unmasked pixels in C order, each as y, x and its channels.
    pub fn new(points: &[f32], dims: usize, [height, width]: [usize; 2]) -> Result<Self> {
        let stride = width.next_multiple_of(LANES) + 2 * REACH;
        let len = (height + 2 * REACH) * stride;
        let place =
            |point: &[f32]| (point[0] as usize + REACH) * stride + point[1] as usize + REACH;
        let plane = |channel: usize| {
            let mut buffer = Buffer::filled(len, f32::INFINITY)?;
            let plane = &mut *buffer;
            points.chunks(dims).for_each(|point| plane[place(point)] = point[channel]);
            Ok(buffer)
        };
        let mut indices = Buffer::stale(len)?;
        points.chunks(dims).zip(0..).for_each(|(point, index)| indices[place(point)] = index);
        let reach = REACH as i32;
        let square = (-reach..=reach).flat_map(|dy| (-reach..=reach).map(move |dx| (dy, dx)));
        let mut offsets: Vec<_> =
            square.map(|(dy, dx)| (dy * dy + dx * dx, dy * stride as i32 + dx)).collect();
        offsets.retain(|&(distance, _)| 0 < distance && distance <= reach * reach);
        offsets.sort_unstable();
        let offsets = offsets.into_iter().map(|(distance, step)| (distance as f32, step)).collect();
        Ok(Self {
            planes: parallel::map(2..dims, plane)?,
            points: indices,
            height,
            stride,
            offsets,
        })
    }

    /// Writes the edges to the `count` nearest neighbours of the points that it can settle, to the
    /// front of `ends` and `weights`. Marks those points, and returns the number of edges.
    pub fn link(
        &self,
        count: usize,
        ends: &mut [[u32; 2]],
        weights: &mut [f32],
        settled: &mut [bool],
    ) -> Result<usize> {
        let bands: Vec<_> = parallel::ranges(self.height, BAND_ROWS)
            .map(|rows| (rows.start + REACH) * self.stride..(rows.end + REACH) * self.stride)
            .collect();
        let points_in = |band: &std::ops::Range<usize>| {
            self.planes[0][band.clone()].iter().filter(|v| v.is_finite()).count()
        };
        let sizes: Vec<usize> = bands.iter().map(points_in).collect();
        let slots = || sizes.iter().map(|size| size * count);
        let edges =
            parallel::split(ends, slots()).into_iter().zip(parallel::split(weights, slots()));
        let parts =
            bands.into_iter().zip(edges).zip(parallel::split(settled, sizes.iter().copied()));
        let written = parallel::map(parts, |((band, (ends, weights)), settled)| {
            let (mut edges, mut settled) = (ends.iter_mut().zip(weights), settled.iter_mut());
            let rows = band.step_by(self.stride);
            let groups =
                rows.flat_map(|row| (row + REACH..row + self.stride - REACH).step_by(LANES));
            let (planes, points): (Vec<&[f32]>, _) =
                (self.planes.iter().map(|p| &**p).collect(), &*self.points);
            let (mut distances, mut steps, mut written) =
                (vec![[0.0; LANES]; count], vec![[0; LANES]; count], 0);
            for first in groups {
                let unsettled = vectorized!(simd => {
                    self.scan(simd, &planes, first, &mut distances, &mut steps)
                });
                let lanes = (0..LANES).filter(|lane| planes[0][first + lane].is_finite());
                for (lane, settled) in
                    lanes.zip(&mut settled).filter(|(lane, _)| unsettled >> lane & 1 == 0)
                {
                    (*settled, written) = (true, written + count);
                    for ((distance, step), (ends, weight)) in
                        distances.iter().zip(&steps).zip(&mut edges)
                    {
                        let neighbour = (first + lane).wrapping_add_signed(step[lane] as isize);
                        (*ends, *weight) =
                            ([points[first + lane], points[neighbour]], distance[lane].sqrt());
                    }
                }
            }
            Ok(written)
        })?;
        let (mut from, mut to) = (0, 0);
        for (slots, written) in slots().zip(written) {
            ends.copy_within(from..from + written, to);
            weights.copy_within(from..from + written, to);
            (from, to) = (from + slots, to + written);
        }
        Ok(to)
    }

    /// Searches for the pixels from `first` on, keeping their neighbours sorted by distance and
    /// then by index. Returns a bit for each pixel whose search it gave up.
    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        planes: &[&[f32]],
        first: usize,
        distances: &mut [[f32; LANES]],
        steps: &mut [[i32; LANES]],
    ) -> u64 {
        distances.fill([f32::INFINITY; LANES]);
        let mut last = f32x16::splat(simd, f32::INFINITY);
        let mut searching: mask32x16<S> =
            load::<_, f32x16<S>>(simd, planes[0], first).simd_lt(last);
        for (tried, offsets) in (0..).step_by(8).zip(self.offsets.chunks(8)) {
            searching &= last.simd_ge(offsets[0].0);
            if tried >= OFFSETS_PER_SEARCH * searching.to_bitmask().count_ones() as usize {
                break;
            }
            for &(spatial, step) in offsets {
                let mut distance = f32x16::splat(simd, spatial);
                for plane in planes {
                    let neighbours: f32x16<S> =
                        load(simd, plane, first.wrapping_add_signed(step as isize));
                    let difference = neighbours - load::<_, f32x16<S>>(simd, plane, first);
                    distance += difference * difference;
                }
                if (distance.simd_le(last) & distance.simd_lt(f32::INFINITY)).any_true() {
                    last = insert(simd, distance, i32x16::splat(simd, step), distances, steps);
                }
            }
        }
        searching.to_bitmask()
    }
}

/// Puts a candidate into each lane's sorted list, which drops its last. Returns the new last.
#[inline(always)]
fn insert<S: Simd>(
    simd: S,
    distance: f32x16<S>,
    step: i32x16<S>,
    distances: &mut [[f32; LANES]],
    steps: &mut [[i32; LANES]],
) -> f32x16<S> {
    let (mut carried, mut last) = ((distance, step), distance);
    for (distances, steps) in distances.iter_mut().zip(steps) {
        let held = (f32x16::load_array(simd, *distances), i32x16::load_array(simd, *steps));
        let is_nearer =
            distance.simd_lt(held.0) | (distance.simd_eq(held.0) & step.simd_lt(held.1));
        last = is_nearer.select(carried.0, held.0);
        (*distances, *steps) = (*last, *is_nearer.select(carried.1, held.1));
        carried = (is_nearer.select(held.0, distance), is_nearer.select(held.1, step));
    }
    last
}
