//! Weighted k-means, seeded by Likas, Vlassis and Verbeek's fast global method.

use crate::base::error::Result;
use crate::base::memory;
use crate::base::parallel::{self, STRIDE};
use crate::base::simd::{LANES, load, store, vectorized};
use fearless_simd::{f32x16, prelude::*, u32x16};

const MOST_ROUNDS: usize = 100;
/// Seeding tries at most this many points as the next centre, which keeps it linear.
const MOST_CANDIDATES: usize = 1024;

/// Points, stored axis by axis. Each axis is padded to whole [`LANES`].
pub struct Points<'a> {
    pub axes: Vec<&'a [f32]>,
    pub len: usize,
}

/// Each point's nearest centre, the lowest among equals, and its squared distance. Both padded.
pub struct Assignment {
    pub classes: Vec<u32>,
    distances: Vec<f32>,
}

impl Points<'_> {
    /// Up to `k` centres; fewer if there are fewer distinct points. Weights are positive.
    /// Lloyd's algorithm runs at the end and, if it `refines_each`, after each new centre too.
    pub fn kmeans(&self, weights: &[f32], k: usize, refines_each: bool) -> Result<Vec<Vec<f32>>> {
        let mut weights = weights.to_vec();
        weights.resize(self.len.next_multiple_of(LANES), 0.0);
        let mut centres = vec![vec![0.0; self.axes.len()]];
        let mut assignment = self.lloyd(&weights, &mut centres)?;
        while centres.len() < k
            && let Some(point) = self.best_seed(&weights, &assignment)?
        {
            centres.push(self.point(point));
            assignment = if refines_each {
                self.lloyd(&weights, &mut centres)
            } else {
                self.assign(&centres)
            }?;
        }
        self.lloyd(&weights, &mut centres)?;
        Ok(centres)
    }

    pub fn assign(&self, centres: &[Vec<f32>]) -> Result<Assignment> {
        let padded = self.len.next_multiple_of(LANES);
        let (mut classes, mut distances) = (memory::zeroed(padded)?, memory::zeroed(padded)?);
        let parts = classes.chunks_mut(STRIDE).zip(distances.chunks_mut(STRIDE)).enumerate();
        parallel::for_each(parts, |(part, (classes, distances))| {
            vectorized!(simd => for start in (0..classes.len()).step_by(LANES) {
                let mut class = u32x16::splat(simd, 0);
                let mut least = f32x16::splat(simd, f32::INFINITY);
                for (index, centre) in (0..).zip(centres) {
                    let distance = self.distances(simd, part * STRIDE + start, centre);
                    class = distance.simd_lt(least).select(u32x16::splat(simd, index), class);
                    least = least.min(distance);
                }
                store(class, classes, start);
                store(least, distances, start);
            });
            Ok(())
        })?;
        Ok(Assignment { classes, distances })
    }

    fn point(&self, index: usize) -> Vec<f32> {
        self.axes.iter().map(|axis| axis[index]).collect()
    }

    #[inline(always)]
    fn distances<S: Simd>(&self, simd: S, start: usize, centre: &[f32]) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for (axis, &x) in self.axes.iter().zip(centre) {
            let difference = load::<_, f32x16<S>>(simd, axis, start) - x;
            sum += difference * difference;
        }
        sum
    }

    /// The point that, as a centre, is sure to lower the error most; none if no point does.
    fn best_seed(&self, weights: &[f32], assignment: &Assignment) -> Result<Option<usize>> {
        let errors = &assignment.distances[..];
        // Each stretch of points puts forward the one that is served worst.
        let error = |&point: &usize| (errors[point] * weights[point]).to_bits();
        let stretches = parallel::ranges(self.len, self.len.div_ceil(MOST_CANDIDATES));
        let candidates: Vec<usize> = stretches.filter_map(|s| s.max_by_key(error)).collect();
        let gain = |&candidate: &usize| {
            let centre = self.point(candidate);
            vectorized!(simd => {
                let mut gains = f32x16::splat(simd, 0.0);
                for start in (0..weights.len()).step_by(LANES) {
                    let error: f32x16<_> = load(simd, errors, start);
                    let gain = error - self.distances(simd, start, &centre);
                    gains += gain.max(0.0) * load::<_, f32x16<_>>(simd, weights, start);
                }
                gains.as_slice().iter().sum::<f32>()
            })
        };
        let tasks = candidates.chunks((4 * STRIDE).div_ceil(self.len.max(1)));
        let gains = parallel::map(tasks, |task| Ok(task.iter().map(gain).collect::<Vec<_>>()))?;
        let ranked = gains.into_iter().flatten().zip(candidates).filter(|&(gain, _)| gain > 0.0);
        Ok(ranked.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate))
    }

    /// Moves the centres until no point changes class. An empty class keeps its centre.
    fn lloyd(&self, weights: &[f32], centres: &mut [Vec<f32>]) -> Result<Assignment> {
        let mut assignment = self.assign(centres)?;
        for _ in 0..MOST_ROUNDS {
            let classes = &assignment.classes[..self.len];
            let totals = |value: &dyn Fn(usize) -> f32| {
                let mut totals = vec![0.0; centres.len()];
                for (point, (&class, &weight)) in classes.iter().zip(weights).enumerate() {
                    totals[class as usize] += f64::from(weight) * f64::from(value(point));
                }
                totals
            };
            let masses = totals(&|_| 1.0);
            let sums: Vec<Vec<f64>> =
                self.axes.iter().map(|axis| totals(&|point| axis[point])).collect();
            for (class, centre) in
                centres.iter_mut().enumerate().filter(|(class, _)| masses[*class] > 0.0)
            {
                centre
                    .iter_mut()
                    .zip(&sums)
                    .for_each(|(x, sums)| *x = (sums[class] / masses[class]) as f32);
            }
            let previous = std::mem::replace(&mut assignment, self.assign(centres)?);
            if previous.classes[..self.len] == assignment.classes[..self.len] {
                break;
            }
        }
        Ok(assignment)
    }
}
