//! Segments a picture or a volume on its pixel grid.

use crate::base::error::{Result, ensure, non_negative, positive};
use crate::base::image::Image;
use crate::base::labels::{Labels, check_size};
use crate::base::parallel;
use crate::base::shape::{Block, Shape};
use crate::fh::core::predicate::{Criterion, Rule};
use crate::fh::core::threshold::Threshold;
use crate::fh::tiled::schedule::Schedule;
use crate::graph::grid::{Grid, Mosaic, ZeroWeights, steps};
use crate::primitives::color::Space;
use crate::primitives::features::Features;
use crate::primitives::range::grey_levels;
use crate::primitives::smooth::{Kernel, check_sigma};

/// A call on fewer pixels, counted over all its graphs, ends before another thread could help.
const FEWEST_SHARED_PIXELS: usize = 12_000;
/// Beyond this, the planes are segmented one after another.
const MOST_PIXELS_PER_THREAD: usize = 4_000_000;
/// Beyond this, freeing the mosaics takes long enough to leave it to another thread.
const MOST_PIXELS_FREED_IN_PLACE: usize = 4_000_000;

/// How a picture's channels become edge weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    /// The paper's method: each channel is segmented alone, and the results are intersected.
    Planes,
    /// One graph, weighted by the distance over all channels.
    Euclidean,
    /// As `Euclidean`, on sRGB converted to CIELAB times 2.55.
    Lab,
}

/// The settings of [`segment`].
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The scale of observation, in 8-bit grey levels. Larger values favour larger regions. The
    /// default is [`Options::DEFAULT_K`].
    pub k: f64,
    /// The standard deviation of the Gaussian that smooths the image, in pixels. 0 for none.
    pub sigma: f64,
    /// Smaller regions are joined to a neighbour. 0 or 1 gives the paper's algorithm as it stands.
    pub min_size: usize,
    /// `None` means planes for up to four channels, and Euclidean beyond.
    pub color: Option<Color>,
    /// How many axes an edge may cross. `None` means all: 8 neighbours in 2-D, 26 in 3-D.
    pub connectivity: Option<usize>,
    /// The size of a pixel along each axis. Only the ratios matter.
    pub spacing: Option<&'a [f64]>,
    /// Replaces `1 / size` in the threshold `k / size`.
    pub tau: Option<&'a dyn Threshold>,
    /// The pixels per tile, in place of what suits the cache and the threads. It never changes a
    /// label.
    pub tile_pixels: Option<usize>,
}

impl Options<'_> {
    /// Stands for a `k` of 300 on a picture, and of 10 on a volume.
    pub const DEFAULT_K: f64 = f64::MIN;
}

/// A volume needs a smaller `k`, because a border in it has far more edges to leak through.
pub fn k_or_default(k: f64, shape: Shape) -> f64 {
    match (k == Options::DEFAULT_K, shape.ndim()) {
        (true, 2) => 300.0,
        (true, _) => 10.0,
        (false, _) => k,
    }
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            k: Self::DEFAULT_K,
            sigma: 0.8,
            min_size: 20,
            color: None,
            connectivity: None,
            spacing: None,
            tau: None,
            tile_pixels: None,
        }
    }
}

/// Segments a picture or a volume by Felzenszwalb and Huttenlocher's algorithm.
///
/// The work runs in the current rayon pool. The labels do not depend on its size.
pub fn segment(image: &Image, options: &Options) -> Result<Labels> {
    Ok(segment_scales(image, &[k_or_default(options.k, image.shape)], options)?.remove(0))
}

/// As [`segment`] for each of `ks`, in place of `options.k`. Work that they share is done once.
pub fn segment_scales(image: &Image, ks: &[f64], options: &Options) -> Result<Vec<Labels>> {
    let mut labels = ks.iter().map(|_| Labels::zeroed(image.shape)).collect::<Result<Vec<_>>>()?;
    segment_into(image, ks, options, labels.iter_mut().map(|l| &mut *l.values).collect())?;
    Ok(labels)
}

