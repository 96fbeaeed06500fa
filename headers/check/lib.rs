//! `opencl-rt-sys` once more, with the guards taken from the annotations and not from its copy of
//! them. That lets rustc, clippy, rustfmt and an editor see those files where they are edited.

// `cargo test --doc` ignores `doctest = false`, and these examples are those of `opencl-rt-sys`.
#![cfg(not(doctest))]
#![allow(
    non_camel_case_types,
    non_snake_case,
    non_upper_case_globals,
    reason = "the names are C's"
)]

use std::ffi::{c_char, c_void};

pub use self::raw::*;

#[path = "../../headers/annotations/api/rust/mod.rs"]
mod guards;

#[path = "../../opencl-rt/sys/src/api/mod.rs"]
#[allow(
    clippy::all,
    clippy::restriction,
    reason = "it is checked in its own crate"
)]
pub mod api;

/// The guards implement traits for C structs, so those must be this crate's own.
#[path = "../../opencl-rt/sys/src"]
#[allow(
    clippy::all,
    clippy::restriction,
    reason = "it is checked in its own crate"
)]
mod raw {
    mod constants;
    mod dispatch;
    mod extensions;
    mod foreign;
    mod function_types;
    mod functions;
    mod platform;
    mod types;

    pub use self::{
        constants::*, dispatch::*, extensions::*, foreign::*, function_types::*, functions::*,
        platform::*, types::*,
    };
}
