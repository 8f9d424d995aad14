//! What the crate's own tests and benchmarks need beyond the public interface. Not stable.

use crate::base::error::Result;
use crate::base::image::Image;
use crate::base::parallel::Context;
use crate::fh::tiled::prune::Pruned;
use crate::fh::tiled::tile_edges::TileBuckets;
use crate::graph::grid::{Grid, steps};
use crate::primitives::features::Features;
use crate::primitives::range::grey_levels;
use crate::primitives::smooth::Kernel;
use fearless_simd::Level;

pub use crate::base::parallel::Event;
pub use crate::primitives::sort::radix_sort;

/// The stages that come before merging, at the default settings, on a picture taken as one tile.
pub struct Stages<'a> {
    grid: Grid<'a>,
    pruned: Pruned<f32>,
}

impl<'a> Stages<'a> {
    pub fn new(image: &Image<'a>) -> Result<Self> {
        let mut features = Features::plain(image, grey_levels(image)?);
        features.kernels = vec![Kernel::gaussian(1, 0.8), Kernel::gaussian(2, 0.8)];
        let grid = Grid::new(features, image.shape.block(), steps(2, [1.0; 3]));
        Ok(Self { pruned: prune(&grid)?, grid })
    }

    pub fn smooth(&self) -> Result<()> {
        self.grid.features.planes::<f32>(self.grid.whole, self.grid.channels.clone()).map(drop)
    }

    pub fn smooth_and_weigh(&self) -> Result<()> {
        self.grid.tile::<f32>(self.grid.whole).map(drop)
    }

    pub fn smooth_weigh_and_prune(&self) -> Result<()> {
        prune(&self.grid).map(drop)
    }

    pub fn bucket(&self) -> Result<()> {
        TileBuckets::needed(&self.pruned).map(drop)
    }
}

fn prune(grid: &Grid) -> Result<Pruned<f32>> {
    Pruned::new(grid.tile(grid.whole)?, 300.0..=300.0)
}

/// Every set of vector instructions that this processor has.
pub fn vector_levels() -> Vec<Level> {
    let best = Level::new();
    let lesser = cfg_select! {
        target_arch = "x86_64" => {
            [best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)]
        }
        _ => [None],
    };
    [Level::baseline(), best].into_iter().chain(lesser.into_iter().flatten()).collect()
}

/// Runs `work` with the given vector instructions and least number of edges in a batch. Small
/// batches take a small graph down the paths of a large one.
pub fn with_tuning<R>(level: Level, batch_len: Option<usize>, work: impl FnOnce() -> R) -> R {
    Context { level: Some(level), batch_len, ..Context::current() }.run(work)
}

/// Runs `work`, and tells `observer` when its tasks start, end and wait.
pub fn with_observer<R>(observer: fn(Event), work: impl FnOnce() -> R) -> R {
    Context { observer: Some(observer), ..Context::current() }.run(work)
}
