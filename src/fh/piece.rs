//! What is left to decide about a block of pixels once its own edges have had their say.

use super::partition::{Partition, Place};
use crate::base::error::Result;
use crate::base::memory;
use crate::base::weight::Weight;
use bytemuck::{Pod, Zeroable};
use std::hint::select_unpredictable;

/// An unfinished region.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Node<W> {
    pub size: u64,
    /// Its first pixel's index in the whole picture.
    pub first: u64,
    pub internal: W,
}

/// An undecided edge between two nodes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Link<W> {
    pub weight: W,
    pub ends: [u32; 2],
    /// The edge's place in the whole picture's order of ties, above one bit: `may_merge`.
    tag: u64,
}

impl<W: Weight> Link<W> {
    pub fn new(weight: W, ends: [u32; 2], rank: u64, may_merge: bool) -> Self {
        Self { weight, ends, tag: rank << 1 | u64::from(may_merge) }
    }

    pub fn rank(&self) -> u64 {
        self.tag >> 1
    }

    /// If not, only the minimum-size sweep may take it.
    pub fn may_merge(&self) -> bool {
        self.tag & 1 != 0
    }
}

/// A seam pixel, through which a node continues in another block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Pin {
    pub pixel: u64,
    pub node: u32,
}

pub struct Piece<W> {
    pub nodes: Vec<Node<W>>,
    pub links: Vec<Link<W>>,
    pub pins: Vec<Pin>,
}

/// How a contraction numbered its regions: 0 for masked pixels, then the piece's nodes from 1,
/// then the finished regions.
pub struct Ledger {
    pub nodes: usize,
    /// The first pixel of each finished region.
    pub finished: Vec<u64>,
}

/// The outcome of contracting a part of the graph.
pub struct Contraction<W> {
    pub piece: Piece<W>,
    pub ledger: Ledger,
    /// The ledger's number for each of the partition's regions.
    pub numbers: Vec<u32>,
}

impl<W: Weight> Contraction<W> {
    /// Sets apart the regions that are finished. `links` and `pins` name the partition's regions,
    /// and `first` gives a region's first pixel.
    pub fn new(
        partition: &Partition<W>,
        mut links: Vec<Link<W>>,
        mut pins: Vec<Pin>,
        first: impl Fn(usize) -> u64,
    ) -> Result<Self> {
        let regions = &partition.regions;
        let mut numbers = memory::collect(regions.iter().map(|r| u32::from(r.is_open)))?;
        links.iter().flat_map(|link| link.ends).for_each(|region| numbers[region as usize] = 1);
        let node_count = numbers.iter().sum::<u32>() as usize;
        let (mut nodes, mut finished) = (Vec::new(), Vec::new());
        memory::reserve(&mut nodes, node_count)?;
        memory::reserve(&mut finished, regions.len() - 1 - node_count)?;
        for (index, (region, number)) in regions.iter().zip(&mut numbers).enumerate().skip(1) {
            *number = if *number == 1 {
                nodes.push(Node { size: region.size, first: first(index), internal: region.internal });
                nodes.len() as u32
            } else {
                finished.push(first(index));
                (node_count + finished.len()) as u32
            };
        }
        let node = |region: u32| numbers[region as usize] - 1;
        links.iter_mut().for_each(|link| link.ends = link.ends.map(node));
        pins.iter_mut().for_each(|pin| pin.node = node(pin.node));
        let ledger = Ledger { nodes: node_count, finished };
        Ok(Self { piece: Piece { nodes, links, pins }, ledger, numbers })
    }
}

/// Gathers undecided edges, keeping only the lightest between two regions.
///
/// Recent pairs are remembered in a small table. One that has been forgotten gets a second link,
/// which costs a little time later and changes no label.
pub struct LinkSet<W> {
    links: memory::Buffer<Link<W>>,
    count: usize,
    recent: Box<[u32; RECENT]>,
}

const RECENT: usize = 1 << 13;

impl<W: Weight> LinkSet<W> {
    pub fn new(most: usize) -> Result<Self> {
        // Unused table entries point at link 0, which joins no real pair.
        let mut links = memory::Buffer::stale(most + 2)?;
        links[0] = Link::zeroed();
        Ok(Self { links, count: 1, recent: bytemuck::zeroed_box() })
    }

    /// Adds edges as `(weight, places of the ends, rank, whether merging was still possible)`.
    #[inline(always)]
    pub fn extend(&mut self, edges: impl Iterator<Item = (W, [Place; 2], u64, bool)>) {
        let (links, mut count) = (&mut *self.links, self.count);
        for (weight, [a, b], rank, could_merge) in edges {
            let ends = [a.region().min(b.region()), a.region().max(b.region())];
            let link = Link::new(weight, ends, rank, could_merge & a.may_merge(b));
            let pair: u64 = bytemuck::cast(ends);
            let hash = pair.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT.ilog2());
            let recent = &mut self.recent[hash as usize ^ usize::from(link.may_merge())];
            let known = &links[*recent as usize];
            let (known_weight, known_pair) = (known.weight, bytemuck::cast::<_, u64>(known.ends));
            let is_known = (known_pair == pair) & (known.may_merge() == link.may_merge());
            let is_lighter =
                (weight < known_weight) | ((weight == known_weight) & (link.tag < known.tag));
            // A link that loses is written past the end, where the next one overwrites it.
            links[select_unpredictable(is_known & is_lighter, *recent as usize, count)] = link;
            *recent = select_unpredictable(is_known, *recent, count as u32);
            count += usize::from(!is_known);
        }
        self.count = count;
    }

    /// The links, with their ranks translated.
    pub fn finish(self, rank: impl Fn(u64) -> u64) -> Result<Vec<Link<W>>> {
        let links = self.links[1..self.count].iter();
        memory::collect(links.map(|l| Link::new(l.weight, l.ends, rank(l.rank()), l.may_merge())))
    }
}
