//! Cuts a block into tiles, contracts them in a tree, and carries the labels back down.

use super::combine::combine;
use super::cut::Tiling;
use super::history::{History, Input};
use super::numbering::Numbering;
use super::remainder::Remainder;
use super::tile::Tile;
use crate::base::error::Result;
use crate::base::memory;
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::weight::Weight;
use crate::fh::core::predicate::Criterion;
use crate::graph::grid::{Grid, Mosaic};

/// A picture's tile keeps its scratch memory in the cache. A volume's is larger, or too much of it
/// would be seam.
const PICTURE_TILE_PIXELS: usize = 160_000;
const VOLUME_TILE_PIXELS: usize = 400_000;
/// Smaller tiles leave more undecided than another thread gains.
const FEWEST_TILE_PIXELS: usize = 20_000;
/// Each level of the tree handles the undecided part once more, so the tree is kept flat.
const MOST_CHILDREN: usize = 256;

/// The tiles that run at once may read this many pixels, beyond twice those of their block.
const SPARE_PIXELS: usize = 4_000_000;

/// The fewest tiles that suit the cache.
fn fewest_tiles(block: Block) -> usize {
    let most = if block.dims().contains(&1) { PICTURE_TILE_PIXELS } else { VOLUME_TILE_PIXELS };
    block.pixels().div_ceil(most).max(1)
}

/// How many tiles may run at once. That limits the threads only under a wide kernel, for which each
/// tile holds much of the picture around it.
fn most_at_once(grid: &Grid, block: Block) -> usize {
    let (tiles, halo) = (fewest_tiles(block), grid.halo());
    let read = |tile: Tiling| tile.block.grown(halo, halo, grid.whole).pixels();
    let most_read = Tiling { block, tiles }.cut(tiles).into_iter().map(read).fold(1, usize::max);
    ((2 * block.pixels() + SPARE_PIXELS) / most_read).max(1)
}

/// Each cut leaves more to the last combine, which is mostly one thread's work. With more threads
/// than this, that costs more than they gain.
fn useful_threads(block: Block) -> usize {
    (block.pixels().isqrt() / 48).max(2)
}

/// A number of tiles that gives all threads the same work, when `sharers` blocks are cut alike.
fn even_tiles(block: Block, threads: usize, sharers: usize) -> usize {
    let is_even = |tiles: &usize| (tiles * sharers).is_multiple_of(threads);
    // Where a thread for each tile is enough, a few idle threads cost less than more cuts.
    let even = match fewest_tiles(block) {
        fewest if fewest * sharers <= threads => threads / sharers,
        fewest => (fewest..).find(is_even).expect("a multiple of the threads is even"),
    };
    even.min(block.pixels() / FEWEST_TILE_PIXELS).max(1)
}

/// A block's remainder and history, for each criterion.
type Layers<W> = Vec<(Remainder<W>, History)>;

/// A block, segmented as far as its own pixels decide.
#[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only dask reads it"))]
pub struct Numbered<W> {
    pub remainder: Remainder<W>,
    /// The finished regions.
    pub finished: Numbering,
    /// 0 for masked pixels, then the remainder's nodes from 1, then the finished regions in the
    /// order of their first pixels. For a whole picture, those are the labels.
    pub numbers: Mosaic,
}

/// The segmentation of a block under several criteria, which differ in an ascending `k` alone.
pub struct Schedule<'a> {
    grid: Grid<'a>,
    block: Block,
    criteria: Vec<Criterion<'a>>,
    tiles: usize,
    most_at_once: usize,
    /// This schedule's share of the threads.
    threads: usize,
}

impl<'a> Schedule<'a> {
    /// `sharers` such schedules run at once, this one included. `tile` overrides the pixels per
    /// tile.
    pub fn new(
        grid: Grid<'a>,
        block: Block,
        criteria: Vec<Criterion<'a>>,
        sharers: usize,
        tile: Option<usize>,
    ) -> Self {
        let most_at_once = most_at_once(&grid, block);
        let threads = parallel::threads().min(most_at_once.min(useful_threads(block)) * sharers);
        let tiles = match tile {
            _ if criteria.iter().any(Criterion::needs_perimeter) => 1,
            Some(pixels) => block.pixels().div_ceil(pixels.max(1)),
            None => even_tiles(block, threads, sharers),
        };
        Self { grid, block, criteria, tiles, most_at_once, threads: threads.div_ceil(sharers) }
    }

    /// The labels for each criterion, of a block that is the whole picture.
    pub fn label<W: Weight>(&self) -> Result<Vec<Mosaic>> {
        if self.tiles == 1 {
            return Tile::<W>::new(&self.grid, self.block, &self.criteria)?.label();
        }
        Ok(self.contract::<W>()?.into_iter().map(|layer| layer.numbers).collect())
    }

    /// Contracts the block for each criterion.
    pub fn contract<W: Weight>(&self) -> Result<Vec<Numbered<W>>> {
        let layers = self.contract_tree::<W>(Tiling { block: self.block, tiles: self.tiles })?;
        parallel::map(layers, |(remainder, history)| {
            let mut lists = Vec::new();
            history.list_finished(&mut lists)?;
            let finished = Numbering::new(self.block, self.grid.whole, &lists)?;
            let nodes = remainder.nodes.len() as u32;
            let number = |first| nodes + 1 + finished.count_before(first);
            let numbers = history.into_labels(&memory::collect(1..nodes + 1)?, &number)?;
            Ok(Numbered { remainder, finished, numbers })
        })
    }

    fn contract_tree<W: Weight>(&self, tiling: Tiling) -> Result<Layers<W>> {
        let Tiling { block, tiles } = tiling;
        if tiles == 1 || block.pixels() == 1 {
            let layers = Tile::new(&self.grid, block, &self.criteria)?.contract(self.grid.whole)?;
            let split =
                |(contraction, regions)| History::split(contraction, Input::Pixels(regions));
            return memory::collect(layers.into_iter().map(split));
        }
        // Each part of a very large block fills all threads. Taking one at a time bounds the
        // memory.
        let (count, at_once) = match tiles <= MOST_CHILDREN {
            true => (tiles, self.most_at_once),
            false => (tiles.div_ceil(MOST_CHILDREN).min(MOST_CHILDREN), 1),
        };
        let parts = parallel::map(tiling.cut(count).chunks(count.div_ceil(at_once)), |parts| {
            memory::try_collect(parts.iter().map(|&part| self.contract_tree::<W>(part)))
        })?;
        self.combine_parts(block, parts.into_iter().flatten())
    }

    fn combine_parts<W: Weight>(
        &self,
        block: Block,
        parts: impl Iterator<Item = Layers<W>>,
    ) -> Result<Layers<W>> {
        let mut layers: Vec<Vec<_>> = self.criteria.iter().map(|_| Vec::new()).collect();
        for part in parts {
            layers.iter_mut().zip(part).for_each(|(layer, result)| layer.push(result));
        }
        let threads = self.threads.div_ceil(self.criteria.len());
        parallel::map(layers.into_iter().zip(&self.criteria), |(children, criterion)| {
            let (remainders, histories): (Vec<_>, _) = children.into_iter().unzip();
            let remainders: Vec<&Remainder<W>> = remainders.iter().collect();
            let contraction = combine(&remainders, block, self.grid.whole, criterion, threads)?;
            Ok(History::split(contraction, Input::Children(block, histories)))
        })
    }
}
