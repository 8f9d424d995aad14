//! The record of a tree of contractions, through which labels find their way back to the pixels.

use super::piece::{Contraction, Ledger, Piece};
use crate::base::error::Result;
use crate::base::memory::{self, Buffer};
use crate::base::parallel;

pub struct Trace<'a> {
    ledger: Ledger,
    numbers: Buffer<u32>,
    below: Below<'a>,
}

/// What a contraction's numbers stand for.
pub enum Below<'a> {
    /// The regions of a tile, which its rows hold.
    Rows(Vec<&'a mut [i32]>),
    /// The nodes of these contractions, one after another.
    Children(Vec<Trace<'a>>),
}

pub fn traced<W>(
    Contraction { piece, ledger, numbers }: Contraction<W>,
    below: Below,
) -> (Piece<W>, Trace) {
    (piece, Trace { ledger, numbers, below })
}

impl Trace<'_> {
    pub fn list_finished<'s>(&'s self, lists: &mut Vec<&'s [u64]>) {
        lists.push(&self.ledger.finished);
        if let Below::Children(traces) = &self.below {
            traces.iter().for_each(|trace| trace.list_finished(lists));
        }
    }

    /// Replaces the ledgers' numbers by labels, given those of this piece's nodes, and a way to
    /// label a finished region by its first pixel.
    pub fn paint(mut self, node_labels: &[i32], label: &(dyn Fn(u64) -> i32 + Sync)) -> Result<()> {
        let mut labels = vec![0];
        memory::reserve(&mut labels, node_labels.len() + self.ledger.finished.len())?;
        labels.extend(node_labels);
        labels.extend(self.ledger.finished.into_iter().map(label));
        let translate =
            |numbers: &[u32]| Buffer::collect(numbers.iter().map(|&n| labels[n as usize]));
        match self.below {
            Below::Rows(rows) => {
                let labels = &*translate(&self.numbers)?;
                for row in rows {
                    row.iter_mut().for_each(|region| *region = labels[*region as usize]);
                }
                Ok(())
            }
            Below::Children(traces) => {
                let shares =
                    parallel::split(&mut self.numbers, traces.iter().map(|t| t.ledger.nodes));
                parallel::for_each(traces.into_iter().zip(shares), |(trace, numbers)| {
                    trace.paint(&translate(numbers)?, label)
                })
            }
        }
    }
}
