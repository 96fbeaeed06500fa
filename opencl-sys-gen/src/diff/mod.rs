//! What changed between two releases, and what each change means for a Rust program.

mod compare;
mod facts;
mod print;

pub use compare::Diff;
