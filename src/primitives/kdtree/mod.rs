//! Exact nearest neighbours in any number of dimensions, with ties broken by index.
//!
//! The points are ordered as in a k-d tree, and cut into leaves. Above those stand levels of
//! bounding boxes, [`FAN`] to a node, so that one step of a search is a few vector instructions.
//! (kiddo, the usual crate, fixes the dimension at compile time.)

mod found;

pub use found::Found;

use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LANES, Vector, floats, load, store};
use crate::base::weight::Weight;
use fearless_simd::{mask32x16, prelude::*, u32x16};

const LEAF: usize = 32;
const FAN: usize = 16;

pub struct KdTree<W> {
    dims: usize,
    len: usize,
    /// The points' indices in tree order, padded to whole leaves.
    indices: Buffer<u32>,
    /// By leaf, then axis, then point. Padding lies at infinity.
    coordinates: Buffer<W>,
    /// The leaves' boxes come first; the last level has one node.
    levels: Vec<Boxes<W>>,
}

struct Boxes<W> {
    /// By node, then axis: the children's lows, then their highs.
    bounds: Vec<W>,
    /// The lowest index in each box.
    lowest: Vec<u32>,
}

impl<W: Weight> KdTree<W> {
    /// `points` has `dims` finite values per point, and at least one point.
    pub fn new(points: &[W], dims: usize) -> Result<Self> {
        let len = points.len() / dims;
        let leaves = len.div_ceil(LEAF);
        let mut order = Buffer::collect((0..len as u32).map(|index| [0, index]))?;
        arrange(points, dims, &mut order)?;
        let mut indices = Buffer::filled(leaves * LEAF, u32::MAX)?;
        indices.iter_mut().zip(order.iter()).for_each(|(slot, &[_, index])| *slot = index);
        order.release();
        let mut coordinates = Buffer::filled(leaves * dims * LEAF, W::infinity())?;
        let mut boxes = Boxes::new(leaves, dims)?;
        for (leaf, (members, block)) in
            indices[..len].chunks(LEAF).zip(coordinates.chunks_mut(dims * LEAF)).enumerate()
        {
            parallel::check()?;
            for (axis, row) in block.chunks_mut(LEAF).enumerate() {
                row.iter_mut()
                    .zip(members)
                    .for_each(|(x, &i)| *x = points[i as usize * dims + axis]);
                boxes.set(leaf, dims, axis, &row[..members.len()], &row[..members.len()]);
            }
            boxes.lowest[leaf] = members.iter().copied().fold(u32::MAX, u32::min);
        }
        let mut levels = Vec::new();
        while boxes.lowest.len() > FAN {
            let parents = boxes.parents(dims)?;
            levels.push(std::mem::replace(&mut boxes, parents));
        }
        levels.push(boxes);
        Ok(Self { dims, len, indices, coordinates, levels })
    }

    /// See [`Buffer::release`].
    pub fn release(self) {
        self.indices.release();
        self.coordinates.release();
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The index of the point at a place in tree order. Searching in that order is cache-friendly.
    pub fn index(&self, place: usize) -> u32 {
        self.indices[place]
    }

    /// Fills `found` with the neighbours of the point at `place`, itself excepted.
    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, place: usize, found: &mut Found<W>) -> Result<()> {
        let own_leaf = place / LEAF;
        let block = &self.coordinates[own_leaf * self.dims * LEAF..][..self.dims * LEAF];
        found.restart(block.iter().skip(place % LEAF).step_by(LEAF).copied());
        found.make_room()?;
        self.scan(simd, own_leaf, !(1 << (place % LEAF)), found);
        found.shrink(simd);
        found.pending.push((W::zero(), self.levels.len(), 0));
        while let Some((distance, level, item)) = found.pending.pop() {
            let is_hopeless = |lowest: u32| distance == found.bound && lowest > found.last_index;
            if distance > found.bound
                || self.levels.get(level).is_some_and(|l| is_hopeless(l.lowest[item]))
            {
                continue;
            }
            if level > 0 {
                self.descend(simd, level - 1, item, found);
            } else if item != own_leaf {
                found.make_room()?;
                self.scan(simd, item, !0, found);
                if found.count >= found.wanted.saturating_add(found.wanted.max(LANES)) {
                    found.shrink(simd);
                }
            }
        }
        found.shrink(simd);
        Ok(())
    }

    /// Queues the children of a node that are near enough.
    #[inline(always)]
    fn descend<S: Simd>(&self, simd: S, level: usize, node: usize, found: &mut Found<W>) {
        let bounds =
            &self.levels[level].bounds[node * self.dims * 2 * FAN..][..self.dims * 2 * FAN];
        let zero = Vector::<W, S>::splat(simd, W::zero());
        let (mut distances, mut near) = ([W::zero(); FAN], 0);
        for lane in (0..FAN).step_by(Vector::<W, S>::LEN) {
            let mut sum = zero;
            for (bounds, &x) in bounds.as_chunks::<{ 2 * FAN }>().0.iter().zip(&found.query) {
                let (low, high) = (floats(simd, bounds, lane), floats(simd, bounds, FAN + lane));
                let gap = (low - x).max(-(high - x)).max(zero);
                sum += gap * gap;
            }
            store(sum, &mut distances, lane);
            near |= sum.simd_le(found.bound).to_bitmask() << lane;
        }
        // The nearest child goes on top, and among equals the one with the lowest indices.
        let mut nearest = found.pending.len();
        while near != 0 {
            let child = near.ilog2() as usize;
            near ^= 1 << child;
            found.pending.push((distances[child], level, node * FAN + child));
            let is_nearer = distances[child] <= found.pending[nearest].0;
            nearest = std::hint::select_unpredictable(is_nearer, found.pending.len() - 1, nearest);
        }
        if nearest < found.pending.len() {
            let top = found.pending.len() - 1;
            found.pending.swap(nearest, top);
        }
    }

