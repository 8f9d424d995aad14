//! The entry points of graph-based segmentation, and their options.

pub mod batch;
pub mod compat;
pub mod graph;
pub mod grid;
pub mod points;
mod stack;
