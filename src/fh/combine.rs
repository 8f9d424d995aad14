//! Puts neighbouring blocks' pieces together and contracts the result again.

use super::forest::{Component, Forest, Sentinel};
use super::link_set::{Candidate, Candidates, LinkSet, Turn};
use super::merge::Merging;
use super::outcome::Outcome;
use super::partition::{Partition, Place};
use super::piece::{Contraction, Link, Piece, Pin};
use super::threshold::Criterion;
use crate::base::error::{Result, at_most};
use crate::base::memory::{self, Buffer};
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::simd::prefetch;
use crate::base::weight::Weight;
use crate::graph::buckets::{Batch, Bounds, Buckets};
use crate::graph::columns::{Columns, RUN};
use crate::graph::tile::is_seam;
use crate::graph::{Edge, Graph, MOST_EDGES, MOST_VERTICES, Reader};
use bytemuck::Zeroable;
use std::hint::select_unpredictable;

/// Idle threads can help to gather what stays undecided.
const EXPORT_TASKS: usize = 6;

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
    let (mut parts, mut pins, mut first_node) = (Vec::new(), Vec::new(), 0);
    for piece in pieces {
        pins.extend(piece.pins.iter().map(|&pin| Pin { node: first_node + pin.node, ..pin }));
        parts.push(Part { links: &piece.links, first_node });
        first_node += piece.nodes.len() as u32;
    }
    let (stitches, mut pins) = stitch(pins, owned, whole);
    let graph = Leftover::new(parts, stitches, vertices)?;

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
    let parts = if pins.is_empty() { &[] } else { &graph.parts[..] };
    let shares = parts.chunks(parts.len().div_ceil(EXPORT_TASKS).max(1));
    let links = parallel::map(shares, |parts| undecided_links(parts, places))?;
    pins.iter_mut().for_each(|pin| pin.node = places[pin.node as usize].region());
    let Contraction { piece, ledger, numbers } =
        Contraction::new(&partition, &links, pins, |region| firsts[region], |rank| rank)?;
    let numbers = &*numbers;
    let numbers = Buffer::collect(places.iter().map(|place| numbers[place.region() as usize]))?;
    Ok(Contraction { piece, ledger, numbers })
}

fn undecided_links<W: Weight>(parts: &[Part<W>], places: &[Place]) -> Result<Candidates<u128>> {
    // Within a part, links are in the order of weight, so repeats may lie anywhere.
    let lengths = parts.iter().map(|part| part.links.entries.len());
    let mut links = LinkSet::new(lengths.clone().sum(), lengths.max().unwrap_or(0) / 2)?;
    let mut candidates = [Candidate::zeroed(); RUN];
    for part in parts {
        let places = &places[part.first_node as usize..];
        for run in part.links.entries.chunks(RUN) {
            parallel::check()?;
            let mut count = 0;
            for link in run {
                let place = |end: u32| places[end as usize].seen_by(link.may_merge());
                let [a, b] = link.ends().map(place);
                candidates[count] = Candidate::new([a, b], u128::new(link.weight, link.rank()));
                count += usize::from(a.is_undecided(b));
            }
            links.extend(&candidates[..count]);
        }
    }
    Ok(links.finish())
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
    let shape = crate::base::shape::Shape::from(whole.end);
    pins.retain(|pin| {
        let position = shape.position(pin.pixel as usize);
        (0..3).any(|axis| is_seam(owned, axis, position[axis]))
    });
    (stitches, pins)
}

/// The graph of the pieces' nodes and links, which stay where their pieces bucketed them.
struct Leftover<'a, W> {
    parts: Vec<Part<'a, W>>,
    stitches: Vec<Edge<W>>,
    vertices: usize,
    /// A link's id is its part's number above this many bits of its place in the part.
    place_bits: u32,
}

struct Part<'a, W> {
    links: &'a Buckets<Link<W>>,

    first_node: u32,
}

impl<'a, W: Weight> Leftover<'a, W> {
    fn new(parts: Vec<Part<'a, W>>, stitches: Vec<Edge<W>>, vertices: usize) -> Result<Self> {
        let longest = parts.iter().map(|part| part.links.entries.len()).max().unwrap_or(0);
        let place_bits = longest.next_power_of_two().ilog2();
        at_most(MOST_EDGES, parts.len() << place_bits, "undecided edges")?;
        Ok(Self { parts, stitches, vertices, place_bits })
    }

    /// A link, and the number of its piece's first node.
    #[inline(always)]
    fn link(&self, id: u32) -> (Link<W>, u32) {
        let part = &self.parts[(id >> self.place_bits) as usize];
        (part.links.entries[id as usize & ((1 << self.place_bits) - 1)], part.first_node)
    }
}

impl<W: Weight> Graph<W> for Leftover<'_, W> {
    fn vertices(&self) -> usize {
        self.vertices
    }

    fn bounds(&self) -> Vec<&Bounds> {
        self.parts.iter().map(|part| &part.links.bounds).collect()
    }

    fn runs(
        &self,
        batch: &Batch,
        reader: Reader,
    ) -> impl Iterator<Item = impl FnOnce(&mut Columns<W>)> {
        let refusers = [Sentinel::Sweep, Sentinel::Frozen].map(|end| end.id(self.vertices));
        self.parts.iter().zip(0..).flat_map(move |(&Part { links, first_node }, part)| {
            let first_id: u32 = part << self.place_bits;
            let ids = (first_id + links.span(batch).start as u32..).step_by(RUN);
            links.runs(batch).zip(ids).map(move |(run, first_id)| {
                let edges = run.iter().enumerate().map(move |(index, link)| {
                    let is_own = link.may_merge() | (reader == Reader::Sweep);
                    let ends = link.ends().map(|end| first_node + end);
                    let ends = select_unpredictable(is_own, ends, refusers);
                    Edge { weight: link.weight, id: first_id + index as u32, ends }
                });
                move |columns: &mut Columns<W>| {
                    // The next batch will read what follows, and the parts are too many for the processor to foresee it.
                    (0..run.len())
                        .step_by(64 / size_of::<Link<W>>())
                        .for_each(|index| prefetch(run, run.len() + index));
                    columns.extend(edges)
                }
            })
        })
    }

    fn for_sure_edges(&self, mut join: impl FnMut(&[Edge<W>])) -> Result<()> {
        join(&self.stitches);
        Ok(())
    }

    #[inline(always)]
    fn ends(&self, id: u32) -> [u32; 2] {
        let (link, first_node) = self.link(id);
        link.ends().map(|end| first_node + end)
    }

    fn rank(&self, id: u32) -> u64 {
        self.link(id).0.rank()
    }
}
