//! The result of merging to the end, and the ways to read it.

use crate::base::error::{Result, ensure};
use crate::base::labels::Labels;
use crate::base::{memory, parallel};
use crate::primitives::union_find::UnionFind;
use crate::regions::borders::overlaps;
use crate::regions::runs::Regions;
use crate::regions::tree::{Merge, check_region_count};

/// Where to cut a [`MergeTree`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// Into this many regions, or the nearest number that the tree has.
    Regions(usize),
    /// After all merges up to this level.
    Level(f64),
}

impl Default for Cut {
    /// The level that gives whole objects, 0.5.
    fn default() -> Self {
        Self::Level(0.5)
    }
}

/// Two nodes of a [`MergeTree`] that become one. This is a row of SciPy's linkage matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Join {
    /// The lower first. Leaves count from 0, and join `i` makes the node `i` after the last leaf.
    pub nodes: [usize; 2],
    /// From 0 to 1, and never below an earlier join's.
    pub level: f64,
    /// The number of leaves in the new node.
    pub leaves: usize,
}

/// Fine regions, the *leaves*, and the order in which they merge into ever larger ones.
///
/// Each merge has a *level* from 0 to 1, which never falls from one merge to the next. Parts that
/// a mask keeps apart never merge.
#[derive(Clone, Debug)]
pub struct MergeTree {
    /// Numbered in the order of their first pixels.
    leaves: Regions,
    /// Their prices are levels.
    merges: Vec<Merge>,
}

impl MergeTree {
    /// A merge's level is the highest price so far, held within the range from 0 to 1.
    pub(crate) fn new(leaves: Regions, mut merges: Vec<Merge>) -> Self {
        let mut highest = 0.0f32;
        for merge in &mut merges {
            // Levels are `f32`, so that they equal their contours. 1 is for what never merges.
            highest = highest.max((merge.price as f32).clamp(f32::MIN_POSITIVE, 1f32.next_down()));
            merge.price = highest.into();
        }
        Self { leaves, merges }
    }

    /// The finest regions.
    pub fn leaves(&self) -> &Regions {
        &self.leaves
    }

    /// The regions at one height of the tree. Each lies within one region of any higher cut.
    pub fn cut(&self, cut: Cut) -> Result<Labels> {
        let merges = match cut {
            Cut::Regions(count) => {
                check_region_count(Some(count))?;
                self.leaves.count().saturating_sub(count)
            }
            Cut::Level(level) => {
                ensure!((0.0..=1.0).contains(&level), "level must be from 0 to 1, not {level}");
                self.merges.partition_point(|merge| merge.price <= level)
            }
        };
        let merges = &self.merges[..merges.min(self.merges.len())];
        let groups = groups_after(self.leaves.count() + 1, merges)?;
        // A region's first pixel is that of its first leaf.
        let (mut labels, mut count) = (memory::zeroed::<i32>(groups.len())?, 0);
        for &group in &groups[1..] {
            if labels[group as usize] == 0 {
                count += 1;
                labels[group as usize] = count;
            }
        }
        let values = self.leaves.spread(|leaf| labels[groups[leaf as usize] as usize])?;
        Ok(Labels { shape: self.leaves.shape, values })
    }

    /// The merges in SciPy's form. It wants one root, so separate parts are joined at level 1.
    pub fn linkage(&self) -> Result<Vec<Join>> {
        let count = self.leaves.count();
        // Each region's node and number of leaves, until it is absorbed.
        let mut nodes = memory::collect((0..count).map(|leaf| Some((leaf, 1))))?;
        let mut joins = Vec::new();
        memory::reserve(&mut joins, count)?;
        let mut join = |(a, first): (usize, usize), (b, second): (usize, usize), level| {
            joins.push(Join { nodes: [a.min(b), a.max(b)], level, leaves: first + second });
            (count + joins.len() - 1, first + second)
        };
        for merge in &self.merges {
            let (kept, absorbed) = (merge.kept as usize - 1, merge.absorbed as usize - 1);
            let pair = nodes[kept].zip(nodes[absorbed].take());
            nodes[kept] = pair.map(|(a, b)| join(a, b, merge.price));
        }
        nodes.into_iter().flatten().reduce(|a, b| join(a, b, 1.0));
        Ok(joins)
    }

    /// For each pixel, the highest level at which it parts from the next pixel along some axis.
    /// That is 0 inside a leaf and beside masked pixels.
    pub fn contours(&self) -> Result<Vec<f32>> {
        let ancestry = Ancestry::new(self.leaves.count() + 1, &self.merges)?;
        let mut contours = memory::zeroed::<f32>(self.leaves.shape.pixels())?;
        for (index, row) in self.leaves.rows().enumerate() {
            parallel::check()?;
            let mut draw = |[a, b]: [u32; 2], pixels: std::ops::Range<usize>| {
                if a != b && a.min(b) != 0 {
                    let level = self.merges[ancestry.meeting(a, b)].price as f32;
                    contours[pixels].iter_mut().for_each(|pixel| *pixel = pixel.max(level));
                }
            };
            for [left, right] in row.array_windows() {
                let end = left.pixels().end;
                draw([left.region, right.region], end - 1..end);
            }
            for (_, step) in self.leaves.steps_to_next_rows(index) {
                let offset = step * self.leaves.shape.dims[2];
                overlaps(row, self.leaves.row(index + step), offset, &mut draw);
            }
        }
        Ok(contours)
    }
}

/// For each region, the index under which it goes on after `merges`.
fn groups_after(regions: usize, merges: &[Merge]) -> Result<Vec<u32>> {
    let mut groups = memory::collect(0..regions as u32)?;
    // Going backwards, the region that is kept already knows where it ends up.
    for merge in merges.iter().rev() {
        groups[merge.absorbed as usize] = groups[merge.kept as usize];
    }
    Ok(groups)
}

/// Finds the merge at which two leaves meet.
///
/// Each merge hangs the smaller set's root under the larger's, so paths are short, and the merges
/// along a path get later.
struct Ancestry {
    /// Each region's parent, and the merge that made it so.
    links: Vec<(u32, usize)>,
}

impl Ancestry {
    fn new(regions: usize, merges: &[Merge]) -> Result<Self> {
        let mut links = memory::collect((0..regions as u32).map(|region| (region, usize::MAX)))?;
        let mut sizes = memory::collect(std::iter::repeat_n(1u32, regions))?;
        let mut sets = UnionFind::new(regions)?;
        for (index, merge) in merges.iter().enumerate() {
            let mut roots = [merge.kept, merge.absorbed].map(|region| sets.find(region));
            roots.sort_unstable_by_key(|&root| sizes[root as usize]);
            let [child, parent] = roots;
            sets.attach(child, parent);
            sizes[parent as usize] += sizes[child as usize];
            links[child as usize] = (parent, index);
        }
        Ok(Self { links })
    }

    /// The two leaves differ, and do meet.
    fn meeting(&self, mut a: u32, mut b: u32) -> usize {
        let mut merge = 0;
        while a != b {
            let earlier =
                if self.links[a as usize].1 < self.links[b as usize].1 { &mut a } else { &mut b };
            (*earlier, merge) = self.links[*earlier as usize];
        }
        merge
    }
}