/// As [`segment_scales`], into one array for each of `ks`.
pub fn segment_into(
    image: &Image,
    ks: &[f64],
    options: &Options,
    labels: Vec<&mut [i32]>,
) -> Result<()> {
    check_size(image.shape)?;
    let (ks, labels) = ascending(ks, labels);
    let (ks, whole) = (&ks[..], image.shape.block());
    let plan = Plan::new(Features::plain(image, grey_levels(image)?), whole, ks, options)?;
    if whole.pixels() == 0 || ks.is_empty() {
        return Ok(());
    }
    let paint = |mosaics: Vec<Mosaic>| {
        parallel::for_each(mosaics.iter().zip(labels), |(mosaic, labels)| mosaic.paint(labels))?;
        if whole.pixels() > MOST_PIXELS_FREED_IN_PLACE {
            parallel::in_the_background(|| drop(mosaics));
        }
        Ok(())
    };
    if whole.pixels() * ks.len() * plan.planes.max(1) < FEWEST_SHARED_PIXELS {
        return parallel::alone(|| paint(plan.label()?));
    }
    // The output takes memory only as it is written, and by then the scratch memory is going back.
    paint(parallel::recycling(|| plan.label())?)
}

/// Sorts `ks`, and with them what belongs to each.
pub fn ascending<T>(ks: &[f64], others: impl IntoIterator<Item = T>) -> (Vec<f64>, Vec<T>) {
    let mut layers: Vec<_> = ks.iter().copied().zip(others).collect();
    layers.sort_by(|a, b| a.0.total_cmp(&b.0));
    layers.into_iter().unzip()
}

/// One of the graphs that a segmentation consists of.
#[derive(Clone, Copy)]
pub enum Stage {
    /// The graph over all channels, where there are no planes.
    Only,
    Plane(usize),
    /// Joins what all planes' labels agree on, then applies the minimum size.
    Intersection,
}

impl Stage {
    pub fn criteria<'a>(self, ks: &[f64], options: &Options<'a>) -> Vec<Criterion<'a>> {
        let Options { tau, min_size, .. } = *options;
        let each_k = |min_size| ks.iter().map(move |&k| Criterion::new(k, tau.into(), min_size));
        match self {
            Self::Only => each_k(min_size).collect(),
            Self::Plane(_) => each_k(0).collect(),
            Self::Intersection => vec![Criterion::new(0.0, Rule::Paper, min_size)],
        }
    }
}

/// Checked options, applied to an image or to a window of one.
pub struct Plan<'a> {
    grid: Grid<'a>,
    ks: &'a [f64],
    options: &'a Options<'a>,
    /// How many planes are segmented alone and then intersected; 0 where there is one graph.
    planes: usize,
}

impl<'a> Plan<'a> {
    /// `ks` ascend.
    pub fn new(
        mut features: Features<'a>,
        whole: Block,
        ks: &'a [f64],
        options: &'a Options<'a>,
    ) -> Result<Self> {
        let (ndim, channels) = (features.image.shape.ndim(), features.image.channels);
        ks.iter().try_for_each(|&k| non_negative("k", k))?;
        check_sigma(options.sigma)?;
        let connectivity = options.connectivity.unwrap_or(ndim);
        ensure!(
            (1..=ndim).contains(&connectivity),
            "connectivity counts the axes that an edge may cross: 1 to {ndim}, not {connectivity}"
        );
        ensure!(
            ndim == 2 || !options.tau.is_some_and(Threshold::needs_perimeter),
            "a tau that depends on the perimeter needs a 2-D picture, not a volume"
        );
        let color =
            options.color.unwrap_or(if channels <= 4 { Color::Planes } else { Color::Euclidean });
        if color == Color::Lab {
            ensure!(channels <= 4, "Color::Lab needs a grey or RGB image, not {channels} channels");
            features.space = Space::Lab;
        }
        let spacing = relative_spacing(options.spacing, ndim)?;
        let kernel = |axis: usize| Kernel::gaussian(axis, options.sigma / spacing[axis]);
        features.kernels = (3 - ndim..3).map(kernel).collect();
        let grid = Grid::new(features, whole, steps(connectivity, spacing));
        let planes = if color == Color::Planes && channels > 1 { channels } else { 0 };
        Ok(Self { grid, ks, options, planes })
    }

