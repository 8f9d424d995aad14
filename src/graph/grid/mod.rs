//! The grid graph of a picture or a volume. It is never built whole: [`Grid`] weighs the edges of
//! one tile at a time, into a [`TileGraph`]. Labels on the grid are kept tile by tile as well, in a
//! [`Mosaic`].

mod bit_planes;
mod mosaic;
mod runs;
mod steps;
mod tile;
mod weigh;

pub use bit_planes::{BitPlanes, Shifted, WORDS_AT_ONCE, Words};
pub use mosaic::{Content, Mosaic};
pub use runs::Runs;
pub use steps::{offset, steps};
pub use tile::{TileGraph, is_seam};
pub use weigh::{Grid, ZeroWeights};
