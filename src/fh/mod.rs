//! Felzenszwalb and Huttenlocher's algorithm, on whole graphs and on parts of them.
//!
//! `docs/architecture.md` explains why working on parts gives exactly the same labels.

mod canvas;
pub mod combine;
mod feed;
mod forest;
mod judge;
mod link_set;
mod merge;
pub mod numbering;
pub mod outcome;
mod outline;
mod partition;
pub mod piece;
mod runs;
mod sweep;
pub mod threshold;
mod tile;
pub mod tiling;
