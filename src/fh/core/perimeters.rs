//! Keeps each component's perimeter up to date, for thresholds that depend on shape.

use super::chains::Chains;
use crate::base::error::Result;
use crate::base::memory::Buffer;
use crate::base::simd::prefetch;
use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pixel {
    /// The root of its component. Unlike the forest's, it is always up to date.
    root: u32,
    /// The next pixel in a ring that goes through its whole component.
    next: u32,
    /// The component's, if this is its root.
    perimeter: u32,
    /// Its column, which would otherwise take a division.
    x: u32,
}

pub struct Perimeters {
    width: usize,
    pixels: Buffer<Pixel>,
}

impl Perimeters {
    pub fn new(pixels: usize, width: usize, chains: &Chains) -> Result<Self> {
        let alone =
            |pixel| Pixel { root: pixel, next: pixel, perimeter: 4, x: pixel % width as u32 };
        let mut perimeters =
            Self { width, pixels: Buffer::collect((0..pixels as u32).map(alone))? };
        for [first, last] in chains.ends() {
            (first + 1..=last).for_each(|pixel| perimeters.join(pixel as u32, first as u32));
        }
        Ok(perimeters)
    }

    pub fn copy(&self) -> Result<Self> {
        Ok(Self { width: self.width, pixels: self.pixels.copy()? })
    }

    /// The forest's sentinels have none.
    pub fn of(&self, root: u32) -> u64 {
        self.pixels.get(root as usize).map_or(0, |pixel| pixel.perimeter.into())
    }

    /// Starts loading what a join of these pixels' components is likely to read.
    #[inline(always)]
    pub fn look_ahead(&self, ends: [u32; 2]) {
        let pixels = &*self.pixels;
        for end in ends.map(|end| end as usize) {
            for pixel in [end.wrapping_sub(self.width), end, end + self.width] {
                prefetch(pixels, pixel);
            }
        }
    }

    /// Counts the sides that two components share, which are no longer perimeter once they join.
    ///
    /// Only the smaller component is visited, so a pixel is visited at most log2(pixels) times.
    pub fn join(&mut self, smaller: u32, larger: u32) {
        let (pixels, width) = (&mut *self.pixels, self.width);
        let mut shared = 0;
        walk(pixels, smaller, |pixels, at| {
            let touches =
                |neighbour: usize| pixels.get(neighbour).is_some_and(|p| p.root == larger);
            let x = pixels[at].x as usize;
            shared += u32::from((x > 0) & touches(at.wrapping_sub(1)))
                + u32::from((x + 1 < width) & touches(at + 1))
                + u32::from(touches(at.wrapping_sub(width)))
                + u32::from(touches(at + width));
        });
        walk(pixels, smaller, |pixels, at| pixels[at].root = larger);
        let child = pixels[smaller as usize];
        let parent = &mut pixels[larger as usize];
        parent.perimeter = parent.perimeter + child.perimeter - 2 * shared;
        pixels[smaller as usize].next = std::mem::replace(&mut parent.next, child.next);
    }
}

/// Visits each pixel of the ring through `first`.
#[inline(always)]
fn walk(pixels: &mut [Pixel], first: u32, mut visit: impl FnMut(&mut [Pixel], usize)) {
    let mut at = first;
    loop {
        visit(pixels, at as usize);
        at = pixels[at as usize].next;
        if at == first {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_has_an_inner_and_an_outer_perimeter() {
        let mut perimeters = Perimeters::new(9, 3, &Chains::new(&[]).unwrap()).unwrap();
        [1, 2, 3, 5, 6, 7, 8].into_iter().for_each(|pixel| perimeters.join(pixel, 0));
        assert_eq!([perimeters.of(0), perimeters.of(4)], [12 + 4, 4]);
    }
}
