//! Random pictures and machines for the property tests.

use fhseg::{Image, Shape, internals};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{FileFailurePersistence, RngSeed};

/// Seeded unless `PROPTEST_RNG_SEED` is set. `PROPTEST_CASES` overrides `cases`.
pub fn config(cases: u32) -> ProptestConfig {
    let mut config = ProptestConfig { cases, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(2004);
    }
    let file = FileFailurePersistence::Direct("proptest-regressions/rust.txt");
    ProptestConfig { failure_persistence: Some(Box::new(file)), ..config }
}

#[derive(Clone, Debug)]
pub struct Picture {
    /// Depth 1 makes it 2-D.
    pub dims: [usize; 3],
    pub channels: usize,
    pub samples: Vec<u8>,
    pub mask: Option<Vec<bool>>,
}

impl Picture {
    pub fn pixels(&self) -> usize {
        self.dims.iter().product()
    }

    pub fn shape(&self) -> Shape {
        match self.dims {
            [1, height, width] => [height, width].into(),
            dims => dims.into(),
        }
    }

    pub fn image(&self) -> Image<'_> {
        let image = Image::new(&self.samples, self.shape(), self.channels).unwrap();
        self.mask.as_ref().map_or(image, |mask| image.with_mask(mask).unwrap())
    }

    pub fn includes(&self, pixel: usize) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask[pixel])
    }

    pub fn position(&self, pixel: usize) -> [usize; 3] {
        let [_, height, width] = self.dims;
        [pixel / width / height, pixel / width % height, pixel % width]
    }

    pub fn index(&self, [z, y, x]: [usize; 3]) -> usize {
        (z * self.dims[1] + y) * self.dims[2] + x
    }
}

pub fn flat_dims() -> impl Strategy<Value = [usize; 3]> {
    [1..=1usize, 1..=26, 1..=40]
}

pub fn any_dims() -> impl Strategy<Value = [usize; 3]> {
    prop_oneof![2 => flat_dims(), 1 => [2..=7usize, 1..=8, 1..=9]]
}

/// Pictures with few grey levels, so that ties are common, or with many.
pub fn pictures(
    dims: impl Strategy<Value = [usize; 3]>,
    channels: impl Strategy<Value = usize>,
) -> impl Strategy<Value = Picture> {
    let levels = proptest::sample::select(vec![1u8, 3, 8, 40, 255]);
    (dims, channels, levels, 0.3..1.0).prop_flat_map(|(dims, channels, levels, density)| {
        let pixels: usize = dims.iter().product();
        let mask = proptest::option::weighted(0.3, vec(proptest::bool::weighted(density), pixels));
        (vec(0..=levels, pixels * channels), mask).prop_map(move |(samples, mask)| Picture {
            dims,
            channels,
            samples,
            mask,
        })
    })
}

/// A thread count, a set of vector instructions and a batch length.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    threads: usize,
    level: usize,
    batch_len: Option<usize>,
}

pub fn machines() -> impl Strategy<Value = Machine> {
    (1..=4usize, 0..internals::vector_levels().len(), proptest::option::weighted(0.7, 1..20usize))
        .prop_map(|(threads, level, batch_len)| Machine { threads, level, batch_len })
}

impl Machine {
    pub fn run<R: Send>(self, work: impl FnOnce() -> R + Send) -> R {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().unwrap();
        pool.install(|| {
            internals::with_tuning(internals::vector_levels()[self.level], self.batch_len, work)
        })
    }
}
