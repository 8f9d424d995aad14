//! Sources of weighted edges, and the one interface through which the engine reads them.

pub mod buckets;
pub mod grid;
pub mod list;
mod prune;
pub mod tile;

use crate::base::error::Result;
use crate::base::weight::Weight;
use buckets::Buckets;
use bytemuck::{Pod, Zeroable};

/// The most vertices in one graph. The engine keeps two flags beside a vertex's region number.
pub const MOST_VERTICES: usize = (1 << 30) - 8;
pub const MOST_EDGES: usize = u32::MAX as usize;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Edge<W> {
    pub weight: W,
    /// Names the edge to its [`Graph`].
    pub id: u32,
    pub ends: [u32; 2],
}

pub trait Graph<W: Weight>: Sync {
    /// What a bucket stores of an edge.
    type Entry: Pod + Send + Sync;

    /// All edges, in parts that were filled in parallel.
    fn buckets(&self) -> Result<Vec<Buckets<Self::Entry>>>;

    fn unpack(&self, entry: Self::Entry) -> Edge<W>;

    fn ends(&self, id: u32) -> [u32; 2];

    /// Orders edges of equal weight.
    #[inline(always)]
    fn rank(&self, id: u32) -> u64 {
        id.into()
    }
}
