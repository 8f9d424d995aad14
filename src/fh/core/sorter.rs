//! Sorts a graph's edges as late as possible: a batch at a time, just before its turn.
//!
//! By then most of a batch's edges lie within a component. A screen drops those, so they are never
//! sorted at all.
//!
//! Where threads are free, each screens and sorts one batch of a *round*, and then one thread takes
//! the whole round through the loop.

use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::parallel::{self, Context};
use crate::base::weight::Weight;
use crate::graph::buckets::{self, Batch};
use crate::graph::columns::Columns;
use crate::graph::{Edge, Graph, Phase};
use crate::primitives::sort::radix_sort;

/// Smaller batches are screened against fresher components, but cost more to set up.
const FEWEST_IN_BATCH: usize = 512;
/// A shorter batch does not pay for waking a thread.
const FEWEST_IN_SHARED_BATCH: usize = 8192;
/// A screen sees only the joins of earlier rounds, so with fewer it would pass too many edges.
const FEWEST_ROUNDS: usize = 20;

/// A graph's edges in batches, and a sorter for each batch of a round.
pub struct Rounds<W> {
    pub batches: Vec<Batch>,
    pub sorters: Vec<Sorter<W>>,
}

impl<W: Weight> Rounds<W> {
    /// Covers the edges from `first_key` on.
    pub fn new(graph: &impl Graph<W>, first_key: u32, phase: Phase) -> Result<Self> {
        // A test may set its own length, to take a small graph down the paths of a large one.
        let length = |usual| Context::read(|context| context.batch_len).unwrap_or(usual);
        let bounds = graph.bounds();
        let edges: usize = bounds.iter().map(|bounds| bounds.count_from(first_key)).sum();
        let fills_rounds = edges >= 2 * FEWEST_ROUNDS * length(FEWEST_IN_SHARED_BATCH);
        let threads = if fills_rounds { graph.threads() } else { 1 };
        let fewest = length(if threads > 1 { FEWEST_IN_SHARED_BATCH } else { FEWEST_IN_BATCH });
        let batches = buckets::batches(&bounds, first_key, fewest)?;
        let threads = threads.min(batches.len() / FEWEST_ROUNDS).max(1);
        let longest = batches.iter().map(|batch| batch.len).max().unwrap_or(0);
        let sorters = memory::try_collect((0..threads).map(|_| Sorter::new(longest, phase)))?;
        Ok(Self { batches, sorters })
    }
}

/// The scratch memory for sorting one batch after another.
pub struct Sorter<W> {
    phase: Phase,
    columns: Box<Columns<W>>,
    survivors: Buffer<Edge<W>>,
    spare: Buffer<Edge<W>>,
    counts: Vec<u32>,
}

impl<W: Weight> Sorter<W> {
    fn new(longest: usize, phase: Phase) -> Result<Self> {
        let (survivors, spare) = (Buffer::stale(longest)?, Buffer::stale(longest)?);
        Ok(Self { phase, columns: Columns::new()?, survivors, spare, counts: Vec::new() })
    }

    /// Those of a batch's edges that pass `screen`, by weight.
    ///
    /// `screen` is given a few edges at a time. It must empty the columns, write the edges that
    /// pass to the front of the slice, and return their number.
    pub fn sort(
        &mut self,
        graph: &impl Graph<W>,
        batch: &Batch,
        mut screen: impl FnMut(&mut Columns<W>, &mut [Edge<W>]) -> usize,
    ) -> Result<&mut [Edge<W>]> {
        let Self { phase, columns, survivors, spare, counts } = self;
        let (survivors, mut count) = (&mut **survivors, 0);
        let mut handfuls = graph.handfuls(batch, *phase).peekable();
        while let Some(add_handful) = handfuls.next() {
            add_handful(columns);
            if columns.is_full() || handfuls.peek().is_none() {
                parallel::check()?;
                count += screen(columns, &mut survivors[count..]);
            }
        }
        let key = |edge: &Edge<W>| edge.weight.key();
        let order = |edge: &Edge<W>| edge.weight.order();
        let survivors = &mut survivors[..count];
        debug_assert!(survivors.iter().all(|edge| batch.keys.contains(&key(edge))));
        let sorted = radix_sort(survivors, spare, counts, batch.keys.clone(), key, order)?;
        debug_assert!(sorted.is_sorted_by_key(|edge| edge.weight));
        Ok(sorted)
    }
}

/// Moves to the front the edges that `matter`, and counts them, without a branch.
#[inline(never)]
pub fn retain<W: Weight>(edges: &mut [Edge<W>], matter: impl Fn(Edge<W>) -> bool) -> usize {
    let mut count = 0;
    for index in 0..edges.len() {
        let edge = edges[index];
        edges[count] = edge;
        count += usize::from(matter(edge));
    }
    count
}
