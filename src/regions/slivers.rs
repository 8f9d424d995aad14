//! Dissolves the thin regions that smoothing leaves along edges.

use super::borders::Tally;
use super::graph::{RegionGraph, squared_distance};
use super::runs::Regions;
use crate::base::error::Result;
use crate::base::image::Image;
use crate::base::labels::Labels;
use crate::base::shape::Block;
use crate::base::{memory, parallel};
use crate::primitives::color::Space;
use crate::primitives::features::whole_planes;

/// A blend may stray from the line between two colours by this share of their distance...
const STRAY_SHARE: f64 = 0.15;
/// ...plus this many grey levels, for noise.
const STRAY_LEVELS: f64 = 4.0;
/// Only the neighbours with the longest borders can be what a sliver blends.
const MOST_NEIGHBOURS: usize = 8;

impl Regions {
    /// Dissolves each region that is at most two pixels wide and whose colour lies between two
    /// neighbours'. It joins the nearer of them in colour. A thin line of its own colour stays.
    pub fn remove_slivers(&self, image: &Image) -> Result<Labels> {
        let planes = self.masking(image, |image| whole_planes(image, Space::Stored))?;
        let mut graph = RegionGraph::new(self, &planes, false)?;
        let solid_regions = self.solid()?;
        loop {
            // Slivers that have only joined one another are still slivers.
            let mut is_solid = memory::zeroed::<bool>(graph.len())?;
            graph
                .nodes
                .iter()
                .zip(&solid_regions)
                .for_each(|(&n, solid)| is_solid[n as usize] |= solid);
            let sides = graph.borders.iter().flat_map(|&Tally { pair: [a, b], count, .. }| {
                [(a, std::cmp::Reverse(count), b), (b, std::cmp::Reverse(count), a)]
            });
            let mut sides: Vec<_> = sides.filter(|side| !is_solid[side.0 as usize]).collect();
            sides.sort_unstable();
            let choose = |sides: &[(u32, _, u32)]| {
                let neighbours = sides.iter().take(MOST_NEIGHBOURS).map(|side| side.2);
                Some([sides[0].0, host(&graph, sides[0].0, neighbours)?])
            };
            let pairs: Vec<[u32; 2]> =
                sides.chunk_by(|a, b| a.0 == b.0).filter_map(choose).collect();
            if pairs.is_empty() {
                return graph.labels();
            }
            graph.unite(&pairs)?;
        }
    }

    /// Whether each region holds a square or cube three pixels wide, or as wide as the image is.
    fn solid(&self) -> Result<Vec<bool>> {
        let (regions, whole) = (self.spread(|region| region)?, self.shape.block());
        let extent = self.shape.dims.map(|len| len.min(3));
        let mut is_solid = memory::zeroed::<bool>(self.count() + 1)?;
        for ([z, y, _], runs) in whole.rows().zip(self.rows()) {
            parallel::check()?;
            if z + extent[0] > whole.end[0] || y + extent[1] > whole.end[1] {
                continue;
            }
            for run in runs {
                let first = run.pixels().start - runs[0].pixels().start;
                let mut corners = first..(first + run.pixels().len() + 1).saturating_sub(extent[2]);
                let is_filled = |x: usize| {
                    let cube = Block {
                        start: [z, y, x],
                        end: [z + extent[0], y + extent[1], x + extent[2]],
                    };
                    whole.spans(cube).flatten().all(|pixel| regions[pixel] == run.region)
                };
                let solid = &mut is_solid[run.region as usize];
                *solid = *solid || corners.any(is_filled);
            }
        }
        Ok(is_solid)
    }
}

/// The nearest-coloured of the neighbours that a node blends, and among equals the largest.
fn host(
    graph: &RegionGraph,
    node: u32,
    neighbours: impl Iterator<Item = u32> + Clone,
) -> Option<u32> {
    let colour = graph.colour(node);
    let is_blended =
        |&a: &u32| neighbours.clone().any(|b| blends(colour, graph.colour(a), graph.colour(b)));
    let preference = |&neighbour: &u32| {
        let distance = squared_distance(colour, graph.colour(neighbour));
        (distance.to_bits(), std::cmp::Reverse(graph.areas[neighbour as usize]))
    };
    neighbours.clone().filter(is_blended).min_by_key(preference)
}

/// Whether `colour` lies near the line segment from `a` to `b`.
fn blends(colour: &[f64], a: &[f64], b: &[f64]) -> bool {
    let (span, to_a, to_b) =
        (squared_distance(a, b), squared_distance(colour, a), squared_distance(colour, b));
    let along = ((span + to_a - to_b) / (2.0 * span.max(f64::MIN_POSITIVE))).clamp(0.0, 1.0);
    let stray = (1.0 - along) * to_a + along * to_b - along * (1.0 - along) * span;
    // A thin line darker or brighter than both sides is a feature, however strong the edge.
    let share = if 0.0 < along && along < 1.0 { STRAY_SHARE } else { 0.0 };
    stray.max(0.0).sqrt() <= share * span.sqrt() + STRAY_LEVELS
}
