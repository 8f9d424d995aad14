//! Cuts a block into tiles, contracts them in a tree, and carries the labels back down.

use super::combine::{Combination, combine};
use super::numbering::Numbering;
use super::piece::{Ledger, Piece};
use super::threshold::Criterion;
use super::tile;
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::weight::Weight;
use crate::graph::grid::Grid;

/// A picture's tile keeps its scratch memory in the cache. A volume's is larger, or too much of it
/// would be seam.
const PICTURE_TILE_PIXELS: usize = 160_000;
const VOLUME_TILE_PIXELS: usize = 400_000;
/// Smaller tiles leave more undecided than another thread gains.
const FEWEST_TILE_PIXELS: usize = 12_000;
/// Each level of the tree handles the undecided part once more, so the tree is kept flat.
const MOST_CHILDREN: usize = 48;

/// The most pixels per tile that suits a block, when `sharers` such blocks are segmented at once.
pub fn tile_pixels(block: Block, sharers: usize) -> usize {
    let most = if block.dims().contains(&1) { PICTURE_TILE_PIXELS } else { VOLUME_TILE_PIXELS };
    let fewest = block.pixels().div_ceil(most).max(1);
    let is_even = |tiles: &usize| (tiles * sharers).is_multiple_of(parallel::threads());
    let even = (fewest..).find(is_even).unwrap_or(fewest);
    block.pixels().div_ceil(even).max(FEWEST_TILE_PIXELS)
}

/// Segments `block` under each criterion, as far as its own pixels decide. The criteria differ in
/// `k` alone, which ascends.
///
/// `labels` has an array over the block for each criterion, and receives 0 for masked pixels,
/// then the piece's nodes from 1, then the finished regions in the order of their first pixels. For
/// a whole picture nothing is undecided, so those are the final labels.
pub fn segment_block<W: Weight>(
    grid: &Grid,
    block: Block,
    criteria: &[Criterion],
    tile_pixels: usize,
    labels: Vec<&mut [i32]>,
) -> Result<Vec<(Piece<W>, Numbering)>> {
    let _recycling = memory::Recycling::start();
    let layers = labels.into_iter().map(|labels| labels.chunks_mut(block.width()).collect());
    let canvas = Canvas { block, layers: layers.collect() };
    let needs_one_tile = criteria.iter().any(Criterion::needs_perimeter);
    let tiles = if needs_one_tile { 1 } else { block.pixels().div_ceil(tile_pixels.max(1)) };
    parallel::map(contract::<W>(grid, canvas, tiles, criteria)?, |(piece, trace)| {
        let mut lists = Vec::new();
        trace.list_finished(&mut lists);
        let numbering = Numbering::new(block, grid.whole, &lists)?;
        let nodes = piece.nodes.len();
        let node_labels = memory::collect(1..nodes as i32 + 1)?;
        trace.paint(&node_labels, &|first| (nodes as u32 + 1 + numbering.rank(first)) as i32)?;
        Ok((piece, numbering))
    })
}

/// The rows of the output that a block owns, for each criterion.
struct Canvas<'a> {
    block: Block,
    layers: Vec<Vec<&'a mut [i32]>>,
}

impl Canvas<'_> {
    /// Shares `tiles` among `parts` compact blocks, by halving the longest axis again and again.
    fn divide(self, tiles: usize, parts: usize, blocks: &mut Vec<(Self, usize)>) {
        let dims = self.block.dims();
        let axis = (0..3).rev().max_by_key(|&axis| dims[axis]).unwrap_or(0);
        if parts == 1 || dims[axis] == 1 {
            return blocks.push((self, tiles));
        }
        let (low_parts, low_tiles) = (parts / 2, tiles * (parts / 2) / parts);
        let (low, high) = self.split(axis, (dims[axis] * low_tiles / tiles).max(1));
        low.divide(low_tiles, low_parts, blocks);
        high.divide(tiles - low_tiles, parts - low_parts, blocks);
    }

    fn split(self, axis: usize, length: usize) -> (Self, Self) {
        let (low, high) = self.block.split(axis, length);
        let split_layer = |rows: Vec<_>| {
            let (mut low_rows, mut high_rows) = (Vec::new(), Vec::new());
            for (row, first) in std::iter::zip(rows, self.block.rows()) {
                if axis == 2 {
                    let (left, right) = <[i32]>::split_at_mut(row, length);
                    low_rows.push(left);
                    high_rows.push(right);
                } else if first[axis] < low.end[axis] {
                    low_rows.push(row);
                } else {
                    high_rows.push(row);
                }
            }
            (low_rows, high_rows)
        };
        let (low_layers, high_layers) = self.layers.into_iter().map(split_layer).unzip();
        (Self { block: low, layers: low_layers }, Self { block: high, layers: high_layers })
    }
}