    /// Collects those of a leaf's `eligible` points that are within the bound.
    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, leaf: usize, eligible: u64, found: &mut Found<W>) {
        let block = &self.coordinates[leaf * self.dims * LEAF..][..self.dims * LEAF];
        let (len, mut distances, mut near) = (Vector::<W, S>::LEN, [W::zero(); LEAF], 0);
        for lane in (0..LEAF).step_by(2 * len) {
            let mut sums = [Vector::<W, S>::splat(simd, W::zero()); 2];
            for (row, &x) in block.as_chunks::<LEAF>().0.iter().zip(&found.query) {
                let (first, second) =
                    (floats(simd, row, lane) - x, floats(simd, row, lane + len) - x);
                sums = [sums[0] + first * first, sums[1] + second * second];
            }
            for (sum, lane) in [(sums[0], lane), (sums[1], lane + len)] {
                store(sum, &mut distances, lane);
                near |= sum.simd_le(found.bound).to_bitmask() << lane;
            }
        }
        near &= eligible;
        // With many dimensions, most leaves end here.
        if near == 0 {
            return;
        }
        let mut count = found.count;
        for lane in (0..LEAF).step_by(len) {
            let bits = near >> lane & ((1 << len) - 1);
            let chosen =
                floats(simd, &distances, lane).compress(SimdMask::from_bitmask(simd, bits));
            store(chosen, &mut found.distances, count);
            count += bits.count_ones() as usize;
        }
        for lane in (0..LEAF).step_by(LANES) {
            let indices: u32x16<S> = load(simd, &self.indices, leaf * LEAF + lane);
            let bits = near >> lane & 0xffff;
            store(
                indices.compress(mask32x16::from_bitmask(simd, bits)),
                &mut found.indices,
                found.count,
            );
            found.count += bits.count_ones() as usize;
        }
    }
}

impl<W: Weight> Boxes<W> {
    /// Boxes that hold nothing, and so are infinitely far from everything.
    fn new(count: usize, dims: usize) -> Result<Self> {
        let empty =
            |at: usize| if at % (2 * FAN) < FAN { W::infinity() } else { W::neg_infinity() };
        let bounds = memory::collect((0..count.div_ceil(FAN) * dims * 2 * FAN).map(empty))?;
        Ok(Self { bounds, lowest: memory::zeroed(count)? })
    }

    fn set(&mut self, item: usize, dims: usize, axis: usize, lows: &[W], highs: &[W]) {
        let at = (item / FAN * dims + axis) * 2 * FAN + item % FAN;
        self.bounds[at] = lows.iter().copied().fold(W::infinity(), W::lesser);
        self.bounds[at + FAN] = highs.iter().copied().fold(W::neg_infinity(), W::greater);
    }

    fn parents(&self, dims: usize) -> Result<Self> {
        let mut parents = Self::new(self.lowest.len().div_ceil(FAN), dims)?;
        for (node, (bounds, lowest)) in
            self.bounds.chunks(dims * 2 * FAN).zip(self.lowest.chunks(FAN)).enumerate()
        {
            for (axis, bounds) in bounds.chunks(2 * FAN).enumerate() {
                parents.set(node, dims, axis, &bounds[..FAN], &bounds[FAN..]);
            }
            parents.lowest[node] = lowest.iter().copied().fold(u32::MAX, u32::min);
        }
        Ok(parents)
    }
}

/// Puts `[scratch, index]` pairs in tree order. Cuts fall at powers of two of leaves, so that every
/// node of boxes is a cell of the k-d tree. Equal points end up in the order of their indices.
fn arrange<W: Weight>(points: &[W], dims: usize, order: &mut [[u32; 2]]) -> Result<()> {
    const SAMPLES: usize = 32;
    if order.len() <= LEAF {
        return Ok(());
    }
    let coordinate = |index: u32, axis: usize| points[index as usize * dims + axis];
    let extent = |axis: usize| {
        let sample = order.iter().step_by(order.len() / SAMPLES).map(|&[_, i]| coordinate(i, axis));
        let (low, high) = sample
            .fold((W::infinity(), W::neg_infinity()), |(l, h), x| (x.lesser(l), x.greater(h)));
        (low, high - low, axis)
    };
    let (low, extent, axis) =
        (1..dims).map(extent).fold(extent(0), |a, b| if b.1 > a.1 { b } else { a });
    // Only speed depends on the order, so the coordinate may be rounded to an integer.
    let scale = f64::from(1 << 29) / extent.widen().max(f64::MIN_POSITIVE * 1e10);
    let is_long = order.len() > STRIDE;
    for chunk in order.chunks_mut(STRIDE) {
        if is_long {
            parallel::check()?;
        }
        for [key, index] in chunk {
            *key = ((coordinate(*index, axis) - low).widen() * scale + f64::from(1 << 30)) as u32;
        }
    }
    let middle = order.len().div_ceil(LEAF).next_power_of_two() / 2 * LEAF;
    order.select_nth_unstable_by_key(middle, |&[key, index]| {
        u64::from(key) << 32 | u64::from(index)
    });
    let (left, right) = order.split_at_mut(middle);
    if middle >= 4096 {
        return parallel::for_each([left, right], |half| arrange(points, dims, half));
    }
    arrange(points, dims, left)?;
    arrange(points, dims, right)
}
