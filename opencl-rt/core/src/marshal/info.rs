//! Info queries: a key says what to ask for and how to read the reply.

use std::ffi::{c_char, c_void};
use std::fmt;
use std::marker::PhantomData;

use super::args::{lossy, lossy_at};
use super::convert::{FromRaw, Owner, blank};
use super::{list, status};
use crate::{Error, Result};

/// An info function with its object filled in: `(name, capacity, value, size_ret)` to a status.
pub type Ask<'a> = &'a mut dyn FnMut(u32, usize, *mut c_void, *mut usize) -> i32;

/// One question to a driver.
pub struct Query<'a> {
    /// The value of `param_name`.
    pub name: u32,
    /// The platform that any extension handle in the reply belongs to.
    pub owner: Owner,
    /// The function to ask.
    pub ask: Ask<'a>,
}

impl<'a> Query<'a> {
    /// A question whose reply has no extension's handle.
    #[inline]
    pub fn new(name: u32, ask: Ask<'a>) -> Self {
        let owner = std::ptr::null_mut();
        Self { name, owner, ask }
    }
}

/// A type that an info query can return: a number, `bool`, flags, an enumeration, a handle or a
/// `String`, or a `Vec` of those. `Vec<u8>` is the reply's bytes.
pub trait InfoValue: Sized {
    /// # Safety
    /// The query must only write its reply, and the reply must be the C form of `Self`.
    #[doc(hidden)]
    unsafe fn read(query: Query<'_>) -> Result<Self>;
}

/// Names one info query of the function `Kind`, whose reply is a `T`.
pub struct Key<Kind, T> {
    name: u32,
    label: &'static str,
    read: unsafe fn(Query<'_>) -> Result<T>,
    kind: PhantomData<fn(Kind)>,
}

impl<Kind, T> Key<Kind, T> {
    /// A key for a query that has none, such as a vendor's. With `T = Vec<u8>` it is untyped.
    ///
    /// # Safety
    /// The driver must treat the query's value as output only; `CL_PROGRAM_BINARIES`, for one,
    /// reads pointers from it. Where `T` holds a handle or a `Vec<String>`, the reply must really
    /// be live handles of that type or C strings.
    pub const unsafe fn from_raw(name: u32) -> Self
    where
        T: InfoValue,
    {
        // SAFETY: the caller's promise is what `InfoValue::read` asks.
        unsafe { Self::with_reader(name, "", T::read) }
    }

