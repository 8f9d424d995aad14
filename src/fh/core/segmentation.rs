//! The whole algorithm on one graph: merging, the sweep, and the labels.

use super::forest::{Component, Forest, Size, ancestor};
use super::invariants::{check_merged, check_swept};
use super::lightest::join_lightest;
use super::merging::Merging;
use super::predicate::Criterion;
use super::sweep::{doubt, sweep};
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::weight::Weight;
use crate::graph::Graph;

/// Segments a whole graph.
pub fn label_graph<W: Weight>(graph: &impl Graph<W>, criterion: &Criterion) -> Result<Vec<i32>> {
    let lone = Component { size: 1u32, internal: W::zero() };
    let mut forest = Forest::new(graph.vertices(), |components| {
        components.fill(lone);
        Ok(())
    })?;
    join_lightest(graph, &mut forest, criterion.lone_limit())?;
    let merging = Merging::new(graph, forest, &[], None)?;
    let segmentation = Segmentation::new(graph, merging, criterion)?;
    let mut labels = memory::collect(segmentation.components().iter().map(|&c| c as i32))?;
    segmentation.label(bytemuck::cast_slice_mut(&mut labels))?;
    Ok(labels)
}

/// A graph, or a part of one, after merging and the sweep.
pub struct Segmentation<W, N> {
    /// Each vertex's [numbered](Forest::into_numbered) component, followed by padding.
    pub padded_components: Buffer<u32>,
    pub vertices: usize,
    /// A forest whose vertices are the components, and whose trees are the regions.
    pub regions: Forest<W, N>,
    /// The [`doubt`]s of each of its roots. A whole graph has none.
    pub doubts: Buffer<u8>,
}

impl<W: Weight, N: Size> Segmentation<W, N> {
    /// Finishes merging and then sweeps, as far as the graph's own edges decide.
    pub fn new(
        graph: &impl Graph<W>,
        merging: Merging<W, N>,
        criterion: &Criterion,
    ) -> Result<Self> {
        let forest = merging.finish(graph, criterion)?;
        let open = forest.open_count();
        let (padded_components, regions) = forest.into_numbered()?;
        let mut doubts = Buffer::filled(regions.vertices(), 0)?;
        doubts[1..=open].fill(doubt::OPEN);
        let mut result = Self { padded_components, vertices: graph.vertices(), regions, doubts };
        if cfg!(debug_assertions) {
            check_merged(graph, &result, criterion)?;
        }
        sweep(graph, &mut result, criterion.min_size)?;
        result.regions.flatten();
        if cfg!(debug_assertions) {
            check_swept(graph, &result, criterion.min_size)?;
        }
        Ok(result)
    }

    /// Each vertex's component.
    pub fn components(&self) -> &[u32] {
        &self.padded_components[..self.vertices]
    }

    /// Replaces edges' ends by the roots of their regions, or during the sweep by something near.
    #[inline(never)]
    pub fn find_regions(&self, ends: [&mut [u32]; 2]) {
        let (components, parents) = (self.components(), self.regions.parents());
        for ends in ends {
            ends.iter_mut().for_each(|end| *end = components[*end as usize]);
            ends.iter_mut().for_each(|end| *end = ancestor(parents, *end));
        }
    }

    /// Replaces `components` of a whole graph by their labels, which count from 1 in the order in
    /// which the regions come up. Masked vertices get 0.
    pub fn label(&self, components: &mut [u32]) -> Result<()> {
        debug_assert!(self.doubts.iter().all(|&doubts| doubts == 0));
        let mut by_root = Buffer::filled(self.regions.vertices(), 0)?;
        let (roots, labels, mut count) = (self.regions.parents(), &mut *by_root, 0);
        for component in components {
            let root = roots[*component as usize] as usize;
            if labels[root] == 0 && root != 0 {
                count += 1;
                labels[root] = count;
            }
            *component = labels[root];
        }
        Ok(())
    }
}
