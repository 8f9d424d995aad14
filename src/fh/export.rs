//! Restates what a tile leaves undecided in the whole picture's terms.

use super::link_set::{Candidate, Candidates, LinkSet, Turn};
use super::partition::Partition;
use super::piece::{Contraction, Pin};
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::weight::Weight;
use crate::graph::tile::TileGraph;
use bytemuck::Zeroable;

/// Pixels scanned in all directions before moving on, so that a pair of regions is still recent.
const SCAN: usize = 1024;

/// Also writes each owned pixel's region to `rows`. `T` holds a weight beside an edge's id.
pub fn export<W: Weight, T: Turn>(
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
            let count = bits::positions(undecided, part.start as u32, &mut pixels);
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
