//! Small helpers that know nothing of OpenCL.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::panic::RefUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;

/// Locks a mutex even if it is poisoned. Ignoring poison is safe here, because a caller's code
/// never runs while locked data is half updated.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A lock that nobody waits for. So unlocking is a plain store, where a `Mutex` needs an atomic
/// exchange, which shows in the time of a launch.
pub(crate) struct TryLock<T> {
    is_locked: AtomicBool,
    value: UnsafeCell<T>,
}

pub(crate) struct TryGuard<'a, T>(&'a TryLock<T>, PhantomData<&'a mut T>);

// SAFETY: one thread at a time reaches the value.
unsafe impl<T: Send> Sync for TryLock<T> {}
// As for a `Mutex` whose poison is ignored.
impl<T> RefUnwindSafe for TryLock<T> {}

impl<T> TryLock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            is_locked: AtomicBool::new(false),
            value: UnsafeCell::new(value),
        }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<TryGuard<'_, T>> {
        (!self.is_locked.swap(true, Ordering::Acquire)).then(|| TryGuard(self, PhantomData))
    }
}

impl<T> Deref for TryGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this is the lock's only guard.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for TryGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the lock's only guard.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for TryGuard<'_, T> {
    fn drop(&mut self) {
        self.0.is_locked.store(false, Ordering::Release);
    }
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

/// Implements `Debug` for an object whose fields mean nothing to a user. It shows these values
/// instead: one as a tuple does, or any number with their names.
macro_rules! debug_as {
    ($(impl<$generic:ident: $bound:ident>)? |$this:tt: $name:ident| $shown:tt) => {
        impl$(<$generic: $bound>)? std::fmt::Debug for $name$(<$generic>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                debug_as!(@show f, stringify!($name), $shown)
            }
        }
    };
    (@show $f:ident, $name:expr, ($value:expr)) => {
        $f.debug_tuple($name).field(&$value).finish()
    };
    (@show $f:ident, $name:expr, { $($field:ident: $value:expr),* }) => {
        $f.debug_struct($name)$(.field(stringify!($field), &$value))*.finish_non_exhaustive()
    };
}
pub(crate) use debug_as;