    /// # Safety
    /// `read` must be sound for this query on any live object.
    #[doc(hidden)]
    pub const unsafe fn with_reader(
        name: u32,
        label: &'static str,
        read: unsafe fn(Query<'_>) -> Result<T>,
    ) -> Self {
        Self {
            name,
            label,
            read,
            kind: PhantomData,
        }
    }

    /// The value of the C constant.
    pub const fn as_raw(self) -> u32 {
        self.name
    }
}

impl<Kind, T> Clone for Key<Kind, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Kind, T> Copy for Key<Kind, T> {}

impl<Kind, T> fmt::Debug for Key<Kind, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.label {
            "" => write!(f, "{:#06x}", self.name),
            label => f.write_str(label),
        }
    }
}

/// Asks for a key's value.
///
/// # Safety
/// `ask` must be the info function of `Kind`, on a live object of `owner`.
#[inline]
pub unsafe fn query<Kind, T>(key: Key<Kind, T>, owner: Owner, ask: Ask<'_>) -> Result<T> {
    let name = key.name;
    // SAFETY: the key's maker vouched for the reader, and the caller for the function.
    unsafe { (key.read)(Query { name, owner, ask }) }
        .map_err(|error| error.with_detail(format!("asked for {key:?}")))
}

/// Declares keys, as `NAME = C_CONSTANT: Kind<Value>`, with `=> reader` for an irregular reply.
#[doc(hidden)]
#[macro_export]
macro_rules! __keys {
    (unsafe { $($(#[$attr:meta])* $name:ident = $raw:ident: $key:ty $(=> $read:path)?;)* }) => {$(
        #[doc = concat!("Asks for [`", stringify!($raw), "`].")]
        $(#[$attr])*
        // SAFETY: the invoker vouches for the type of the reply.
        pub const $name: $key = unsafe {
            $crate::Key::with_reader($raw as _, stringify!($raw), $crate::__keys!(@read $($read)?))
        };
    )*};
    (@read) => { $crate::InfoValue::read };
    (@read $read:path) => { $read };
}
pub use __keys as keys;

#[cold]
fn wrong_size(size: usize, expected: &str, unit: usize) -> Error {
    Error::odd_reply(format!(
        "the driver's reply has {size} bytes, not {expected}{unit}"
    ))
}

impl<T: FromRaw> InfoValue for T {
    #[inline]
    unsafe fn read(query: Query<'_>) -> Result<T> {
        let (mut raw, expected) = (blank::<T>(), size_of::<T::Raw>());
        let mut size = expected;
        status((query.ask)(
            query.name,
            expected,
            (&raw mut raw).cast(),
            &mut size,
        ))?;
        if size == 0 && T::OPTIONAL {
            raw = blank::<T>();
        } else if size != expected {
            return Err(wrong_size(size, "", expected));
        }
        // SAFETY: the caller vouches for the reply's type. A query retains nothing.
        unsafe { T::share(raw, query.owner) }
    }
}

impl<T: FromRaw> InfoValue for Vec<T> {
    unsafe fn read(query: Query<'_>) -> Result<Self> {
        let unit = size_of::<T::Raw>().max(1);
        let mut ask = |capacity: usize, items: *mut T::Raw| {
            let mut size = capacity * unit;
            status((query.ask)(query.name, size, items.cast(), &mut size))?;
            if size.is_multiple_of(unit) {
                Ok(size / unit)
            } else {
                Err(wrong_size(size, "a multiple of ", unit))
            }
        };
        let items = list::fetch::<T>(&mut ask, &drop)?;
        // SAFETY: the caller vouches for the reply's type. A query retains nothing.
        items
            .into_iter()
            .map(|raw| unsafe { T::share(raw, query.owner) })
            .collect()
    }
}

impl InfoValue for String {
    unsafe fn read(query: Query<'_>) -> Result<Self> {
        // SAFETY: the caller vouches that the query only writes, and any reply is bytes.
        Ok(lossy(&unsafe { Vec::<u8>::read(query) }?))
    }
}

impl InfoValue for Vec<String> {
    unsafe fn read(query: Query<'_>) -> Result<Self> {
        // SAFETY: the caller vouches that the reply is an array of C strings.
        unsafe {
            Ok(Vec::<*const c_char>::read(query)?
                .into_iter()
                .map(|s| lossy_at(s))
                .collect())
        }
    }
}

/// Reads a query that fills blocks which the caller allocates, after asking `sizes` how large.
///
/// # Safety
/// `sizes` must be the query for the blocks' sizes, and they must not change during this call.
pub unsafe fn blocks(query: Query<'_>, sizes: u32) -> Result<Vec<Vec<u8>>> {
    let Query { name, ask, .. } = query;
    // SAFETY: the caller vouches that this query returns sizes.
    let sizes = unsafe { Vec::<usize>::read(Query::new(sizes, ask)) }?;
    // Drivers crash on a null entry, so an empty block gets a byte too.
    let mut blocks: Vec<Vec<u8>> = sizes
        .iter()
        .map(|&size| list::blanks::<u8>(size.max(1)))
        .collect::<Result<_>>()?;
    if sizes.iter().any(|&size| size > 0) {
        let mut starts: Vec<*mut u8> = blocks.iter_mut().map(Vec::as_mut_ptr).collect();
        status(ask(
            name,
            size_of_val(starts.as_slice()),
            starts.as_mut_ptr().cast(),
            &mut 0,
        ))?;
    }
    blocks
        .iter_mut()
        .zip(sizes)
        .for_each(|(block, size)| block.truncate(size));
    Ok(blocks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply<T: InfoValue>(bytes: &[u8], claimed: usize) -> Result<T> {
        let mut ask = |_, capacity: usize, value: *mut c_void, size: *mut usize| {
            // SAFETY: `value` has `capacity` bytes, and `size` is one number.
            unsafe {
                if !value.is_null() {
                    value
                        .cast::<u8>()
                        .copy_from(bytes.as_ptr(), bytes.len().min(capacity));
                }
                *size = claimed;
            }
            0
        };
        // SAFETY: `ask` only writes, and no test asks for a handle.
        unsafe {
            query(
                Key::<(), T>::from_raw(0x1234),
                std::ptr::null_mut(),
                &mut ask,
            )
        }
    }

    #[test]
    fn a_reply_of_the_wrong_size_is_an_error() {
        assert_eq!(reply::<u32>(&7u32.to_ne_bytes(), 4).unwrap(), 7);
        let error = reply::<u64>(&[0; 4], 4).unwrap_err().to_string();
        assert!(
            error.contains("4 bytes, not 8") && error.contains("0x1234"),
            "{error}"
        );
        assert!(reply::<Vec<u32>>(&[0; 6], 6).is_err());
        assert!(reply::<Vec<u8>>(&[], usize::MAX).is_err());
    }

    #[test]
    fn text_is_lossy_and_needs_no_terminator() {
        assert_eq!(reply::<String>(b"a\xffb\0junk", 8).unwrap(), "a\u{fffd}b");
        assert_eq!(reply::<String>(b"ab", 2).unwrap(), "ab");
        assert_eq!(reply::<String>(b"", 0).unwrap(), "");
    }
}
