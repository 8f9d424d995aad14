//! Contracts one tile of a grid graph.

use super::forest::{Component, Forest};
use super::link_set::{Candidate, Candidates, LinkSet, Turn};

use super::merge::Merging;
use super::outcome::Outcome;
use super::outline::Outlines;
use super::partition::Partition;
use super::piece::{Contraction, Pin};
use super::runs::Runs;
use super::threshold::Criterion;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::simd;
use crate::base::weight::Weight;
use crate::base::wide::WORD;

use crate::graph::grid::Grid;
use crate::graph::tile::TileGraph;
use crate::graph::tile_edges::{TileBuckets, TileEdges};
use bytemuck::Zeroable;

/// Pixels scanned in all directions before moving on, so that a pair of regions is still recent.
const SCAN: usize = 1024;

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
        let runs = Runs::new(graph.sure_links())?;
        let outlines =
            first.needs_perimeter().then(|| Outlines::new(pixels, graph.block.width(), &runs));
        if !graph.directions.is_empty() {
            forest.join_runs(runs, graph.weights(0))?;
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
            results.push(take(
                results.len(),
                tile,
                &pinned,
                Outcome::new(&edges, merging, criterion)?,
            )?);
        }
        Ok(results)
    }
}

/// Restates what a tile's partition leaves undecided in the whole picture's terms.
fn export<W: Weight, T: Turn>(
    tile: &TileGraph<W>,
    whole: Block,
    partition: &Partition<W>,
    pinned: &[u32],
    rows: &mut [&mut [i32]],
) -> Result<Contraction<W>> {
    let (places, width, whole_pixels) =
        (partition.places(), tile.block.width() as u32, whole.pixels() as u64);
    let row_starts: Vec<u64> = tile.block.rows().map(|row| whole.index(row) as u64).collect();
    let in_whole = |pixel: u32| row_starts[(pixel / width) as usize] + u64::from(pixel % width);
    let rank = |id: u64| {
        let (direction, pixel) = TileGraph::<W>::locate(id as u32);
        tile.directions[direction].number as u64 * whole_pixels + in_whole(pixel)
    };
    let mut leaders = Buffer::stale(partition.regions.len())?;
    let leaders = &mut *leaders;
    for (pixel, place) in places.iter().enumerate().rev() {
        leaders[place.region() as usize] = pixel as u32;
    }
    let first = |region: usize| in_whole(leaders[region]);
    let pins =
        pinned.iter().map(|&p| Pin { pixel: in_whole(p), node: places[p as usize].region() });
    let links =
        (!pinned.is_empty()).then(|| undecided_edges::<W, T>(tile, partition)).transpose()?;
    for (row, span) in rows.iter_mut().zip(tile.block.spans(tile.owned)) {
        row.iter_mut()
            .zip(&places[span])
            .for_each(|(region, place)| *region = place.region() as i32);
    }
    Contraction::new(partition, links.as_slice(), pins.collect(), first, rank)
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

fn undecided_edges<W: Weight, T: Turn>(
    tile: &TileGraph<W>,
    partition: &Partition<W>,
) -> Result<Candidates<T>> {
    let places = partition.places();
    // A pair of regions comes up again a row or a slice later.
    let reach = tile.directions.iter().map(|direction| direction.offset).fold(SCAN, usize::max);
    let mut links = LinkSet::new(tile.kept_count(), reach * tile.directions.len() / 2)?;
    let (mut undecided, mut pixels) = ([0; SCAN / WORD], [0; SCAN]);
    let mut candidates = [Candidate::zeroed(); SCAN];
    for part in parallel::ranges(places.len(), SCAN) {
        for (index, direction) in tile.directions.iter().enumerate() {
            let len = part.end.min(places.len() - direction.offset).saturating_sub(part.start);
            let undecided = &mut undecided[..len.div_ceil(WORD)];
            undecided.copy_from_slice(&tile.kept(index)[part.start / WORD..][..undecided.len()]);
            partition.keep_undecided(part.start, direction.offset, undecided);
            let count = simd::positions(undecided, part.start as u32, &mut pixels);
            let seconds = &places[direction.offset..];
            let (firsts, weights) =
                (&places[..seconds.len()], &tile.weights(index)[..seconds.len()]);
            for (candidate, &pixel) in candidates.iter_mut().zip(&pixels[..count]) {
                let (pixel, id) = (pixel as usize, TileGraph::<W>::id(index, pixel as usize));
                *candidate = Candidate::new(
                    [firsts[pixel], seconds[pixel]],
                    T::new(weights[pixel], id.into()),
                );
            }
            links.extend(&candidates[..count]);
        }
    }
    Ok(links.finish())
}
