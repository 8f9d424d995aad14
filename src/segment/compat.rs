//! The engine, set up to compute what scikit-image and OpenCV compute.
//!
//! Labels follow the originals: they start at 0, and there is no mask. They are identical to the
//! originals' except where the order of equal weights, or the last bit of the smoothing, decides.

use crate::base::error::{Result, ensure, non_negative};
use crate::base::image::{DataRange, Image, Samples, Scale};
use crate::base::labels::{Labels, check_size};
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::weight::Weight;
use crate::fh::core::predicate::{Criterion, Rule};
use crate::fh::tiled::schedule::Schedule;
use crate::graph::grid::{Grid, ZeroWeights, steps};
use crate::primitives::features::Features;
use crate::primitives::range::Extremes;
use crate::primitives::smooth::{Kernel, check_sigma};
use num_traits::AsPrimitive;

/// scikit-image's `felzenszwalb`, whose defaults are a scale of 1, a sigma of 0.8 and a minimum
/// size of 20. Integers are scaled to the unit range, and `scale` is divided by 255.
pub fn felzenszwalb(image: &Image, scale: f64, sigma: f64, min_size: usize) -> Result<Vec<i32>> {
    collect(image, |labels| felzenszwalb_into(image, scale, sigma, min_size, labels))
}

pub(crate) fn felzenszwalb_into<L: Copy + Send + 'static>(
    image: &Image,
    scale: f64,
    sigma: f64,
    min_size: usize,
    labels: &mut [L],
) -> Result<()>
where
    i32: AsPrimitive<L>,
{
    non_negative("scale", scale)?;
    check_sigma(sigma)?;
    let mut grid = grid(image, unit_scale(image.samples), 2)?;
    grid.features.kernels = vec![Kernel::scipy(1, sigma), Kernel::scipy(2, sigma)];
    let k = scale / 255.0;
    if k as f32 == 0.0 {
        // The comparison is strict, so a limit of 0 refuses even equal pixels.
        grid.zero_weights = ZeroWeights::None;
    }
    run::<f64, L>(grid, Criterion::new(k, Rule::ScikitImage, min_size), labels)
}

/// OpenCV's `GraphSegmentation`, whose defaults are a sigma of 0.5, a `k` of 300 and a minimum
/// size of 100. Values are not scaled.
pub fn graph_segmentation(image: &Image, sigma: f64, k: f32, min_size: usize) -> Result<Vec<i32>> {
    collect(image, |labels| graph_segmentation_into(image, sigma, k, min_size, labels))
}

pub(crate) fn graph_segmentation_into(
    image: &Image,
    sigma: f64,
    k: f32,
    min_size: usize,
    labels: &mut [i32],
) -> Result<()> {
    non_negative("k", k.into())?;
    check_sigma(sigma)?;
    let mut grid = grid(image, Scale::NONE, 1)?;
    grid.features.kernels = vec![Kernel::opencv(2, sigma), Kernel::opencv(1, sigma)];
    grid.is_fused = true;
    run::<f32, i32>(grid, Criterion::new(k.into(), Rule::OpenCv, min_size), labels)
}

/// What scikit-image's `img_as_float64` does.
fn unit_scale(samples: Samples) -> Scale {
    let (bits, is_signed) = match samples {
        Samples::F32(_) | Samples::F64(_) => return Scale::NONE,
        Samples::U8(_) => (8, false),
        Samples::U16(_) => (16, false),
        Samples::U32(_) => (32, false),
        Samples::U64(_) => (64, false),
        Samples::I8(_) => (8, true),
        Samples::I16(_) => (16, true),
        Samples::I32(_) => (32, true),
        Samples::I64(_) => (64, true),
    };
    let largest = u64::MAX >> (64 - bits + u32::from(is_signed));
    Scale::new(0.0, 1.0 / largest as f64)
}

fn grid<'a>(image: &Image<'a>, scale: Scale, connectivity: usize) -> Result<Grid<'a>> {
    check_size(image.shape)?;
    ensure!(
        image.shape.ndim() == 2 && image.mask.is_none() && image.data_range == DataRange::Automatic,
        "the drop-ins take 2-D pictures with no mask or data_range: use segment for those"
    );
    if image.samples.is_float() {
        Extremes::of(image, [0; 3])?;
    }
    Ok(Grid::new(Features::plain(image, scale), image.shape.block(), steps(connectivity, [1.0; 3])))
}

fn collect(image: &Image, write: impl FnOnce(&mut [i32]) -> Result<()>) -> Result<Vec<i32>> {
    let mut labels = Labels::zeroed(image.shape)?.into_vec();
    write(&mut labels)?;
    Ok(labels)
}

fn run<W: Weight, L: Copy + Send + 'static>(
    grid: Grid,
    criterion: Criterion,
    labels: &mut [L],
) -> Result<()>
where
    i32: AsPrimitive<L>,
{
    if labels.is_empty() {
        return Ok(());
    }
    let whole = grid.whole;
    let schedule = Schedule::new(grid, whole, vec![criterion], 1, None);
    let mosaic = &parallel::recycling(|| schedule.label::<W>())?[0];
    mosaic.for_each_band(labels, |band, labels| {
        let mut from_one = Buffer::stale(labels.len())?;
        mosaic.write(band, &mut from_one);
        for (label, &from_one) in labels.iter_mut().zip(from_one.iter()) {
            *label = (from_one as i32 - 1).as_();
        }
        Ok(())
    })
}
