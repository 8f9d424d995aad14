//! Predicts the speed of `segment` on more cores than this machine has.
//!
//! A call runs in a pool of so many threads, so it cuts its work as it would there. Each task's
//! processor time is recorded with what it waited for, and replayed on as many imagined cores.
//! The model knows nothing of memory bandwidth, or of locks in the kernel.
//!
//! `cargo bench --bench cores -- 15` runs only the sizes whose names contain "15".

#[path = "../photos.rs"]
mod photos;
mod record;
mod replay;

use fhseg::{Color, Image, Options, segment};
use image::imageops::{crop_imm, thumbnail};
use photos::{photo, pool, view};
use std::time::Instant;

const CORES: [usize; 4] = [2, 8, 16, 64];

fn main() {
    let wanted = std::env::args().nth(1).filter(|name| name != "--bench").unwrap_or_default();
    let largest = photo("abstract/Elephants_5640x3172");
    let sizes = [
        ("32x32", thumbnail(&photo("nature/Garden"), 32, 32)),
        ("224x224", thumbnail(&photo("nature/Garden"), 224, 224)),
        ("481x321", thumbnail(&photo("nature/Dune"), 481, 321)),
        ("1.8 MP", photo("nature/Dune")),
        ("4 MP", photo("nature/LadyBird")),
        ("15 MP", crop_imm(&largest, 0, 0, 4730, 3172).to_image()),
    ];
    println!(
        "Times faster than one thread, and in brackets the processor time over one thread's.\n"
    );
    println!(
        "| Size | Weights | 2 cores, measured | 2, model | 8, model | 16, model | 64, model |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (size, photo) in sizes.iter().filter(|(size, _)| size.contains(&wanted)) {
        for (weights, color) in [("euclidean", Some(Color::Euclidean)), ("planes", None)] {
            let cells = compare(&view(photo), &Options { color, ..Options::default() });
            println!("| {size} | {weights} | {} |", cells.join(" | "));
        }
    }
}

/// The measured gain on two cores, and then the predicted gain on each of [`CORES`].
///
/// The thread counts take turns, so that noise falls on all alike, and the best time of each counts.
fn compare(image: &Image, options: &Options) -> Vec<String> {
    let call = || segment(image, options).unwrap();
    let expected = call();
    let (real_pools, model_pools) = ([1, 2].map(pool), CORES.map(pool));
    let (mut measured, mut predicted) = ([f64::MAX; 2], [(f64::MAX, 0.0); CORES.len()]);
    for _ in 0..(20_000_000 / image.shape().pixels()).clamp(5, 61) {
        for (best, pool) in measured.iter_mut().zip(&real_pools) {
            *best = best.min(warmed_up(pool, || {
                let start = Instant::now();
                let _labels = call();
                start.elapsed().as_secs_f64()
            }));
        }
        for (best, pool) in predicted.iter_mut().zip(&model_pools) {
            let (labels, task) = warmed_up(pool, || record::record(call));
            assert!(labels == expected, "the labels depend on the threads");
            let seconds = replay::replay(&task, pool.current_num_threads());
            if seconds < best.0 {
                *best = (seconds, task.seconds());
            }
        }
    }
    let [one, two] = measured;
    let cell = |(seconds, work): (f64, f64)| format!("{:.1}x ({:.2})", one / seconds, work / one);
    [format!("{:.1}x", one / two)].into_iter().chain(predicted.map(cell)).collect()
}

/// The result of a second call. The first wakes the pool and gives its threads scratch memory.
fn warmed_up<R: Send>(pool: &rayon::ThreadPool, call: impl Fn() -> R + Sync) -> R {
    pool.install(|| {
        call();
        call()
    })
}
