//! The [`Graph`] of several remainders. Their links stay in the buckets that they came in.

use super::link_set::{Candidate, Candidates, LinkSet, Precedence};
use super::partition::Membership;
use super::remainder::{Link, Remainder};
use crate::base::error::{Result, at_most};
use crate::base::simd::prefetch;
use crate::base::weight::Weight;
use crate::base::{bits, memory, parallel};
use crate::graph::buckets::{Batch, Bounds, Buckets};
use crate::graph::columns::{Columns, HANDFUL};
use crate::graph::{Edge, Graph, MOST_EDGES, Phase};
use bytemuck::Zeroable;
use std::hint::select_unpredictable;

/// The links that stay undecided are gathered in this many tasks, so that idle threads can help.
const GATHERING_TASKS: usize = 6;

pub struct Stitched<'a, W> {
    children: Vec<Child<'a, W>>,
    stitches: Vec<Edge<W>>,
    vertices: usize,
    threads: usize,
    /// A link's id is its child's number above this many bits of its index in that child.
    index_bits: u32,
}

struct Child<'a, W> {
    all_links: &'a Buckets<Link<W>>,
    /// Those that the sweep needs, which then replace the others.
    chosen_links: Option<Buckets<Link<W>>>,
    first_node: u32,
}

impl<W: Weight> Child<'_, W> {
    fn links(&self) -> &Buckets<Link<W>> {
        self.chosen_links.as_ref().unwrap_or(self.all_links)
    }

    /// With only the links that have an end among `vertices`.
    fn narrowed(&self, vertices: &[u64]) -> Result<Self> {
        let (links, first_node) = (&*self.all_links.entries, self.first_node);
        let is_among = |end: u32| bits::contains(vertices, first_node + end);
        let (mut chosen, mut places) = (Vec::new(), [0; HANDFUL]);
        for handful in links.chunks(HANDFUL) {
            let mut count = 0;
            for (place, link) in handful.iter().enumerate() {
                prefetch(handful, place + HANDFUL);
                let [a, b] = link.ends();
                places[count] = place;
                count += usize::from(is_among(a) | is_among(b));
            }
            memory::reserve(&mut chosen, count)?;
            chosen.extend(places[..count].iter().map(|&place| handful[place]));
        }
        Ok(Self { chosen_links: Some(Link::bucket(&chosen)?), ..*self })
    }
}

/// The number of each remainder's first node.
pub fn first_nodes<W: Weight>(remainders: &[&Remainder<W>]) -> impl Iterator<Item = u32> {
    remainders.iter().scan(0, |next, remainder| {
        Some(std::mem::replace(next, *next + remainder.nodes.len() as u32))
    })
}

impl<'a, W: Weight> Stitched<'a, W> {
    /// Nodes are numbered one remainder after another. `stitches` join those that share a pixel.
    pub fn new(
        remainders: &[&'a Remainder<W>],
        stitches: Vec<Edge<W>>,
        vertices: usize,
        threads: usize,
    ) -> Result<Self> {
        let children = remainders.iter().zip(first_nodes(remainders));
        let children: Vec<_> = children
            .map(|(remainder, first_node)| Child {
                all_links: &remainder.links,
                chosen_links: None,
                first_node,
            })
            .collect();
        let longest = children.iter().map(|child| child.links().entries.len()).max().unwrap_or(0);
        let index_bits = longest.next_power_of_two().ilog2();
        at_most(MOST_EDGES, children.len() << index_bits, "undecided edges")?;
        Ok(Self { children, stitches, vertices, threads, index_bits })
    }

    /// The links that are still undecided, given the nodes' new memberships.
    pub fn undecided_links(&self, memberships: &[Membership]) -> Result<Vec<Candidates<u128>>> {
        let shares = self.children.chunks(self.children.len().div_ceil(GATHERING_TASKS).max(1));
        parallel::map(shares, |children| undecided_links(children, memberships))
    }
}

impl<W: Weight> Graph<W> for Stitched<'_, W> {
    fn vertices(&self) -> usize {
        self.vertices
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn bounds(&self) -> Vec<&Bounds> {
        self.children.iter().map(|child| &child.links().bounds).collect()
    }

    fn handfuls(
        &self,
        batch: &Batch,
        phase: Phase,
    ) -> impl Iterator<Item = impl FnOnce(&mut Columns<W>)> {
        self.children.iter().zip(0..).flat_map(move |(child, number)| {
            let (links, first_node) = (child.links(), child.first_node);
            let first_id: u32 = number << self.index_bits;
            let ids = (first_id + links.span(batch).start as u32..).step_by(HANDFUL);
            links.handfuls(batch).zip(ids).map(move |(handful, first_id)| {
                let edges = handful.iter().enumerate().map(move |(index, link)| {
                    let may_take = link.may_merge() | (phase == Phase::Sweep);
                    let ends = link.ends().map(|end| first_node + end);
                    let ends = select_unpredictable(may_take, ends, [0; 2]);
                    Edge { weight: link.weight, id: first_id + index as u32, ends }
                });
                move |columns: &mut Columns<W>| columns.extend(edges)
            })
        })
    }

    fn for_sure_edges(&self, mut join: impl FnMut(&[Edge<W>])) -> Result<()> {
        join(&self.stitches);
        Ok(())
    }

    fn narrowed(&self, small: Option<&[u64]>) -> Result<Option<Self>> {
        let Some(small) = small else { return Ok(None) };
        let children = parallel::map(&self.children, |child| child.narrowed(small))?;
        Ok(Some(Self { children, stitches: Vec::new(), ..*self }))
    }

    fn rank(&self, id: u32) -> u64 {
        let child = &self.children[(id >> self.index_bits) as usize];
        child.links().entries[id as usize & ((1 << self.index_bits) - 1)].rank()
    }
}

fn undecided_links<W: Weight>(
    children: &[Child<W>],
    memberships: &[Membership],
) -> Result<Candidates<u128>> {
    // Within a child, links are in the order of weight, so repeats may lie anywhere.
    let lengths = children.iter().map(|child| child.links().entries.len());
    let mut links = LinkSet::new(lengths.clone().sum(), lengths.max().unwrap_or(0) / 2)?;
    let mut candidates = [Candidate::zeroed(); HANDFUL];
    for child in children {
        let memberships = &memberships[child.first_node as usize..];
        for handful in child.links().entries.chunks(HANDFUL) {
            parallel::check()?;
            let mut count = 0;
            for link in handful {
                let membership =
                    |end: u32| memberships[end as usize].as_end_of_link(link.may_merge());
                let [a, b] = link.ends().map(membership);
                candidates[count] = Candidate::new([a, b], u128::new(link.weight, link.rank()));
                count += usize::from(a.is_undecided(b));
            }
            links.extend(candidates[..count].iter().copied());
        }
    }
    Ok(links.finish())
}
