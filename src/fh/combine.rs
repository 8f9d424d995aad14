//! Puts neighbouring blocks' pieces together and contracts the result again.

use super::forest::{Component, Forest};
use super::leftover::{Leftover, first_nodes};
use super::merge::Merging;
use super::outcome::Outcome;
use super::partition::Partition;
use super::piece::{Contraction, Piece, Pin};
use super::threshold::Criterion;
use crate::base::error::{Result, at_most};
use crate::base::memory::{self, Buffer};
use crate::base::parallel;
use crate::base::shape::{Block, Shape};
use crate::base::weight::Weight;
use crate::graph::tile::is_seam;
use crate::graph::{Edge, MOST_VERTICES};

/// Combines the pieces of blocks that fill `owned`, a block of the picture `whole`. The result
/// has a number for each of their nodes, one piece after another.
pub fn combine<W: Weight>(
    pieces: &[&Piece<W>],
    owned: Block,
    whole: Block,
    criterion: &Criterion,
) -> Result<Contraction<W>> {
    let vertices = pieces.iter().map(|piece| piece.nodes.len()).sum();
    at_most(MOST_VERTICES, vertices, "unfinished regions")?;
    let mut pins = Vec::new();
    for (piece, first_node) in pieces.iter().zip(first_nodes(pieces)) {
        pins.extend(piece.pins.iter().map(|&pin| Pin { node: first_node + pin.node, ..pin }));
    }
    let (stitches, mut pins) = stitch(pins, owned, whole);
    let graph = Leftover::new(pieces, stitches, vertices)?;

    let forest = Forest::new(vertices, |components| {
        let shares = parallel::split(components, pieces.iter().map(|piece| piece.nodes.len()));
        for (components, piece) in shares.into_iter().zip(pieces) {
            for (component, node) in components.iter_mut().zip(piece.nodes.iter()) {
                *component = Component { size: node.size, internal: node.internal };
            }
        }
    })?;
    let pinned: Vec<u32> = pins.iter().map(|pin| pin.node).collect();
    let outcome = Outcome::new(&graph, Merging::new(&graph, forest, &pinned, None)?, criterion)?;
    let partition = Partition::new(outcome, criterion.min_size)?;

    let places = partition.places();
    let mut firsts = memory::collect(partition.regions.iter().map(|_| u64::MAX))?;
    let mut unseen = places.iter();
    for piece in pieces {
        for (node, place) in piece.nodes.iter().zip(&mut unseen) {
            let first = &mut firsts[place.region() as usize];
            *first = node.first.min(*first);
        }
    }
    let links = if pins.is_empty() { Vec::new() } else { graph.undecided(places)? };
    pins.iter_mut().for_each(|pin| pin.node = places[pin.node as usize].region());
    let Contraction { piece, ledger, numbers } =
        Contraction::new(&partition, &links, pins, |region| firsts[region], |rank| rank)?;
    let numbers = &*numbers;
    let numbers = Buffer::collect(places.iter().map(|place| numbers[place.region() as usize]))?;
    Ok(Contraction { piece, ledger, numbers })
}

/// Links the nodes that share a pixel, at weight 0, and keeps the pins on the seams of `owned`.
fn stitch<W: Weight>(mut pins: Vec<Pin>, owned: Block, whole: Block) -> (Vec<Edge<W>>, Vec<Pin>) {
    // Each piece's pins are in order already, which a stable sort makes use of.
    pins.sort_by_key(|pin| pin.pixel);
    let mut stitches = Vec::new();
    pins.dedup_by(|pin, kept| {
        let is_shared = { pin.pixel } == { kept.pixel };
        if is_shared {
            stitches.push(Edge { weight: W::zero(), id: 0, ends: [kept.node, pin.node] });
        }
        is_shared
    });
    let shape = Shape::from(whole.end);
    pins.retain(|pin| {
        let position = shape.position(pin.pixel as usize);
        (0..3).any(|axis| is_seam(owned, axis, position[axis]))
    });
    (stitches, pins)
}
