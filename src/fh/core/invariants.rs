//! What merging and the sweep promise to the next step. Debug builds check it on every edge.
//!
//! The edges that reach either loop have been through pruning, screens and lists. These checks go
//! back to the graph, so they fail if any of those has lost an edge that mattered.

use super::forest::Size;
use super::predicate::Criterion;
use super::segmentation::Segmentation;
use super::sorter::Rounds;
use super::sweep::doubt;
use crate::base::error::Result;
use crate::base::weight::Weight;
use crate::graph::{Graph, Phase};

/// After merging, an edge between two components is refused by one, or both are open.
pub fn check_merged<W: Weight, N: Size>(
    graph: &impl Graph<W>,
    segmentation: &Segmentation<W, N>,
    criterion: &Criterion,
) -> Result<()> {
    let Segmentation { regions, doubts, .. } = segmentation;
    let (components, estimate) = (regions.components(), criterion.estimate());
    for_crossing_edges(graph, segmentation, Phase::Merging, |weight, roots| {
        let [a, b] = roots.map(|root| doubts[root] & doubt::OPEN != 0);
        let accepts =
            |root: usize, is_open| is_open || estimate.surely_accepts(weight, components[root]);
        assert!(
            (a && b) || !(accepts(roots[0], a) && accepts(roots[1], b)),
            "merging passed over an edge of weight {weight} that both ends accept"
        );
    })
}

/// After the sweep, a small region that has a neighbour has doubts.
pub fn check_swept<W: Weight, N: Size>(
    graph: &impl Graph<W>,
    segmentation: &Segmentation<W, N>,
    min_size: u64,
) -> Result<()> {
    let Segmentation { regions, doubts, .. } = segmentation;
    let is_small = |root: usize| regions.components()[root].size.into() < min_size;
    for_crossing_edges(graph, segmentation, Phase::Sweep, |weight, roots| {
        assert!(
            roots.into_iter().all(|root| !is_small(root) || doubts[root] != 0),
            "the sweep passed over an edge of weight {weight} from a small region"
        );
    })
}

/// Visits the weight and the two roots of each edge between different regions.
fn for_crossing_edges<W: Weight, N: Size>(
    graph: &impl Graph<W>,
    segmentation: &Segmentation<W, N>,
    phase: Phase,
    visit: impl Fn(W, [usize; 2]),
) -> Result<()> {
    let Rounds { batches, mut sorters } = Rounds::new(graph, 0, phase)?;
    for batch in &batches {
        sorters[0].sort(graph, batch, |columns, edges| {
            segmentation.find_regions(columns.ends_mut());
            let count = columns.drain_crossing(u32::MAX, edges);
            edges[..count].iter().for_each(|e| visit(e.weight, e.ends.map(|end| end as usize)));
            0
        })?;
    }
    Ok(())
}
