//! Exact, parallel graph-based image segmentation.

mod base;
mod fh;
mod graph;
mod primitives;
mod segment;

pub use base::error::{Error, Result};
pub use base::image::{Image, Sample, Samples};
pub use base::labels::Labels;
pub use base::parallel::Cancel;
pub use base::shape::Shape;
pub use base::weight::Weight;
pub use fh::threshold::{Extent, Perimeter, Threshold};
pub use graph::list::VertexId;
pub use segment::compat;
pub use segment::graph::{GraphOptions, segment_graph, segment_graph_scales};
pub use segment::grid::{Color, Options, segment, segment_scales};

#[doc(hidden)]
pub mod internals;
