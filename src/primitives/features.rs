//! From stored samples to the values that distances are measured on: scaled, converted, smoothed.

use super::color::Space;
use super::range::{Scales, grey_levels};
use super::smooth::{Kernel, Plane};
use crate::base::bits::WORD;
use crate::base::error::Result;
use crate::base::image::{DataRange, Image, Samples};
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::shape::Block;
use crate::base::weight::Weight;
use std::ops::Range;

/// A recipe for computing any block of an image's feature planes.
#[derive(Clone, Debug)]
pub struct Features<'a> {
    pub image: Image<'a>,
    /// Where the image lies in a larger one. Blocks are given in the larger one's coordinates.
    pub window: Block,
    pub scales: Scales,
    pub space: Space,
    /// Applied in this order.
    pub kernels: Vec<Kernel>,
}

impl<'a> Features<'a> {
    /// The scaled values of a whole image, and nothing more.
    pub fn plain(image: &Image<'a>, scales: impl Into<Scales>) -> Self {
        let (window, scales) = (image.shape.block(), scales.into());
        Self { image: *image, window, scales, space: Space::Stored, kernels: Vec::new() }
    }

    /// The mask over `block` in C order, if it hides any pixel there.
    pub fn mask(&self, block: Block) -> Result<Option<Buffer<u8>>> {
        let Some(mask) = self.image.mask else { return Ok(None) };
        let mut copy = Buffer::stale(block.pixels())?;
        for (row, span) in copy.chunks_mut(block.width()).zip(self.window.spans(block)) {
            row.copy_from_slice(&mask[span]);
        }
        Ok(copy.contains(&0).then_some(copy))
    }

    /// Some channels of a non-empty `block`, each in C order and followed by a [`WORD`] of
    /// slack. A colour space needs all its channels at once. Masked pixels get finite values.
    pub fn planes<W: Weight>(
        &self,
        block: Block,
        channels: Range<usize>,
    ) -> Result<Vec<Buffer<W>>> {
        let active = |kernel: &&Kernel| kernel.radius() > 0 && self.window.dims()[kernel.axis] > 1;
        let mut margin = [0; 3];
        self.kernels.iter().filter(active).for_each(|kernel| margin[kernel.axis] = kernel.radius());
        let source = block.grown(margin, margin, self.window);
        let mask = self.mask(source)?;

        let stale = channels.clone().map(|_| Ok(Plane::stale(source, false)?.values));
        let mut planes: Vec<Buffer<W>> = stale.collect::<Result<_>>()?;
        let in_image = |at: [usize; 3]| [0, 1, 2].map(|axis| at[axis] - self.window.start[axis]);
        let stored = Block { start: in_image(source.start), end: in_image(source.end) };
        for (index, (first, span)) in self.image.stretches(stored).enumerate() {
            if index % 64 == 0 {
                parallel::check()?;
            }
            for (plane, channel) in planes.iter_mut().zip(channels.clone()) {
                let scale = self.scales.of(channel, self.space);
                self.image.read_row(first, channel, scale, &mut plane[span.clone()]);
            }
        }
        if let Some(mask) = &mask {
            for plane in &mut planes {
                for (value, &included) in plane.iter_mut().zip(mask.iter()) {
                    *value = if included != 0 { *value } else { W::zero() };
                }
            }
        }
        self.space.convert(&mut planes);

        let smooth = |values| {
            let support = mask.as_ref().map(|mask| {
                let mut support = Buffer::filled(mask.len() + WORD, W::zero())?;
                for (share, &included) in support.iter_mut().zip(mask.iter()) {
                    *share = if included != 0 { W::one() } else { W::zero() };
                }
                Ok(support)
            });
            let plane = Plane { block: source, values, support: support.transpose()? };
            let mut kernels = self.kernels.iter().filter(active);
            Ok(kernels.try_fold(plane, |plane, kernel| kernel.apply(&plane, block))?.values)
        };
        planes.into_iter().map(smooth).collect()
    }
}

/// All of an image's channels in grey levels, converted to `space` and not smoothed. Each is
/// followed by a [`WORD`] of slack. Masked pixels are black.
pub fn whole_planes(image: &Image, space: Space) -> Result<Vec<Buffer<f32>>> {
    let mut planes = planes_for(image, space)?;
    space.convert_in_parallel(&mut planes)?;
    Ok(planes)
}

/// As [`whole_planes`], scaled for a conversion to `space` that the caller makes later.
pub fn planes_for(image: &Image, space: Space) -> Result<Vec<Buffer<f32>>> {
    let (scales, whole) = (grey_levels(image)?, image.shape.block());
    parallel::map(0..image.channels, |channel| {
        let features = Features::plain(image, scales.of(channel, space));
        match whole.pixels() {
            0 => Buffer::filled(WORD, 0.0),
            _ => Ok(features.planes(whole, channel..channel + 1)?.remove(0)),
        }
    })
}

/// As [`planes_for`], for methods that sum over the whole picture, which a few far-off values would
/// swamp. Under an automatic scale, values stop a little beyond black and white.
pub fn clipped_planes_for(image: &Image, space: Space) -> Result<Vec<Buffer<f32>>> {
    // Lightness falls steeply below black, so the margin there is smaller.
    const LIMITS: [f32; 2] = [-2.0, 268.0];
    let mut planes = planes_for(image, space)?;
    if image.data_range == DataRange::Automatic && !matches!(image.samples, Samples::U8(_)) {
        parallel::for_each(planes.iter_mut().flat_map(|plane| plane.chunks_mut(STRIDE)), |part| {
            part.iter_mut().for_each(|value| *value = value.clamp(LIMITS[0], LIMITS[1]));
            Ok(())
        })?;
    }
    Ok(planes)
}
