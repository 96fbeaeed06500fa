//! The parse stage: from C to the IR. No other stage calls clang.

mod abi;
pub(crate) mod added;
mod clang;
mod constants;
mod cursor;
mod declarations;
mod functions;
mod gaps;
mod headers;
pub(crate) mod kernels;
mod left_out;
mod limits;
mod names;
mod outline;
mod probes;
mod survey;
mod tree;
mod types;

pub(crate) use headers::parse;
