//! The answering side of OpenCL's calling patterns, for a driver or a layer.

use std::ffi::c_void;
use std::ptr;

const SUCCESS: i32 = 0;
const INVALID_VALUE: i32 = -30;

/// Answers an info query with a value or a slice, and returns the status for the caller. The last
/// three arguments are the query's own.
///
/// If `param_value` is too small, the status is `CL_INVALID_VALUE`, and nothing is written.
///
/// # Safety
/// `param_value` must be null or valid for writing `param_value_size` bytes, and
/// `param_value_size_ret` null or valid for a write. `value` must have the query's C type.
#[must_use]
pub unsafe fn reply_info<T: ?Sized>(
    value: &T,
    param_value_size: usize,
    param_value: *mut c_void,
    param_value_size_ret: *mut usize,
) -> i32 {
    let size = size_of_val(value);
    if !param_value.is_null() {
        if param_value_size < size {
            return INVALID_VALUE;
        }
        // SAFETY: the value fits. A copy of bytes needs no alignment, and keeps padding as it is.
        unsafe { (param_value.cast::<u8>()).copy_from(ptr::from_ref(value).cast(), size) };
    }
    if !param_value_size_ret.is_null() {
        // SAFETY: the caller vouches for a pointer that is not null.
        unsafe { param_value_size_ret.write(size) };
    }
    SUCCESS
}

/// As [`reply_info`], for text. It adds the NUL at the end.
///
/// # Safety
/// The pointers must be as for [`reply_info`].
#[must_use]
pub unsafe fn reply_text(
    text: &str,
    param_value_size: usize,
    param_value: *mut c_void,
    param_value_size_ret: *mut usize,
) -> i32 {
    let bytes = [text.as_bytes(), &[0]].concat();
    // SAFETY: the caller's promise is the same.
    unsafe {
        reply_info(
            &bytes[..],
            param_value_size,
            param_value,
            param_value_size_ret,
        )
    }
}

/// Answers a call like `clGetDeviceIDs`, and returns the status for the caller. It writes as many of
/// `items` as fit, and reports the number of them all.
///
/// An array with no room, or two null pointers, give `CL_INVALID_VALUE`. An empty list is a success,
/// so return a code such as `CL_DEVICE_NOT_FOUND` yourself.
///
/// # Safety
/// `entries` must be null or valid for writing `num_entries` elements, and `num_entries_ret` null or
/// valid for a write.
#[must_use]
pub unsafe fn reply_list<T: Copy>(
    items: &[T],
    num_entries: u32,
    entries: *mut T,
    num_entries_ret: *mut u32,
) -> i32 {
    let asks_for_nothing = match entries.is_null() {
        true => num_entries_ret.is_null(),
        false => num_entries == 0,
    };
    let (Ok(count), false) = (u32::try_from(items.len()), asks_for_nothing) else {
        return INVALID_VALUE;
    };
    if !entries.is_null() {
        // SAFETY: both arrays have that many elements.
        unsafe { entries.copy_from(items.as_ptr(), count.min(num_entries) as usize) };
    }
    if !num_entries_ret.is_null() {
        // SAFETY: the caller vouches for a pointer that is not null.
        unsafe { num_entries_ret.write(count) };
    }
    SUCCESS
}

#[cfg(test)]
mod tests {
    use std::ptr::null_mut;

    use super::*;

    #[test]
    fn a_reply_is_measured_written_or_refused_whole() {
        let (mut out, mut size) = ([9u8; 4], 0);
        let to = out.as_mut_ptr().cast();
        // SAFETY: `to` has four bytes, and `size` is one number.
        unsafe {
            assert_eq!((reply_info(&7u64, 0, null_mut(), &mut size), size), (0, 8));
            assert_eq!(reply_text("four", 4, to, &mut size), INVALID_VALUE);
            assert_eq!((*to.cast::<[u8; 4]>(), size), ([9; 4], 8));
            assert_eq!(reply_text("ab", 4, to, null_mut()), 0);
        }
        assert_eq!(out, *b"ab\0\x09");
    }

    #[test]
    fn a_list_is_cut_to_the_room_and_counted_whole() {
        let (mut out, mut count) = ([0; 3], 0);
        let (items, to) = ([5, 6, 7], out.as_mut_ptr());
        // SAFETY: `to` has three elements, and `count` is one number.
        unsafe {
            assert_eq!(
                (reply_list(&items, 0, null_mut(), &mut count), count),
                (0, 3)
            );
            assert_eq!(reply_list(&items, 0, to, &mut count), INVALID_VALUE);
            assert_eq!(reply_list(&items, 1, null_mut(), null_mut()), INVALID_VALUE);
            assert_eq!(reply_list(&items, 2, to, null_mut()), 0);
        }
        assert_eq!(out, [5, 6, 0]);
    }
}
