//! The binding of segmenting many pictures at once.

use super::arrays::{Picture, effort};
use super::runner::run;
use super::segment::GridOptions;
use crate::base::memory;
use crate::segment::batch::segment_batch_into;
use numpy::PyReadwriteArray1;
use pyo3::prelude::*;

/// Each of `pictures` may be a stack of them, and has an array in `labels`.
#[pyfunction]
pub fn segment_batch(
    py: Python<'_>,
    pictures: Vec<Picture>,
    options: GridOptions,
    mut labels: Vec<PyReadwriteArray1<i32>>,
    threads: Option<usize>,
) -> PyResult<()> {
    let ks = &options.ks;
    let (mut images, mut outputs) = (Vec::new(), Vec::new());
    for (picture, labels) in pictures.iter().zip(&mut labels) {
        let mut labels = labels.as_slice_mut()?;
        for image in picture.images()? {
            let own = labels.split_off_mut(..ks.len() * image.shape.pixels());
            memory::push(&mut outputs, own.expect("there are labels for each image"))?;
            memory::push(&mut images, image)?;
        }
    }
    let efforts = images.iter().map(|image| effort(image, options.sigma));
    let effort = efforts.fold(0, usize::saturating_add).saturating_mul(2 * ks.len());
    options.with(|options| {
        run(py, threads, effort, || segment_batch_into(&images, ks, options, &mut outputs))
    })
}
