//! The minimum-size sweep, on a whole graph or on a part of one.
//!
//! A small region always joins across its lightest edge. In a part, that is certain only while all
//! of the region's edges are known and it has met no region of unknown size. From then on it is
//! *unsure*, and is left for the sweep of a larger part.

use super::forest::Refusal;
use super::partition::Region;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::parallel::{self, STRIDE};
use crate::primitives::union_find::UnionFind;

pub struct Sweep<'a, W> {
    regions: &'a mut [Region<W>],
    min_size: u64,
    joined: UnionFind,
    /// Regions connected by the edges so far. Once a group reaches the minimum size, each member
    /// is sure to be in a region that has, whichever of those edges are taken in the end.
    groups: UnionFind,
    group_sizes: Vec<u64>,
}

impl<'a, W> Sweep<'a, W> {
    pub fn new(regions: &'a mut [Region<W>], min_size: u64) -> Result<Self> {
        let (joined, groups) = (UnionFind::new(regions.len())?, UnionFind::new(regions.len())?);
        let group_sizes = memory::collect(regions.iter().map(|region| region.size))?;
        Ok(Self { regions, min_size, joined, groups, group_sizes })
    }

    /// Takes the refused edges in order. The roots of the result are the regions that remain.
    pub fn run(
        mut self,
        refused: &[Refusal<W>],
        ends: impl Fn(u32) -> [u32; 2],
    ) -> Result<UnionFind> {
        for refusals in refused.chunks(STRIDE) {
            parallel::check()?;
            for refusal in refusals {
                let [a, b] = ends(refusal.id);
                let (a, b) = (self.joined.find(a), self.joined.find(b));
                if a != b {
                    self.meet(a, b);
                }
            }
        }
        Ok(self.joined)
    }

    #[inline(always)]
    fn meet(&mut self, a: u32, b: u32) {
        let (first, second) = (&self.regions[a as usize], &self.regions[b as usize]);
        if first.is_unsure | second.is_unsure {
            return if first.is_unsure { self.meet_unsure(b, a) } else { self.meet_unsure(a, b) };
        }
        let [smaller, larger] =
            std::hint::select_unpredictable(first.size < second.size, [a, b], [b, a]);
        let size = first.size.min(second.size);
        if size < self.min_size {
            self.joined.attach(smaller, larger);
            // An open region's size is still needed for merging, and it is large enough already.
            let larger = &mut self.regions[larger as usize];
            larger.size += if larger.is_open { 0 } else { size };
        }
    }

    fn meet_unsure(&mut self, region: u32, unsure: u32) {
        let group = self.groups.find(unsure);
        let group_size = self.group_sizes[group as usize];
        let state = &mut self.regions[region as usize];
        if state.is_unsure {
            let other = self.groups.find(region);
            if other != group {
                self.groups.attach(other, group);
                self.group_sizes[group as usize] += self.group_sizes[other as usize];
            }
        } else if state.size >= self.min_size {
            self.group_sizes[group as usize] = group_size.max(self.min_size);
        } else if group_size >= self.min_size {
            self.joined.attach(region, unsure);
        } else {
            state.is_unsure = true;
            self.groups.attach(region, group);
            self.group_sizes[group as usize] += state.size;
        }
    }
}
