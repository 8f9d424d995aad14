//! Smoothing, the grid graph and the colour planes, pixel by pixel.

use super::fh::{Components, Edge};
use super::numbered;
use crate::support::Picture;
use fhseg::{Color, Options};

/// One smoothed plane per channel. The arithmetic is the documented one, operation for operation.
pub fn smoothed(picture: &Picture, sigmas: [f64; 3]) -> Vec<Vec<f32>> {
    let plane = |channel: usize| {
        let pixel = |p: usize| match picture.includes(p) {
            true => (picture.samples[p * picture.channels + channel].into(), 1.0),
            false => (0.0, 0.0),
        };
        let mut plane: Vec<(f32, f32)> = (0..picture.pixels()).map(pixel).collect();
        for axis in (0..3).filter(|&axis| picture.dims[axis] > 1 && sigmas[axis] >= 0.125) {
            plane = smoothed_along(picture, &plane, axis, sigmas[axis]);
        }
        plane.into_iter().map(|(value, _)| value).collect()
    };
    (0..picture.channels).map(plane).collect()
}

/// A plane holds pairs of a value and the unmasked share of its window.
fn smoothed_along(
    picture: &Picture,
    plane: &[(f32, f32)],
    axis: usize,
    sigma: f64,
) -> Vec<(f32, f32)> {
    let radius = (4.0 * sigma + 0.5) as isize;
    let bell = |x: isize| (-0.5 / (sigma * sigma) * (x * x) as f64).exp();
    let tap = |x| (bell(x) / (-radius..=radius).map(bell).sum::<f64>()) as f32;
    let len = picture.dims[axis] as isize;
    let smooth = |pixel: usize| {
        let at = |shift: isize| {
            let mut position = picture.position(pixel);
            let folded = (position[axis] as isize + shift).rem_euclid(2 * len);
            position[axis] = folded.min(2 * len - 1 - folded) as usize;
            plane[picture.index(position)]
        };
        let nearest = (0..=radius).flat_map(|d| [at(d), at(-d)]).find(|&(_, share)| share > 0.0);
        let Some((reference, _)) = nearest else { return (0.0, 0.0) };
        let (mut sum, mut share, mut whole) = (0.0, at(0).1 * tap(0), tap(0));
        for distance in (1..=radius).rev() {
            let ((a, a_share), (b, b_share)) = (at(-distance), at(distance));
            sum += tap(distance) * (a_share * (a - reference) + b_share * (b - reference));
            share += tap(distance) * (a_share + b_share);
            whole += tap(distance) * 2.0;
        }
        (reference + sum / (share / whole), share / whole)
    };
    (0..plane.len()).map(smooth).collect()
}

/// All edges in the order that breaks ties: by direction, then by first pixel.
fn edges(
    picture: &Picture,
    planes: &[Vec<f32>],
    connectivity: usize,
    ratios: [f64; 3],
) -> Vec<Edge> {
    let mut edges = Vec::new();
    for crossed in 1..=connectivity {
        for delta in (0..27).map(|code| [code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1]) {
            let squares: Vec<f64> =
                (0..3).filter(|&a| delta[a] != 0).map(|a| ratios[a].powi(2)).collect();
            if delta <= [0isize; 3] || squares.len() != crossed {
                continue;
            }
            let stretch = (squares.iter().sum::<f64>() / crossed as f64).sqrt() as f32;
            for a in (0..picture.pixels()).filter(|&a| picture.includes(a)) {
                let to = [0, 1, 2].map(|i| picture.position(a)[i].wrapping_add_signed(delta[i]));
                if (0..3).all(|i| to[i] < picture.dims[i]) && picture.includes(picture.index(to)) {
                    let b = picture.index(to);
                    let sum: f32 = planes.iter().map(|plane| (plane[a] - plane[b]).powi(2)).sum();
                    edges.push((a, b, (sum.sqrt() * stretch).into()));
                }
            }
        }
    }
    edges
}

pub fn segment(picture: &Picture, options: &Options, tau: impl Fn(&[usize]) -> f64) -> Vec<i32> {
    let ndim = picture.shape().ndim();
    let mut ratios = [1.0; 3];
    if let Some(spacing) = options.spacing {
        let smallest = spacing.iter().copied().fold(f64::MAX, f64::min);
        (0..ndim).for_each(|axis| ratios[3 - ndim + axis] = spacing[axis] / smallest);
    }
    let planes = smoothed(picture, ratios.map(|ratio| options.sigma / ratio));
    let edges =
        |planes: &[Vec<f32>]| edges(picture, planes, options.connectivity.unwrap_or(ndim), ratios);
    let merged = |planes: &[Vec<f32>]| Components::merged(picture.pixels(), &edges(planes), &tau);
    let components = if options.color == Some(Color::Planes) {
        let alone: Vec<Components> = planes.chunks(1).map(merged).collect();
        let mut intersection = Components::new(picture.pixels());
        for (a, b, _) in edges(&planes) {
            if alone.iter().all(|plane| plane.of[a] == plane.of[b]) {
                intersection.join(a, b);
            }
        }
        intersection
    } else {
        merged(&planes)
    };
    let names = components.swept(&edges(&planes), options.min_size).of;
    numbered(names.iter().enumerate().map(|(pixel, name)| picture.includes(pixel).then_some(name)))
}

/// The number of pixel sides around a set of pixels of a 2-D picture.
pub fn perimeter(picture: &Picture, members: &[usize]) -> usize {
    let width = picture.dims[2];
    let members: std::collections::HashSet<usize> = members.iter().copied().collect();
    let beside = members.iter().filter(|&p| p % width + 1 < width && members.contains(&(p + 1)));
    let below = members.iter().filter(|&p| members.contains(&(p + width)));
    4 * members.len() - 2 * (beside.count() + below.count())
}