/// The record of a contraction, from which labels find their way back to the pixels.
struct Trace<'a> {
    ledger: Ledger,
    below: Below<'a>,
}

/// What holds a ledger's numbers.
enum Below<'a> {
    Rows(Vec<&'a mut [i32]>),
    Children { numbers: Buffer<u32>, traces: Vec<Trace<'a>> },
}

fn contract<'a, W: Weight>(
    grid: &Grid,
    mut canvas: Canvas<'a>,
    tiles: usize,
    criteria: &[Criterion],
) -> Result<Vec<(Piece<W>, Trace<'a>)>> {
    let block = canvas.block;
    if tiles == 1 || block.pixels() == 1 {
        let results = tile::contract(grid, block, criteria, &mut canvas.layers)?;
        let traced = |((piece, ledger), rows)| (piece, Trace { ledger, below: Below::Rows(rows) });
        return Ok(results.into_iter().zip(canvas.layers).map(traced).collect());
    }
    let groups = tiles.div_ceil(MOST_CHILDREN).next_multiple_of(parallel::threads().min(4));
    let parts = if tiles <= MOST_CHILDREN { tiles } else { groups.min(MOST_CHILDREN) };
    let mut blocks = Vec::new();
    canvas.divide(tiles, parts, &mut blocks);
    let mut layers: Vec<Vec<_>> = criteria.iter().map(|_| Vec::new()).collect();
    for child in parallel::map(blocks, |(canvas, tiles)| contract(grid, canvas, tiles, criteria))? {
        layers.iter_mut().zip(child).for_each(|(layer, result)| layer.push(result));
    }
    parallel::map(layers.into_iter().zip(criteria), |(children, criterion)| {
        let (pieces, traces): (Vec<_>, _) = children.into_iter().unzip();
        let pieces: Vec<&Piece<W>> = pieces.iter().collect();
        let Combination { piece, ledger, numbers } =
            combine(&pieces, block, grid.whole, criterion)?;
        Ok((piece, Trace { ledger, below: Below::Children { numbers, traces } }))
    })
}

impl Trace<'_> {
    fn list_finished<'s>(&'s self, lists: &mut Vec<&'s [u64]>) {
        lists.push(&self.ledger.finished);
        if let Below::Children { traces, .. } = &self.below {
            traces.iter().for_each(|trace| trace.list_finished(lists));
        }
    }

    /// Replaces the ledgers' numbers by labels, given those of this piece's nodes, and a way to
    /// label a finished region by its first pixel.
    fn paint(self, node_labels: &[i32], label: &(dyn Fn(u64) -> i32 + Sync)) -> Result<()> {
        let mut labels = vec![0];
        memory::reserve(&mut labels, node_labels.len() + self.ledger.finished.len())?;
        labels.extend(node_labels);
        labels.extend(self.ledger.finished.into_iter().map(label));
        match self.below {
            Below::Rows(rows) => {
                for row in rows {
                    row.iter_mut().for_each(|number| *number = labels[*number as usize]);
                }
                Ok(())
            }
            Below::Children { mut numbers, traces } => {
                let shares = parallel::split(&mut numbers, traces.iter().map(|t| t.ledger.nodes));
                parallel::for_each(traces.into_iter().zip(shares), |(trace, numbers)| {
                    let node_labels = numbers.iter().map(|&number| labels[number as usize]);
                    trace.paint(&memory::collect(node_labels)?, label)
                })
            }
        }
    }
}
