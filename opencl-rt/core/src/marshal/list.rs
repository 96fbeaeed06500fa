//! Lists that take two calls: one for the length, one for the elements.

use std::ptr;

use super::convert::{FromRaw, Owner, blank};
use super::status;
use crate::error::OUT_OF_HOST_MEMORY;
use crate::{Error, Result};

/// How often a list may grow between the two calls before that is an error.
const ATTEMPTS: usize = 8;

/// A zeroed vector whose length a driver chose, and may have chosen absurdly.
pub fn blanks<T: FromRaw>(len: usize) -> Result<Vec<T::Raw>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| {
        Error::new(
            OUT_OF_HOST_MEMORY,
            format!("the driver's reply of {len} elements does not fit"),
        )
    })?;
    items.resize(len, blank::<T>());
    Ok(items)
}

/// Runs `ask(capacity, array)`, which returns the length found, until the array was long enough.
/// What an attempt that was too short fetched goes to `discard`.
pub(super) fn fetch<T: FromRaw>(
    ask: &mut dyn FnMut(usize, *mut T::Raw) -> Result<usize>,
    discard: &dyn Fn(Vec<T::Raw>),
) -> Result<Vec<T::Raw>> {
    let mut len = ask(0, ptr::null_mut())?;
    for _ in 0..ATTEMPTS {
        let mut items = blanks::<T>(len)?;
        if len == 0 {
            return Ok(items);
        }
        len = match ask(len, items.as_mut_ptr()) {
            Ok(found) if found <= len => {
                items.truncate(found);
                return Ok(items);
            }
            Ok(found) => {
                discard(items);
                found
            }
            // Some functions refuse an array that has become too short.
            Err(error) => ask(0, ptr::null_mut())
                .ok()
                .filter(|&now| now > len)
                .ok_or(error)?,
        };
    }
    Err(Error::odd_reply(
        "the driver's list grew on every attempt to read it",
    ))
}

/// Calls `ask(capacity, array, found)` for the whole list. `owned` says that the driver gives a
/// reference with each handle.
///
/// # Safety
/// `ask` must write at most `capacity` elements, each fit for [`FromRaw::adopt`] with `owner`.
pub unsafe fn list<T: FromRaw, Count: Default + TryFrom<usize> + TryInto<usize>>(
    owned: bool,
    owner: Owner,
    ask: &mut dyn FnMut(Count, *mut T::Raw, *mut Count) -> i32,
) -> Result<Vec<T>> {
    let convert = |items: Vec<T::Raw>| -> Result<Vec<T>> {
        // Every element is taken before the first error counts, so that none is leaked.
        let taken: Vec<Result<T>> = items
            .into_iter()
            // SAFETY: the caller vouches for the elements.
            .map(|raw| unsafe {
                if owned {
                    T::adopt(raw, owner)
                } else {
                    T::share(raw, owner)
                }
            })
            .collect();
        taken.into_iter().collect()
    };
    let mut counted = |capacity: usize, items| {
        let mut found = Count::default();
        status(ask(
            super::args::count("list", capacity)?,
            items,
            &mut found,
        ))?;
        found
            .try_into()
            .map_err(|_| Error::odd_reply("the driver's count is not a length"))
    };
    convert(fetch::<T>(&mut counted, &|items| drop(convert(items)))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn growing(mut lengths: impl Iterator<Item = u32>, strict: bool) -> Result<Vec<u32>> {
        let mut ask = |capacity: u32, items: *mut u32, found: *mut u32| {
            let len = lengths.next().unwrap();
            if strict && !items.is_null() && capacity < len {
                return -30;
            }
            // SAFETY: `items` has `capacity` elements, and `found` is one.
            unsafe {
                (0..len.min(capacity)).for_each(|i| *items.add(i as usize) = i + 1);
                *found = len;
            }
            0
        };
        // SAFETY: `ask` keeps to the capacity.
        unsafe { list(true, ptr::null_mut(), &mut ask) }
    }

    #[test]
    fn a_list_that_changes_between_the_calls_comes_whole() {
        assert_eq!(growing([1, 3, 3].into_iter(), false).unwrap(), [1, 2, 3]);
        assert_eq!(growing([1, 3, 3, 3].into_iter(), true).unwrap(), [1, 2, 3]);
        assert_eq!(growing([3, 1].into_iter(), false).unwrap(), [1]);
        assert_eq!(growing([0].into_iter(), false).unwrap(), []);
    }

    #[test]
    fn a_list_that_never_stops_growing_is_an_error() {
        assert!(
            growing(1.., false)
                .unwrap_err()
                .to_string()
                .contains("grew")
        );
    }
}
