//! The region tools, against references that go pixel by pixel.

use crate::reference::regions::{borders, mean, values, without_slivers};
use crate::support::{Picture, config, machines, pictures};
use fhseg::{Image, Reduce, Regions, Transform, metrics};
use proptest::prelude::*;
use proptest::sample::select;

/// A width, and rows of labels from -1 with runs of very different lengths.
fn label_rows() -> impl Strategy<Value = (usize, Vec<i64>)> {
    let run = (-1..4i64, select(vec![1usize, 1, 2, 5, 70]));
    let parts = (1..140usize, prop::collection::vec(run, 1..150), select(vec![1, 3, 1i64 << 40]));
    parts.prop_map(|(width, runs, spread)| {
        let spread_out = |(label, len): (i64, _)| vec![label.min(0) + label.max(0) * spread; len];
        let mut labels: Vec<i64> = runs.into_iter().flat_map(spread_out).collect();
        labels.resize(labels.len().next_multiple_of(width), 0);
        (width, labels)
    })
}

/// A picture or a volume, and labels in blocks that single pixels break up.
fn labelled_pictures() -> impl Strategy<Value = (Picture, Vec<i32>)> {
    let dims = prop_oneof![[1..=1usize, 1..=12, 1..=16], [2..=5usize, 1..=6, 1..=6]];
    (pictures(dims, 1..=4usize), 1..5usize, any::<u8>()).prop_map(|(picture, side, specks)| {
        let label = |pixel: usize| {
            let is_speck = (pixel * pixel * 37 + pixel) % 256 < usize::from(specks / 2);
            let block = picture.index(picture.position(pixel).map(|at| at - at % side));
            let name = if is_speck { picture.pixels() + pixel } else { block };
            i32::from(picture.includes(pixel)) * (name as i32 + 1)
        };
        let labels = (0..picture.pixels()).map(label).collect();
        (picture, labels)
    })
}

