//! The algorithm on a grid that is cut into tiles, with the labels of the uncut grid.
//!
//! ```text
//!   tile   tile   tile   tile      each is contracted to a remainder (tile.rs)
//!      \   /         \   /
//!      block         block         remainders are combined, and contracted again (combine.rs)
//!           \       /
//!            picture               it has no seam, so nothing remains
//! ```
//!
//! Each contraction keeps a table from what went in to what came out. The labels go back down
//! through those tables to the pixels (`history.rs`). `schedule.rs` drives all of it.

mod bypasses;
pub mod combine;
pub mod contraction;
mod crossing;
pub mod cut;
mod detours;
mod export;
mod facts;
mod history;
mod link_set;
pub mod numbering;
mod partition;
pub mod prune;
pub mod remainder;
pub mod schedule;
mod stitched;
mod tile;
pub mod tile_edges;
