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
mod system;

pub use digest::digest;
#[cfg(feature = "api")]
pub use error::{Error, Result};
#[cfg(feature = "api")]
pub use marshal::info::{InfoValue, Key};