fn plain_reduction(mut values: Vec<f64>, reduce: Reduce) -> f64 {
    values.sort_by(f64::total_cmp);
    let (len, sum) = (values.len(), values.iter().sum::<f64>());
    match reduce {
        Reduce::Mean => sum / len as f64,
        Reduce::Sum => sum,
        Reduce::Min => values[0],
        Reduce::Max => values[len - 1],
        Reduce::Median => (values[(len - 1) / 2] + values[len / 2]) / 2.0,
        _ => values.chunk_by(|a, b| a == b).rev().max_by_key(|equals| equals.len()).unwrap()[0],
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn pooling_equals_the_reference(
        (width, labels) in label_rows(),
        reduce in select(vec!["mean", "sum", "min", "max", "median", "mode"]),
        shrink in 1..4usize,
        step in select(vec![1.0, 0.1]),
        machine in machines(),
    ) {
        let (height, reduce) = (labels.len() / width, reduce.parse().unwrap());
        let grid = [height.div_ceil(shrink), width.div_ceil(shrink)];
        let values: Vec<f64> = (0..grid[0] * grid[1] * 2).map(|i| (i * i % 11) as f64 * step).collect();
        let run = || {
            let regions = Regions::with_background(&labels, [height, width], Some(-1)).unwrap();
            (regions.pool(&Image::new(&values, grid, 2).unwrap(), reduce).unwrap(), regions.labels().to_vec())
        };
        let (pooled, names) = machine.run(run);
        prop_assert_eq!(&pooled, &run().0);
        let cell = |at: usize, pixels: usize, cells: usize| (2 * at + 1) * cells / (2 * pixels);
        for (index, result) in pooled.into_iter().enumerate() {
            let pixels = (0..labels.len()).filter(|&pixel| labels[pixel] == names[index / 2] as i64);
            let cells = pixels.map(|p| cell(p / width, height, grid[0]) * grid[1] + cell(p % width, width, grid[1]));
            let expected = plain_reduction(cells.map(|cell| values[2 * cell + index % 2]).collect(), reduce);
            prop_assert!((result - expected).abs() < 1e-8, "{} is not {}", result, expected);
        }
    }

    #[test]
    fn measurements_equal_the_reference((picture, labels) in labelled_pictures(), machine in machines()) {
        let (regions, image) = (Regions::new(&labels, picture.shape()).unwrap(), picture.image());
        let (adjacency, geometry, intensities, painted) = machine.run(|| {
            (regions.adjacency(), regions.geometry(), regions.intensities(&image), regions.mean_image(&image))
        });
        let found = adjacency?.into_iter().map(|b| (b.labels.map(|label| label as i32), b.length));
        prop_assert_eq!(found.collect::<Vec<_>>(), Vec::from_iter(borders(&picture, &labels)));
        let (geometry, intensities, painted) = (geometry?, intensities?, painted?);
        for (row, &label) in regions.labels().iter().enumerate() {
            let pixels: Vec<_> = (0..labels.len()).filter(|&p| labels[p] == label as i32).collect();
            let along = |axis: usize| pixels.iter().map(|&p| picture.position(p)[axis]).collect::<Vec<_>>();
            let axes = [0, 1, 2].map(along);
            let expected = fhseg::Geometry {
                area: pixels.len() as u64,
                start: axes.each_ref().map(|at| *at.iter().min().unwrap()),
                end: axes.each_ref().map(|at| at.iter().max().unwrap() + 1),
                centroid: axes.each_ref().map(|at| at.iter().sum::<usize>() as f64 / at.len() as f64),
            };
            prop_assert_eq!(geometry[row], expected);
            for (channel, column) in intensities.iter().enumerate() {
                let (found, values) = (column[row], values(&picture, &labels, label as i32, channel));
                let squares: Vec<f64> = values.iter().map(|v| (v - mean(&values)).powi(2)).collect();
                prop_assert!((found.mean - mean(&values)).abs() + (found.std - mean(&squares).sqrt()).abs() < 1e-9);
                prop_assert!(pixels.iter().all(|p| painted[p * picture.channels + channel] == found.mean));
                let plain = |reduce| plain_reduction(values.clone(), reduce);
                prop_assert_eq!([found.min, found.max], [Reduce::Min, Reduce::Max].map(plain));
                for reduce in [Reduce::Median, Reduce::Mode].into_iter().filter(|_| row < 3) {
                    prop_assert_eq!(regions.pool(&image, reduce)?[row * picture.channels + channel], plain(reduce));
                }
            }
        }
    }

    #[test]
    fn sliver_removal_equals_the_reference((picture, labels) in labelled_pictures(), machine in machines()) {
        // Fractions that never repeat leave no ties.
        let jittered = |(at, &level): (usize, &u8)| f32::from(level) + (at as f32 + 2.0).sqrt().sin().abs() / 2.0;
        let samples: Vec<f32> = picture.samples.iter().enumerate().map(jittered).collect();
        let image = Image::new(&samples, picture.shape(), picture.channels)?.with_data_range(255.0)?;
        let cleaned = machine.run(|| Regions::new(&labels, picture.shape())?.remove_slivers(&image))?;
        let color = |pixel: usize| samples[pixel * picture.channels..][..picture.channels].iter().map(|&v| v.into()).collect();
        prop_assert_eq!(cleaned.into_vec(), without_slivers(&picture, &labels, color));
    }

    #[test]
    fn painting_the_labels_gives_them_back((width, labels) in label_rows(), machine in machines()) {
        let painted = machine.run(|| {
            let regions = Regions::with_background(&labels, [labels.len() / width, width], Some(-1))?;
            regions.paint(&regions.labels().iter().map(|&label| label as i64 + 1).collect::<Vec<_>>(), 1)
        });
        prop_assert_eq!(painted.unwrap(), labels.iter().map(|label| label + 1).collect::<Vec<_>>());
    }

    #[test]
    fn rings_are_simple_and_have_the_measured_size((width, labels) in label_rows()) {
        let regions = Regions::with_background(&labels, [labels.len() / width, width], Some(-1)).unwrap();
        for (outline, size) in regions.polygons().unwrap().iter().zip(regions.measure(None).unwrap()) {
            let (mut area, mut length) = (0, 0);
            for ring in outline.polygons.iter().flat_map(|p| p.holes.iter().chain([&p.exterior])) {
                let corners: std::collections::HashSet<_> = ring.iter().collect();
                prop_assert_eq!((corners.len() + 1, ring.first()), (ring.len(), ring.last()));
                for [from, to] in ring.array_windows() {
                    let ([x, y], [next_x, next_y]) = (from.map(i64::from), to.map(i64::from));
                    area += (next_x - x) * y;
                    length += (next_x - x).abs() + (next_y - y).abs();
                }
            }
            prop_assert_eq!((area as f64, length as f64), (size.area, size.perimeter));
        }
    }
}

#[test]
fn regions_are_measured_and_painted() -> fhseg::Result<()> {
    let regions = Regions::new(&[7u64, 7, 900, 0, 7, 900], [2, 3])?;
    let image = Image::new(&[1.0, 2.0, 10.0, f32::NAN, 3.0, 30.0], [2, 3], 1)?;
    assert_eq!(regions.labels(), [7, 900]);
    assert_eq!(regions.geometry()?[1].centroid, [0.0, 0.5, 2.0]);
    assert_eq!(regions.adjacency()?, [fhseg::Border { labels: [7, 900], length: 2 }]);
    assert_eq!(regions.intensities(&image)?[0][1].std, 10.0);
    assert_eq!(regions.mean_image(&image)?, [2.0, 2.0, 20.0, 0.0, 2.0, 20.0]);
    assert_eq!(metrics::scores(&regions, &[&regions])?.covering, 1.0);
    Ok(())
}

#[test]
fn runs_may_be_longer_than_a_thread_s_share() -> fhseg::Result<()> {
    let labels: Vec<u8> = (0..600_000).map(|pixel| u8::from(pixel >= 250_001)).collect();
    let regions = Regions::with_background(&labels, [2, 300_000], None)?;
    assert_eq!(regions.paint(&[0u8, 1], 1)?, labels);
    assert_eq!(
        regions.pool(&Image::new(&labels, [2, 300_000], 1)?, Reduce::Sum)?,
        [0.0, 349_999.0]
    );
    Ok(())
}

#[test]
fn only_the_background_may_be_negative() {
    let error = Regions::with_background(&[-1, -2], [1, 2], Some(-1)).unwrap_err();
    assert!(error.to_string().contains("-2"));
}

#[test]
fn an_outline_is_encoded_in_map_coordinates() -> fhseg::Result<()> {
    let transform = Transform::new([10.0, 0.0, 500.0, 0.0, -10.0, 80.0])?;
    let wkb = Regions::new(&[1], [1, 1])?.polygons()?[0].to_wkb(&transform)?;
    assert_eq!(wkb[..13], [1, 3, 0, 0, 0, 1, 0, 0, 0, 5, 0, 0, 0]);
    let numbers: Vec<_> = wkb[13..].as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
    assert_eq!(numbers, [500.0, 80.0, 500.0, 70.0, 510.0, 70.0, 510.0, 80.0, 500.0, 80.0]);
    Ok(())
}
