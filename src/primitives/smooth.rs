//! Gaussian smoothing, one axis at a time.

use super::convolve::{Summation, convolve, convolve_masked};
use crate::base::bits::WORD;
use crate::base::error::{Result, ensure, non_negative};
use crate::base::memory::Buffer;
use crate::base::parallel;
use crate::base::shape::Block;
use crate::base::simd::vectorized;
use crate::base::weight::Weight;
use std::ops::Range;

/// Time per pixel grows with sigma, and a larger one leaves nothing to segment.
const MOST_SIGMA: f64 = 250.0;

pub fn check_sigma(sigma: f64) -> Result<()> {
    non_negative("sigma", sigma)?;
    ensure!(sigma <= MOST_SIGMA, "sigma must be at most {MOST_SIGMA}, not {sigma}");
    Ok(())
}

/// How a line continues past its ends.
#[derive(Clone, Copy, Debug)]
enum Mirror {
    /// `b a | a b`, as SciPy's `reflect`.
    RepeatEdge,
    /// `c b | a b c`, as OpenCV's default.
    SkipEdge,
}

impl Mirror {
    fn source(self, position: isize, len: usize) -> usize {
        let (period, turn) = match self {
            Self::RepeatEdge => (2 * len, 2 * len - 1),
            Self::SkipEdge => ((2 * len - 2).max(1), 2 * len - 2),
        };
        let position = match usize::try_from(position) {
            Ok(position) if position < period => position,
            _ if position >= -(period as isize) && position < 0 => period - position.unsigned_abs(),
            _ => position.rem_euclid(period as isize) as usize,
        };
        if position < len { position } else { turn - position }
    }
}

/// A Gaussian along one axis.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub axis: usize,
    /// From the centre outward.
    taps: Vec<f64>,
    mirror: Mirror,
    summation: Summation,
}

impl Kernel {
    /// Cut off at four sigmas, as SciPy does.
    pub fn gaussian(axis: usize, sigma: f64) -> Self {
        Self::new(axis, sigma, (4.0 * sigma + 0.5) as usize)
    }

    /// That of SciPy's `gaussian_filter`, to the last bit.
    pub fn scipy(axis: usize, sigma: f64) -> Self {
        Self { summation: Summation::Scipy, ..Self::gaussian(axis, sigma) }
    }

    /// That of OpenCV's `GaussianBlur`, likewise.
    pub fn opencv(axis: usize, sigma: f64) -> Self {
        let radius = (8.0 * sigma + 1.0).round_ties_even() as usize / 2;
        let summation = if axis == 2 { Summation::OpenCvRows } else { Summation::OpenCvColumns };
        Self { summation, mirror: Mirror::SkipEdge, ..Self::new(axis, sigma, radius) }
    }

    fn new(axis: usize, sigma: f64, radius: usize) -> Self {
        let bell = (1..=radius).map(|x| libm::exp(-0.5 / (sigma * sigma) * (x * x) as f64));
        let taps: Vec<f64> = [1.0].into_iter().chain(bell).collect();
        let total: f64 = taps[1..].iter().rev().chain(&taps).sum();
        Self {
            axis,
            taps: taps.iter().map(|tap| tap / total).collect(),
            mirror: Mirror::RepeatEdge,
            summation: Summation::Differences,
        }
    }

    pub fn radius(&self) -> usize {
        self.taps.len() - 1
    }

