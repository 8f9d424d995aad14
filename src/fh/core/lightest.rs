//! Joins the sure edges of a graph that names none: those of the least weight.
//!
//! A graph of few distinct weights, such as the nearest neighbours in a flat picture, has a large
//! share of its edges there. Sorting them would take more memory than the graph does.

use super::forest::{Forest, Size};
use super::merging::join_all;
use super::sorter::retain;
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::weight::Weight;
use crate::graph::buckets;
use crate::graph::columns::{Columns, HANDFUL};
use crate::graph::{Edge, Graph, Phase};
use bytemuck::Zeroable;

/// Joins the edges of the least weight in a forest of lone vertices, if those accept it.
///
/// Until these edges have all been taken, a component is a lone vertex or was joined at that same
/// weight, so it accepts them.
pub fn join_lightest<W: Weight, N: Size>(
    graph: &impl Graph<W>,
    forest: &mut Forest<W, N>,
    lone_limit: W,
) -> Result<()> {
    let batches = buckets::batches(&graph.bounds(), 0, 1)?;
    let Some(first) = batches.first().filter(|first| first.floor::<W>() <= lone_limit) else {
        return Ok(());
    };
    let (mut columns, mut edges) = (Columns::new()?, [Edge::zeroed(); HANDFUL]);
    let mut for_handfuls = |visit: &mut dyn FnMut(&mut [Edge<W>])| {
        graph.handfuls(first, Phase::Merging).try_for_each(|add_handful| {
            add_handful(&mut columns);
            let count = columns.drain_crossing(u32::MAX, &mut edges);
            visit(&mut edges[..count]);
            parallel::check()
        })
    };
    let mut least = lone_limit.order();
    for_handfuls(&mut |edges| {
        least = edges.iter().map(|e| e.weight.order()).fold(least, u64::min)
    })?;
    for_handfuls(&mut |edges| {
        let count = retain(edges, |edge| edge.weight.order() == least);
        forest.edit(|trees| edges[..count].iter().for_each(|edge| trees.look_ahead(edge.ends)));
        join_all(forest, &edges[..count], &mut None);
    })
}
