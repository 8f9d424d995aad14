//! What the crate takes: layouts, other crates' pictures, units, batches and cancel tokens.

use crate::support::{config, flat_dims, machines, pictures};
use fhseg::{Cancel, Color, Error, Image, KnnOptions, Neighbours, Options, segment, segment_batch};
use proptest::collection::vec;
use proptest::prelude::*;
use rayon::prelude::*;

/// Squares of 16 pixels at many levels from 0 to 250, with a little noise.
fn squares([y, x, channel]: [usize; 3]) -> u8 {
    ((y / 16 * 7 + x / 16 * 3 + channel) % 11 * 24 + (y * 31 + x * 17) % 5) as u8
}

fn grey_squares(side: usize) -> Vec<u8> {
    (0..side * side).map(|pixel| squares([pixel / side, pixel % side, 0])).collect()
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn a_batch_gives_each_picture_its_own_labels(
        batch in vec(pictures(flat_dims(), 1..=3usize), 0..6),
        machine in machines(),
    ) {
        let options = Options { k: 20.0, min_size: 3, ..Options::default() };
        let images: Vec<_> = batch.iter().map(|picture| picture.image()).collect();
        let singly: Result<Vec<_>, _> = images.iter().map(|one| segment(one, &options)).collect();
        prop_assert_eq!(machine.run(|| segment_batch(&images, &options)), singly);
    }

    #[test]
    fn tiny_pictures_of_one_shape_stay_apart_in_their_stack(
        batch in (flat_dims(), 1..=3usize).prop_flat_map(|(dims, channels)| {
            vec(pictures(Just(dims), Just(channels)), 17..40)
        }),
        color in proptest::sample::select(vec![Color::Planes, Color::Euclidean, Color::Lab]),
        connectivity in 1..=2usize,
        min_size in 0..30usize,
        tile_pixels in proptest::option::weighted(0.2, 30..300usize),
        machine in machines(),
    ) {
        let (color, connectivity) = (Some(color), Some(connectivity));
        let options = Options { k: 20.0, min_size, color, connectivity, tile_pixels, ..Options::default() };
        let images: Vec<_> = batch.iter().map(|picture| picture.image()).collect();
        let singly: Result<Vec<_>, _> = images.iter().map(|one| segment(one, &options)).collect();
        prop_assert_eq!(machine.run(|| segment_batch(&images, &options)), singly);
    }
}

#[test]
fn a_bad_picture_in_a_batch_is_named_by_its_index() {
    let images = [&[0.0; 4], &[f32::NAN; 4]].map(|values| Image::new(values, [2, 2], 1).unwrap());
    let error = segment_batch(&images, &Options::default()).unwrap_err().to_string();
    assert!(error.starts_with("images[1]: "), "{error}");
}

#[test]
fn units_and_a_hot_pixel_do_not_change_the_regions() {
    let options = Options { sigma: 0.0, ..Options::default() };
    let labels_of = |values: &[f32]| segment(&Image::new(values, [96, 96], 1)?, &options);
    let mut values: Vec<f32> = grey_squares(96).iter().map(|&v| f32::from(v) + 1000.0).collect();
    let expected = labels_of(&values).unwrap();
    assert_eq!(expected.count(), 36);

    values.iter_mut().for_each(|value| *value /= 1024.0 * 1024.0);
    assert_eq!(labels_of(&values).as_ref(), Ok(&expected));
    values[96 * 8 + 8] = 65535.0;
    assert_eq!(labels_of(&values), Ok(expected));
}

#[test]
fn a_volume_has_a_default_k_of_its_own() {
    let samples = grey_squares(96);
    let picture = Image::new(&samples, [96, 96], 1).unwrap();
    let volume = Image::new(&samples, [4, 24, 96], 1).unwrap();
    for (image, k, other) in [(picture, 300.0, 10.0), (volume, 10.0, 300.0)] {
        let at = |k| segment(&image, &Options { k, min_size: 0, ..Options::default() });
        assert_eq!(at(Options::default().k), at(k));
        assert_ne!(at(k), at(other));
    }
}

#[test]
fn errors_use_the_names_that_a_rust_caller_typed() {
    let image = Image::new(&[0u8; 20], [2, 2], 5).unwrap();
    let knn =
        |neighbours| fhseg::segment_knn(&image, &KnnOptions { neighbours, ..Default::default() });
    let lab = Options { color: Some(Color::Lab), ..Options::default() };
    let not_finite = Image::new(&[f32::NAN; 4], [2, 2], 1).unwrap();
    for (result, name) in [
        (knn(Neighbours::Nearest(0)), "Neighbours::Nearest"),
        (knn(Neighbours::Within(-1.0)), "Neighbours::Within"),
        (segment(&image, &lab), "Color::Lab"),
        (segment(&not_finite, &Options::default()), "Image::with_mask"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(name), "{message}");
    }
}

