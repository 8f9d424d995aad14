//! What the crate's own tests and benchmarks need beyond the public interface. Not stable.

use crate::base::parallel::Context;
use fearless_simd::Level;

pub use crate::graph::grid::{Free, Grid, steps};
pub use crate::primitives::features::Features;
pub use crate::primitives::range::grey_levels;
pub use crate::primitives::smooth::Kernel;
pub use crate::primitives::sort::radix_sort;

/// Every set of vector instructions that this processor has.
pub fn vector_levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lesser = [best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)];
    #[cfg(not(target_arch = "x86_64"))]
    let lesser = [None];
    [Level::baseline(), best].into_iter().chain(lesser.into_iter().flatten()).collect()
}

/// Runs `work` with the given vector instructions.
pub fn with_level<R>(level: Level, work: impl FnOnce() -> R) -> R {
    Context { level: Some(level), ..Context::current() }.run(work)
}
