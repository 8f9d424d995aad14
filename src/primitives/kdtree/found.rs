//! The candidates of one search, and how the best of them are kept.

use super::LEAF;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::simd::{LANES, Vector, floats};
use crate::base::weight::Weight;
use fearless_simd::prelude::*;

/// The state and result of one search at a time. Distances are squared.
pub struct Found<W> {
    pub(super) wanted: usize,
    reach: W,
    pub(super) query: Vec<W>,
    /// No neighbour lies beyond this distance, nor at it with an index above `last_index`.
    pub(super) bound: W,
    pub(super) last_index: u32,
    pub(super) distances: Vec<W>,
    pub(super) indices: Vec<u32>,
    pub(super) count: usize,
    /// Boxes yet to visit, as `(distance, level, item)`.
    pub(super) pending: Vec<(W, usize, usize)>,
    pairs: Vec<(u64, u32)>,
}

impl<W: Weight> Found<W> {
    /// For the `wanted` nearest points, at least one, within the squared distance `reach`.
    pub fn new(wanted: usize, reach: W, dims: usize) -> Result<Self> {
        Ok(Self {
            wanted,
            reach: reach.lesser(W::max_value()),
            query: memory::zeroed(dims)?,
            bound: reach,
            last_index: u32::MAX,
            distances: Vec::new(),
            indices: Vec::new(),
            count: 0,
            pending: Vec::new(),
            pairs: Vec::new(),
        })
    }

    /// The neighbours, in no particular order.
    pub fn indices(&self) -> &[u32] {
        &self.indices[..self.count]
    }

    /// The neighbours' squared distances, in the order of [`Found::indices`].
    pub fn squared_distances(&self) -> &[W] {
        &self.distances[..self.count]
    }

    /// Keeps the neighbours whose squared distance `is_near`, without a branch.
    #[inline(always)]
    pub fn retain(&mut self, is_near: impl Fn(W) -> bool) {
        let (distances, indices) =
            (&mut self.distances[..self.count], &mut self.indices[..self.count]);
        let mut kept = 0;
        for candidate in 0..distances.len() {
            let distance = distances[candidate];
            (distances[kept], indices[kept]) = (distance, indices[candidate]);
            kept += usize::from(is_near(distance));
        }
        self.count = kept;
    }

    #[inline(always)]
    pub(super) fn restart(&mut self, query: impl Iterator<Item = W>) {
        self.query.iter_mut().zip(query).for_each(|(slot, coordinate)| *slot = coordinate);
        (self.bound, self.last_index, self.count) = (self.reach, u32::MAX, 0);
    }

    /// Makes room for the points of one more leaf.
    #[inline(always)]
    pub(super) fn make_room(&mut self) -> Result<()> {
        let room = self.count + LEAF + LANES;
        if self.indices.len() < room { self.grow(2 * room) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, len: usize) -> Result<()> {
        let more = len - self.indices.len();
        memory::reserve(&mut self.indices, more)?;
        memory::reserve(&mut self.distances, more)?;
        memory::reserve(&mut self.pairs, len)?;
        self.indices.resize(len, 0);
        self.distances.resize(len, W::zero());
        Ok(())
    }

    /// Keeps the wanted number of candidates, and tightens the bound to the last of them.
    #[inline(always)]
    pub(super) fn shrink<S: Simd>(&mut self, simd: S) {
        const MOST_TO_RANK: usize = 64;
        if self.count <= self.wanted {
            return;
        }
        if self.count <= MOST_TO_RANK {
            self.drop_outranked(simd);
        }
        if self.count > self.wanted {
            self.select();
        }
    }

    /// Drops the candidates that enough others beat. Counting those takes no branch.
    #[inline(always)]
    fn drop_outranked<S: Simd>(&mut self, simd: S) {
        let (distances, count) = (&mut self.distances[..], self.count);
        distances[count..count + LANES].fill(W::infinity());
        let zero = Vector::<W, S>::splat(simd, W::zero());
        let mut farthest = zero;
        for start in (0..count).step_by(Vector::<W, S>::LEN) {
            let (own, mut beaten_by) = (floats(simd, distances, start), zero);
            for &other in &distances[..count] {
                beaten_by += own.simd_gt(other).select(zero + W::one(), zero);
            }
            farthest =
                beaten_by.simd_lt(W::count(self.wanted as u64)).select(farthest.max(own), farthest);
        }
        let bound = farthest.as_slice().iter().copied().fold(W::zero(), W::greater);
        self.retain(|distance| distance <= bound);
        (self.bound, self.last_index) = (bound, u32::MAX);
    }

    /// The general way, which also settles ties.
    fn select(&mut self) {
        let mut pairs = std::mem::take(&mut self.pairs);
        pairs.clear();
        pairs.extend(
            self.squared_distances().iter().map(|d| d.order()).zip(self.indices().iter().copied()),
        );
        let (_, &mut (bound, last_index), _) = pairs.select_nth_unstable(self.wanted - 1);
        for (slot, &(distance, index)) in pairs[..self.wanted].iter().enumerate() {
            (self.distances[slot], self.indices[slot]) = (W::from_order(distance), index);
        }
        (self.count, self.bound, self.last_index) = (self.wanted, W::from_order(bound), last_index);
        self.pairs = pairs;
    }
}
