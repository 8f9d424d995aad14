//! The nearest-neighbour graph of a set of points.

use super::MOST_EDGES;
use super::window::Window;
use crate::base::error::{Result, at_most, ensure, non_negative};
use crate::base::memory::{self, Buffer};
use crate::base::parallel;
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::primitives::kdtree::{Found, KdTree};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Searches per task. In many dimensions one search may read every point, so this is small.
const SEARCHES: usize = 64;
/// A radius may give this many edges per point, or [`EDGES_ALWAYS_ALLOWED`] in all.
const MOST_EDGES_PER_POINT: usize = 128;
const EDGES_ALWAYS_ALLOWED: usize = 1 << 24;

/// Which points each point is linked to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Neighbours {
    /// This many nearest ones. Among equally near points, lower indices come first.
    Nearest(usize),
    /// All within this distance, inclusive.
    Within(f64),
}

impl Default for Neighbours {
    fn default() -> Self {
        Self::Nearest(10)
    }
}

/// Edges and their weights.
pub type Edges<W> = (Buffer<[u32; 2]>, Buffer<W>);

impl Neighbours {
    pub(crate) fn check(self) -> Result<()> {
        ensure!(self != Self::Nearest(0), "n_neighbors must be 1 or more, not 0");
        if let Self::Within(radius) = self { non_negative("radius", radius) } else { Ok(()) }
    }

    /// The edges among points of `dims` values each, weighted by Euclidean distance.
    pub(crate) fn edges<W: Weight>(self, points: &[W], dims: usize) -> Result<Edges<W>> {
        let others = (points.len() / dims).saturating_sub(1);
        match self {
            _ if others == 0 => Ok((Buffer::stale(0)?, Buffer::stale(0)?)),
            Self::Nearest(count) => nearest(points, dims, count.min(others), |_, _| Ok(0)),
            Self::Within(radius) => within(&KdTree::new(points, dims)?, radius),
        }
    }

    /// As [`Neighbours::edges`], for an image's unmasked pixels: their coordinates, then channels.
    pub(crate) fn pixel_edges(
        self,
        points: &[f32],
        dims: usize,
        shape: &[usize],
    ) -> Result<Edges<f32>> {
        match (self, shape) {
            // Margins would dwarf a thin picture, and an `f32` counts exactly only up to 2^24.
            (Self::Nearest(count), &[height, width])
                if Window::suits(dims - 2, count)
                    && points.len() / dims > count
                    && shape.iter().all(|len| (8..1 << 24).contains(len)) =>
            {
                nearest(points, dims, count, |(ends, weights), settled| {
                    Window::new(points, dims, [height, width])?.link(count, ends, weights, settled)
                })
            }
            _ => self.edges(points, dims),
        }
    }
}

fn search<W: Weight>(tree: &KdTree<W>, place: usize, found: &mut Found<W>) {
    vectorized!(simd => tree.search(simd, place, found));
}

/// `shortcut` may settle some points first. It marks them, and counts the edges that it writes.
fn nearest<W: Weight>(
    points: &[W],
    dims: usize,
    count: usize,
    shortcut: impl FnOnce(&mut Edges<W>, &mut [bool]) -> Result<usize>,
) -> Result<Edges<W>> {
    let total = (points.len() / dims).saturating_mul(count);
    at_most(MOST_EDGES, total, "edges (points times n_neighbors)")?;
    let (mut edges, mut settled) =
        ((Buffer::stale(total)?, Buffer::stale(total)?), memory::zeroed(points.len() / dims)?);
    let written = shortcut(&mut edges, &mut settled)?;
    if written == total {
        return Ok(edges);
    }
    let tree = &KdTree::new(points, dims)?;
    let places: Vec<u32> = (0..tree.len() as u32)
        .filter(|&place| !settled[tree.index(place as usize) as usize])
        .collect();
    let parts = edges.0[written..]
        .chunks_mut(SEARCHES * count)
        .zip(edges.1[written..].chunks_mut(SEARCHES * count));
    parallel::for_each(parts.zip(places.chunks(SEARCHES)), |((ends, weights), places)| {
        let mut found = Found::new(count, W::infinity());
        let mut slots = ends.iter_mut().zip(weights);
        for place in places.iter().map(|&place| place as usize) {
            search(tree, place, &mut found);
            for ((neighbour, squared), (ends, weight)) in found.neighbours().zip(&mut slots) {
                (*ends, *weight) = ([tree.index(place), neighbour], squared.sqrt());
            }
        }
        Ok(())
    })?;
    Ok(edges)
}

fn within<W: Weight>(tree: &KdTree<W>, radius: f64) -> Result<Edges<W>> {
    const SAMPLES: usize = 128;
    // A little more than the radius, so that rounding its square loses no point.
    let new_search = || Found::new(usize::MAX, W::nearest(radius * radius * (1.0 + 1e-6)));
    let most = (MOST_EDGES_PER_POINT * tree.len()).clamp(EDGES_ALWAYS_ALLOWED, MOST_EDGES);
    let check = |edges: usize| {
        ensure!(
            edges <= most,
            "radius {radius} links the {} points by more than {most} edges: use a smaller radius, \
             or n_neighbors",
            tree.len()
        );
        Ok(())
    };
    // A sample shows a hopeless radius before any memory is spent on it.
    let (step, mut found) = (tree.len().div_ceil(SAMPLES), new_search());
    let mut estimate = 0;
    for place in (0..tree.len()).step_by(step) {
        search(tree, place, &mut found);
        estimate += found.neighbours().len() * step / 2;
        check(estimate / 2)?;
    }

    let total = AtomicUsize::new(0);
    let parts = parallel::map(parallel::ranges(tree.len(), SEARCHES), |places| {
        check(total.load(Relaxed))?;
        let (mut found, mut edges) = (new_search(), Vec::new());
        for place in places {
            search(tree, place, &mut found);
            memory::reserve(&mut edges, found.neighbours().len())?;
            let own = tree.index(place);
            let later = found.neighbours().filter(|&(n, d)| n > own && d.widen().sqrt() <= radius);
            edges.extend(later.map(|(neighbour, squared)| ([own, neighbour], squared.sqrt())));
        }
        check(total.fetch_add(edges.len(), Relaxed) + edges.len())?;
        Ok(edges)
    })?;
    let (mut ends, mut weights) =
        (Buffer::stale(total.load(Relaxed))?, Buffer::stale(total.load(Relaxed))?);
    for (edge, slot) in parts.into_iter().flatten().zip(ends.iter_mut().zip(weights.iter_mut())) {
        (*slot.0, *slot.1) = edge;
    }
    Ok((ends, weights))
}
