//! What a release's users wrote or stored keeps working with today's crates.

mod cache;
mod generated;
mod release;
mod sources;

/// The released commits, oldest first. Every test here runs for each.
const RELEASED: &[&str] = &["05fecc8"];
