//! A graph, or a part of one, after merging and the minimum-size sweep.

use super::forest::{Component, Forest, Size};
use super::merge::Merging;
use super::sweep::{OPEN, sweep};
use super::threshold::Criterion;
use crate::base::bits::WORD;
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use crate::graph::Graph;

pub struct Outcome<W, N> {
    pub forest: Forest<W, N>,
    /// How many of the forest's joins came before the sweep.
    pub merges: usize,
    /// The sweep's flags of each root, padded to whole [`WORD`]s.
    pub flags: Buffer<u8>,
}

impl<W: Weight, N: Size> Outcome<W, N> {
    /// Finishes merging and sweeps, as far as the part can vouch for.
    pub fn new(
        graph: &impl Graph<W>,
        merging: Merging<W, N>,
        criterion: &Criterion,
    ) -> Result<Self> {
        let (mut forest, refused) = merging.finish(graph, criterion)?;
        let mut flags = Buffer::filled(forest.vertices().next_multiple_of(WORD), 0)?;
        let openness = flags.iter_mut().zip(forest.openness());
        vectorized!(openness.for_each(|(flag, is_open)| *flag = u8::from(is_open) * OPEN));
        let merges = forest.joins().len();
        sweep(graph, &mut forest, refused, &mut flags, criterion.min_size)?;
        Ok(Self { forest, merges, flags })
    }

    /// Writes a whole graph's labels, which count from 1 in the order of the regions' first
    /// vertices. Masked vertices get 0.
    pub fn write(mut self, labels: &mut [i32]) {
        self.forest.flatten();
        let (components, mut count) = (self.forest.components(), 0);
        labels.fill(0);
        for (vertex, &root) in self.forest.parents().iter().enumerate() {
            // A root is labelled along with its region's first vertex.
            let label = &mut labels[root as usize];
            if *label == 0 && components[root as usize].size.into() > 0 {
                count += 1;
                *label = count;
            }
            labels[vertex] = *label;
        }
    }
}

/// Segments a whole graph.
pub fn label_graph<W: Weight>(graph: &impl Graph<W>, criterion: &Criterion) -> Result<Vec<i32>> {
    let lone = Component { size: 1u32, internal: W::zero() };
    let forest = Forest::new(graph.vertices(), |components| components.fill(lone))?;
    let outcome = Outcome::new(graph, Merging::new(graph, forest, &[], None)?, criterion)?;
    let mut labels = memory::zeroed(graph.vertices())?;
    outcome.write(&mut labels);
    Ok(labels)
}
