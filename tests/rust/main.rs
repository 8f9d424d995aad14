//! Property tests: every fast kernel against a plain reference.

mod engine;
mod reference;
mod support;
