//! The algorithm on one [`Graph`](crate::graph::Graph).
//!
//! The graph may be a part of a larger one. The caller then names the vertices that have edges
//! outside it, and whatever depends on those is left undecided.

pub mod chains;
pub mod forest;
mod groups;
mod invariants;
mod lightest;
mod merge_loop;
pub mod merging;
pub mod perimeters;
pub mod predicate;
pub mod segmentation;
mod sorter;
pub mod sweep;
pub mod threshold;
