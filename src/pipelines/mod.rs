//! The companion pipelines, which turn a picture into a dozen whole objects.
//!
//! The two spectral ones solve their eigenproblems in Python; their per-pixel work is here.

#[cfg(feature = "python")]
pub mod affinity;
pub mod kmeans_merge;
pub mod mean_shift;
mod modes;

use crate::base::error::{Result, ensure};
use crate::base::image::Image;
use crate::base::labels::check_size;
use crate::base::parallel;
use crate::primitives::range::Extremes;
use crate::primitives::union_find::UnionFind;
use crate::regions::runs::Regions;

/// Checks that an image is a grey or RGB picture, and drops an alpha channel that says nothing.
pub fn colour_picture<'a>(image: &Image<'a>) -> Result<Image<'a>> {
    check_size(image.shape)?;
    ensure!(image.shape.ndim() == 2, "this method takes a 2-D picture, not a volume");
    let channels = image.channels;
    if channels == 2 || channels == 4 {
        let last = Extremes::of(&image.select(channels - 1..channels), [0; 3])?;
        if last.low >= last.high {
            return Ok(image.select(0..channels - 1));
        }
    }
    ensure!(
        channels == 1 || channels == 3,
        "this method takes a grey or RGB picture, but image has {channels} channels: pick one or three"
    );
    Ok(*image)
}

/// The connected components of a picture's unmasked pixels, where neighbours that are `alike` link.
fn components(
    image: &Image,
    with_diagonals: bool,
    alike: impl Fn(usize, usize) -> bool,
) -> Result<Regions> {
    let [_, height, width] = image.shape.dims;
    // Item 0 collects the masked pixels.
    let mut sets = UnionFind::new(height * width + 1)?;
    for y in 0..height {
        parallel::check()?;
        for (x, pixel) in (y * width..(y + 1) * width).enumerate() {
            if !image.includes(pixel) {
                sets.attach(pixel as u32 + 1, 0);
                continue;
            }
            let (has_left, has_right, has_above) = (x > 0, x + 1 < width, y > 0);
            let mut link = |exists: bool, back: usize| {
                if exists && alike(pixel, pixel - back) && image.includes(pixel - back) {
                    sets.unite(pixel as u32 + 1, (pixel - back) as u32 + 1);
                }
            };
            link(has_left, 1);
            link(has_above, width);
            link(with_diagonals && has_above && has_left, width + 1);
            link(with_diagonals && has_above && has_right, width - 1);
        }
    }
    Regions::new(&sets.into_numbers()?.0[1..], image.shape)
}
