//! Times the crate's public functions, on the inputs of the Python suite `features`.

mod photos;

use fhseg::{Image, Options, Reduce, Regions, Result, compat, metrics};
use image::RgbImage;
use photos::{photo, pool, view};
use std::hint::black_box;
use std::time::Instant;

/// A picture with labels. As a mesh, a cloud or a graph, it has a node for each pixel.
struct Scene {
    photo: RgbImage,
    labels: fhseg::Labels,
    vertices: Vec<[f32; 3]>,
    points: Vec<f64>,
    faces: Vec<[u32; 3]>,
    edges: Vec<[u32; 2]>,
    weights: Vec<f32>,
}

impl Scene {
    /// A busy part of a photograph, mirrored into so many copies along each side.
    fn new(whole: &RgbImage, copies: u32) -> Self {
        let mirror = |at: u32, len: u32| (at % (2 * len)).min(2 * len - 1 - at % (2 * len));
        let (width, height) = (481 * copies, 321 * copies);
        let pixel = |x, y| *whole.get_pixel(2000 + mirror(x, 481), 1200 + mirror(y, 321));
        let photo = RgbImage::from_fn(width, height, pixel);
        let vertices: Vec<_> = (photo.enumerate_pixels())
            .map(|(x, y, color)| [y as f32, x as f32, f32::from(color[1]) / 16.0])
            .collect();
        let corners = (0..width * (height - 1)).filter(|corner| (corner + 1) % width > 0);
        let edges: Vec<_> = corners.clone().flat_map(|a| [[a, a + width], [a, a + 1]]).collect();
        let relief = |vertex: u32| vertices[vertex as usize][2];
        Self {
            labels: fhseg::segment(&view(&photo), &Options::default()).unwrap(),
            points: vertices.as_flattened().iter().map(|&value| value.into()).collect(),
            faces: corners
                .flat_map(|a| [[a, a + width, a + 1], [a + 1, a + width, a + width + 1]])
                .collect(),
            weights: edges.iter().map(|&[a, b]| (relief(a) - relief(b)).abs()).collect(),
            photo,
            vertices,
            edges,
        }
    }

    fn image(&self) -> Image<'_> {
        view(&self.photo)
    }

    fn regions(&self) -> Result<Regions> {
        Regions::try_from(&self.labels)
    }

    fn crops(&self) -> Result<Vec<Image<'_>>> {
        let (width, height) = (self.photo.width() as usize, self.photo.height() as usize);
        let corners =
            (0..height / 32).flat_map(|y| (0..width / 32).map(move |x| 32 * (y * width + x)));
        let strides = [3 * width as isize, 3, 1];
        corners
            .map(|at| Image::strided(&self.photo.as_raw()[3 * at..], [32, 32], 3, &strides))
            .collect()
    }

    /// The best of a few runs, in nanoseconds per pixel.
    fn time<R>(&self, call: impl Fn(&Self) -> Result<R>) -> f64 {
        let (begin, mut seconds) = (Instant::now(), Vec::new());
        while seconds.len() < 2 || begin.elapsed().as_secs_f64() < 0.2 {
            let start = Instant::now();
            black_box(call(self).unwrap());
            seconds.push(start.elapsed().as_secs_f64());
        }
        seconds.into_iter().fold(f64::MAX, f64::min) * 1e9 / self.vertices.len() as f64
    }
}

fn row<R>(scenes: &[Scene], name: &str, call: impl Fn(&Scene) -> Result<R>) {
    let cells: Vec<_> = scenes.iter().map(|scene| format!("{:.1}", scene.time(&call))).collect();
    println!("| `{name}` | {} |", cells.join(" | "));
}

fn methods(all: &[Scene]) {
    row(all, "segment", |s| fhseg::segment(&s.image(), &Default::default()));
    row(all, "segment_knn", |s| fhseg::segment_knn(&s.image(), &Default::default()));
    row(all, "compat::felzenszwalb", |s| compat::felzenszwalb(&s.image(), 1.0, 0.8, 20));
    row(all, "compat::graph_segmentation", |s| {
        compat::graph_segmentation(&s.image(), 0.5, 300.0, 100)
    });
    row(all, "segment_batch", |s| fhseg::segment_batch(&s.crops()?, &Default::default()));
    row(all, "segment_graph", |s| {
        fhseg::segment_graph(&s.edges, &s.weights, 10.0, &Default::default())
    });
    row(all, "segment_points", |s| fhseg::segment_points(&s.points, 3, 10.0, &Default::default()));
    row(all, "segment_mesh", |s| fhseg::segment_mesh(&s.vertices, &s.faces, &Default::default()));
    row(all, "segment_cloud", |s| {
        fhseg::segment_cloud(s.points.as_chunks().0, &Default::default())
    });
    row(all, "segment_objects", |s| fhseg::segment_objects(&s.image(), None, &Default::default()));
    row(all, "superpixels", |s| fhseg::superpixels(&s.image(), 200, &Default::default()));
    row(all, "merge_tree", |s| fhseg::merge_tree(&s.image(), None, &Default::default()));
    row(all, "selective_search", |s| fhseg::selective_search(&s.image(), &Default::default()));
    row(all, "mean_shift", |s| fhseg::mean_shift(&s.image(), &Default::default()));
    row(all, "kmeans_merge", |s| fhseg::kmeans_merge(&s.image(), &Default::default()));
}

fn region_tools(all: &[Scene]) {
    row(all, "remove_slivers", |s| s.regions()?.remove_slivers(&s.image()));
    row(all, "merge", |s| s.regions()?.merge(&s.image(), None));
    row(all, "measure and intensities", |s| {
        let regions = s.regions()?;
        Ok((regions.measure(None)?, regions.intensities(&s.image())?))
    });
    row(all, "pool", |s| s.regions()?.pool(&s.image(), Reduce::Mean));
    row(all, "mean_image", |s| s.regions()?.mean_image(&s.image()));
    row(all, "overlay", |s| s.regions()?.overlay(&s.image(), [255, 255, 0]));
    row(all, "colorize", |s| s.regions()?.colorize());
    row(all, "adjacency", |s| s.regions()?.adjacency());
    row(all, "polygons", |s| s.regions()?.polygons());
    row(all, "metrics::scores", |s| metrics::scores(&s.regions()?, &[&s.regions()?]));
}

fn main() {
    let whole = photo("abstract/Elephants_5640x3172");
    pool(2).install(|| {
        let scenes = [1, 7].map(|copies| Scene::new(&whole, copies));
        for scene in &scenes {
            let sums = scene.regions().and_then(|all| all.pool(&scene.image(), Reduce::Sum));
            let levels = scene.photo.iter().map(|&level| f64::from(level));
            assert_eq!(sums.unwrap().iter().sum::<f64>(), levels.sum::<f64>());
        }
        println!("Nanoseconds per pixel\n\n| Function | 0.15 MP | 7.6 MP |\n|---|---|---|");
        methods(&scenes);
        region_tools(&scenes);
    });
}
