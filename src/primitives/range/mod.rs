//! Finds the scale from an image's values to 8-bit grey levels, which every method works in.
//!
//! [`survey`] counts each band's values with a [`sieve`], [`histogram`] reads a band's span from the
//! counts, and this file turns the spans into scales.

mod extremes;
pub mod histogram;
mod sieve;
pub mod survey;

use super::color::Space;
use crate::base::error::{Result, ensure};
use crate::base::image::{DataRange, Image, MOST_GREY_LEVELS, Samples, Scale};
pub use extremes::Extremes;
use histogram::{Histogram, Span, tail_length};

/// The ranges from 0 that pictures are commonly stored in.
const USUAL_RANGES: [f64; 3] = [1.0, 255.0, 65535.0];
/// How far a picture may overshoot a usual range, as resampling and noise make it do.
const OVERSHOOT: f64 = 0.05;

/// The scale of each of an image's bands.
#[derive(Clone, Debug)]
pub struct Scales {
    /// One for each band, or one for all.
    bands: Vec<Scale>,
    /// Replaces those of red, green and blue in a color conversion, where their ratios are the hue.
    color: Option<Scale>,
}

impl From<Scale> for Scales {
    fn from(scale: Scale) -> Self {
        Self { bands: vec![scale], color: None }
    }
}

impl Scales {
    /// The scales for `image`, or for a whole that it is a part of, given the whole's spans.
    pub fn new(image: &Image, spans: &[Span]) -> Result<Self> {
        let is_8_bit = matches!(image.samples, Samples::U8(_));
        let stated = |range: f64, smallest: f64, largest: f64| {
            // Removing an offset changes no difference, and saves a weak signal from rounding.
            let is_far_out = !is_8_bit && smallest.abs().max(largest.abs()) > 2.0 * range;
            let scale = stretch(if is_far_out { smallest } else { 0.0 }, range)?;
            ensure!(
                (largest - scale.offset) * scale.factor < MOST_GREY_LEVELS,
                "image values from {smallest:e} to {largest:e} are too far apart for a data_range \
                 of {range:e}"
            );
            Ok(scale)
        };
        match image.data_range {
            DataRange::Shared(range) => {
                let all = union(spans);
                Ok(stated(range, all.smallest, all.largest)?.into())
            }
            DataRange::PerBand(ranges) => {
                let each = ranges.iter().zip(spans).map(|(&r, s)| stated(r, s.smallest, s.largest));
                Ok(Self { bands: each.collect::<Result<_>>()?, color: None })
            }
            DataRange::Automatic if is_8_bit => Ok(Scale::NONE.into()),
            DataRange::Automatic => Self::automatic(spans),
        }
    }

    fn automatic(spans: &[Span]) -> Result<Self> {
        let own =
            |span: &Span| stretch(span.low, if span.width() > 0.0 { span.width() } else { 255.0 });
        let mut bands = spans.iter().map(own).collect::<Result<Vec<_>>>()?;
        let colors = match spans {
            [colors @ .., alpha] if matches!(colors.len(), 1 | 3) && alpha.width() == 0.0 => colors,
            _ => spans,
        };
        if let Some(range) = usual_range(colors) {
            bands[..colors.len()].fill(stretch(0.0, range)?);
            return Ok(Self { bands, color: None });
        }
        // A band that one range for all would flatten is in units of its own, and is no color.
        let rgb = spans.get(..3).map(|rgb| (rgb, union(rgb))).filter(|(rgb, all)| {
            rgb.iter().all(|band| band.width() == 0.0 || band.width() > all.width() / 100.0)
        });
        Ok(Self { bands, color: rgb.map(|(_, all)| own(&all)).transpose()? })
    }

    /// The scale of a band that will be converted to `space`.
    pub fn of(&self, band: usize, space: Space) -> Scale {
        let color = self.color.filter(|_| space != Space::Stored && band < 3);
        color.unwrap_or(self.bands[band.min(self.bands.len() - 1)])
    }
}

/// The usual range that a grey or RGB picture lies in, and fills at least half of.
fn usual_range(colors: &[Span]) -> Option<f64> {
    let all = union(colors);
    USUAL_RANGES.into_iter().filter(|_| matches!(colors.len(), 1 | 3)).find(|&range| {
        all.low >= -OVERSHOOT * range
            && all.high <= (1.0 + OVERSHOOT) * range
            && colors.iter().any(|band| band.width() >= range / 2.0)
    })
}

fn union(spans: &[Span]) -> Span {
    let both = |a: Span, b: Span| Span {
        smallest: a.smallest.min(b.smallest),
        low: a.low.min(b.low),
        high: a.high.max(b.high),
        largest: a.largest.max(b.largest),
    };
    spans.iter().copied().reduce(both).unwrap_or_default()
}

/// The scale that takes `low` to 0, and `width` more to 255.
fn stretch(low: f64, width: f64) -> Result<Scale> {
    let factor = 255.0 / width;
    ensure!(
        factor.is_normal(),
        "image values that span {width:e} cannot be scaled: rescale them, or use Image::with_data_range"
    );
    Ok(Scale::new(low, factor))
}

/// Each band's span, or with no `percentiles` only its extremes. Checks that the values are finite.
fn spans(image: &Image, percentiles: bool) -> Result<Vec<Span>> {
    if matches!(image.samples, Samples::U8(_)) {
        return Ok(vec![Span::EIGHT_BITS; image.channels]);
    }
    let tail = if percentiles { tail_length(image.shape.pixels() as u64) } else { 0 };
    let histograms = survey::survey(image, [0; 3], tail)?;
    Ok(histograms.iter().map(Histogram::span).collect())
}

/// The scales from an image's values to grey levels. Checks that the values are finite.
pub fn grey_levels(image: &Image) -> Result<Scales> {
    Scales::new(image, &spans(image, image.data_range == DataRange::Automatic)?)
}

/// The scales for showing an image: those to grey levels, except that a stated range which leaves
/// the picture clearly below black starts where the picture does.
pub fn display_levels(image: &Image) -> Result<Scales> {
    let spans = spans(image, true)?;
    let scales = Scales::new(image, &spans)?;
    let all = union(&spans);
    let in_view = |(band, span): (usize, &Span)| {
        let scale = scales.of(band, Space::Stored);
        let low = if matches!(image.data_range, DataRange::Shared(_)) { all.low } else { span.low };
        let is_visible = (low - scale.offset) * scale.factor > -25.0;
        if is_visible { scale } else { Scale::new(low, scale.factor) }
    };
    Ok(Scales { bands: spans.iter().enumerate().map(in_view).collect(), color: None })
}
