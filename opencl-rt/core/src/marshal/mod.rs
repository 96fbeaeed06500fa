//! The pieces that generated code and the expansions of `#[cl_api]` are made of.

pub mod args;
pub mod bounds;
pub mod callback;
pub mod claim;
pub mod companion;
pub mod convert;
pub mod handle;
pub mod info;
pub mod list;
pub mod newtype;
pub mod properties;
pub mod statuses;
pub mod turn;

pub use bytemuck::Pod;

pub use crate::{Error, Result};

/// What the bindings know of a status code.
pub struct StatusText {
    pub(crate) name: Option<&'static str>,
    pub(crate) meaning: Option<&'static str>,
}

impl StatusText {
    /// The code's C name, and what it usually means, as a clause.
    pub const fn new(name: Option<&'static str>, meaning: Option<&'static str>) -> Self {
        Self { name, meaning }
    }
}

/// Runs the body of a function, and puts the function's name and the code's text into its error.
#[inline]
pub fn call<T>(
    function: &'static str,
    text: fn(i32) -> StatusText,
    body: impl FnOnce() -> Result<T>,
) -> Result<T> {
    match body() {
        Ok(value) => Ok(value),
        Err(error) => Err(name(error, function, text)),
    }
}

#[cold]
fn name(error: Error, function: &'static str, text: fn(i32) -> StatusText) -> Error {
    let text = text(error.code());
    error.named(function, text)
}

/// Turns a status code into a result.
#[inline]
pub fn status(code: i32) -> Result<()> {
    if code == 0 {
        Ok(())
    } else {
        Err(Error::from_code(code))
    }
}

/// A guard's verdict: unless `holds`, an error with this status code and explanation.
#[inline]
pub fn require<S: Into<String>>(holds: bool, code: i32, detail: impl FnOnce() -> S) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::new(code, detail()))
    }
}

/// An entry of an extension's table, before it is given its type.
pub type Address = Option<unsafe extern "system" fn()>;

/// The function in an extension's table, which a platform may leave out.
#[inline]
pub fn entry(address: Address) -> Result<unsafe extern "system" fn()> {
    address.ok_or_else(|| {
        Error::new(
            crate::error::INVALID_OPERATION,
            "the platform does not provide this function",
        )
    })
}
