//! Felzenszwalb and Huttenlocher's algorithm, on whole graphs and on parts of them.
//!
//! `docs/architecture.md` explains why working on parts gives exactly the same labels.

mod canvas;
mod chains;
pub mod combine;
mod export;
mod feed;
mod forest;
mod judge;
mod leftover;
mod link_set;
mod merge;
pub mod numbering;
pub mod outcome;
mod outline;
mod partition;
mod pass;
pub mod piece;
mod sweep;
pub mod threshold;
mod tile;
pub mod tiling;
mod trace;
