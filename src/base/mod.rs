//! The vocabulary that every other layer speaks, and the means to run: threads, vectors, memory.

pub mod bits;
pub mod error;
pub mod image;
pub mod labels;
pub mod memory;
pub mod parallel;
pub mod shape;
pub mod simd;
pub mod weight;
pub mod wide;
