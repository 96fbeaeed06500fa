//! Small helpers that know nothing of OpenCL.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;

/// Locks a mutex even if it is poisoned. That is safe here, because a caller's code never runs
/// while locked data is half updated.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Returns `None`, and tells the compiler that this rarely happens. Without the hint it takes each
/// exit from a short path for an even chance, and optimises the rest as if that hardly ever ran.
#[cold]
pub(crate) fn take_slow_path<T>() -> Option<T> {
    None
}

/// The bytes of a slice. `bytemuck::cast_slice` has panics that would be compiled for every type.
pub(crate) fn bytes<T: Pod>(slice: &[T]) -> &[u8] {
    // SAFETY: a `Pod` has no padding.
    unsafe { std::slice::from_raw_parts(slice.as_ptr().cast(), size_of_val(slice)) }
}

pub(crate) fn bytes_mut<T: Pod>(slice: &mut [T]) -> &mut [u8] {
    // SAFETY: a `Pod` has no padding, and any bytes are a valid one.
    unsafe { std::slice::from_raw_parts_mut(slice.as_mut_ptr().cast(), size_of_val(slice)) }
}
