//! Brings a graph's edges into order lazily: batch by batch, and only those that survive a screen.

use super::forest::{Forest, Size};
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::parallel::{self, Context};
use crate::base::weight::Weight;
use crate::graph::buckets::{Batch, batches};
use crate::graph::columns::Columns;
use crate::graph::{Edge, Graph};
use crate::primitives::sort::radix_sort;

/// Smaller batches are screened against fresher components, but cost more to set up.
const FEWEST_IN_BATCH: usize = 512;

pub struct Feed<W> {
    columns: Box<Columns<W>>,
    survivors: Buffer<Edge<W>>,
    spare: Buffer<Edge<W>>,
    counts: Vec<u32>,
}

impl<W: Weight> Feed<W> {
    /// For the edges from `first_key` on, with their batches.
    pub fn new(graph: &impl Graph<W>, first_key: u32) -> Result<(Self, Vec<Batch>)> {
        let fewest = Context::read(|context| context.batch_len).unwrap_or(FEWEST_IN_BATCH);
        let batches = batches(&graph.bounds(), first_key, fewest);
        let longest = batches.iter().map(|batch| batch.len).max().unwrap_or(0);
        let (survivors, spare) = (Buffer::stale(longest)?, Buffer::stale(longest)?);
        Ok((
            Self { columns: bytemuck::zeroed_box(), survivors, spare, counts: Vec::new() },
            batches,
        ))
    }

    /// Those of a batch's edges that pass [`Forest::screen`] and then `refine`, by weight.
    pub fn sorted<N: Size>(
        &mut self,
        forest: &mut Forest<W, N>,
        batch: &Batch,
        runs: impl Iterator<Item = impl FnOnce(&mut Columns<W>)>,
        last_node: u32,
        refine: impl Fn(&mut Forest<W, N>, &mut [Edge<W>]) -> usize,
    ) -> Result<&mut [Edge<W>]> {
        let (survivors, mut count, mut runs) = (&mut *self.survivors, 0, runs.peekable());
        while let Some(run) = runs.next() {
            run(&mut self.columns);
            if self.columns.is_full() || runs.peek().is_none() {
                parallel::check()?;
                let passed = forest.screen(&mut self.columns, last_node, &mut survivors[count..]);
                count += refine(forest, &mut survivors[count..][..passed]);
            }
        }
        let (key, order) =
            (|edge: &Edge<W>| edge.weight.key(), |edge: &Edge<W>| edge.weight.order());
        Ok(radix_sort(
            &mut survivors[..count],
            &mut self.spare,
            &mut self.counts,
            batch.keys.clone(),
            key,
            order,
        ))
    }
}
