//! What generated OpenCL bindings call: opening the library, the error type and marshalling.
//!
//! The crate names no OpenCL type, so it serves bindings of any version. Programs use it through
//! `opencl-rt-sys` or `opencl-rt`. What only generated code calls is hidden, and a release may change
//! it. Code that then no longer fits fails to compile, and the error says how to regenerate it.

mod digest;
#[cfg(unix)]
mod driver_list;
#[cfg(feature = "api")]
mod error;
mod format;
#[cfg(feature = "icd")]
pub mod icd;
pub mod library;
#[cfg(feature = "api")]
#[doc(hidden)]
pub mod marshal;
#[doc(hidden)]
pub mod proof;
mod system;

/// The OpenCL C that every checked source starts with.
#[doc(hidden)]
pub const CHECKS: &str = include_str!("checks.h");

/// The size of a queue's record. It has room for an element that is read in place of an empty buffer's.
#[doc(hidden)]
pub const RECORD_BYTES: usize = 256;

pub use digest::digest;
#[cfg(feature = "api")]
pub use error::{Error, Result};
#[cfg(feature = "api")]
pub use marshal::info::{InfoValue, Key};
