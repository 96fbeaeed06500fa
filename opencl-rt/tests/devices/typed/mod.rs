//! Typed kernels. `cargo xtask generate` writes each `NAME.rs` that has a `NAME.cl`.

mod by_hand;
mod checked;
mod checked_drivers;
pub mod checks;
mod constants;
mod launches;
mod loads;
mod newer;
mod optimised;
mod projects;
mod shapes;
mod types;
mod words;
