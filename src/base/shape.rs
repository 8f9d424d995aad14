//! Extents and boxes. A picture is handled as a volume of depth 1, so axes are always (z, y, x).

use std::ops::Range;

/// The spatial extent of a picture, `[height, width]`, or a volume, `[depth, height, width]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub(crate) dims: [usize; 3],
    ndim: usize,
}

impl Shape {
    /// The length of each axis: two for a picture, three for a volume.
    pub fn axes(&self) -> &[usize] {
        &self.dims[3 - self.ndim..]
    }

    /// 2 for a picture, 3 for a volume.
    pub fn ndim(&self) -> usize {
        self.ndim
    }

    /// The number of pixels.
    pub fn pixels(&self) -> usize {
        self.dims.into_iter().fold(1, usize::saturating_mul)
    }

    pub(crate) fn block(&self) -> Block {
        Block { start: [0; 3], end: self.dims }
    }

    /// The coordinates of the pixel at `index` in C order.
    pub(crate) fn position(&self, index: usize) -> [usize; 3] {
        let [_, height, width] = self.dims;
        [index / width / height, index / width % height, index % width]
    }
}

impl From<[usize; 2]> for Shape {
    fn from([height, width]: [usize; 2]) -> Self {
        Self { dims: [1, height, width], ndim: 2 }
    }
}

impl From<[usize; 3]> for Shape {
    fn from(dims: [usize; 3]) -> Self {
        Self { dims, ndim: 3 }
    }
}

/// The pixels from `start` up to, but without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: [usize; 3],
    pub end: [usize; 3],
}

impl Block {
    pub fn dims(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.end[axis] - self.start[axis])
    }

    pub fn pixels(&self) -> usize {
        self.dims().into_iter().product()
    }

    pub fn width(&self) -> usize {
        self.end[2] - self.start[2]
    }

    pub fn along(&self, axis: usize) -> Range<usize> {
        self.start[axis]..self.end[axis]
    }

    /// The first pixel of each row, in C order.
    pub fn rows(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        let block = *self;
        block.along(0).flat_map(move |z| block.along(1).map(move |y| [z, y, block.start[2]]))
    }

    /// The C-order index, within this block, of one of its pixels.
    pub fn index(&self, pixel: [usize; 3]) -> usize {
        let [_, height, width] = self.dims();
        let [z, y, x] = [0, 1, 2].map(|axis| pixel[axis] - self.start[axis]);
        (z * height + y) * width + x
    }

    /// Where each row of `inner` lies in a C-order array that covers this block.
    pub fn spans(&self, inner: Block) -> impl Iterator<Item = Range<usize>> + use<> {
        let outer = *self;
        inner.rows().map(move |row| outer.index(row)..outer.index(row) + inner.width())
    }

    /// This block with a margin before and after on each axis, as far as `bounds` allow.
    pub fn grown(&self, before: [usize; 3], after: [usize; 3], bounds: Block) -> Block {
        Block {
            start: [0, 1, 2].map(|a| self.start[a].saturating_sub(before[a]).max(bounds.start[a])),
            end: [0, 1, 2].map(|a| (self.end[a] + after[a]).min(bounds.end[a])),
        }
    }

    /// Cuts the block `length` pixels along `axis`.
    pub fn split(&self, axis: usize, length: usize) -> (Block, Block) {
        let (mut low, mut high) = (*self, *self);
        low.end[axis] = self.start[axis] + length;
        high.start[axis] = low.end[axis];
        (low, high)
    }

    /// Runs of whole rows of about `pixels` each, which follow one another in C order.
    pub fn bands(&self, pixels: usize) -> Vec<Block> {
        let rows = (pixels / self.width().max(1)).max(1);
        let band = |z, y| Block {
            start: [z, y, self.start[2]],
            end: [z + 1, (y + rows).min(self.end[1]), self.end[2]],
        };
        if self.pixels() == 0 {
            return Vec::new();
        }
        self.along(0).flat_map(|z| self.along(1).step_by(rows).map(move |y| band(z, y))).collect()
    }
}
