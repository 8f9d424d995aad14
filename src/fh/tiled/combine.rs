//! Stitches neighbouring blocks' remainders together, and contracts the result.

use super::contraction::Contraction;
use super::partition::Partition;
use super::remainder::{Remainder, SeamPixel};
use super::stitched::{Stitched, first_nodes};
use crate::base::error::{Result, at_most};
use crate::base::memory::{self, Buffer};
use crate::base::parallel;
use crate::base::shape::{Block, Shape};
use crate::base::weight::Weight;
use crate::fh::core::forest::{Component, Forest, Size};
use crate::fh::core::merging::Merging;
use crate::fh::core::predicate::Criterion;
use crate::fh::core::segmentation::Segmentation;
use crate::graph::grid::is_seam;
use crate::graph::{Edge, MOST_VERTICES};
use crate::primitives::sort::sort_by_integer;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Combines the remainders of blocks that fill `block`, which lies in the picture `whole`. The
/// result has a number for each of their nodes, one remainder after another.
pub fn combine<W: Weight>(
    children: &[&Remainder<W>],
    block: Block,
    whole: Block,
    criterion: &Criterion,
    threads: usize,
) -> Result<Contraction<W>> {
    let is_small = u32::try_from(block.grown([0; 3], [1; 3], whole).pixels()).is_ok();
    let combine = if is_small { combine_counting::<W, u32> } else { combine_counting::<W, u64> };
    combine(children, block, whole, criterion, threads)
}

/// Sizes are counted in `N`.
fn combine_counting<W: Weight, N: Size>(
    children: &[&Remainder<W>],
    block: Block,
    whole: Block,
    criterion: &Criterion,
    threads: usize,
) -> Result<Contraction<W>> {
    let vertices = children.iter().map(|child| child.nodes.len()).sum();
    at_most(MOST_VERTICES, vertices, "unfinished regions")?;
    let ((stitches, mut seam), forest) = parallel::join(
        || stitch(children, block, whole),
        || node_forest::<W, N>(children, vertices),
    )?;
    let graph = Stitched::new(children, stitches, vertices, threads)?;
    let seam_nodes = memory::collect(seam.iter().map(|pixel| pixel.node))?;
    let merging = Merging::new(&graph, forest, &seam_nodes, None)?;
    let partition = Partition::new(Segmentation::new(&graph, merging, criterion)?, criterion)?;

    let memberships = partition.memberships();
    let firsts = first_pixels(children, &partition)?;
    let links = if seam.is_empty() { Vec::new() } else { graph.undecided_links(memberships)? };
    seam.iter_mut().for_each(|pixel| pixel.node = memberships[pixel.node as usize].region());
    let first = |region: usize| firsts[region];
    let by_region = Contraction::new(&partition, &links, seam, first, |rank| rank)?;
    Ok(Contraction { numbers: partition.into_values(&by_region.numbers)?, ..by_region })
}

/// Each node starts as a component, in the state that its own block left it in.
fn node_forest<W: Weight, N: Size>(
    children: &[&Remainder<W>],
    nodes: usize,
) -> Result<Forest<W, N>> {
    Forest::new(nodes, |components| {
        let shares = parallel::split(components, children.iter().map(|child| child.nodes.len()));
        parallel::for_each(shares.into_iter().zip(children), |(components, child)| {
            for (component, node) in components.iter_mut().zip(child.nodes.iter()) {
                *component = Component { size: N::from_count(node.size), internal: node.internal };
            }
            Ok(())
        })
    })
}

/// The first pixel of each region.
fn first_pixels<W: Weight>(
    children: &[&Remainder<W>],
    partition: &Partition<W>,
) -> Result<Buffer<u64>> {
    let mut firsts = Buffer::filled(partition.regions.len(), u64::MAX)?;
    let shared = &*AtomicU64::from_mut_slice(&mut firsts);
    parallel::for_each(children.iter().zip(first_nodes(children)), |(child, first_node)| {
        let memberships = &partition.memberships()[first_node as usize..];
        for (node, membership) in child.nodes.iter().zip(memberships) {
            let first = &shared[membership.region() as usize];
            // Nearly all nodes come later, and reading is much cheaper than the update.
            if node.first < first.load(Relaxed) {
                first.fetch_min(node.first, Relaxed);
            }
        }
        Ok(())
    })?;
    Ok(firsts)
}

/// Returns an edge of weight 0 between any two nodes that share a pixel, and the seam of `block`.
fn stitch<W: Weight>(
    children: &[&Remainder<W>],
    block: Block,
    whole: Block,
) -> Result<(Vec<Edge<W>>, Vec<SeamPixel>)> {
    let (mut seam, mut stitches) = (Vec::new(), Vec::new());
    memory::reserve(&mut seam, children.iter().map(|child| child.seam.len()).sum())?;
    for (child, first_node) in children.iter().zip(first_nodes(children)) {
        seam.extend(child.seam.iter().map(|&own| SeamPixel { node: first_node + own.node, ..own }));
    }
    sort_by_integer(&mut seam, |shared| shared.pixel)?;
    memory::reserve(&mut stitches, seam.len())?;
    seam.dedup_by(|next, kept| {
        let is_shared = { next.pixel } == { kept.pixel };
        if is_shared {
            stitches.push(Edge { weight: W::zero(), id: 0, ends: [kept.node, next.node] });
        }
        is_shared
    });
    let shape = Shape::from(whole.end);
    seam.retain(|shared| {
        let position = shape.position(shared.pixel as usize);
        (0..3).any(|axis| is_seam(block, axis, position[axis]))
    });
    Ok((stitches, seam))
}

#[cfg(test)]
mod tests {
    use super::super::remainder::{Link, Node};
    use super::*;
    use crate::fh::core::predicate::Rule;

    #[test]
    fn sizes_count_beyond_32_bits() {
        const HALF: u64 = 3_000_000_000;
        let half = |nodes: &[Node<f32>], links: &[Link<f32>]| Remainder {
            nodes: Buffer::collect(nodes.iter().copied()).unwrap(),
            links: Link::bucket(links).unwrap(),
            seam: vec![SeamPixel { pixel: HALF, node: 0 }],
        };
        let node = |first, size| Node { size, first, internal: 0.0 };
        // One row is flat but for its last pixel, which differs by 1.
        let left = half(&[node(0, HALF)], &[]);
        let right =
            half(&[node(HALF, HALF), node(2 * HALF, 1)], &[Link::new(1.0, [0, 1], 0, true)]);
        let whole = Block { start: [0; 3], end: [1, 1, 2 * HALF as usize + 1] };
        for (k, firsts) in [(5.9e9, vec![0, 2 * HALF]), (6.1e9, vec![0])] {
            let criterion = Criterion::new(k, Rule::Paper, 0);
            let mut found =
                combine(&[&left, &right], whole, whole, &criterion, 1).unwrap().finished;
            found.sort_unstable();
            assert_eq!(found, firsts);
        }
    }
}
