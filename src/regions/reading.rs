//! Reads an array of labels into runs, and numbers their regions densely.

use super::runs::{Regions, Run};
use super::sorting::sort_by_key;
use crate::base::error::{Error, Result, ensure};
use crate::base::labels::{Labels, check_size};
use crate::base::memory::{self, Buffer};
use crate::base::parallel::{self, STRIDE};
use crate::base::shape::Shape;
use crate::base::simd::vectorized;
use num_traits::PrimInt;
use std::fmt::Display;

/// The pixels that one word of marks covers.
const WORD: usize = u64::BITS as usize;
/// The provisional number of a region whose label is negative, or too large to serve as one.
const UNFIT: u32 = u32::MAX;

impl Regions {
    /// Reads labels in C order. Pixels with label 0 belong to no region.
    ///
    /// The labels of a mesh's vertices, or of any other list, have the shape `[1, len]`.
    pub fn new<T: PrimInt + Display + Sync>(labels: &[T], shape: impl Into<Shape>) -> Result<Self> {
        Self::with_background(labels, shape, Some(T::zero()))
    }

    /// Reads labels in C order. Pixels whose label is `background` belong to no region, and only
    /// that label may be negative. With `None`, 0 is a region like any other.
    ///
    /// ```
    /// let regions = fhseg::Regions::with_background(&[-1, 0, 0, 5], [2, 2], Some(-1))?;
    /// assert_eq!(regions.labels(), [0, 5]);
    /// # Ok::<(), fhseg::Error>(())
    /// ```
    pub fn with_background<T: PrimInt + Display + Sync>(
        labels: &[T],
        shape: impl Into<Shape>,
        background: Option<T>,
    ) -> Result<Self> {
        let shape: Shape = shape.into();
        check_size(shape)?;
        ensure!(
            labels.len() == shape.pixels(),
            "labels has {} values for shape {:?}",
            labels.len(),
            shape.axes()
        );
        let width = shape.dims[2].max(1);
        // Regions are first numbered by their labels, moved up by one if 0 is needed as a label.
        let shift = u32::from(background != Some(T::zero()));
        let provisional = |label: T| match label.to_u32() {
            _ if Some(label) == background => 0,
            number => number.map_or(UNFIT, |number| number.saturating_add(shift)),
        };
        let (mut runs, highest) = find_runs(labels, width, provisional)?;
        let labels = if highest != UNFIT && highest as usize <= 4 * runs.len() + 1024 {
            number_by_table(&mut runs, highest, shift)
        } else {
            number_by_sorting(&mut runs, labels)
        }?;
        let rows = row_starts(&runs, shape.pixels() / width, width)?;
        Ok(Self { shape, labels, runs, rows })
    }
}

impl TryFrom<&Labels> for Regions {
    type Error = Error;

    fn try_from(labels: &Labels) -> Result<Self> {
        Self::new(&labels.values, labels.shape)
    }
}

/// All runs, and the highest of their regions' numbers.
///
/// The runs' ends are marked first, which tells each thread where its runs go. From then on only
/// the marks count, so the runs cover the array even if another thread is writing to it.
fn find_runs<T: PrimInt + Sync>(
    labels: &[T],
    width: usize,
    number: impl Fn(T) -> u32 + Sync,
) -> Result<(Vec<Run>, u32)> {
    let mut marks = Buffer::<u64>::stale(labels.len().div_ceil(WORD))?;
    let counts = parallel::map(marks.chunks_mut(STRIDE / WORD).enumerate(), |(piece, marks)| {
        Ok(vectorized!(mark_ends(labels, piece * STRIDE, width, marks)))
    })?;
    let marks = &*marks;
    let mut runs = memory::zeroed::<Run>(counts.iter().sum())?;
    let pieces =
        parallel::ranges(marks.len(), STRIDE / WORD).zip(parallel::split(&mut runs, counts));
    let highest = parallel::map(pieces.filter(|(_, runs)| !runs.is_empty()), |(words, runs)| {
        let earlier = marks[..words.start].iter().rposition(|&word| word != 0);
        let mut start = earlier.map_or(0, |at| at * WORD + marks[at].bit_width() as usize);
        let (mut count, mut highest) = (0, 0);
        for at in words {
            let mut word = marks[at];
            while word != 0 {
                let last = at * WORD + word.trailing_zeros() as usize;
                let region = number(labels[last]);
                runs[count] = Run::new(region, start..last + 1);
                (start, count, highest) = (last + 1, count + 1, highest.max(region));
                word &= word - 1;
            }
        }
        Ok(highest)
    })?;
    Ok((runs, highest.into_iter().max().unwrap_or(0)))
}

