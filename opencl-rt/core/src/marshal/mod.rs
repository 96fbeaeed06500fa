//! The pieces that generated code and the expansions of `#[cl_api]` are made of.

pub mod args;
pub mod bounds;
pub mod callback;
pub mod claim;
pub mod convert;
pub mod handle;
pub mod info;
pub mod list;
pub mod newtype;
pub mod properties;
pub mod turn;

pub use bytemuck::Pod;

pub use crate::{Error, Result};

/// The bindings' names for status codes.
type CodeName = fn(i32) -> Option<&'static str>;

/// Runs the body of a function, and puts the names of the function and the code into its error.
#[inline]
pub fn call<T>(
    function: &'static str,
    names: CodeName,
    body: impl FnOnce() -> Result<T>,
) -> Result<T> {
    match body() {
        Ok(value) => Ok(value),
        Err(error) => Err(name(error, function, names)),
    }
}

#[cold]
fn name(error: Error, function: &'static str, names: CodeName) -> Error {
    let code_name = names(error.code());
    error.named(function, code_name)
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
