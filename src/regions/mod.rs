//! What follows a segmentation: statistics, adjacency, pictures, clean-up, merging and scores.

pub mod borders;
pub mod graph;
pub mod merge;
pub mod metrics;
pub mod paint;
pub mod runs;
pub mod slivers;
pub mod stats;
