//! Weighs the edges of a tile by the distance between their pixels' features.

use super::mosaic::Mosaic;
use super::steps::Step;
use super::tile::TileGraph;
use crate::base::bits::{self, WORD};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::base::wide::{Choice, Wide};
use crate::primitives::features::Features;
use fearless_simd::Simd;
use std::ops::Range;

/// Channels smoothed at once. More would not stay in the cache.
const CHANNELS_AT_ONCE: usize = 8;
/// Pixels whose edges are weighed in all directions at once, while their values are in the cache.
const STRIP: usize = 2048;

/// Which edges weigh 0. The engine joins their ends whatever the threshold.
#[derive(Clone, Copy)]
pub enum ZeroWeights<'a> {
    /// Those between equal values.
    Equal,
    /// Those whose ends have equal labels in each of these planes.
    Agreeing(&'a [&'a Mosaic]),
    /// None does. An edge between equal values gets the least positive weight.
    None,
}

#[derive(Clone)]
pub struct Grid<'a> {
    pub features: Features<'a>,
    /// The whole picture, of which the features may see only a window.
    pub whole: Block,
    pub channels: Range<usize>,
    pub steps: Vec<Step>,
    pub zero_weights: ZeroWeights<'a>,
    /// Squares are added without rounding them first, as OpenCV does.
    pub is_fused: bool,
}

impl<'a> Grid<'a> {
    /// Weighted by the distance over all channels.
    pub fn new(features: Features<'a>, whole: Block, steps: Vec<Step>) -> Self {
        Self {
            channels: 0..features.image.channels,
            features,
            whole,
            steps,
            zero_weights: ZeroWeights::Equal,
            is_fused: false,
        }
    }

    /// How far smoothing reaches along z, y and x.
    pub fn halo(&self) -> [usize; 3] {
        let mut halo = [0; 3];
        self.features.kernels.iter().for_each(|kernel| halo[kernel.axis] = kernel.radius());
        halo
    }

    /// The graph on the pixels that a tile owns and those that it shares with the next tiles.
    pub fn tile<W: Weight>(&self, owned: Block) -> Result<TileGraph<W>> {
        let mut tile = TileGraph::<W>::new(owned, self.whole, &self.steps)?;
        let labels = self.agreeing_planes(tile.block)?;
        let labels: Vec<&[u32]> = labels.iter().map(|labels| &**labels).collect();
        for chunk in parallel::ranges(self.channels.len(), CHANNELS_AT_ONCE) {
            let channels = self.channels.start + chunk.start..self.channels.start + chunk.end;
            let planes = self.features.planes::<W>(tile.block, channels)?;
            let planes: Vec<&[W]> = planes.iter().map(|plane| &**plane).collect();
            let (is_first, is_last) = (chunk.start == 0, chunk.end == self.channels.len());
            let mut directions: Vec<_> = tile.weights_mut().collect();
            for first in (0..planes[0].len()).step_by(STRIP) {
                parallel::check()?;
                for (direction, weights) in &mut directions {
                    let Some(weights) = weights.chunks_mut(STRIP).nth(first / STRIP) else {
                        continue;
                    };
                    let stretch = is_last.then_some(W::nearest(direction.step.stretch));
                    let (ends, how) =
                        ([first, first + direction.offset], [is_first, self.is_fused]);
                    vectorized!(simd => add_distances(simd, &planes, ends, how, stretch, weights));
                    if is_last && !matches!(self.zero_weights, ZeroWeights::Equal) {
                        vectorized!(simd => zero_agreeing(simd, &labels, ends, weights));
                    }
                }
            }
        }
        tile.cut_edges(self.features.mask(tile.block)?);
        Ok(tile)
    }

    /// The labels of a block in each plane of [`ZeroWeights::Agreeing`], with a [`WORD`] of slack.
    fn agreeing_planes(&self, block: Block) -> Result<Vec<Buffer<u32>>> {
        let ZeroWeights::Agreeing(planes) = self.zero_weights else { return Ok(Vec::new()) };
        let crop = |plane: &&Mosaic| {
            let mut labels = Buffer::stale(block.pixels() + WORD)?;
            plane.write(block, &mut labels);
            Ok(labels)
        };
        planes.iter().map(crop).collect()
    }
}

/// Adds the planes' squared differences to `sums`. With `stretch`, turns the sums into distances.
#[inline(always)]
fn add_distances<S: Simd, W: Weight>(
    simd: S,
    planes: &[&[W]],
    [from, to]: [usize; 2],
    [is_first, is_fused]: [bool; 2],
    stretch: Option<W>,
    sums: &mut [W],
) {
    let zero = Wide::splat(simd, W::zero());
    for start in (0..sums.len()).step_by(Wide::<W, S>::LEN) {
        let mut sum = if is_first { zero } else { Wide::load(simd, sums, start) };
        for plane in planes {
            let difference =
                Wide::load(simd, plane, from + start) - Wide::load(simd, plane, to + start);
            sum = if is_fused {
                difference.mul_add(difference, sum)
            } else {
                sum + difference * difference
            };
        }
        if let Some(stretch) = stretch {
            // Infinity marks an absent edge, so an overflow or a NaN becomes the largest weight.
            sum = (sum.sqrt() * Wide::splat(simd, stretch))
                .min_precise(Wide::splat(simd, W::max_value()));
        }
        sum.store(sums, start);
    }
}

/// Makes an edge weigh 0 if, and only if, there are planes and its ends agree in all of them.
#[inline(always)]
fn zero_agreeing<S: Simd, W: Weight>(
    simd: S,
    planes: &[&[u32]],
    [from, to]: [usize; 2],
    weights: &mut [W],
) {
    let (zero, least) = (Wide::splat(simd, W::zero()), Wide::splat(simd, W::min_positive_value()));
    for start in (0..weights.len()).step_by(WORD) {
        let mut agreeing = if planes.is_empty() { 0 } else { u64::MAX };
        for labels in planes {
            agreeing &= bits::equal(simd, &labels[from + start..], &labels[to + start..]);
        }
        for lane in (0..WORD).step_by(Wide::<W, S>::LEN) {
            let positive = Wide::load(simd, weights, start + lane).max(least);
            Choice::from_bits(simd, agreeing >> lane)
                .select(zero, positive)
                .store(weights, start + lane);
        }
    }
}
