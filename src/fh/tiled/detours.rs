//! The short ways around a grid edge, and the comparisons that tell whether one comes first.
//!
//! A *detour* around an edge a-c is the other sides of a triangle a-b-c or of a square.

use crate::base::weight::Weight;
use crate::graph::grid::{TileGraph, offset};

/// An edge in the neighbourhood of some pixel. Their order is that of equal weights.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NearEdge {
    pub direction: usize,
    /// From that pixel to the edge's first.
    pub first: isize,
}

impl NearEdge {
    /// Where its weight is in [`TileGraph::all_weights`], as seen from the tile's first pixel.
    pub fn start<W: Weight>(self, tile: &TileGraph<W>) -> usize {
        tile.plane_start(self.direction).wrapping_add_signed(self.first)
    }
}

/// A side of a detour around a-c, as seen from a.
#[derive(Clone, Copy)]
pub struct Side {
    pub edge: NearEdge,
    /// The one of [`Detours::comparisons`] that is between this side and a-c.
    pub comparison: usize,
    /// The pixel at which that is made.
    pub anchor: isize,
    /// Whether it has a-c first.
    pub is_reversed: bool,
}

pub struct Triangle {
    pub b: isize,
    /// a-b and b-c.
    pub sides: [Side; 2],
}

/// The detours around the edges of one direction.
#[derive(Default)]
pub struct Around {
    pub triangles: Vec<Triangle>,
    /// Where there are triangles, squares are left out. Their comparisons would cost all that they
    /// save, and [bypasses](super::bypasses) find most such edges for less.
    pub squares: Vec<[Side; 3]>,
    /// The other sides of a square in which a-c has the highest rank.
    pub earlier_square: Option<[NearEdge; 3]>,
}

pub struct Detours {
    /// For each direction.
    pub around: Vec<Around>,
    /// The pairs of edges that are compared at each pixel. Several detours share each.
    pub comparisons: Vec<[NearEdge; 2]>,
}

impl Detours {
    pub fn new<W: Weight>(tile: &TileGraph<W>) -> Self {
        let count = tile.directions.len();
        let comparisons = Vec::with_capacity(count * count);
        let mut detours = Self { around: Vec::with_capacity(count), comparisons };
        for direction in 0..count {
            let around = detours.find_around(tile, direction);
            detours.around.push(around);
        }
        detours
    }

    fn find_around<W: Weight>(&mut self, tile: &TileGraph<W>, direction: usize) -> Around {
        let c = tile.directions[direction].offset as isize;
        let mut side = |edge, anchor| self.side(edge, direction, anchor);
        let mut around = Around::default();
        for (b, [ab, bc]) in triangles(tile, direction) {
            around.triangles.push(Triangle { b, sides: [side(ab, 0), side(bc, c)] });
        }
        // The first square lies one step back along direction 0.
        around.earlier_square = squares(tile, direction).next().filter(|_| direction > 0);
        if around.triangles.is_empty() {
            let sides = |[ab, bd, dc]: [NearEdge; 3]| [side(ab, 0), side(bd, 0), side(dc, c)];
            around.squares.extend(squares(tile, direction).map(sides));
        }
        around
    }

    /// Compares `edge` with the one that leaves a in `direction`, as seen from `anchor`.
    fn side(&mut self, edge: NearEdge, direction: usize, anchor: isize) -> Side {
        let own = NearEdge { first: edge.first - anchor, ..edge };
        let ac = NearEdge { direction, first: -anchor };
        let pair = [own.min(ac), own.max(ac)];
        let comparison = self.comparisons.iter().position(|&known| known == pair);
        let comparison = comparison.unwrap_or_else(|| {
            self.comparisons.push(pair);
            self.comparisons.len() - 1
        });
        Side { edge, comparison, anchor, is_reversed: ac < own }
    }
}

/// Each triangle's b, and its sides a-b and b-c.
fn triangles<W: Weight>(
    tile: &TileGraph<W>,
    direction: usize,
) -> impl Iterator<Item = (isize, [NearEdge; 2])> {
    let (dims, c) = (tile.block.dims(), tile.directions[direction].step.delta);
    let neighbours = tile.directions.iter().enumerate().flat_map(|(direction, along)| {
        let (delta, offset) = (along.step.delta, along.offset as isize);
        [
            (delta, NearEdge { direction, first: 0 }),
            (delta.map(|x| -x), NearEdge { direction, first: -offset }),
        ]
    });
    neighbours.filter_map(move |(b, ab)| {
        let (first, second) = (b.min(c), b.max(c));
        let delta = [0, 1, 2].map(|axis| second[axis] - first[axis]);
        let direction = tile.directions.iter().position(|along| along.step.delta == delta)?;
        Some((offset(b, dims), [ab, NearEdge { direction, first: offset(first, dims) }]))
    })
}

/// The sides a-b, b-d and d-c of each square. Only an edge along an axis has any beside it.
fn squares<W: Weight>(
    tile: &TileGraph<W>,
    direction: usize,
) -> impl Iterator<Item = [NearEdge; 3]> {
    let is_along_an_axis = |index: usize| {
        tile.directions[index].step.delta.iter().filter(|&&delta| delta != 0).count() == 1
    };
    let across = (0..tile.directions.len()).filter(move |&other| {
        other != direction && is_along_an_axis(other) && is_along_an_axis(direction)
    });
    let c = tile.directions[direction].offset as isize;
    across.flat_map(move |other| {
        let step = tile.directions[other].offset as isize;
        [(-step, -step), (0, step)].map(|(first, b)| {
            let across = |first| NearEdge { direction: other, first };
            [across(first), NearEdge { direction, first: b }, across(first + c)]
        })
    })
}
