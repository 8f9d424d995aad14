//! Segments many tiny pictures as one graph, which spares each the fixed cost of a call.
//!
//! The pictures become the slices of a volume that has no edges between its slices.

use super::grid::{Options, Plan, ascending};
use crate::base::error::Result;
use crate::base::image::{Image, Scale};
use crate::base::memory::Buffer;
use crate::base::shape::Block;
use crate::base::simd::vectorized;
use crate::primitives::features::Features;
use crate::primitives::range::Scales;

/// Larger pictures gain too little.
const MOST_PICTURE_PIXELS: usize = 6000;
/// A stack's scratch memory should stay in the cache.
const MOST_STACK_PIXELS: usize = 24_000;
/// All of a stack's channels are copied at once, which the engine itself avoids for many.
const MOST_CHANNELS: usize = 16;

/// How many pictures like this one may form a stack.
pub fn most_stacked(image: &Image, options: &Options) -> usize {
    let pixels = image.shape.pixels();
    // A fault in a caller's own threshold could not be traced to its picture.
    let suits = image.shape.ndim() == 2 && options.tau.is_none() && image.channels <= MOST_CHANNELS;
    if suits && (1..=MOST_PICTURE_PIXELS).contains(&pixels) {
        MOST_STACK_PIXELS / pixels
    } else {
        1
    }
}

/// Segments pictures of one shape, given each one's scales. `labels` has an array for each picture,
/// with a layer for each of `ks`.
pub fn segment_stack(
    images: &[Image],
    scales: &[Scales],
    ks: &[f64],
    options: &Options,
    labels: &mut [&mut [i32]],
) -> Result<()> {
    let (first, whole) = (&images[0], images[0].shape.block());
    let ([_, height, width], pixels) = (whole.dims(), whole.pixels());
    let (ks, places) = ascending(ks, 0..);
    let plan = Plan::new(Features::plain(first, Scale::NONE), whole, &ks, options)?;
    if ks.is_empty() {
        return Ok(());
    }

    // Each picture has its own scales, so the stack holds grey levels.
    let mut values = Buffer::<f32>::stale(first.channels * images.len() * pixels)?;
    for (channel, plane) in values.chunks_mut(images.len() * pixels).enumerate() {
        for ((image, scales), out) in images.iter().zip(scales).zip(plane.chunks_mut(pixels)) {
            let scale = scales.of(channel, plan.space());
            for (first, span) in image.stretches(whole) {
                image.read_row(first, channel, scale, &mut out[span]);
            }
        }
    }
    let strides = [pixels, width, 1, images.len() * pixels].map(|stride| stride as isize);
    let mut stack =
        Image::strided(&values, [images.len(), height, width], first.channels, &strides)?;
    let mask = stacked_masks(images)?;
    stack.mask = mask.as_deref();

    for (mosaic, place) in plan.for_slices(stack).label()?.iter().zip(places) {
        // Regions are numbered through the whole stack.
        let mut before = 0;
        for (z, labels) in labels.iter_mut().enumerate() {
            let labels = &mut labels[place * pixels..][..pixels];
            let slice = Block { start: [z, 0, 0], end: [z + 1, height, width] };
            mosaic.write(slice, bytemuck::cast_slice_mut(labels));
            before = vectorized!(count_from_one(labels, before));
        }
    }
    Ok(())
}

/// Takes the regions `before` a picture off its labels, and returns their number up to its end.
#[inline(always)]
fn count_from_one(labels: &mut [i32], before: i32) -> i32 {
    let last = labels.iter().copied().fold(before, i32::max);
    labels.iter_mut().for_each(|label| *label = (*label - before).max(0));
    last
}

fn stacked_masks(images: &[Image]) -> Result<Option<Buffer<u8>>> {
    if images.iter().all(|image| image.mask.is_none()) {
        return Ok(None);
    }
    let pixels = images[0].shape.pixels();
    let mut stacked = Buffer::filled(images.len() * pixels, 1)?;
    for (image, slice) in images.iter().zip(stacked.chunks_mut(pixels)) {
        image.mask.inspect(|mask| slice.copy_from_slice(mask));
    }
    Ok(Some(stacked))
}
