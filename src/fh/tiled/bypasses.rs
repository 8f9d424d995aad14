//! Searches for *bypasses*: paths of lighter edges, of any length, between an edge's ends.
//!
//! An edge that has one is not in the minimum spanning tree. Missing one costs only time, so the
//! search stays near each edge, and works on *levels*: weights rounded down to a byte. A vector
//! holds four times as many of those, and a lower level always means a lighter edge.

use super::detours::{Detours, Triangle};
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::simd::{load, store, vectorized};
use crate::base::weight::Weight;
use crate::graph::grid::TileGraph;
use fearless_simd::{prelude::*, u8x64};

/// Each round builds on the paths of the one before. A fourth would find too few to pay.
const ROUNDS: usize = 3;
/// Those around the edges that leave a pixel of a picture.
const MOST_TRIANGLES: usize = 12;
/// With fewer pixels in one step, bounds checks would cost more than the search.
const AT_ONCE: usize = 4 * WORD;

/// Eight levels for each doubling of weight, from about a millionth to about 4000.
#[inline(always)]
fn level<W: Weight>(weight: W) -> u8 {
    let leading_bits = |key: u32| (key >> 20) as i16;
    (leading_bits(weight.key()) - leading_bits(1e-6f32.key())).clamp(0, 255) as u8
}

/// Clears the bits of those `edges` for which it finds a bypass.
pub fn clear_bypassed<W: Weight>(
    tile: &TileGraph<W>,
    detours: &Detours,
    edges: &mut [u64],
) -> Result<()> {
    // A volume has too many triangles for the search to pay, and a flat picture too few edges.
    let count: usize = detours.around.iter().map(|around| around.triangles.len()).sum();
    if !(1..=MOST_TRIANGLES).contains(&count) || bits::count(edges) < tile.block.pixels() / 2 {
        return Ok(());
    }
    let mut levels = Buffer::stale(tile.all_weights().len() + AT_ONCE)?;
    let pairs = levels.iter_mut().zip(tile.all_weights());
    vectorized!(pairs.for_each(|(slot, &weight)| *slot = level(weight)));

    let sides = |triangle: &Triangle| triangle.sides.map(|side| side.edge.start(tile));
    let triangles: Vec<Vec<_>> =
        detours.around.iter().map(|around| around.triangles.iter().map(sides).collect()).collect();
    for _ in 0..ROUNDS {
        // The diagonals go first, because their levels fall the most.
        for (direction, edges) in edges.chunks_mut(tile.words()).enumerate().rev() {
            parallel::check()?;
            let (own, triangles) = (tile.plane_start(direction), &triangles[direction]);
            vectorized!(simd => lower(simd, &mut levels, own, triangles, edges));
        }
    }
    Ok(())
}

/// Lets each edge of one direction stand for the best path so far between its ends: its level falls
/// to that of the higher side of any triangle. If it does fall, its bit is cleared.
///
/// `own` is where the direction's levels start, and `triangles` has the same for their two sides.
#[inline(always)]
fn lower<S: Simd>(
    simd: S,
    levels: &mut [u8],
    own: usize,
    triangles: &[[usize; 2]],
    edges: &mut [u64],
) {
    for (words, pixel) in edges.chunks_mut(AT_ONCE / WORD).zip((0..).step_by(AT_ONCE)) {
        let mut lowest = [u8x64::splat(simd, u8::MAX); AT_ONCE / WORD];
        for sides in triangles {
            let [ab, bc] = sides.map(|side| &levels[side + pixel..][..AT_ONCE]);
            for (lowest, at) in lowest.iter_mut().zip((0..).step_by(WORD)) {
                let (ab, bc): (u8x64<S>, u8x64<S>) = (load(simd, ab, at), load(simd, bc, at));
                *lowest = lowest.min(ab.max(bc));
            }
        }
        // The last step may have fewer words, and must leave the margin after them as it is.
        let own = levels[own + pixel..][..AT_ONCE].as_chunks_mut::<WORD>().0;
        for ((word, own), lowest) in words.iter_mut().zip(own).zip(lowest) {
            let before = u8x64::load_array(simd, *own);
            *word &= before.simd_le(lowest).to_bitmask();
            store(before.min(lowest), own, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::image::{Image, Scale};
    use crate::graph::grid::{Grid, steps};
    use crate::primitives::features::Features;

    /// The graph of a noisy picture, in which one pixel of 23 is masked.
    fn noisy_tile(shape: [usize; 2]) -> TileGraph<f32> {
        let noise = |index: u64| (index.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8;
        let values: Vec<u8> = (0..(shape[0] * shape[1]) as u64).map(noise).collect();
        let mask: Vec<u8> = (0..values.len()).map(|pixel| u8::from(pixel % 23 > 0)).collect();
        let image = Image { mask: Some(&mask), ..Image::new(&values, shape, 1).unwrap() };
        let whole = image.shape.block();
        let grid = Grid::new(Features::plain(&image, Scale::NONE), whole, steps(2, [1.0; 3]));
        grid.tile(whole).unwrap()
    }

    /// Whether edges below `weight` lead from one end to the other, by a plain search.
    fn has_bypass(edges: &[(f32, [usize; 2])], weight: f32, [from, to]: [usize; 2]) -> bool {
        let mut reached = std::collections::BTreeSet::from([from]);
        loop {
            let before = reached.len();
            for (_, ends) in edges.iter().filter(|edge| edge.0 < weight) {
                if ends.iter().any(|end| reached.contains(end)) {
                    reached.extend(ends);
                }
            }
            if reached.contains(&to) || reached.len() == before {
                return reached.contains(&to);
            }
        }
    }

    #[test]
    fn most_edges_with_a_bypass_are_cleared_and_no_others() {
        for shape in [[16, 16], [19, 17], [2, 131], [150, 2], [70, 3]] {
            let tile = noisy_tile(shape);
            let (mut places, mut edges) = (Vec::new(), Vec::new());
            for (index, direction) in tile.directions.iter().enumerate() {
                for (pixel, &weight) in tile.weights(index).iter().enumerate() {
                    if weight.is_finite() {
                        places.push((index * tile.padded_len() + pixel) as u32);
                        edges.push((weight, [pixel, pixel + direction.offset]));
                    }
                }
            }
            let mut left = vec![u64::MAX; tile.directions.len() * tile.words()];
            clear_bypassed(&tile, &Detours::new(&tile), &mut left).unwrap();

            let (mut cleared, mut bypassed) = (0, 0);
            for (&place, &(weight, ends)) in places.iter().zip(&edges) {
                let (is_cleared, is_bypassed) =
                    (!bits::contains(&left, place), has_bypass(&edges, weight, ends));
                assert!(is_bypassed || !is_cleared, "{ends:?} in {shape:?}");
                cleared += usize::from(is_cleared);
                bypassed += usize::from(is_bypassed);
            }
            assert!(10 * cleared > 8 * bypassed, "{cleared} of {bypassed} in {shape:?}");
        }
    }
}