#[test]
fn a_token_stops_its_own_calls_and_no_others() {
    let samples = grey_squares(160);
    let image = Image::new(&samples, [160, 160], 1).unwrap();
    let options = Options { tile_pixels: Some(800), ..Options::default() };
    let expected = segment(&image, &options);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();

    // A call that cancels itself when it is well under way, so that it forks and waits first.
    let cancelled_midway = || {
        let token = Cancel::default();
        let tau = |size: u64| {
            if size > 200 {
                token.cancel();
            }
            1.0 / size as f64
        };
        token.run(|| segment(&image, &Options { tau: Some(&tau), ..options }))
    };
    pool.install(|| {
        (0..100).into_par_iter().with_max_len(1).for_each(|call| match call % 2 {
            0 => assert_eq!(cancelled_midway(), Err(Error::Cancelled)),
            _ => assert!(segment(&image, &options) == expected),
        });
    });

    let token = Cancel::default();
    token.cancel();
    assert_eq!(token.install(&pool, || segment(&image, &options)), Err(Error::Cancelled));
}

/// Requires that a view gives the results of a plain copy of its samples.
#[cfg(any(feature = "image", feature = "ndarray"))]
fn assert_acts_as<T: fhseg::Sample>(view: &Image, copy: &[T]) {
    let copy = Image::new(copy, view.shape(), view.channels()).unwrap();
    let options = Options { k: 20.0, min_size: 4, ..Options::default() };
    let labels = segment(&copy, &options).unwrap();
    assert!(labels.count() > 3);
    assert_eq!(segment(view, &options).unwrap(), labels);
    let regions = fhseg::Regions::try_from(&labels).unwrap();
    assert_eq!(regions.intensities(view), regions.intensities(&copy));
}

#[cfg(feature = "image")]
#[test]
fn the_image_crates_pictures_and_views_act_as_their_colour_samples() {
    use image::{DynamicImage, GenericImageView, RgbaImage};

    let pixel = |x, y| [0, 1, 2, 3].map(|c| squares([y as usize, x as usize, c])).into();
    let rgba = RgbaImage::from_fn(90, 70, pixel);
    let dynamic = DynamicImage::from(rgba.clone());
    assert_acts_as(&Image::try_from(&rgba).unwrap(), &dynamic.to_rgb8());
    assert_acts_as(&Image::try_from(&dynamic).unwrap(), &dynamic.to_rgb8());

    let part = dynamic.crop_imm(5, 9, 60, 41);
    assert_acts_as(&Image::try_from(&rgba.view(5, 9, 60, 41)).unwrap(), &part.to_rgb8());
    let deep = DynamicImage::from(dynamic.to_luma_alpha16());
    let deep_part = deep.crop_imm(5, 9, 60, 41).to_luma16();
    assert_acts_as(&Image::try_from(&deep.view(5, 9, 60, 41)).unwrap(), &deep_part);

    let outside = image::SubImage::new(&rgba, 80, 0, 20, 20);
    assert!(Image::try_from(&outside).unwrap_err().to_string().contains("reaches past"));
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_views_act_as_their_samples() {
    use ndarray::{Array3, s};

    let array = Array3::from_shape_fn((50, 700, 4), |at| f32::from(squares(at.into())) * 3.0);
    let bands_first = array.view().permuted_axes([2, 0, 1]).as_standard_layout().into_owned();
    for view in [
        array.view(),
        array.slice(s![..;-1, .., ..;-1]),
        array.slice(s![3..40, 7..650, ..]),
        array.slice(s![..;2, ..;-3, ..3]),
        array.slice(s![.., .., 1..2]),
        bands_first.view().permuted_axes([1, 2, 0]),
        bands_first.slice(s![.., 5.., ..90]).permuted_axes([1, 2, 0]),
    ] {
        let copy: Vec<f32> = view.iter().copied().collect();
        assert_acts_as(&Image::picture(&view).unwrap(), &copy);
        assert_acts_as(&Image::volume(&view).unwrap(), &copy);
        let grey = view.slice(s![.., .., 0]);
        assert_acts_as(&Image::picture(&grey).unwrap(), &grey.iter().copied().collect::<Vec<_>>());
    }
    let row = array.slice(s![0, .., 0]);
    assert!(Image::picture(&row).unwrap_err().to_string().contains("2 or 3 axes"));
}
