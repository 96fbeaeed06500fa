//! What generated OpenCL bindings call: opening the library, the error type and marshalling.
//!
//! This crate names no OpenCL type, so it serves bindings of any version. Programs use it through
//! `opencl-rt-sys` or `opencl-rt`. Generated crates are committed by their users, so what is here
//! only ever grows.

#[cfg(feature = "api")]
mod error;
#[cfg(feature = "icd")]
pub mod icd;
pub mod library;
#[cfg(feature = "api")]
#[doc(hidden)]
pub mod marshal;

#[cfg(feature = "api")]
pub use error::{Error, Result};
#[cfg(feature = "api")]
pub use marshal::info::{InfoValue, Key};
