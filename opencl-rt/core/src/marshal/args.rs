//! Arguments that are more than one value: arrays, host memory and text.

use std::ffi::c_char;
use std::ptr;

use super::convert::Plain;
use super::require;
use crate::error::INVALID_VALUE;
use crate::{Error, Result};

/// A length as the C type of its count.
#[inline]
pub fn count<C: TryFrom<usize>>(name: &str, len: usize) -> Result<C> {
    C::try_from(len).map_err(|_| too_long(name, len))
}

#[cold]
fn too_long(name: &str, len: usize) -> Error {
    Error::new(
        INVALID_VALUE,
        format!("`{name}` has {len} elements, more than C can count"),
    )
}

/// Checks an array, unless it was left out, against the one that gives their shared count.
#[inline]
pub fn same_len(first: (&str, usize), name: &str, len: Option<usize>) -> Result<()> {
    let ((first, expected), len) = (first, len.unwrap_or(first.1));
    let detail = || format!("`{name}` has {len} elements, but `{first}` has {expected}");
    require(len == expected, INVALID_VALUE, detail)
}

/// The size in bytes of host memory that is not borrowed.
#[inline]
pub fn byte_len<T>(memory: *const [T]) -> Result<usize> {
    memory
        .len()
        .checked_mul(size_of::<T>())
        .ok_or_else(|| too_long("ptr", memory.len()))
}

/// The start of an array. The specification rejects a non-null list with a zero count, and an
/// empty slice's pointer is never null.
#[inline]
pub fn start<T>(items: *const [T]) -> *const T {
    if items.is_empty() || size_of::<T>() == 0 {
        ptr::null()
    } else {
        items.cast()
    }
}

/// The start of an array that the driver fills.
#[inline]
pub fn start_out<T: Plain>(items: &mut [T]) -> *mut T::Raw {
    start(ptr::from_mut(items)).cast_mut().cast()
}

/// Text with a NUL at its end. Names and most options fit without an allocation.
pub struct Text {
    short: [u8; Self::SHORT],
    long: Vec<u8>,
}

impl Text {
    const SHORT: usize = 256;

    /// Fails if the text has a NUL of its own, at which the driver would stop reading.
    pub fn new(name: &str, text: &str) -> Result<Self> {
        refuse_nul(name, text)?;
        let mut result = Self {
            short: [0; Self::SHORT],
            long: Vec::new(),
        };
        if text.len() < Self::SHORT {
            result.short[..text.len()].copy_from_slice(text.as_bytes());
        } else {
            result.long = [text.as_bytes(), &[0]].concat();
        }
        Ok(result)
    }

    /// The C string, valid until `self` moves.
    #[inline]
    pub fn as_ptr(&self) -> *const c_char {
        if self.long.is_empty() {
            self.short.as_ptr().cast()
        } else {
            self.long.as_ptr().cast()
        }
    }
}

fn refuse_nul(name: &str, text: &str) -> Result<()> {
    text.find('\0').map_or(Ok(()), |at| {
        Err(Error::new(
            INVALID_VALUE,
            format!("`{name}` has a NUL character at byte {at}"),
        ))
    })
}

/// An array of pointers to strings or blocks of bytes, with their sizes.
#[derive(Default)]
pub struct Pointers {
    starts: Vec<*const u8>,
    sizes: Vec<usize>,
    _copies: Vec<Vec<u8>>,
}

impl Pointers {
    /// Points at the blocks themselves, which must outlive the call.
    pub fn to_bytes(_name: &str, blocks: &[&[u8]]) -> Result<Self> {
        Ok(Self::to_each(blocks.iter().copied()))
    }

    /// Points at the strings themselves, for a function that is given their sizes. Drivers join
    /// them with C's string functions, so a NUL inside is refused here too.
    pub fn to_text(name: &str, texts: &[&str]) -> Result<Self> {
        texts.iter().try_for_each(|text| refuse_nul(name, text))?;
        Ok(Self::to_each(texts.iter().map(|text| text.as_bytes())))
    }

    /// Points at NUL-terminated copies, for a function that is given no sizes.
    pub fn to_terminated(name: &str, texts: &[&str]) -> Result<Self> {
        texts.iter().try_for_each(|text| refuse_nul(name, text))?;
        let copies: Vec<_> = texts
            .iter()
            .map(|text| [text.as_bytes(), &[0]].concat())
            .collect();
        let pointers = Self::to_each(copies.iter().map(Vec::as_slice));
        Ok(Self {
            _copies: copies,
            ..pointers
        })
    }

    fn to_each<'a>(blocks: impl Iterator<Item = &'a [u8]>) -> Self {
        // A size of 0 tells the driver to read up to a NUL, so an empty block must point at one.
        let mut pointers = Self::default();
        for block in blocks {
            let start = if block.is_empty() { &[0] } else { block };
            pointers.starts.push(start.as_ptr());
            pointers.sizes.push(block.len());
        }
        pointers
    }

    /// The array of pointers.
    pub fn starts<Byte>(&self) -> *mut *const Byte {
        const { assert!(size_of::<Byte>() == 1) };

        start(self.starts.as_slice()).cast_mut().cast()
    }

    /// The array of sizes.
    pub fn sizes(&self) -> *const usize {
        start(self.sizes.as_slice())
    }
}

/// Text that a driver wrote: up to its first NUL, with whatever is not UTF-8 replaced.
pub fn lossy(bytes: &[u8]) -> String {
    let end = bytes
        .iter()
        .position(|&byte| byte == 0)
        .unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).into_owned()
}

/// Like [`lossy`], from a C string. Null is empty.
///
/// # Safety
/// `text` must be null or NUL-terminated.
pub unsafe fn lossy_at(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: `text` is not null, and the caller vouches for the NUL.
    lossy(unsafe { std::ffi::CStr::from_ptr(text) }.to_bytes())
}

/// An array that a driver lends. Null is empty.
///
/// # Safety
/// `start` must be null, or point at `len` elements that stay unchanged for `'a`.
pub unsafe fn lent<'a, T>(start: *const T, len: usize) -> &'a [T] {
    if start.is_null() {
        return &[];
    }
    // SAFETY: `start` is not null, and the caller vouches for the rest.
    unsafe { std::slice::from_raw_parts(start, len) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_does_not_fit_is_an_error() {
        assert_eq!(count::<u8>("list", 255).unwrap(), 255);
        assert!(
            count::<u8>("list", 256)
                .unwrap_err()
                .to_string()
                .contains("`list` has 256")
        );
    }

    #[test]
    fn text_of_any_length_is_terminated() {
        for len in [0, 255, 256, 257] {
            let text = "a".repeat(len);
            let held = Text::new("name", &text).unwrap();
            // SAFETY: `held` is alive and has not moved.
            assert_eq!(unsafe { lossy_at(held.as_ptr()) }, text);
        }
        assert!(Text::new("name", "a\0b").is_err());
    }

    #[test]
    fn an_empty_source_points_at_a_nul() {
        let pointers = Pointers::to_text("strings", &[&"kernel"[..0]]).unwrap();
        // SAFETY: both arrays have one element.
        let first = unsafe { (**pointers.starts::<u8>(), *pointers.sizes()) };
        assert_eq!(first, (0, 0));
    }

    #[test]
    fn nothing_to_pass_is_null() {
        assert!(start::<u32>(&[] as &[u32]).is_null());
        assert!(start::<()>(&[(); 3] as &[()]).is_null());
    }
}
