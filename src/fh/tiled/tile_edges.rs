//! A pruned tile's edges, bucketed for the engine.

use super::crossing::crossing;
use super::prune::Pruned;
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::prefetch_range;
use crate::base::weight::Weight;
use crate::graph::buckets::{Batch, Bounds, Buckets, Grain};
use crate::graph::columns::{Columns, HANDFUL};
use crate::graph::grid::TileGraph;
use crate::graph::{Edge, Graph, Phase};
use bytemuck::{Pod, Zeroable};

/// Up to here, a coarse bucket holds about one batch.
const MOST_COARSE_PIXELS: usize = 5000;

/// A bucket's record of an edge. Its ends follow from its id.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Entry<Raw> {
    weight: Raw,
    id: u32,
}

/// One class of a tile's edges.
pub struct TileBuckets<W: Weight>(Buckets<Entry<W::Raw>>);

impl<W: Weight> TileBuckets<W> {
    pub fn needed(pruned: &Pruned<W>) -> Result<Self> {
        bucket(&pruned.graph, &pruned.needed).map(Self)
    }

    /// Only those that may still do something, given each pixel's root.
    pub fn held_back(pruned: &Pruned<W>, roots: &[u32]) -> Result<Self> {
        let Pruned { graph, kept, needed, .. } = pruned;
        let held_back = Buffer::collect(kept.iter().zip(needed.iter()).map(|(k, n)| k & !n))?;
        bucket(graph, &crossing(pruned, &held_back, roots)?).map(Self)
    }
}

/// The [`Graph`] of a tile: its sure edges, and the classes that have been bucketed so far.
pub struct TileEdges<'a, W: Weight> {
    pub pruned: &'a Pruned<W>,
    pub needed: Option<&'a TileBuckets<W>>,
    /// The held-back edges once merging wants them, or those that the sweep reads.
    pub own: Option<TileBuckets<W>>,
}

impl<'a, W: Weight> TileEdges<'a, W> {
    pub fn new(pruned: &'a Pruned<W>, needed: &'a TileBuckets<W>) -> Self {
        Self { pruned, needed: Some(needed), own: None }
    }

    fn lists(&self) -> impl Iterator<Item = &Buckets<Entry<W::Raw>>> {
        self.needed.into_iter().chain(&self.own).map(|list| &list.0)
    }
}

/// Buckets the edges whose bits are set.
fn bucket<W: Weight>(tile: &TileGraph<W>, chosen: &[u64]) -> Result<Buckets<Entry<W::Raw>>> {
    let lists = memory::try_collect(chosen.chunks(tile.words()).map(bits::all_positions))?;
    let strides = lists.iter().enumerate().flat_map(|(direction, pixels)| {
        let weights: &[W::Raw] = bytemuck::cast_slice(tile.weights(direction));
        let entry = move |&pixel: &u32| Entry {
            weight: weights[pixel as usize],
            id: TileGraph::<W>::id(direction, pixel as usize),
        };
        pixels.chunks(4 * STRIDE).map(move |pixels| pixels.iter().map(entry))
    });
    let grain = if tile.block.pixels() > MOST_COARSE_PIXELS { Grain::Fine } else { Grain::Coarse };
    Buckets::fill(grain, strides, |entry| bytemuck::cast::<_, W>(entry.weight).key(), |entry| entry)
}

impl<W: Weight> Graph<W> for TileEdges<'_, W> {
    fn vertices(&self) -> usize {
        self.pruned.graph.block.pixels()
    }

    fn bounds(&self) -> Vec<&Bounds> {
        self.lists().map(|list| &list.bounds).collect()
    }

    fn handfuls(
        &self,
        batch: &Batch,
        _: Phase,
    ) -> impl Iterator<Item = impl FnOnce(&mut Columns<W>)> {
        let unpack = |&Entry { weight, id }| {
            let (direction, pixel) = TileGraph::<W>::locate(id);
            Edge {
                weight: bytemuck::cast::<W::Raw, W>(weight),
                id,
                ends: [pixel, direction as u32],
            }
        };
        self.lists().flat_map(|list| list.handfuls(batch)).map(move |handful| {
            move |columns: &mut Columns<W>| {
                columns.extend(handful.iter().map(unpack));
                columns.follow_directions(handful.len(), &self.pruned.graph.offsets);
            }
        })
    }

    /// Leaves out direction 0, whose sure edges make up the chains.
    fn for_sure_edges(&self, mut join: impl FnMut(&[Edge<W>])) -> Result<()> {
        let (mut pixels, mut edges) = ([0; HANDFUL], [Edge::zeroed(); HANDFUL]);
        let Pruned { graph, sure, .. } = self.pruned;
        // All directions go together, so that the forest passes through the cache only once.
        for words in parallel::ranges(graph.words(), HANDFUL / WORD) {
            parallel::check()?;
            for (direction, sure) in sure.chunks(graph.words()).enumerate().skip(1) {
                let (weights, offset) = (graph.weights(direction), graph.offsets[direction]);
                prefetch_range(weights, words.end * WORD..words.end * WORD + HANDFUL);
                let first = (words.start * WORD) as u32;
                let count = bits::positions(&sure[words.clone()], first, &mut pixels);
                for (edge, &pixel) in edges.iter_mut().zip(&pixels[..count]) {
                    (edge.weight, edge.ends) = (weights[pixel as usize], [pixel, pixel + offset]);
                }
                join(&edges[..count]);
            }
        }
        Ok(())
    }

    /// The sweep takes only edges of the minimum spanning tree, which are all among the needed.
    fn narrowed(&self, small: Option<&[u64]>) -> Result<Option<Self>> {
        let Pruned { graph, needed, .. } = self.pruned;
        let Some(small) = small else { return Ok(Some(Self { own: None, ..*self })) };
        let mut chosen = needed.copy()?;
        for (direction, chosen) in graph.directions.iter().zip(chosen.chunks_mut(graph.words())) {
            let words = (graph.block.pixels() - direction.offset).div_ceil(WORD);
            for (word, chosen) in chosen[..words].iter_mut().enumerate() {
                *chosen &= small[word] | bits::word_at(small, word * WORD + direction.offset);
            }
        }
        Ok(Some(Self { needed: None, own: Some(TileBuckets(bucket(graph, &chosen)?)), ..*self }))
    }
}
