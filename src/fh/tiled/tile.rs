//! Runs the algorithm on one tile of a grid.

use super::contraction::Contraction;
use super::export::export;
use super::partition::Partition;
use super::prune::Pruned;
use super::tile_edges::{TileBuckets, TileEdges};
use crate::base::error::Result;
use crate::base::shape::Block;
use crate::base::weight::Weight;
use crate::fh::core::chains::Chains;
use crate::fh::core::forest::{Component, Forest};
use crate::fh::core::merging::Merging;
use crate::fh::core::perimeters::Perimeters;
use crate::fh::core::predicate::Criterion;
use crate::fh::core::segmentation::Segmentation;
use crate::graph::grid::{Grid, Mosaic, Runs};

/// A tile whose edges are weighed, pruned and bucketed, and whose sure edges are joined.
pub struct Tile<'a, W: Weight> {
    pruned: Pruned<W>,
    needed: TileBuckets<W>,
    merging: Merging<W, u32>,
    criteria: &'a [Criterion<'a>],
}

impl<'a, W: Weight> Tile<'a, W> {
    /// There is a criterion for each layer. They differ only in `k`, which ascends.
    pub fn new(grid: &Grid, owned: Block, criteria: &'a [Criterion]) -> Result<Self> {
        debug_assert!(criteria.is_sorted_by_key(|criterion| criterion.k));
        let (first, last) = (&criteria[0], &criteria[criteria.len() - 1]);
        let mut pruned =
            Pruned::new(grid.tile::<W>(owned)?, first.lone_limit()..=last.lone_limit())?;
        if last.k == 0.0 {
            pruned.drop_held_back();
        }
        let needed = TileBuckets::needed(&pruned)?;

        let (graph, block) = (&pruned.graph, pruned.graph.block);
        let mut forest = Forest::new(block.pixels(), |pixels| {
            start_alone(&pruned, pixels);
            Ok(())
        })?;
        let chains = Chains::new(pruned.sure_to_next())?;
        let perimeters = (first.needs_perimeter())
            .then(|| Perimeters::new(block.pixels(), block.width(), &chains))
            .transpose()?;
        if !graph.directions.is_empty() {
            forest.join_chains(chains, graph.weights(0));
        }
        let edges = TileEdges::new(&pruned, &needed);
        let merging = Merging::new(&edges, forest, &pruned.seam, perimeters)?;
        Ok(Self { pruned, needed, merging, criteria })
    }

    /// Contracts the tile for each layer, and also returns the region of each of its pixels.
    pub fn contract(self, whole: Block) -> Result<Vec<(Contraction<W>, Mosaic)>> {
        let criteria = self.criteria;
        // A weight and an edge's id fit in 64 bits if the weight is an `f32`.
        let export = if size_of::<W>() == 4 { export::<W, u64> } else { export::<W, u128> };
        self.segment_layers(|layer, pruned, segmentation| {
            let partition = Partition::new(segmentation, &criteria[layer])?;
            export(pruned, whole, &partition)
        })
    }

    /// Each layer's labels, for a tile that is the whole picture.
    pub fn label(self) -> Result<Vec<Mosaic>> {
        self.segment_layers(|_, pruned, segmentation| {
            let mut runs = Runs::new(&segmentation.padded_components, segmentation.vertices)?;
            segmentation.label(runs.values_mut())?;
            Ok(pruned.graph.mosaic(runs))
        })
    }

    /// Hands each layer's segmentation to `take`.
    ///
    /// Until one `k` refuses an edge, all larger ones make the same joins. So each layer starts
    /// from a copy of the one before, made at that layer's first refusal.
    fn segment_layers<R>(
        self,
        mut take: impl FnMut(usize, &Pruned<W>, Segmentation<W, u32>) -> Result<R>,
    ) -> Result<Vec<R>> {
        let Self { ref pruned, needed, merging, criteria } = self;
        let (mut next, mut results) = (Some(merging), Vec::new());
        while let Some(mut merging) = next.take() {
            let (layer, criterion) = (results.len(), &criteria[results.len()]);
            let mut edges = TileEdges::new(pruned, &needed);
            // At a `k` of 0, all edges of weight 0 are joined and no others, so no edge can go
            // around a frozen component.
            let has_halted = criterion.k > 0.0 && merging.until_refusal(&edges, criterion)?;
            next = (layer + 1 < criteria.len()).then(|| merging.copy()).transpose()?;
            if has_halted {
                edges.own = Some(TileBuckets::held_back(pruned, merging.roots())?);
            }
            results.push(take(layer, pruned, Segmentation::new(&edges, merging, criterion)?)?);
        }
        Ok(results)
    }
}

/// Makes each pixel a component. One that is masked, or that another tile owns, has size 0.
fn start_alone<W: Weight>(Pruned { graph, .. }: &Pruned<W>, pixels: &mut [Component<W, u32>]) {
    pixels.fill(Component { size: 1, internal: W::zero() });
    // The pixels of other tiles lie between the owned rows, and after the last.
    let mut gap_start = 0;
    for row in graph.block.spans(graph.owned).chain(std::iter::once(pixels.len()..0)) {
        pixels[gap_start..row.start].iter_mut().for_each(|pixel| pixel.size = 0);
        gap_start = row.end;
    }
    if let Some(mask) = &graph.mask {
        for (pixel, &included) in pixels.iter_mut().zip(mask.iter()) {
            pixel.size *= u32::from(included != 0);
        }
    }
}
