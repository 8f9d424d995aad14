//! Divides the output among tiles, so that each may write its own rows.

use crate::base::parallel;
use crate::base::shape::Block;

/// The rows of the output that a block owns, for each criterion.
pub struct Canvas<'a> {
    pub block: Block,
    pub layers: Vec<Vec<&'a mut [i32]>>,
}

impl Canvas<'_> {
    /// Shares `tiles` among `parts` compact blocks, by halving the longest axis again and again.
    pub fn divide(self, tiles: usize, parts: usize) -> Vec<(Self, usize)> {
        // Threads that write to the same rows at the same time take each other's cache lines.
        let shrink = [1, 1, if tiles <= parallel::threads() { 2 } else { 1 }];
        let mut blocks = Vec::new();
        self.halve(tiles, parts, shrink, &mut blocks);
        blocks
    }

    /// Each axis counts as shorter by its factor in `shrink`.
    fn halve(
        self,
        tiles: usize,
        parts: usize,
        shrink: [usize; 3],
        blocks: &mut Vec<(Self, usize)>,
    ) {
        let dims = self.block.dims();
        let axis =
            (0..3).rev().max_by_key(|&axis| 2 * (dims[axis] - 1) / shrink[axis]).unwrap_or(0);
        if parts == 1 || dims[axis] == 1 {
            return blocks.push((self, tiles));
        }
        let (low_parts, low_tiles) = (parts / 2, tiles * (parts / 2) / parts);
        let (low, high) = self.split(axis, (dims[axis] * low_tiles / tiles).max(1));
        low.halve(low_tiles, low_parts, shrink, blocks);
        high.halve(tiles - low_tiles, parts - low_parts, shrink, blocks);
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
