//! Segments the nearest-neighbour graph of a picture's pixels, or of a caller's own points.

use super::grid::{Options, k_or_default};
use crate::base::error::{Result, at_most, ensure, non_negative};
use crate::base::image::Image;
use crate::base::labels::Labels;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::shape::Block;
use crate::base::weight::Weight;
use crate::fh::core::predicate::{Criterion, Rule};
use crate::fh::core::segmentation::label_graph;
use crate::graph::neighbours::Neighbours;
use crate::graph::neighbours::edges::NeighbourGraph;
use crate::graph::{Graph, MOST_VERTICES};
use crate::primitives::features::Features;
use crate::primitives::range::grey_levels;
use crate::primitives::smooth::{Kernel, check_sigma};

/// Squares of larger values could overflow.
pub const MOST_COORDINATE: f64 = 1e150;

/// The settings of [`segment_knn`].
#[derive(Clone, Copy, Debug)]
pub struct KnnOptions {
    /// The scale of observation, in 8-bit grey levels. The default is [`Options::DEFAULT_K`].
    pub k: f64,
    /// Which pixels each pixel is linked to.
    pub neighbours: Neighbours,
    /// The standard deviation of the Gaussian that smooths the image, in pixels. 0 for none.
    pub sigma: f64,
    /// Smaller regions are joined to a neighbour in the graph.
    pub min_size: usize,
}

impl Default for KnnOptions {
    fn default() -> Self {
        Self { k: Options::DEFAULT_K, neighbours: Neighbours::default(), sigma: 0.8, min_size: 20 }
    }
}

/// The settings of [`segment_points`].
#[derive(Clone, Copy, Debug, Default)]
pub struct PointOptions {
    /// Which points each point is linked to.
    pub neighbours: Neighbours,
    /// Smaller regions are joined to a neighbour in the graph.
    pub min_size: usize,
}

/// Segments an image by linking each pixel to those nearest in position and colour together.
///
/// A region may be scattered over the picture, as the flowers of one bed are.
pub fn segment_knn(image: &Image, options: &KnnOptions) -> Result<Labels> {
    Ok(segment_knn_scales(image, &[k_or_default(options.k, image.shape)], options)?.remove(0))
}

/// As [`segment_knn`] for each of `ks`, in place of `options.k`. The graph is built once.
pub fn segment_knn_scales(image: &Image, ks: &[f64], options: &KnnOptions) -> Result<Vec<Labels>> {
    check_sigma(options.sigma)?;
    check(ks, options.neighbours)?;
    let shape = image.shape;
    at_most(MOST_VERTICES, shape.pixels(), "pixels")?;
    let (points, dims) = (pixel_points(image, options.sigma)?, shape.ndim() + image.channels);
    let found = options.neighbours.find(&points, dims, shape.axes().try_into().ok())?;
    let graph = NeighbourGraph::new(found, |_, squared| squared.sqrt())?;
    points.release();
    let layers = label_points(&graph, ks, options.min_size)?;
    drop(graph);
    parallel::map(layers, |point_labels| {
        if point_labels.len() == shape.pixels() {
            return Ok(Labels { shape, values: point_labels });
        }
        let mut labels = Labels::zeroed(shape)?;
        let included = (0..shape.pixels()).filter(|&pixel| image.includes(pixel));
        included.zip(point_labels).for_each(|(pixel, label)| labels.values[pixel] = label);
        Ok(labels)
    })
}

/// The unmasked pixels in C order, each as its position and then its smoothed channels.
fn pixel_points(image: &Image, sigma: f64) -> Result<Buffer<f32>> {
    let (shape, ndim) = (image.shape, image.shape.ndim());
    let (whole, dims) = (shape.block(), ndim + image.channels);
    let mut features = Features::plain(image, grey_levels(image)?);
    features.kernels = (3 - ndim..3).map(|axis| Kernel::gaussian(axis, sigma)).collect();
    // The place within a band of each of its unmasked pixels.
    let included = |band: Block| {
        let first = whole.index(band.start);
        (0..band.pixels()).filter(move |place| image.includes(first + place))
    };
    let bands = whole.bands(STRIDE);
    let lengths = parallel::map(&bands, |&band| Ok(included(band).count()))?;
    let mut points = Buffer::stale(lengths.iter().sum::<usize>().saturating_mul(dims))?;
    let parts = parallel::split(&mut points, lengths.iter().map(|length| length * dims));
    parallel::for_each(bands.into_iter().zip(parts), |(band, points)| {
        let first = whole.index(band.start);
        for (point, place) in points.chunks_mut(dims).zip(included(band)) {
            let position = shape.position(first + place);
            point.iter_mut().zip(&position[3 - ndim..]).for_each(|(value, &at)| *value = at as f32);
        }
        for channel in 0..image.channels {
            let plane = &*features.planes::<f32>(band, channel..channel + 1)?.remove(0);
            for (point, place) in points.chunks_mut(dims).zip(included(band)) {
                point[ndim + channel] = plane[place];
            }
        }
        Ok(())
    })?;
    Ok(points)
}

/// Segments points of `dims` coordinates each. `k` is in the coordinates' units.
///
/// Returns a label for each point, numbered from 1 in the order of the regions' first points.
pub fn segment_points(
    points: &[f64],
    dims: usize,
    k: f64,
    options: &PointOptions,
) -> Result<Vec<i32>> {
    Ok(segment_points_scales(points, dims, &[k], options)?.remove(0))
}

/// As [`segment_points`] for each of `ks`. The graph is built once.
pub fn segment_points_scales(
    points: &[f64],
    dims: usize,
    ks: &[f64],
    options: &PointOptions,
) -> Result<Vec<Vec<i32>>> {
    check(ks, options.neighbours)?;
    check_points(points, dims)?;
    let found = options.neighbours.find(points, dims, None)?;
    label_points(&NeighbourGraph::new(found, |_, squared| squared.sqrt())?, ks, options.min_size)
}

pub fn check(ks: &[f64], neighbours: Neighbours) -> Result<()> {
    ks.iter().try_for_each(|&k| non_negative("k", k))?;
    neighbours.check()
}

pub fn check_points(points: &[f64], dims: usize) -> Result<()> {
    ensure!(dims > 0, "points have no coordinates");
    ensure!(
        points.len().is_multiple_of(dims),
        "points has {} values, not a multiple of {dims}",
        points.len()
    );
    at_most(MOST_VERTICES, points.len() / dims, "points")?;
    check_rows("points", points, dims, MOST_COORDINATE, |_| true)
}

/// Names the first included row of an array that holds NaN, or a value beyond `most`.
pub fn check_rows<W: Weight>(
    name: &str,
    values: &[W],
    row_len: usize,
    most: f64,
    includes: impl Fn(usize) -> bool + Sync,
) -> Result<()> {
    parallel::for_each(parallel::ranges(values.len(), 4 * STRIDE), |range| {
        for (index, value) in range.clone().zip(&values[range]) {
            let value = value.widen();
            ensure!(
                value.abs() <= most || !includes(index / row_len),
                "{name}[{}] holds {value:e}, but its values must be finite and within {most:e}: \
                 mask that row, or leave it out",
                index / row_len
            );
        }
        Ok(())
    })
}

/// The labels of a graph's points, for each of `ks`.
pub fn label_points<W: Weight>(
    graph: &impl Graph<W>,
    ks: &[f64],
    min_size: usize,
) -> Result<Vec<Vec<i32>>> {
    parallel::map(ks, |&k| label_graph(graph, &Criterion::new(k, Rule::Paper, min_size)))
}
