//! A graph given edge by edge.

use super::buckets::Buckets;
use super::{Edge, Graph, MOST_EDGES, MOST_VERTICES};
use crate::base::error::{Result, at_most, ensure};
use crate::base::parallel::{self, STRIDE};
use crate::base::weight::Weight;
use num_traits::{AsPrimitive, PrimInt};
use std::fmt::Display;

/// An integer type that names vertices.
pub trait VertexId: PrimInt + AsPrimitive<u32> + Display + Sync {}
impl<T: PrimInt + AsPrimitive<u32> + Display + Sync> VertexId for T {}

pub struct EdgeList<'a, V, W> {
    pub edges: &'a [[V; 2]],
    pub weights: &'a [W],
}

impl<V: VertexId, W: Weight> EdgeList<'_, V, W> {
    /// Checks every edge, and returns the number of vertices: `declared`, or as many as are named.
    pub fn check(&self, declared: Option<usize>) -> Result<usize> {
        let (edges, weights) = (self.edges.len(), self.weights.len());
        ensure!(edges == weights, "edges has {edges} rows but weights has {weights} values");
        at_most(MOST_EDGES, edges, "edges")?;
        let bound = declared.unwrap_or(usize::MAX);
        let named = parallel::map(parallel::ranges(edges, STRIDE), |range| {
            let mut named = 0;
            for index in range {
                let ([a, b], weight) = (self.edges[index], self.weights[index]);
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
}

impl<V: VertexId, W: Weight> Graph<W> for EdgeList<'_, V, W> {
    type Entry = Edge<W>;

    fn buckets(&self) -> Result<Vec<Buckets<Edge<W>>>> {
        Buckets::fill_parts(self.edges.len(), |index| {
            let (weight, id) = (self.weights[index], index as u32);
            (weight.key(), Edge { weight, id, ends: self.ends(id) })
        })
    }

    #[inline(always)]
    fn unpack(&self, entry: Edge<W>) -> Edge<W> {
        entry
    }

    #[inline(always)]
    fn ends(&self, id: u32) -> [u32; 2] {
        let [a, b] = self.edges[id as usize];
        [a.as_(), b.as_()]
    }
}
