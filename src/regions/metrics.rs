//! Scores of a segmentation against human ones, as in the Berkeley benchmark.
//!
//! Here label 0 is an ordinary region, and regions are taken as given, connected or not.

use super::borders::{Tally, add_up, overlaps};
use super::runs::Regions;
use crate::base::error::{Result, ensure};
use crate::base::{memory, parallel};
use std::borrow::Borrow;

/// Each score is the mean over the true segmentations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    /// How well each true region is matched by one region: the best intersection over union,
    /// weighted by area. 1 is best.
    pub covering: f64,
    /// The share of pairs of pixels on which both agree whether they are in one region. 1 is best.
    pub rand_index: f64,
    /// The information, in bits, that each has and the other lacks. 0 is best.
    pub variation_of_information: f64,
    /// How far neither is a refinement of the other. 0 is best, but a single region scores that
    /// too.
    pub global_consistency_error: f64,
}

/// Scores `labels` against one or more true segmentations of the same shape.
pub fn scores(labels: &Regions, truths: &[impl Borrow<Regions> + Sync]) -> Result<Scores> {
    ensure!(!truths.is_empty(), "truths holds no segmentation");
    ensure!(labels.shape.pixels() > 0, "labels has no pixels to score");
    let each = parallel::map(truths, |truth| compare(labels, truth.borrow()))?;
    let mean = |score: fn(&Scores) -> f64| each.iter().map(score).sum::<f64>() / each.len() as f64;
    Ok(Scores {
        covering: mean(|s| s.covering),
        rand_index: mean(|s| s.rand_index),
        variation_of_information: mean(|s| s.variation_of_information),
        global_consistency_error: mean(|s| s.global_consistency_error),
    })
}

fn compare(labels: &Regions, truth: &Regions) -> Result<Scores> {
    let (shape, true_shape) = (labels.shape.axes(), truth.shape.axes());
    ensure!(shape == true_shape, "labels has shape {shape:?} but a truth has {true_shape:?}");
    let mut cells = Vec::new();
    memory::reserve(&mut cells, labels.runs.len() + truth.runs.len())?;
    overlaps(&labels.runs, &truth.runs, 0, |pair, pixels| {
        cells.push(Tally { pair, count: pixels.len() as u64, sum: 0.0 });
    });
    let cells = add_up(&cells, labels.count().max(truth.count()) + 1)?;

    let (areas, true_areas) = (labels.areas()?, truth.areas()?);
    let mut best_overlaps = memory::zeroed::<f64>(true_areas.len())?;
    let (mut split_pairs, mut bits, mut errors) = (0.0, 0.0, [0.0; 2]);
    for Tally { pair: [region, true_region], count, .. } in cells {
        let (shared, ours) = (count as f64, areas[region as usize] as f64);
        let theirs = true_areas[true_region as usize] as f64;
        let best = &mut best_overlaps[true_region as usize];
        *best = best.max(shared / (ours + theirs - shared));
        // Written as sums of non-negative terms, so that equal segmentations score exactly.
        split_pairs += shared * (ours + theirs - 2.0 * shared);
        bits += shared * libm::log2(ours * theirs / (shared * shared));
        errors[0] += shared * (ours - shared) / ours;
        errors[1] += shared * (theirs - shared) / theirs;
    }
    let pixels = labels.shape.pixels() as f64;
    let covered: f64 =
        best_overlaps.iter().zip(true_areas).map(|(best, area)| best * area as f64).sum();
    Ok(Scores {
        covering: covered / pixels,
        rand_index: 1.0 - split_pairs / (pixels * (pixels - 1.0)).max(1.0),
        variation_of_information: bits / pixels,
        global_consistency_error: f64::min(errors[0], errors[1]) / pixels,
    })
}
