//! A graph given edge by edge.

use super::buckets::{Batch, Bounds, Buckets};
use super::columns::Columns;
use super::{Edge, Graph, MOST_EDGES, MOST_VERTICES, Reader};
use crate::base::error::{Result, at_most, ensure};
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use num_traits::{AsPrimitive, Float, PrimInt};
use std::fmt::Display;

/// An integer type that names vertices.
pub trait VertexId: PrimInt + AsPrimitive<u32> + Display + Sync {}
impl<T: PrimInt + AsPrimitive<u32> + Display + Sync> VertexId for T {}

pub struct EdgeList<'a, V, W> {
    ends: &'a [[V; 2]],
    vertices: usize,
    parts: Vec<Buckets<Edge<W>>>,
    ties_by_ends: bool,
}

impl<'a, V: VertexId, W: Weight> EdgeList<'a, V, W> {
    /// The graph has `declared` vertices, or as many as its edges name.
    pub fn new(ends: &'a [[V; 2]], weights: &[W], declared: Option<usize>) -> Result<Self> {
        let vertices = check(ends, weights, declared)?;
        let part_len = ends.len().div_ceil(parallel::threads()).max(STRIDE);
        let parts = parallel::map(parallel::ranges(ends.len(), part_len), |part| {
            let weight = |id: usize| Float::abs(weights[id]);
            let edge = |id| Edge { weight: weight(id), id: id as u32, ends: ends[id].map(V::as_) };
            Buckets::from_fn(part, |id| weight(id).key(), edge)
        })?;
        Ok(Self { ends, vertices, parts, ties_by_ends: false })
    }

    /// Orders equal weights by their lower and then their higher vertex, not by their place in the
    /// list.
    pub fn with_ties_by_ends(self) -> Self {
        Self { ties_by_ends: true, ..self }
    }
}

/// Checks every edge, and returns the number of vertices.
fn check<V: VertexId, W: Weight>(
    ends: &[[V; 2]],
    weights: &[W],
    declared: Option<usize>,
) -> Result<usize> {
    let edges = ends.len();
    ensure!(
        edges == weights.len(),
        "edges has {edges} rows but weights has {} values",
        weights.len()
    );
    at_most(MOST_EDGES, edges, "edges")?;
    let bound = declared.unwrap_or(usize::MAX);
    let named = parallel::map(parallel::ranges(edges, STRIDE), |range| {
        let mut named = 0;
        for index in range {
            let ([a, b], weight) = (ends[index], weights[index]);
            ensure!(
                weight >= W::zero() && weight.is_finite(),
                "weights[{index}] is {weight}, but weights must be finite and not negative"
            );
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

impl<V: VertexId, W: Weight> Graph<W> for EdgeList<'_, V, W> {
    fn vertices(&self) -> usize {
        self.vertices
    }

    fn bounds(&self) -> Vec<&Bounds> {
        self.parts.iter().map(|part| &part.bounds).collect()
    }

    fn runs(&self, batch: &Batch, _: Reader) -> impl Iterator<Item = impl FnOnce(&mut Columns<W>)> {
        let runs = self.parts.iter().flat_map(|part| part.runs(batch));
        runs.map(|run| |columns: &mut Columns<W>| columns.extend(run.iter().copied()))
    }

    fn rank(&self, id: u32) -> u64 {
        if !self.ties_by_ends {
            return id.into();
        }
        let [a, b] = self.ends(id).map(u64::from);
        a.min(b) << 32 | a.max(b)
    }

    #[inline(always)]
    fn ends(&self, id: u32) -> [u32; 2] {
        let [a, b] = self.ends[id as usize];
        [a.as_(), b.as_()]
    }
}
