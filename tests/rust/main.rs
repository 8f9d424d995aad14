//! Property tests: every fast kernel against a plain reference.

mod companions;
mod engine;
mod reference;
mod support;
