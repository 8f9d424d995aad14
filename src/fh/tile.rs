//! Contracts one tile of a grid graph.

use super::chains::Chains;
use super::export::export;
use super::forest::{Component, Forest};
use super::merge::Merging;
use super::outcome::Outcome;
use super::outline::Outlines;
use super::partition::Partition;
use super::piece::Contraction;
use super::threshold::Criterion;
use crate::base::error::Result;
use crate::base::shape::Block;
use crate::base::weight::Weight;
use crate::graph::grid::Grid;
use crate::graph::tile::TileGraph;
use crate::graph::tile_edges::{TileBuckets, TileEdges};

/// A tile whose edges are weighed and bucketed, and whose sure joins are made.
pub struct Tile<W: Weight> {
    graph: TileGraph<W>,
    needed: TileBuckets<W>,
    pinned: Vec<u32>,
    merging: Merging<W, u32>,
}

impl<W: Weight> Tile<W> {
    /// The criteria differ in `k` alone, which ascends. The other methods take the same ones.
    pub fn new(grid: &Grid, owned: Block, criteria: &[Criterion]) -> Result<Self> {
        let (first, last) = (&criteria[0], &criteria[criteria.len() - 1]);
        let mut graph = grid.tile::<W>(owned)?;
        let pinned = graph.seam_pixels();
        graph.prune(first.lone_limit()..=last.lone_limit(), &pinned)?;
        let (needed, pixels) = (graph.needed()?, graph.block.pixels());
        let mut forest = Forest::new(pixels, |components| start(&graph, components))?;
        let chains = Chains::new(graph.sure_links())?;
        let outlines =
            first.needs_perimeter().then(|| Outlines::new(pixels, graph.block.width(), &chains));
        if !graph.directions.is_empty() {
            forest.join_chains(chains, graph.weights(0))?;
        }
        let edges = TileEdges { tile: &graph, parts: vec![&needed] };
        let merging = Merging::new(&edges, forest, &pinned, outlines.transpose()?)?;
        Ok(Self { graph, needed, pinned, merging })
    }

    /// Contracts the tile under each criterion, and writes each owned pixel's region to that
    /// criterion's rows.
    pub fn contract(
        self,
        criteria: &[Criterion],
        whole: Block,
        rows: &mut [Vec<&mut [i32]>],
    ) -> Result<Vec<Contraction<W>>> {
        self.outcomes(criteria, |layer, graph, pinned, outcome| {
            let partition = Partition::new(outcome, criteria[layer].min_size)?;
            let export = if size_of::<W>() == 4 { export::<W, u64> } else { export::<W, u128> };
            export(graph, whole, &partition, pinned, &mut rows[layer])
        })
    }

    /// Writes the labels of a tile that is the whole picture.
    pub fn label(self, criteria: &[Criterion], labels: &mut [&mut [i32]]) -> Result<()> {
        self.outcomes(criteria, |layer, _, _, outcome| {
            outcome.write(labels[layer]);
            Ok(())
        })
        .map(drop)
    }

    /// Each criterion takes up merging where the one before met its first refusal.
    fn outcomes<R>(
        self,
        criteria: &[Criterion],
        mut take: impl FnMut(usize, &TileGraph<W>, &[u32], Outcome<W, u32>) -> Result<R>,
    ) -> Result<Vec<R>> {
        let Self { graph: ref tile, needed, pinned, merging } = self;
        let (mut shared, mut results) = (Some(merging), Vec::new());
        while let Some(mut merging) = shared.take() {
            let criterion = &criteria[results.len()];
            let mut edges = TileEdges { tile, parts: vec![&needed] };
            let halt = merging.until_refusal(&edges, criterion)?;
            shared = (results.len() + 1 < criteria.len()).then(|| merging.copy()).transpose()?;
            let held_back = halt.map(|key| tile.held_back(key)).transpose()?;
            edges.parts.extend(&held_back);
            let outcome = Outcome::new(&edges, merging, criterion)?;
            results.push(take(results.len(), tile, &pinned, outcome)?);
        }
        Ok(results)
    }
}

/// Every pixel starts alone. Those that are masked, or owned by another tile, count for nothing.
fn start<W: Weight>(tile: &TileGraph<W>, components: &mut [Component<W, u32>]) {
    components.fill(Component { size: 1, internal: W::zero() });
    let mut counted = 0;
    for span in tile.block.spans(tile.owned).chain(std::iter::once(components.len()..0)) {
        components[counted..span.start].iter_mut().for_each(|component| component.size = 0);
        counted = span.end;
    }
    if let Some(mask) = &tile.mask {
        for (component, &included) in components.iter_mut().zip(mask.iter()) {
            component.size *= u32::from(included != 0);
        }
    }
}
