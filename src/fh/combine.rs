//! Puts neighbouring blocks' pieces together and contracts the result again.

use super::forest::{Component, Sentinels};
use super::merge::Task;
use super::piece::{Contraction, Ledger, Link, LinkSet, Piece, Pin};
use super::threshold::Criterion;
use crate::base::error::{Result, at_most};
use crate::base::memory::{self, Buffer};
use crate::base::parallel::{self, STRIDE};
use crate::base::shape::Block;
use crate::base::weight::Weight;
use crate::graph::buckets::Buckets;
use crate::graph::tile::is_seam;
use crate::graph::{Edge, Graph, MOST_EDGES, MOST_VERTICES};

pub struct Combination<W> {
    pub piece: Piece<W>,
    pub ledger: Ledger,
    /// The ledger's number for each of the given pieces' nodes, one piece after another.
    pub numbers: Vec<u32>,
}

/// Combines the pieces of blocks that fill `owned`, a block of the picture `whole`.
pub fn combine<W: Weight>(
    pieces: Vec<Piece<W>>,
    owned: Block,
    whole: Block,
    criterion: &Criterion,
) -> Result<Combination<W>> {
    let (mut nodes, mut pins, mut link_lists) = (Vec::new(), Vec::new(), Vec::new());
    let vertices = pieces.iter().map(|piece| piece.nodes.len()).sum();
    at_most(MOST_VERTICES, vertices, "unfinished regions")?;
    for piece in pieces {
        let base =
            nodes.last().map_or(0, |(base, nodes): &(u32, Vec<_>)| base + nodes.len() as u32);
        pins.extend(piece.pins.iter().map(|&pin| Pin { node: base + pin.node, ..pin }));
        link_lists.push((base, piece.links));
        nodes.push((base, piece.nodes));
    }
    let nodes = || nodes.iter().flat_map(|(_, nodes)| nodes);
    let (stitches, mut pins) = stitch(pins, owned, whole);
    link_lists.push((0, stitches));
    let graph = Leftover::new(link_lists, vertices)?;

    let pinned: Vec<u32> = pins.iter().map(|pin| pin.node).collect();
    let buckets = graph.buckets()?;
    let task = Task { graph: &graph, buckets: &buckets, vertices, pinned: &pinned, width: None };
    let partition = task.run(criterion, |components| {
        for (component, node) in components.iter_mut().zip(nodes()) {
            *component = Component { size: node.size, internal: node.internal };
        }
    })?;
    drop(buckets);

    let places = partition.places();
    let mut firsts = memory::collect(partition.regions.iter().map(|_| u64::MAX))?;
    for (place, node) in places.iter().zip(nodes()) {
        let first = &mut firsts[place.region() as usize];
        *first = node.first.min(*first);
    }
    let mut links = Vec::new();
    if !pins.is_empty() {
        let mut set = LinkSet::new(graph.links.len())?;
        for part in graph.links.chunks(STRIDE) {
            parallel::check()?;
            let placed = part.iter().map(|link| (link, link.ends.map(|end| places[end as usize])));
            let undecided = placed.filter(|(link, [a, b])| a.is_undecided(*b, link.may_merge()));
            set.extend(
                undecided.map(|(link, ends)| (link.weight, ends, link.rank(), link.may_merge())),
            );
        }
        drop(graph);
        links = set.finish(|rank| rank)?;
    }
    pins.iter_mut().for_each(|pin| pin.node = places[pin.node as usize].region());
    let Contraction { piece, ledger, numbers } =
        Contraction::new(&partition, links, pins, |region| firsts[region])?;
    let numbers = memory::collect(places.iter().map(|place| numbers[place.region() as usize]))?;
    Ok(Combination { piece, ledger, numbers })
}

/// Links the nodes that share a pixel, at weight 0, and keeps the pins on the seams of `owned`.
fn stitch<W: Weight>(mut pins: Vec<Pin>, owned: Block, whole: Block) -> (Vec<Link<W>>, Vec<Pin>) {
    // Each piece's pins are in order already, which a stable sort makes use of.
    pins.sort_by_key(|pin| pin.pixel);
    let mut stitches = Vec::new();
    pins.dedup_by(|pin, kept| {
        let is_shared = { pin.pixel } == { kept.pixel };
        if is_shared {
            stitches.push(Link::new(W::zero(), [kept.node, pin.node], 0, true));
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

/// The graph of the pieces' nodes and links.
struct Leftover<W> {
    links: Buffer<Link<W>>,
    sentinels: Sentinels,
}

impl<W: Weight> Leftover<W> {
    /// Each list comes with the number of its piece's first node.
    fn new(lists: Vec<(u32, Vec<Link<W>>)>, vertices: usize) -> Result<Self> {
        let lengths: Vec<usize> = lists.iter().map(|(_, links)| links.len()).collect();
        at_most(MOST_EDGES, lengths.iter().sum(), "undecided edges")?;
        let mut links = Buffer::<Link<W>>::stale(lengths.iter().sum())?;
        let copies = parallel::split(&mut links, lengths).into_iter().zip(lists);
        parallel::for_each(copies, |(copies, (base, links))| {
            for (copy, link) in copies.iter_mut().zip(links) {
                *copy = link;
                copy.ends = link.ends.map(|end| base + end);
            }
            Ok(())
        })?;
        Ok(Self { links, sentinels: Sentinels::after(vertices) })
    }
}

impl<W: Weight> Graph<W> for Leftover<W> {
    type Entry = Edge<W>;

    fn buckets(&self) -> Result<Vec<Buckets<Edge<W>>>> {
        let (links, refusers) = (&*self.links, [self.sentinels.sweep, self.sentinels.frozen]);
        Buckets::fill_parts(links.len(), |id| {
            let link = links[id];
            let ends = std::hint::select_unpredictable(link.may_merge(), link.ends, refusers);
            (link.weight.key(), Edge { weight: link.weight, id: id as u32, ends })
        })
    }

    #[inline(always)]
    fn unpack(&self, entry: Edge<W>) -> Edge<W> {
        entry
    }

    #[inline(always)]
    fn ends(&self, id: u32) -> [u32; 2] {
        self.links[id as usize].ends
    }

    #[inline(always)]
    fn rank(&self, id: u32) -> u64 {
        self.links[id as usize].rank()
    }
}
