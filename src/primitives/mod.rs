//! Building blocks that know nothing of segmentation.

pub mod color;
mod convolve;
pub mod features;
pub mod kdtree;
pub mod kmeans;
pub mod median;
pub mod range;
pub mod smooth;
pub mod sort;
pub mod union_find;
