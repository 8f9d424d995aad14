//! The one interface through which the engine reads edges.

use super::buckets::{Batch, Bounds};
use super::columns::Columns;
use super::edge::Edge;
use crate::base::error::Result;
use crate::base::weight::Weight;

/// Which loop the edges are read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// An edge that merging must not join comes with equal ends.
    Merging,
    Sweep,
}

/// A graph whose edges lie in one or more bucketed lists.
pub trait Graph<W: Weight>: Sync + Sized {
    fn vertices(&self) -> usize;

    /// How many threads may share the sorting of its edges. The others have work of their own.
    fn threads(&self) -> usize {
        1
    }

    /// Where the buckets of each list end.
    fn bounds(&self) -> Vec<&Bounds>;

    /// A batch's edges in no particular order. Each function adds a handful of them to the columns:
    /// at most [`HANDFUL`](super::columns::HANDFUL).
    fn handfuls(
        &self,
        batch: &Batch,
        phase: Phase,
    ) -> impl Iterator<Item = impl FnOnce(&mut Columns<W>)>;

    /// Hands over the sure edges, a few at a time. They are in no bucket, and may be joined in any
    /// order, whatever lies outside the graph.
    fn for_sure_edges(&self, _join: impl FnMut(&[Edge<W>])) -> Result<()> {
        Ok(())
    }

    /// A graph with fewer edges that serves the sweep as well, if one is quick to make. If the sweep
    /// needs the edges of only a few vertices, `small` has a bit for each of them.
    fn narrowed(&self, _small: Option<&[u64]>) -> Result<Option<Self>> {
        Ok(None)
    }

    /// Orders edges of equal weight.
    #[inline(always)]
    fn rank(&self, id: u32) -> u64 {
        id.into()
    }
}
