//! The region-comparison predicate: the heaviest edge that a component accepts.

use crate::base::error::{Error, Result};
use crate::base::weight::Weight;
use std::sync::OnceLock;

/// What a [`Threshold`] may know about a component.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Extent {
    /// Its number of pixels or vertices.
    pub size: u64,
    /// The number of pixel sides around it; 0 unless [`Threshold::needs_perimeter`].
    pub perimeter: u64,
}

/// The function `f` in a component's threshold `k * f`. The paper's is `1 / size`.
///
/// A closure from the size to `f` is a threshold:
///
/// ```
/// let gentle = |size: u64| 1.0 / (size as f64).sqrt();
/// let options = fhseg::Options { tau: Some(&gentle), ..Default::default() };
/// let labels = fhseg::segment(&fhseg::Image::new(&[0u8; 6], [2, 3], 1)?, &options)?;
/// assert_eq!(labels.count(), 1);
/// # Ok::<(), fhseg::Error>(())
/// ```
pub trait Threshold: Sync {
    /// `f` for one component. It must not be negative or NaN.
    fn factor(&self, component: Extent) -> f64;

    /// Whether [`Threshold::factor`] reads the perimeter. That confines it to 2-D pictures, and
    /// each graph to one thread.
    fn needs_perimeter(&self) -> bool {
        false
    }
}

impl<F: Fn(u64) -> f64 + Sync> Threshold for F {
    fn factor(&self, component: Extent) -> f64 {
        self(component.size)
    }
}

impl std::fmt::Debug for dyn Threshold + '_ {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Threshold")
    }
}

/// `f = perimeter / (4 * area)`, which merges long thin regions more readily.
#[derive(Clone, Copy, Debug)]
pub struct Perimeter;

impl Threshold for Perimeter {
    fn factor(&self, component: Extent) -> f64 {
        component.perimeter as f64 / (4 * component.size) as f64
    }

    fn needs_perimeter(&self) -> bool {
        true
    }
}

/// How a limit follows from a component's internal difference and extent.
#[derive(Clone, Copy, Debug)]
pub enum Rule<'a> {
    Paper,
    Custom(&'a dyn Threshold),
    /// scikit-image rounds the limit to `f32`, and accepts only what lies below it.
    ScikitImage,
    /// OpenCV rounds each step to `f32`.
    OpenCv,
}

impl<'a> From<Option<&'a dyn Threshold>> for Rule<'a> {
    fn from(tau: Option<&'a dyn Threshold>) -> Self {
        tau.map_or(Self::Paper, Self::Custom)
    }
}

/// Everything that decides whether two components are joined.
#[derive(Debug)]
pub struct Criterion<'a> {
    pub k: f64,
    pub rule: Rule<'a>,
    pub min_size: u64,
    /// The first unusable value that a custom threshold gave.
    fault: OnceLock<Error>,
}

impl<'a> Criterion<'a> {
    pub fn new(k: f64, rule: Rule<'a>, min_size: usize) -> Self {
        // Every region has 1 member, and none has 2^60, so sums of sizes need not overflow.
        let min_size = if min_size <= 1 { 0 } else { (min_size as u64).min(1 << 60) };
        Self { k: k.abs(), rule, min_size, fault: OnceLock::new() }
    }

    pub fn needs_perimeter(&self) -> bool {
        matches!(self.rule, Rule::Custom(threshold) if threshold.needs_perimeter())
    }

    /// The heaviest edge that a component accepts. It is never below `internal`, so equal weights
    /// may be taken in any order.
    pub fn limit(&self, internal: f64, extent: Extent) -> f64 {
        let (k, size) = (self.k, extent.size as f64);
        match self.rule {
            Rule::Paper => internal + k / size,
            Rule::Custom(threshold) => internal + self.tau(threshold, extent),
            Rule::ScikitImage => f64::from((internal + k / size) as f32).next_down().max(internal),
            Rule::OpenCv => (internal as f32 + k as f32 / size as f32).into(),
        }
    }

    /// The heaviest edge that a single pixel accepts.
    pub fn lone_limit<W: Weight>(&self) -> W {
        let perimeter = if self.needs_perimeter() { 4 } else { 0 };
        let limit = self.limit(0.0, Extent { size: 1, perimeter });
        let nearest = W::nearest(limit);
        if nearest.widen() > limit {
            W::nearest((limit as f32).next_down().into())
        } else {
            nearest
        }
    }

    pub fn estimate<W: Weight>(&self) -> Estimate<W> {
        // Far more than the rounding of any rule, as long as nothing leaves the range of an `f32`.
        const MARGIN: f64 = 1e-6;
        let is_moderate =
            self.k == 0.0 || self.k == f64::INFINITY || (1e-30..1e30).contains(&self.k);
        let applies = is_moderate && !matches!(self.rule, Rule::Custom(_));
        let k = if applies { self.k } else { f64::NAN };
        Estimate {
            low: [1.0 - MARGIN, k * (1.0 - MARGIN)].map(W::nearest),
            high: [1.0 + MARGIN, k * (1.0 + MARGIN)].map(W::nearest),
        }
    }

    fn tau(&self, threshold: &dyn Threshold, extent: Extent) -> f64 {
        let factor = threshold.factor(extent);
        if factor.is_nan() || factor < 0.0 {
            self.fault.get_or_init(|| {
                let size = extent.size;
                Error::Invalid(format!("tau must be 0 or more, but gave {factor} for size {size}"))
            });
        }
        // Also makes 0 of 0 times infinity.
        (self.k * factor).greater(0.0)
    }

    /// Fails if a custom threshold gave an unusable value.
    pub fn check(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }
}

/// Settles almost every comparison with a limit, without the division that the limit takes.
///
/// An edge is accepted when `(weight - internal) * size <= k`. Here that is tested with a margin
/// on either side; what falls between, or meets a rule of another form, needs [`Criterion::limit`].
#[derive(Clone, Copy)]
pub struct Estimate<W> {
    /// A factor for the weight, and `k`, each a little too low or too high.
    low: [W; 2],
    high: [W; 2],
}

impl<W: Weight> Estimate<W> {
    #[inline(always)]
    pub fn surely_accepts(&self, weight: W, internal: W, size: u64) -> bool {
        (weight * self.high[0] - internal) * W::count(size) <= self.low[1]
    }

    #[inline(always)]
    pub fn surely_refuses(&self, weight: W, internal: W, size: u64) -> bool {
        (weight * self.low[0] - internal) * W::count(size) > self.high[1]
    }
}
