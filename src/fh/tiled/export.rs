//! Finds a tile's undecided edges, and restates them in the whole picture's indices.

use super::contraction::Contraction;
use super::crossing::crossing;
use super::link_set::{Candidate, Candidates, LinkSet, Precedence};
use super::partition::Partition;
use super::prune::Pruned;
use super::remainder::SeamPixel;
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::simd::prefetch_range;
use crate::base::weight::Weight;
use crate::graph::grid::{Mosaic, TileGraph};

/// Pixels whose edges are read in all directions before moving on, so that the edges between two
/// regions reach the [`LinkSet`] close together.
const STRIP: usize = 1024;

/// Contracts a tile, and also returns the region of each of its pixels.
pub fn export<W: Weight, P: Precedence>(
    pruned: &Pruned<W>,
    whole: Block,
    partition: &Partition<W>,
) -> Result<(Contraction<W>, Mosaic)> {
    let (tile, memberships) = (&pruned.graph, partition.memberships());
    let (width, whole_pixels) = (tile.block.width() as u32, whole.pixels() as u64);
    let mut row_starts = Buffer::stale(tile.block.pixels() / tile.block.width())?;
    let row_starts = &mut *row_starts;
    (row_starts.iter_mut().zip(tile.block.rows()))
        .for_each(|(start, row)| *start = whole.index(row) as u64);
    let row_starts = &*row_starts;
    let in_whole =
        move |pixel: u32| row_starts[(pixel / width) as usize] + u64::from(pixel % width);
    let mut first_ranks = [0; 16];
    for (first, direction) in first_ranks.iter_mut().zip(&tile.directions) {
        *first = direction.step_index as u64 * whole_pixels;
    }
    // Within the tile, an edge's id serves as its rank.
    let rank = move |id: u64| {
        let (direction, pixel) = TileGraph::<W>::locate(id as u32);
        first_ranks[direction] + in_whole(pixel)
    };

    let mut firsts = Buffer::stale(partition.regions.len())?;
    let firsts = &mut *firsts;
    let runs = partition.region_runs()?;
    runs.visit_backward(|pixel, region| firsts[region as usize] = pixel)?;
    let seam = memory::collect(pruned.seam.iter().map(|&pixel| SeamPixel {
        pixel: in_whole(pixel),
        node: memberships[pixel as usize].region(),
    }))?;
    let links =
        (!seam.is_empty()).then(|| undecided_edges::<W, P>(pruned, partition)).transpose()?;
    let first = |region: usize| in_whole(firsts[region]);
    Ok((Contraction::new(partition, links.as_slice(), seam, first, rank)?, tile.mosaic(runs)))
}

fn undecided_edges<W: Weight, P: Precedence>(
    pruned: &Pruned<W>,
    partition: &Partition<W>,
) -> Result<Candidates<P>> {
    let (tile, memberships) = (&pruned.graph, partition.memberships());
    let crossing = crossing(pruned, &pruned.kept, partition.padded_memberships())?;
    // A pair of regions comes up again a row or a slice later.
    let reach = tile.directions.iter().map(|direction| direction.offset).fold(STRIP, usize::max);
    let mut links = LinkSet::new(bits::count(&crossing), reach * tile.directions.len() / 2)?;
    let (mut undecided, mut pixels) = ([0; STRIP / WORD], [0; STRIP]);
    for strip in parallel::ranges(memberships.len(), STRIP) {
        for (index, direction) in tile.directions.iter().enumerate() {
            let seconds = &memberships[direction.offset..];
            let len = strip.end.min(seconds.len()).saturating_sub(strip.start);
            let undecided = &mut undecided[..len.div_ceil(WORD)];
            let first_word = index * tile.words() + strip.start / WORD;
            undecided.copy_from_slice(&crossing[first_word..][..undecided.len()]);
            partition.keep_undecided(strip.start, direction.offset, undecided);
            let count = bits::positions(undecided, strip.start as u32, &mut pixels);
            let (firsts, weights) =
                (&memberships[..seconds.len()], &tile.weights(index)[..seconds.len()]);
            // By now the weights have left the cache.
            prefetch_range(weights, strip.end..strip.end + STRIP);
            links.extend(pixels[..count].iter().map(move |&pixel| {
                let (pixel, id) = (pixel as usize, TileGraph::<W>::id(index, pixel as usize));
                Candidate::new([firsts[pixel], seconds[pixel]], P::new(weights[pixel], id.into()))
            }));
        }
    }
    Ok(links.finish())
}
