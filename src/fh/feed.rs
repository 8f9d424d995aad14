//! Brings a graph's edges into order lazily: batch by batch, and only those that survive a screen.

use super::forest::{Forest, Node, Size, Trees};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::weight::Weight;
use crate::graph::buckets::{Batch, batches};
use crate::graph::{Edge, Graph};
use crate::primitives::sort::radix_sort;

/// Smaller batches are screened against fresher components, but cost more to set up.
const FEWEST_IN_BATCH: usize = 512;

pub struct Feed<W> {
    pub batches: Vec<Batch>,
    survivors: Buffer<Edge<W>>,
    spare: Buffer<Edge<W>>,
    counts: Vec<u32>,
}

impl<W: Weight> Feed<W> {
    /// For the edges from `first_key` on.
    pub fn new(graph: &impl Graph<W>, first_key: u32) -> Result<Self> {
        let batches = batches(&graph.bounds(), first_key, FEWEST_IN_BATCH);
        let longest = batches.iter().map(|batch| batch.len).max().unwrap_or(0);
        let (survivors, spare) = (Buffer::stale(longest)?, Buffer::stale(longest)?);
        Ok(Self { batches, survivors, spare, counts: Vec::new() })
    }

    /// Those of a batch's edges that pass [`Forest::screen`], by weight.
    pub fn sorted<N: Size>(
        &mut self,
        forest: &mut Forest<W, N>,
        batch: &Batch,
        runs: impl Iterator<Item = impl Iterator<Item = Edge<W>>>,
        matter: impl Fn(&Trees<W, N>, Node, Node) -> bool + Copy,
    ) -> Result<&mut [Edge<W>]> {
        let (survivors, mut count) = (&mut *self.survivors, 0);
        for edges in runs {
            parallel::check()?;
            count += forest.screen(edges, &mut survivors[count..], matter);
        }
        sort(&mut survivors[..count], &mut self.spare, &mut self.counts, batch);
        Ok(&mut survivors[..count])
    }
}

fn sort<W: Weight>(
    edges: &mut [Edge<W>],
    spare: &mut [Edge<W>],
    counts: &mut Vec<u32>,
    batch: &Batch,
) {
    let (key, order) = (|edge: &Edge<W>| edge.weight.key(), |edge: &Edge<W>| edge.weight.order());
    radix_sort(edges, spare, counts, batch.keys.clone(), key, order);
}
