//! What is left to decide about a block of pixels once its own edges have had their say.

use super::link_set::{Candidate, Candidates, Turn};
use super::partition::Partition;
use crate::base::error::{Result, at_most};
use crate::base::memory::{self, Buffer};
use crate::base::parallel::STRIDE;
use crate::base::weight::Weight;
use crate::graph::buckets::Buckets;
use bytemuck::{Pod, Zeroable};

/// An unfinished region.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Node<W> {
    pub size: u64,
    /// Its first pixel's index in the whole picture.
    pub first: u64,
    pub internal: W,
}

/// Links are most of a call's memory, so each end shares its word with four other bits.
const NODE_BITS: u32 = 28;

/// An undecided edge between two nodes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Link<W> {
    /// The edge's weight.
    pub weight: W,
    /// Above the ends lies a byte, its low half first: `may_merge`, and the rank's upper bits.
    ends: [u32; 2],
    low_rank: u32,
}

impl<W: Weight> Link<W> {
    /// `rank` is below 2^39, which holds 13 edges for each of 2^35 pixels.
    #[inline(always)]
    pub fn new(weight: W, [a, b]: [u32; 2], rank: u64, may_merge: bool) -> Self {
        let byte = ((rank >> 32) as u32) << 1 | u32::from(may_merge);
        let ends = [a | byte << NODE_BITS, b | byte >> 4 << NODE_BITS];
        Self { weight, ends, low_rank: rank as u32 }
    }

    /// The two nodes' numbers in their piece.
    #[inline(always)]
    pub fn ends(&self) -> [u32; 2] {
        [self.ends[0] % (1 << NODE_BITS), self.ends[1] % (1 << NODE_BITS)]
    }

    /// The edge's place in the whole picture's order of ties.
    #[inline(always)]
    pub fn rank(&self) -> u64 {
        let byte = self.ends[0] >> NODE_BITS | self.ends[1] >> NODE_BITS << 4;
        u64::from(byte >> 1) << 32 | u64::from(self.low_rank)
    }

    /// If not, only the minimum-size sweep may take it.
    #[inline(always)]
    pub fn may_merge(&self) -> bool {
        self.ends[0] >> NODE_BITS & 1 != 0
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
    pub nodes: Buffer<Node<W>>,
    pub links: Buckets<Link<W>>,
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
    /// The ledger's number for each region, or node, that went in.
    pub numbers: Buffer<u32>,
}

impl<W: Weight> Contraction<W> {
    /// Sets apart the regions that are finished. `pins` name the partition's regions, and `first`
    /// gives a region's first pixel. `rank` turns the links' ranks into the whole picture's.
    pub fn new<T: Turn>(
        partition: &Partition<W>,
        links: &[Candidates<T>],
        mut pins: Vec<Pin>,
        first: impl Fn(usize) -> u64,
        rank: impl Fn(u64) -> u64,
    ) -> Result<Self> {
        let regions = &partition.regions;
        let runs = links.iter().flat_map(|links| links.chunks(STRIDE));
        let mut buffer = Buffer::collect(regions.iter().map(|r| u32::from(r.place.is_open())))?;
        let numbers = &mut *buffer;
        runs.clone()
            .flatten()
            .flat_map(Candidate::ends)
            .for_each(|end| numbers[end.region() as usize] = 1);
        let node_count = numbers.iter().sum::<u32>() as usize;
        at_most(1 << NODE_BITS, node_count, "unfinished regions in one block")?;
        let (mut nodes, mut finished) = (Buffer::stale(node_count)?, Vec::new());
        memory::reserve(&mut finished, regions.len() - 1 - node_count)?;
        let mut slots = nodes.iter_mut().zip(1..);
        for (index, (region, number)) in regions.iter().zip(&mut *numbers).enumerate().skip(1) {
            if *number == 1
                && let Some((slot, next)) = slots.next()
            {
                *slot = Node { size: region.size, first: first(index), internal: region.internal };
                *number = next;
            } else {
                finished.push(first(index));
                *number = (node_count + finished.len()) as u32;
            }
        }
        let node = |region: u32| numbers[region as usize] - 1;
        let key = |link: &Candidate<T>| { link.turn }.weight::<W>().key();
        let links = Buckets::fill(
            runs,
            key,
            #[inline(always)]
            |link| {
                let ([a, b], turn) = (link.ends(), link.turn);
                let ends = [node(a.region()), node(b.region())];
                Link::new(turn.weight(), ends, rank(turn.rank()), a.may_merge(b))
            },
        )?;
        pins.iter_mut().for_each(|pin| pin.node = node(pin.node));
        let ledger = Ledger { nodes: node_count, finished };
        Ok(Self { piece: Piece { nodes, links, pins }, ledger, numbers: buffer })
    }
}
