//! Finds most pixels' nearest neighbours without a tree, by scanning outward.
//!
//! A pixel at some distance in the picture is at least that far away once colour counts too. So a
//! search is over when the distance in the picture alone exceeds that of its last neighbour. One
//! vector lane serves each pixel; those that would need a large window are left to the tree.

use super::lists::{Lists, part_len};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LANES, floats, vectorized};
use crate::base::weight::Weight;
use bytemuck::Pod;
use fearless_simd::prelude::*;
use std::ops::Range;

const REACH: usize = 26;
/// A search of the tree costs about as much as trying this many offsets.
const OFFSETS_PER_SEARCH: usize = 200;
/// With more of either, nearly every pixel would be left to the tree.
const MOST_CHANNELS: usize = 8;
const MOST_NEIGHBOURS: usize = 32;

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
    pub fn suits(shape: [usize; 2], channels: usize, neighbours: usize) -> bool {
        // Margins would dwarf a thin picture, and an `f32` counts exactly only up to 2^24.
        shape.iter().all(|len| (8..1 << 24).contains(len))
            && channels <= MOST_CHANNELS
            && neighbours <= MOST_NEIGHBOURS
    }

    /// `points` are a picture's unmasked pixels in C order, each as y, x and its channels.
    pub fn new<W: Weight>(points: &[W], dims: usize, [height, width]: [usize; 2]) -> Result<Self> {
        let stride = width.next_multiple_of(LANES) + 2 * REACH;
        let len = (height + 2 * REACH) * stride;
        let place = |point: &[W]| {
            (point[0].widen() as usize + REACH) * stride + point[1].widen() as usize + REACH
        };
        let plane = |channel: usize| {
            spread(points, dims, len, f32::INFINITY, place, |_, point| {
                point[channel].widen() as f32
            })
        };
        let (planes, indices) = parallel::join(
            || parallel::map(2..dims, plane),
            || spread(points, dims, len, 0, place, |index, _| index as u32),
        )?;
        let reach = REACH as i32;
        let square = (-reach..=reach).flat_map(|dy| (-reach..=reach).map(move |dx| (dy, dx)));
        let mut offsets: Vec<_> =
            square.map(|(dy, dx)| (dy * dy + dx * dx, dy * stride as i32 + dx)).collect();
        offsets.retain(|&(distance, _)| 0 < distance && distance <= reach * reach);
        offsets.sort_unstable();
        let offsets = offsets.into_iter().map(|(distance, step)| (distance as f32, step)).collect();
        Ok(Self { planes, points: indices, height, stride, offsets })
    }

    /// Lists the `count` nearest neighbours of the points that need no large window.
    pub fn search(&self, count: usize) -> Result<Vec<Lists>> {
        let band_rows = part_len(self.height * self.stride).div_ceil(self.stride);
        parallel::map(
            parallel::ranges(self.height, band_rows),
            |rows| vectorized!(simd => self.search_rows(simd, rows, count)),
        )
    }

    #[inline(always)]
    fn search_rows<S: Simd>(&self, simd: S, rows: Range<usize>, count: usize) -> Result<Lists> {
        let (planes, points): (Vec<&[f32]>, _) =
            (self.planes.iter().map(|plane| &**plane).collect(), &*self.points);
        let band = (rows.start + REACH) * self.stride..(rows.end + REACH) * self.stride;
        let is_point = |place: usize| planes[0][place].is_finite();
        let mut lists = Lists::new(band.clone().filter(|&place| is_point(place)).count(), count)?;
        let mut nearest = vec![Candidate::none(simd); count];
        for row in band.step_by(self.stride) {
            parallel::check()?;
            for first in (row + REACH..row + self.stride - REACH).step_by(S::f32s::LEN) {
                let given_up = self.scan(simd, &planes, first, &mut nearest);
                for (lane, place) in (first..first + S::f32s::LEN).enumerate() {
                    if given_up >> lane & 1 == 0 && is_point(place) {
                        let reach = nearest[count - 1].distance[lane].key();
                        let list = lists.push(points[place], reach, count)?;
                        for (neighbour, Candidate { step, .. }) in list.iter_mut().zip(&nearest) {
                            *neighbour = points[place.wrapping_add_signed(step[lane] as isize)];
                        }
                    }
                }
            }
        }
        lists.trimmed()
    }

    /// See [`Buffer::release`].
    pub fn release(self) {
        self.planes.into_iter().for_each(Buffer::release);
        self.points.release();
    }

    /// Searches for the pixels from `first` on, keeping their neighbours sorted by distance and
    /// then by index. Returns a bit for each pixel whose search it gave up.
    #[inline(always)]
    fn scan<S: Simd>(
        &self,
        simd: S,
        planes: &[&[f32]],
        first: usize,
        nearest: &mut [Candidate<S>],
    ) -> u64 {
        nearest.fill(Candidate::none(simd));
        let mut last = S::f32s::splat(simd, f32::INFINITY);
        let mut searching = floats(simd, planes[0], first).simd_lt(last);
        for (tried, offsets) in (0..).step_by(8).zip(self.offsets.chunks(8)) {
            searching &= last.simd_ge(offsets[0].0);
            if tried >= OFFSETS_PER_SEARCH * searching.to_bitmask().count_ones() as usize {
                break;
            }
            for &(spatial, step) in offsets {
                let mut distance = S::f32s::splat(simd, spatial);
                for plane in planes {
                    let neighbours = floats(simd, plane, first.wrapping_add_signed(step as isize));
                    let difference = neighbours - floats(simd, plane, first);
                    distance += difference * difference;
                }
                if (distance.simd_le(last) & distance.simd_lt(f32::INFINITY)).any_true() {
                    last = Candidate { distance, step: S::i32s::splat(simd, step) }.insert(nearest);
                }
            }
        }
        searching.to_bitmask()
    }
}

