//! A caller's own graph, given edge by edge. Equal weights go by their index in the list.
//!
//! Through the Python binding, another thread may write to the caller's arrays at any time. So a
//! weight is read only once, and an id is kept in range when it is read again.

use super::buckets::{Batch, Bounds, Buckets};
use super::columns::Columns;
use super::edge::{Edge, MOST_EDGES, MOST_VERTICES};
use super::source::{Graph, Phase};
use crate::base::error::{Result, at_most, ensure};
use crate::base::memory::Buffer;
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use num_traits::{AsPrimitive, PrimInt};
use std::fmt::Display;
use std::ops::Range;

/// A weight this little below 0 is taken as 0. Rounding gives such values, as in `1 - n·n`.
const NEGATIVE_ZERO: f64 = -1e-6;
/// The most edges in one bucketed list, whose weights are copied while it is made.
const MOST_IN_LIST: usize = 1 << 22;

/// A primitive integer type that names vertices. It cannot be implemented for other types.
#[expect(private_bounds, reason = "this seals the trait")]
pub trait VertexId: PrimInt + AsPrimitive<u32> + Display + Sync + Sealed {}
trait Sealed {}

macro_rules! vertex_ids {
    ($($integer:ty),+) => {$(
        impl Sealed for $integer {}
        impl VertexId for $integer {}
    )+};
}
vertex_ids!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

pub struct EdgeList<W> {
    vertices: usize,
    lists: Vec<Buckets<Edge<W>>>,
}

impl<W: Weight> EdgeList<W> {
    /// The graph has `declared` vertices, or as many as its edges name.
    pub fn new<V: VertexId>(
        ends: &[[V; 2]],
        weights: &[W],
        declared: Option<usize>,
    ) -> Result<Self> {
        let (edges, values) = (ends.len(), weights.len());
        ensure!(edges == values, "edges has {edges} rows but weights has {values} values");
        at_most(MOST_EDGES, edges, "edges")?;
        let vertices = count_vertices(ends, declared)?;
        let list_len = edges.div_ceil(parallel::threads()).clamp(STRIDE, MOST_IN_LIST);
        let lists = parallel::map(parallel::ranges(edges, list_len), |ids| {
            let (first, weights) = (ids.start, checked_copy(weights, ids.clone())?);
            let weights = &*weights;
            let edge = |id: usize| Edge {
                weight: weights[id - first],
                id: id as u32,
                ends: ends[id].map(|end| end.as_().min(vertices as u32 - 1)),
            };
            Buckets::from_fn(ids, |id| weights[id - first].key(), edge)
        })?;
        Ok(Self::from_lists(vertices, lists))
    }

    /// Edges of equal weight go by their ids.
    pub fn from_lists(vertices: usize, lists: Vec<Buckets<Edge<W>>>) -> Self {
        Self { vertices, lists }
    }
}

fn checked_copy<W: Weight>(weights: &[W], ids: Range<usize>) -> Result<Buffer<W>> {
    let mut copy = Buffer::collect(weights[ids.clone()].iter().copied())?;
    let allowed = W::nearest(NEGATIVE_ZERO)..W::infinity();
    for (index, weight) in ids.zip(copy.iter_mut()) {
        ensure!(
            allowed.contains(weight),
            "weights[{index}] is {weight}, but weights must be finite and not negative"
        );
        *weight = weight.greater(W::zero());
    }
    Ok(copy)
}

/// Also checks every id.
fn count_vertices<V: VertexId>(ends: &[[V; 2]], declared: Option<usize>) -> Result<usize> {
    let bound = declared.unwrap_or(usize::MAX);
    let named = parallel::map(parallel::ranges(ends.len(), STRIDE), |range| {
        let mut named = 0;
        for index in range {
            let [a, b] = ends[index];
            ensure!(a.min(b) >= V::zero(), "edges[{index}] is [{a}, {b}]: ids start at 0");
            let highest = a.max(b).to_usize().unwrap_or(usize::MAX).min(usize::MAX - 1);
            ensure!(highest < bound, "edges[{index}] is [{a}, {b}], but n_nodes is {bound}");
            named = named.max(highest + 1);
        }
        Ok(named)
    })?;
    let vertices = declared.or(named.into_iter().max()).unwrap_or(0);
    at_most(MOST_VERTICES, vertices, "vertices (n_nodes, or the largest id in edges)")?;
    Ok(vertices)
}

impl<W: Weight> Graph<W> for EdgeList<W> {
    fn vertices(&self) -> usize {
        self.vertices
    }

    fn threads(&self) -> usize {
        parallel::threads()
    }

    fn bounds(&self) -> Vec<&Bounds> {
        self.lists.iter().map(|list| &list.bounds).collect()
    }

    fn handfuls(
        &self,
        batch: &Batch,
        _: Phase,
    ) -> impl Iterator<Item = impl FnOnce(&mut Columns<W>)> {
        let handfuls = self.lists.iter().flat_map(|list| list.handfuls(batch));
        handfuls.map(|handful| |columns: &mut Columns<W>| columns.extend(handful.iter().copied()))
    }
}
