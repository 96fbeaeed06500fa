//! The kinds of work. Each checks every stack's result, and knows its targets.

pub mod algorithms;
pub mod checks;
mod common;
pub mod compile;
pub mod generator;
pub mod growth;
pub mod launch;
pub mod lengths;
pub mod program;
pub mod temporary;
pub mod transfer;
pub mod ways;

/// Takes one turn, and returns its seconds per operation.
type Sampler<'a> = Box<dyn FnMut() -> crate::Result<f64> + 'a>;
