//! Finds neighbours in a k-d tree.

use super::lists::{Lists, Neighbourhoods, part_len};
use crate::base::error::{Result, ensure};
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::graph::MOST_EDGES;
use crate::primitives::kdtree::{Found, KdTree};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A radius may give this many edges per point, or [`EDGES_ALWAYS_ALLOWED`] in all.
const MOST_EDGES_PER_POINT: usize = 128;
const EDGES_ALWAYS_ALLOWED: usize = 1 << 24;

fn search<W: Weight>(tree: &KdTree<W>, place: usize, found: &mut Found<W>) -> Result<()> {
    // In many dimensions, one search may read every point.
    parallel::check()?;
    vectorized!(simd => tree.search(simd, place, found))
}

/// Lists the `count` nearest neighbours of each point that has no list yet.
pub fn nearest<W: Weight>(all: &mut Neighbourhoods<W>, count: usize) -> Result<()> {
    let is_unlisted = all.is_unlisted();
    let unlisted = (0..all.len() as u32).filter(|&point| is_unlisted(point)).count();
    if unlisted == 0 {
        return Ok(());
    }
    let tree = KdTree::new(all.points, all.dims)?;
    let mut places = Buffer::stale(unlisted)?;
    let wanted = (0..tree.len()).filter(|&place| is_unlisted(tree.index(place)));
    places.iter_mut().zip(wanted).for_each(|(slot, place)| *slot = place as u32);
    drop(is_unlisted);
    let parts = parallel::map(places.chunks(part_len(unlisted)), |places| {
        let mut lists = Lists::new(places.len(), count)?;
        let mut found = Found::new(count, W::infinity(), all.dims)?;
        for place in places.iter().map(|&place| place as usize) {
            search(&tree, place, &mut found)?;
            let farthest = found.squared_distances().iter().copied().fold(W::zero(), W::greater);
            let neighbours = found.indices();
            lists
                .push(tree.index(place), farthest.key(), neighbours.len())?
                .copy_from_slice(neighbours);
        }
        Ok(lists)
    })?;
    tree.release();
    places.release();
    all.add(parts)
}

/// Lists each point's neighbours within `radius`.
pub fn within<W: Weight>(all: &mut Neighbourhoods<W>, radius: f64) -> Result<()> {
    const SAMPLES: usize = 128;
    /// Threads add up their links this often.
    const TALLIED_TOGETHER: usize = 64;
    let tree = KdTree::new(all.points, all.dims)?;
    // A little more than the radius, so that rounding its square loses no point.
    let reach = W::nearest(radius * radius * (1.0 + 1e-6));
    let most = (MOST_EDGES_PER_POINT * tree.len()).clamp(EDGES_ALWAYS_ALLOWED, MOST_EDGES);
    // Each edge is two links, one from either end.
    let check = |links: usize| {
        ensure!(
            links / 2 <= most,
            "Neighbours::Within {radius} links the {} points by more than {most} edges: use a smaller \
             one, or Neighbours::Nearest",
            tree.len()
        );
        Ok(())
    };

    // A sample shows a hopeless radius before any memory is spent on it.
    let (step, mut found) =
        (tree.len().div_ceil(SAMPLES), Found::new(usize::MAX, reach, all.dims)?);
    let mut estimate = 0;
    for place in (0..tree.len()).step_by(step) {
        search(&tree, place, &mut found)?;
        estimate += found.indices().len() * step;
        check(estimate / 2)?;
    }

    let total = AtomicUsize::new(0);
    let parts = parallel::map(parallel::ranges(tree.len(), part_len(tree.len())), |places| {
        let mut lists = Lists::new(places.len(), estimate.div_ceil(tree.len()))?;
        let (mut found, mut tallied) = (Found::new(usize::MAX, reach, all.dims)?, 0);
        for place in places.clone() {
            search(&tree, place, &mut found)?;
            found.retain(|squared| squared.widen().sqrt() <= radius);
            let neighbours = found.indices();
            // Whoever is within the radius of a point has that point for a neighbour too.
            lists
                .push(tree.index(place), W::infinity().key(), neighbours.len())?
                .copy_from_slice(neighbours);
            if (places.end - 1 - place) % TALLIED_TOGETHER == 0 {
                let new = lists.links() - std::mem::replace(&mut tallied, lists.links());
                check(total.fetch_add(new, Relaxed) + new)?;
            }
        }
        lists.trimmed()
    })?;
    tree.release();
    all.add(parts)
}