    /// Smooths `plane` and crops it to `target` along this axis. Where the plane does not reach a
    /// radius beyond the target, the image ends.
    pub fn apply<W: Weight>(&self, plane: &Plane<W>, target: Block) -> Result<Plane<W>> {
        let (axis, radius) = (self.axis, self.radius());
        let mut block = plane.block;
        (block.start[axis], block.end[axis]) = (target.start[axis], target.end[axis]);
        let mut smoothed = Plane::stale(block, plane.support.is_some())?;

        let taps: Vec<W> = self.taps.iter().map(|&tap| W::nearest(tap)).collect();
        let dims = plane.block.dims();
        let step: usize = dims[axis + 1..].iter().product();
        let run = block.dims()[axis] * step;
        let line = Line {
            first: (target.start[axis] - plane.block.start[axis]) as isize - radius as isize,
            padded_len: block.dims()[axis] + 2 * radius,
            len: dims[axis],
            step,
            mirror: self.mirror,
        };
        let (mut padded_values, mut padded_support) = (line.buffer()?, line.buffer()?);
        for lines in parallel::ranges(dims[..axis].iter().product(), line.at_once()) {
            let values = line.padded(&plane.values, lines.clone(), &mut padded_values);
            let support =
                plane.support.as_ref().map(|s| line.padded(s, lines.clone(), &mut padded_support));
            let (out, mut shares) = (&mut *smoothed.values, smoothed.support.as_deref_mut());
            for part in parallel::ranges(run, parallel::STRIDE) {
                parallel::check()?;
                let reads = (part.start..).step_by(line.stride());
                vectorized!(simd => for (index, read) in lines.clone().zip(reads) {
                    // Each part overruns by less than a word, into what the next one overwrites.
                    let written = index * run + part.start..index * run + part.end + WORD;
                    let (values, out) = (&values[read..], &mut out[written.clone()]);
                    match (support, &mut shares) {
                        (Some(support), Some(shares)) => {
                            let (support, shares) = (&support[read..], &mut shares[written]);
                            convolve_masked(simd, values, support, step, &taps, out, shares);
                        }
                        _ => convolve(simd, self.summation, values, step, &taps, out),
                    }
                });
            }
        }
        Ok(smoothed)
    }
}

/// One channel of a block in C order, followed by a [`WORD`] of slack.
pub struct Plane<W> {
    pub block: Block,
    pub values: Buffer<W>,
    /// With a mask: the share of each value's window that is unmasked.
    pub support: Option<Buffer<W>>,
}

impl<W: Weight> Plane<W> {
    pub fn stale(block: Block, masked: bool) -> Result<Self> {
        let support = masked.then(|| with_slack(block.pixels())).transpose()?;
        Ok(Self { block, values: with_slack(block.pixels())?, support })
    }
}

/// The slack is zeroed because stale bits may be subnormal numbers, which are slow.
fn with_slack<W: Weight>(len: usize) -> Result<Buffer<W>> {
    let mut buffer = Buffer::stale(len + WORD)?;
    buffer[len..].fill(W::zero());
    Ok(buffer)
}

/// The stretch of a plane's lines that a kernel reads. A line has `len` items of `step` values.
struct Line {
    first: isize,
    padded_len: usize,
    len: usize,
    step: usize,
    mirror: Mirror,
}

impl Line {
    fn is_inside(&self) -> bool {
        self.first >= 0 && self.first as usize + self.padded_len <= self.len
    }

    /// How many lines are padded in one go. A vector stalls on values that were only just written.
    fn at_once(&self) -> usize {
        (4096 / (self.padded_len * self.step)).max(1)
    }

    /// From one line to the next, in the result of [`Line::padded`].
    fn stride(&self) -> usize {
        self.step * if self.is_inside() { self.len } else { self.padded_len }
    }

    fn buffer<W: Weight>(&self) -> Result<Buffer<W>> {
        Buffer::stale(if self.is_inside() { 0 } else { self.at_once() * self.stride() + WORD })
    }

    /// The stretches of some lines: in place if they lie inside, else mirrored into `buffer`.
    fn padded<'a, W: Weight>(
        &self,
        plane: &'a [W],
        lines: Range<usize>,
        buffer: &'a mut [W],
    ) -> &'a [W] {
        let (step, start) = (self.step, self.first.max(0) as usize);
        let plane = &plane[lines.start * self.len * step..];
        if self.is_inside() {
            return &plane[start * step..];
        }
        let before = start.wrapping_sub(self.first as usize);
        let inside = (self.len - start).min(self.padded_len - before);
        let (line_len, stride, end) = (self.len * step, self.stride(), lines.len() * self.stride());
        for (line, padded) in plane.chunks(line_len).zip(buffer[..end].chunks_mut(stride)) {
            padded[before * step..][..inside * step]
                .copy_from_slice(&line[start * step..][..inside * step]);
        }
        for item in (0..before).chain(before + inside..self.padded_len) {
            let source = self.mirror.source(self.first + item as isize, self.len);
            for line in 0..lines.len() {
                let (from, to) = (line * line_len + source * step, line * stride + item * step);
                match step {
                    1 => buffer[to] = plane[from],
                    _ => buffer[to..][..step].copy_from_slice(&plane[from..][..step]),
                }
            }
        }
        buffer[end..][..WORD].fill(W::zero());
        buffer
    }
}