    /// A picture's plan, for each slice of a volume that is in grey levels already.
    pub fn for_slices(mut self, volume: Image<'a>) -> Self {
        let (grid, whole) = (&mut self.grid, volume.shape.block());
        grid.steps.retain(|step| step.delta[0] == 0);
        (grid.whole, grid.features.window, grid.features.image) = (whole, whole, volume);
        self
    }

    pub fn space(&self) -> Space {
        self.grid.features.space
    }

    /// The stages, pass by pass. A pass needs the labels of all the stages in the one before. The
    /// last has one stage, whose labels are the result.
    pub fn passes(&self) -> Vec<Vec<Stage>> {
        match self.planes {
            0 => vec![vec![Stage::Only]],
            planes => vec![(0..planes).map(Stage::Plane).collect(), vec![Stage::Intersection]],
        }
    }

    /// The labels for each `k`.
    pub fn label(&self) -> Result<Vec<Mosaic>> {
        let whole = self.grid.whole;
        let label = |stage, planes: &[&Mosaic]| self.schedule(stage, planes, whole).label::<f32>();
        // For each stage of the first pass, a mosaic for each `k`.
        let (passes, mut first_pass) = (self.passes(), Vec::new());
        for stages in passes[0].chunks(self.planes_at_once()) {
            first_pass.extend(parallel::map(stages, |&stage| label(stage, &[]))?);
        }
        let Some(last_pass) = passes.get(1) else { return Ok(first_pass.remove(0)) };
        parallel::map(0..self.ks.len(), |layer| {
            let planes: Vec<&Mosaic> = first_pass.iter().map(|layers| &layers[layer]).collect();
            Ok(label(last_pass[0], &planes)?.remove(0))
        })
    }

    /// Planes that run side by side keep more threads busy, and take more memory.
    fn planes_at_once(&self) -> usize {
        let is_large = self.grid.whole.pixels() / parallel::threads() > MOST_PIXELS_PER_THREAD;
        if is_large { 1 } else { self.planes.max(1) }
    }

    /// How far smoothing reaches along z, y and x.
    #[cfg(feature = "python")]
    pub fn halo(&self) -> [usize; 3] {
        self.grid.halo()
    }

    /// `planes` are the labels of the pass before, if there is one.
    pub fn schedule<'s>(
        &'s self,
        stage: Stage,
        planes: &'s [&'s Mosaic],
        block: Block,
    ) -> Schedule<'s> {
        let grid = self.grid.clone();
        let (grid, sharers) = match stage {
            Stage::Only => (grid, 1),
            Stage::Plane(channel) => {
                // Cutting a plane costs time, so as many as fill the threads evenly are spared that.
                let planes = self.planes_at_once();
                let even = planes - planes % parallel::threads();
                let sharers = if channel % planes < even { even } else { planes - even };
                (Grid { channels: channel..channel + 1, ..grid }, sharers)
            }
            Stage::Intersection => {
                (Grid { zero_weights: ZeroWeights::Agreeing(planes), ..grid }, self.ks.len())
            }
        };
        Schedule::new(
            grid,
            block,
            stage.criteria(self.ks, self.options),
            sharers,
            self.options.tile_pixels,
        )
    }
}

/// The spacing along z, y and x, in units of the smallest.
pub fn relative_spacing(spacing: Option<&[f64]>, ndim: usize) -> Result<[f64; 3]> {
    let mut relative = [1.0; 3];
    if let Some(spacing) = spacing {
        ensure!(spacing.len() == ndim, "spacing {spacing:?} must have {ndim} values, one per axis");
        spacing.iter().try_for_each(|&step| positive("spacing", step))?;
        let smallest = spacing.iter().copied().fold(f64::INFINITY, f64::min);
        for (ratio, step) in relative[3 - ndim..].iter_mut().zip(spacing) {
            *ratio = step / smallest;
            ensure!(*ratio <= 1e12, "spacing {spacing:?} has ratios above 1e12");
        }
    }
    Ok(relative)
}
