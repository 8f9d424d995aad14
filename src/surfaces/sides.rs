//! The graph of a mesh, whose edges are the triangles' sides.
//!
//! Most sides belong to two triangles, and so come twice. Of such *twins*, only the first in the
//! engine's order has any effect: it either joins the two ends, or shows that they stay apart. So
//! the other is dropped wherever it is cheap to find, which nearly halves the engine's work.

use super::triangles::{MeanNormal, Triangle};
use super::vector::{cast, difference, dot};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use crate::graph::Edge;
use crate::graph::buckets::Buckets;
use crate::graph::list::EdgeList;
use bytemuck::Zeroable;
use std::hint::select_unpredictable;
use std::ops::Range;

/// The corners that each of a triangle's sides leads from and to.
const SIDES: [[usize; 2]; 3] = [[0, 1], [0, 2], [2, 1]];

/// An edge's id is three times its triangle's index, plus its place in [`SIDES`].
pub fn side_graph<W: Weight>(
    triangles: &[Triangle],
    positions: &[[W; 3]],
    means: &[MeanNormal],
) -> Result<EdgeList<f32>> {
    let part_len = (triangles.len() / (4 * parallel::threads())).clamp(STRIDE / 4, 4 * STRIDE);
    let lists = parallel::map(parallel::ranges(triangles.len(), part_len), |part| {
        let edges = &*weighed_sides(triangles, part, positions, means)?;
        Buckets::from_fn(0..edges.len(), |at| edges[at].weight.key(), |at| edges[at])
    })?;
    Ok(EdgeList::from_lists(positions.len(), lists))
}

/// The edges of some of the triangles, with few twins among them.
fn weighed_sides<W: Weight>(
    triangles: &[Triangle],
    part: Range<usize>,
    positions: &[[W; 3]],
    means: &[MeanNormal],
) -> Result<Buffer<Edge<f32>>> {
    let mut edges = Buffer::stale(3 * part.len())?;
    let mut sieve = TwinSieve::new(&mut edges);
    for (index, &Triangle { corners, .. }) in part.clone().zip(&triangles[part]) {
        for (side, [from, to]) in SIDES.into_iter().enumerate() {
            let (from, to) = (corners[from], corners[to]);
            let step = cast(difference(positions[to as usize], positions[from as usize]));
            let weight = weigh(means[from as usize].normal, means[to as usize].normal, step);
            let id = (3 * index + side) as u32;
            sieve.add(Edge { weight, id, ends: [from.min(to), from.max(to)] });
        }
    }
    let count = sieve.count;
    edges.truncate(count);
    Ok(edges)
}

/// The weight of a step from a vertex with the normal `from` to one with the normal `to`.
#[inline(always)]
fn weigh(from: [f32; 3], to: [f32; 3], step: [f32; 3]) -> f32 {
    let weight = 1.0 - dot(from, to);
    // Objects meet at concave creases, so a convex bend counts for less.
    let is_convex = dot(to, step) > 0.0;
    // Rounding can put the weight on a plane just below 0.
    (weight * select_unpredictable(is_convex, weight, 1.0)).greater(0.0)
}

/// Collects edges, and keeps one of two twins that come soon after each other. In a scan most do.
struct TwinSieve<'a> {
    edges: &'a mut [Edge<f32>],
    count: usize,
    /// For each hash of two ends, where the latest edge with that hash is.
    latest: Vec<u32>,
}

impl<'a> TwinSieve<'a> {
    const HASH_BITS: u32 = 15;

    /// `edges` has room for all that will come, and for at least one.
    fn new(edges: &'a mut [Edge<f32>]) -> Self {
        // Every hash leads here at first. Only a loop can be this edge's twin, and none is needed.
        edges[0] = Edge::zeroed();
        Self { edges, count: 0, latest: vec![0; 1 << Self::HASH_BITS] }
    }

    /// Edges come in the order of their ids, each with its lower end first.
    #[inline(always)]
    fn add(&mut self, edge: Edge<f32>) {
        let pair = |edge: Edge<f32>| bytemuck::cast::<_, u64>(edge.ends);
        let hash = pair(edge).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Self::HASH_BITS);
        let latest = &mut self.latest[hash as usize];
        let earlier = self.edges[*latest as usize];
        let is_twin = pair(earlier) == pair(edge);
        let is_needless = is_twin & (earlier.weight.key() <= edge.weight.key());
        *latest = select_unpredictable(is_twin, *latest, self.count as u32);
        // A needless edge is written beyond the others, which avoids a branch.
        self.edges[select_unpredictable(is_needless, self.count, *latest as usize)] = edge;
        self.count += usize::from(!is_twin);
    }
}
