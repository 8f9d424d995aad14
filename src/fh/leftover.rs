//! The graph of several pieces' nodes and links, which stay where their pieces bucketed them.

use super::forest::Sentinel;
use super::link_set::{Candidate, Candidates, LinkSet, Turn};
use super::partition::Place;
use super::piece::{Link, Piece};
use crate::base::error::{Result, at_most};
use crate::base::parallel;
use crate::base::simd::prefetch;
use crate::base::weight::Weight;
use crate::graph::buckets::{Batch, Bounds, Buckets};
use crate::graph::columns::{Columns, RUN};
use crate::graph::{Edge, Graph, MOST_EDGES, Reader};
use bytemuck::Zeroable;
use std::hint::select_unpredictable;

/// What stays undecided is gathered in this many tasks, so that idle threads can help.
const EXPORT_TASKS: usize = 6;

pub struct Leftover<'a, W> {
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

/// The number of each piece's first node.
pub fn first_nodes<W: Weight>(pieces: &[&Piece<W>]) -> impl Iterator<Item = u32> {
    pieces
        .iter()
        .scan(0, |next, piece| Some(std::mem::replace(next, *next + piece.nodes.len() as u32)))
}

impl<'a, W: Weight> Leftover<'a, W> {
    /// Nodes are numbered one piece after another. `stitches` join those that share a pixel.
    pub fn new(pieces: &[&'a Piece<W>], stitches: Vec<Edge<W>>, vertices: usize) -> Result<Self> {
        let parts = pieces.iter().zip(first_nodes(pieces));
        let parts: Vec<_> =
            parts.map(|(piece, first_node)| Part { links: &piece.links, first_node }).collect();
        let longest = parts.iter().map(|part| part.links.entries.len()).max().unwrap_or(0);
        let place_bits = longest.next_power_of_two().ilog2();
        at_most(MOST_EDGES, parts.len() << place_bits, "undecided edges")?;
        Ok(Self { parts, stitches, vertices, place_bits })
    }

    /// The links that `places`, the nodes' new ones, leave undecided.
    pub fn undecided(&self, places: &[Place]) -> Result<Vec<Candidates<u128>>> {
        let shares = self.parts.chunks(self.parts.len().div_ceil(EXPORT_TASKS).max(1));
        parallel::map(shares, |parts| undecided_links(parts, places))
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
                    // The next batch reads on from here, in more parts than the processor follows.
                    for index in (run.len()..2 * run.len()).step_by(64 / size_of::<Link<W>>()) {
                        prefetch(run, index);
                    }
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