/// Sets a bit for each pixel from `first` on that ends a run, and counts them.
#[inline(always)]
fn mark_ends<T: PrimInt>(labels: &[T], first: usize, width: usize, marks: &mut [u64]) -> usize {
    #[inline(always)]
    fn changes<T: PrimInt>(labels: &[T]) -> u64 {
        let mut word = 0;
        for bit in 0..labels.len() - 1 {
            word |= u64::from(labels[bit] != labels[bit + 1]) << bit;
        }
        word
    }
    for (at, word) in marks.iter_mut().enumerate() {
        let rest = &labels[first + at * WORD..];
        // A length known to the compiler becomes vector code.
        *word = match rest.first_chunk::<{ WORD + 1 }>() {
            Some(whole) => changes(whole),
            None => changes(rest),
        };
    }
    let pixels = (marks.len() * WORD).min(labels.len() - first);
    for last in (width - 1 - first % width..pixels).step_by(width) {
        marks[last / WORD] |= 1 << (last % WORD);
    }
    marks.iter().map(|word| word.count_ones() as usize).sum()
}

/// Replaces the provisional numbers by their ranks, and returns each rank's label.
fn number_by_table(runs: &mut [Run], highest: u32, shift: u32) -> Result<Vec<u64>> {
    let mut ranks = memory::zeroed::<u32>(highest as usize + 1)?;
    for runs in runs.chunks(STRIDE) {
        parallel::check()?;
        runs.iter().for_each(|run| ranks[run.region as usize] = 1);
    }
    ranks[0] = 0;
    let mut labels = vec![0];
    memory::reserve(&mut labels, ranks.iter().filter(|&&rank| rank != 0).count())?;
    for (rank, number) in ranks.iter_mut().zip(0..).filter(|(rank, _)| **rank != 0) {
        *rank = labels.len() as u32;
        labels.push(u64::from(number - shift));
    }
    if labels.len() < ranks.len() {
        parallel::for_each(runs.chunks_mut(STRIDE), |runs| {
            runs.iter_mut().for_each(|run| run.region = ranks[run.region as usize]);
            Ok(())
        })?;
    }
    Ok(labels)
}

/// As [`number_by_table`], for labels that are too sparse for a table.
fn number_by_sorting<T: PrimInt + Display>(runs: &mut [Run], labels: &[T]) -> Result<Vec<u64>> {
    let mut sorted = Vec::new();
    memory::reserve(&mut sorted, runs.len())?;
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| run.region != 0) {
        parallel::check()?;
        let label = labels[run.pixels().start];
        let negative = || {
            Error::Invalid(format!(
                "labels must not be negative, but one is {label}: \
                 if it stands for no region, name it as the background"
            ))
        };
        sorted.push((label.to_u64().ok_or_else(negative)?, index));
    }
    sort_by_key(&mut sorted, |&(label, _)| label)?;
    let mut distinct = vec![0];
    for equals in sorted.chunk_by(|a, b| a.0 == b.0) {
        parallel::check()?;
        equals.iter().for_each(|&(_, index)| runs[index].region = distinct.len() as u32);
        memory::reserve(&mut distinct, 1)?;
        distinct.push(equals[0].0);
    }
    Ok(distinct)
}

/// Where each row's runs start, and where the last row's end.
fn row_starts(runs: &[Run], rows: usize, width: usize) -> Result<Vec<u32>> {
    let (mut starts, mut start) = (memory::zeroed(rows + 1)?, 0);
    for (row, slot) in starts.iter_mut().enumerate().skip(1) {
        parallel::check()?;
        let candidates = &runs[start..runs.len().min(start + width)];
        start += candidates.partition_point(|run| run.pixels().end <= row * width);
        *slot = start as u32;
    }
    Ok(starts)
}
