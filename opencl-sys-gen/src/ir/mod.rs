//! The intermediate representation: what headers and kernels declare, as plain data.

pub(crate) mod code;
mod headers;
mod json;
pub(crate) mod kernels;
mod layout;
mod source;
mod types;
mod validate;
mod version;

pub(crate) use headers::*;
pub(crate) use layout::{Target, Types};
pub(crate) use types::{Field, Param, Primitive, Signature, Type};
pub(crate) use validate::{check_nesting, is_identifier};
pub(crate) use version::Version;
