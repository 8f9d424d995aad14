//! Segments many pictures, each on a thread of its own.

use super::grid::{Options, k_or_default, segment_into};
use super::stack::{most_stacked, segment_stack};
use crate::base::error::{Error, Result};
use crate::base::image::Image;
use crate::base::labels::Labels;
use crate::base::{memory, parallel};
use crate::primitives::range::grey_levels;

/// Gives each image the labels that [`segment`](super::grid::segment) would.
///
/// Whole images go to whole threads, which spares cutting them into tiles, and tiny ones of equal
/// shape go several at a time. An error names the index of the first image that fails.
///
/// ```
/// use fhseg::{Image, Options};
///
/// let pixels = vec![0u8; 100 * 32 * 32];
/// let images = pixels.chunks(32 * 32).map(|picture| Image::new(picture, [32, 32], 1));
/// let labels = fhseg::segment_batch(&images.collect::<Result<Vec<_>, _>>()?, &Options::default())?;
/// assert_eq!(labels.len(), 100);
/// # Ok::<(), fhseg::Error>(())
/// ```
pub fn segment_batch(images: &[Image], options: &Options) -> Result<Vec<Labels>> {
    let mut labels = memory::with_capacity(images.len())?;
    for (index, image) in images.iter().enumerate() {
        labels.push(Labels::zeroed(image.shape).map_err(|error| naming(index, error))?);
    }
    let mut outputs = memory::collect(labels.iter_mut().map(|labels| &mut *labels.values))?;
    segment_batch_into(images, &[options.k], options, &mut outputs)?;
    Ok(labels)
}

/// As [`segment_batch`], into an array for each image that has a layer for each of `ks`.
pub fn segment_batch_into(
    images: &[Image],
    ks: &[f64],
    options: &Options,
    labels: &mut [&mut [i32]],
) -> Result<()> {
    let pixels = images.iter().map(|image| image.shape.pixels()).fold(0, usize::saturating_add);
    let share = pixels / parallel::threads();
    parallel::for_each(jobs(images, options, labels)?, |job| {
        // One that is much of a thread's share would leave the other threads waiting for it.
        let is_large = job.images[0].shape.pixels() > share / 2;
        let work = || job.run(ks, options);
        if is_large { work() } else { parallel::alone(work) }
    })
}

/// One image, or a [stack](super::stack) of tiny ones.
struct Job<'a, 'b> {
    first_index: usize,
    images: &'a [Image<'a>],
    labels: &'a mut [&'b mut [i32]],
}

fn jobs<'a, 'b>(
    images: &'a [Image<'a>],
    options: &Options,
    mut labels: &'a mut [&'b mut [i32]],
) -> Result<Vec<Job<'a, 'b>>> {
    let (most, mut first_index) = (images.len().div_ceil(4 * parallel::threads()), 0);
    let alike = images.chunk_by(|a, b| (a.shape, a.channels) == (b.shape, b.channels));
    let stacks = alike.flat_map(|alike| alike.chunks(most_stacked(&alike[0], options).min(most)));
    memory::try_collect(stacks.map(|images| {
        let labels = labels.split_off_mut(..images.len()).expect("each image has labels");
        first_index += images.len();
        Ok(Job { first_index: first_index - images.len(), images, labels })
    }))
}

impl Job<'_, '_> {
    fn run(self, ks: &[f64], options: &Options) -> Result<()> {
        let Self { first_index, images, labels } = self;
        let ks: Vec<f64> = ks.iter().map(|&k| k_or_default(k, images[0].shape)).collect();
        let segmented = if let ([image], [labels]) = (images, &mut *labels) {
            let layers = parallel::split(labels, ks.iter().map(|_| image.shape.pixels()));
            segment_into(image, &ks, options, layers)
        } else {
            let scales = |(image, index)| grey_levels(image).map_err(|error| naming(index, error));
            let scales = memory::try_collect(images.iter().zip(first_index..).map(scales))?;
            segment_stack(images, &scales, &ks, options, labels)
        };
        segmented.map_err(|error| naming(first_index, error))
    }
}

fn naming(index: usize, error: Error) -> Error {
    match error {
        Error::Invalid(message) => Error::Invalid(format!("images[{index}]: {message}")),
        Error::TooLarge(message) => Error::TooLarge(format!("images[{index}]: {message}")),
        other => other,
    }
}
