//! Screens a tile's edges where they lie, once its pixels have labels.
//!
//! An edge within one label does nothing. Nor does a-c if b has the label of a, and b-c comes
//! earlier: it could only repeat what b-c has decided for the same two labels.

use super::detours::NearEdge;
use super::prune::Pruned;
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::{store, vectorized};
use crate::base::weight::Weight;
use crate::graph::grid::{BitPlanes, Shifted, TileGraph, WORDS_AT_ONCE};

/// Those of `edges` that may still do something. `labels` end in a [`WORD`] of slack.
pub fn crossing<W: Weight>(
    pruned: &Pruned<W>,
    edges: &[u64],
    labels: &[u32],
) -> Result<Buffer<u64>> {
    let (words, is_within) = (pruned.graph.words(), equal_ends(&pruned.graph, labels)?);
    let is_within = |edge: NearEdge| is_within.shifted(edge.direction, edge.first);
    let mut crossing = Buffer::stale(edges.len() + WORDS_AT_ONCE)?;
    for (direction, around) in pruned.facts.detours.around.iter().enumerate() {
        let sides = around.triangles.iter().map(|triangle| triangle.sides);
        let repeats: Vec<_> = (sides.flat_map(|[ab, bc]| [[ab, bc], [bc, ab]]))
            .map(|[within, other]| [is_within(within.edge), pruned.facts.precedes(other)])
            .collect();
        let ac = is_within(NearEdge { direction, first: 0 });
        let crossing = &mut crossing[direction * words..];
        vectorized!(simd => for word in (0..words).step_by(WORDS_AT_ONCE) {
            let mut is_needless = ac.read(simd, word);
            for conditions in &repeats {
                is_needless |= Shifted::all(simd, conditions, word);
            }
            store(!is_needless, crossing, word);
        });
    }
    crossing.truncate(edges.len());
    vectorized!(crossing.iter_mut().zip(edges).for_each(|(crossing, edge)| *crossing &= edge));
    Ok(crossing)
}

/// For each direction, the edges whose ends have equal labels.
fn equal_ends<W: Weight>(graph: &TileGraph<W>, labels: &[u32]) -> Result<BitPlanes> {
    let mut planes = BitPlanes::stale(graph, graph.directions.len())?;
    let out = planes.words_mut();
    vectorized!(simd => for word in 0..graph.words() {
        let from = &labels[word * WORD..];
        for (index, direction) in graph.directions.iter().enumerate() {
            // Further on, no edge ends within the tile.
            if let Some(to) = from.get(direction.offset..direction.offset + WORD) {
                out[index * graph.words() + word] = bits::equal(simd, from, to);
            }
        }
    });
    Ok(planes)
}
