//! The nearest-neighbour graph of a set of points.

use super::MOST_EDGES;
use crate::base::error::{Result, at_most, ensure, non_negative};
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::base::{memory, parallel};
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
pub type Edges<W> = (Vec<[u32; 2]>, Vec<W>);

impl Neighbours {
    pub(crate) fn check(self) -> Result<()> {
        ensure!(self != Self::Nearest(0), "n_neighbors must be 1 or more, not 0");
        if let Self::Within(radius) = self { non_negative("radius", radius) } else { Ok(()) }
    }

    /// The edges among points of `dims` values each, weighted by Euclidean distance.
    pub(crate) fn edges<W: Weight>(self, points: &[W], dims: usize) -> Result<Edges<W>> {
        if points.len() < 2 * dims {
            return Ok((Vec::new(), Vec::new()));
        }
        let tree = KdTree::new(points, dims)?;
        match self {
            Self::Nearest(count) => nearest(&tree, count.min(tree.len() - 1)),
            Self::Within(radius) => within(&tree, radius),
        }
    }
}

fn search<W: Weight>(tree: &KdTree<W>, place: usize, found: &mut Found<W>) {
    vectorized!(simd => tree.search(simd, place, found));
}

fn nearest<W: Weight>(tree: &KdTree<W>, count: usize) -> Result<Edges<W>> {
    let total = tree.len().saturating_mul(count);
    at_most(MOST_EDGES, total, "edges (points times n_neighbors)")?;
    let (mut ends, mut weights): Edges<W> = (memory::zeroed(total)?, memory::zeroed(total)?);
    let parts = ends.chunks_mut(SEARCHES * count).zip(weights.chunks_mut(SEARCHES * count));
    parallel::for_each(
        parts.zip(parallel::ranges(tree.len(), SEARCHES)),
        |((ends, weights), places)| {
            let mut found = Found::new(count, W::infinity());
            let mut slots = ends.iter_mut().zip(weights);
            for place in places {
                search(tree, place, &mut found);
                for ((neighbour, squared), (ends, weight)) in found.neighbours().zip(&mut slots) {
                    (*ends, *weight) = ([tree.index(place), neighbour], squared.sqrt());
                }
            }
            Ok(())
        },
    )?;
    Ok((ends, weights))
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
    let mut edges: Edges<W> = (Vec::new(), Vec::new());
    memory::reserve(&mut edges.0, total.load(Relaxed))?;
    memory::reserve(&mut edges.1, total.load(Relaxed))?;
    edges.extend(parts.into_iter().flatten());
    Ok(edges)
}
