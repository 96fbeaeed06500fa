//! The parse stage: from C to the IR. No other stage calls clang.

pub(crate) mod added;
mod clang;
mod constants;
mod cursor;
mod declarations;
mod functions;
mod headers;
pub(crate) mod kernels;
mod limits;
mod names;
mod outline;
mod probes;
mod survey;
mod tree;
mod types;

pub(crate) use headers::parse;
