//! Tests across crates.

pub mod layer;
pub mod rig;
