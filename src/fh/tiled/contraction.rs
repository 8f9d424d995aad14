//! Sorts a block's regions into finished ones and nodes, and packs the remainder.

use super::link_set::{Candidate, Candidates, Precedence};
use super::partition::{Partition, Region};
use super::remainder::{Link, NODE_BITS, Node, Remainder, SeamPixel};
use crate::base::error::{Result, at_most};
use crate::base::memory::{self, Buffer};
use crate::base::parallel::STRIDE;
use crate::base::weight::Weight;
use crate::graph::buckets::{Buckets, Grain};

/// The result of contracting a block.
pub struct Contraction<W> {
    pub remainder: Remainder<W>,
    /// The first pixel of each finished region.
    pub finished: Vec<u64>,
    /// What became of each region, or node, that went in. 0 stands for masked pixels, the
    /// remainder's nodes count from 1, and the finished regions follow them.
    pub numbers: Buffer<u32>,
}

impl<W: Weight> Contraction<W> {
    /// The `node` of each `seam` pixel is one of the partition's regions. `first` gives a region's
    /// first pixel, and `rank` turns a candidate's rank into the whole picture's.
    pub fn new<P: Precedence>(
        partition: &Partition<W>,
        links: &[Candidates<P>],
        mut seam: Vec<SeamPixel>,
        first: impl Fn(usize) -> u64,
        rank: impl Fn(u64) -> u64,
    ) -> Result<Self> {
        let regions = &partition.regions;
        let strides = links.iter().flat_map(|links| links.chunks(STRIDE));

        // A region is unfinished if it is open or has a link. Those are marked with 1 at first.
        let mut buffer = Buffer::collect(regions.iter().map(|region| u32::from(region.is_open())))?;
        let numbers = &mut *buffer;
        // Unless the sweep left something undecided, all links are between open regions.
        if regions.iter().any(Region::is_unsure) {
            let ends = strides.clone().flatten().flat_map(Candidate::ends);
            ends.for_each(|end| numbers[end.region() as usize] = 1);
        }
        debug_assert_eq!(numbers[0], 0, "masked pixels have no edges");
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

        let numbers = &*numbers;
        let node = move |region: u32| numbers[region as usize] - 1;
        let links = Buckets::fill(
            Grain::Fine,
            strides.map(<[_]>::iter),
            |link: &Candidate<P>| { link.precedence }.weight::<W>().key(),
            #[inline(always)]
            move |link| {
                let ([a, b], precedence) = (link.ends(), link.precedence);
                let ends = [node(a.region()), node(b.region())];
                Link::new(precedence.weight(), ends, rank(precedence.rank()), a.may_merge(b))
            },
        )?;
        seam.iter_mut().for_each(|pixel| pixel.node = node(pixel.node));
        let remainder = Remainder { nodes, links, seam };
        remainder.debug_check();
        Ok(Self { remainder, finished, numbers: buffer })
    }
}
