//! Keeps each component's perimeter up to date, for thresholds that depend on shape.

use super::runs::Runs;
use crate::base::error::Result;
use crate::base::memory;

#[derive(Clone)]
pub struct Outlines {
    width: usize,
    /// Each pixel's root.
    owners: Vec<u32>,
    /// Threads each component's pixels into a ring.
    next: Vec<u32>,
    perimeters: Vec<u32>,
}

impl Outlines {
    pub fn new(pixels: usize, width: usize, runs: &Runs) -> Result<Self> {
        let themselves = || memory::collect(0..pixels as u32);
        let perimeters = memory::collect(std::iter::repeat_n(4, pixels))?;
        let mut outlines = Self { width, owners: themselves()?, next: themselves()?, perimeters };
        runs.for_each(|first, last| {
            (first + 1..=last).for_each(|pixel| outlines.join(pixel as u32, first as u32))
        })?;
        Ok(outlines)
    }

    pub fn perimeter(&self, root: u32) -> u64 {
        self.perimeters[root as usize].into()
    }

    /// Only the smaller component is visited, so a pixel is visited at most log2(pixels) times.
    pub fn join(&mut self, smaller: u32, larger: u32) {
        let (width, first) = (self.width, smaller as usize);
        let ring = || {
            let following =
                |&pixel: &usize| Some(self.next[pixel] as usize).filter(|&p| p != first);
            std::iter::successors(Some(first), following)
        };
        let shared_sides = |pixel: usize| {
            let touches = |neighbour| self.owners.get(neighbour) == Some(&larger);
            let x = pixel % width;
            u32::from(x > 0 && touches(pixel - 1))
                + u32::from(x + 1 < width && touches(pixel + 1))
                + u32::from(pixel >= width && touches(pixel - width))
                + u32::from(touches(pixel + width))
        };
        let shared: u32 = ring().map(shared_sides).sum();
        ring().for_each(|pixel| self.owners[pixel] = larger);
        self.next.swap(first, larger as usize);
        let perimeter = self.perimeters[first] + self.perimeters[larger as usize] - 2 * shared;
        self.perimeters[larger as usize] = perimeter;
    }
}