/// A plane of `len` places, with each point's `value` at its `place` and `blank` elsewhere.
fn spread<W: Weight, T: Pod>(
    points: &[W],
    dims: usize,
    len: usize,
    blank: T,
    place: impl Fn(&[W]) -> usize,
    value: impl Fn(usize, &[W]) -> T,
) -> Result<Buffer<T>> {
    let mut buffer = Buffer::filled(len, blank)?;
    let plane = &mut *buffer;
    for (index, point) in points.chunks(dims).enumerate() {
        if index % STRIDE == 0 {
            parallel::check()?;
        }
        plane[place(point)] = value(index, point);
    }
    Ok(buffer)
}

/// A possible neighbour for each lane's pixel.
#[derive(Clone, Copy)]
struct Candidate<S: Simd> {
    distance: S::f32s,
    /// From the pixel's place to the neighbour's.
    step: S::i32s,
}

impl<S: Simd> Candidate<S> {
    #[inline(always)]
    fn none(simd: S) -> Self {
        Self { distance: S::f32s::splat(simd, f32::INFINITY), step: S::i32s::splat(simd, 0) }
    }

    /// Puts it into each lane's sorted list, which drops its last. Returns the new last distance.
    #[inline(always)]
    fn insert(self, list: &mut [Self]) -> S::f32s {
        let (Self { distance, step }, mut carried, mut last) = (self, self, self.distance);
        for slot in list {
            let held = *slot;
            let is_tied = distance.simd_eq(held.distance);
            let is_nearer = distance.simd_lt(held.distance) | (is_tied & step.simd_lt(held.step));
            // A `select` here would be compiled to a masked store, which is slow on AMD's AVX2.
            last = carried.distance.min(held.distance);
            *slot = Self { distance: last, step: is_nearer.select(carried.step, held.step) };
            carried = Self {
                distance: distance.max(held.distance),
                step: is_nearer.select(held.step, step),
            };
        }
        last
    }
}
