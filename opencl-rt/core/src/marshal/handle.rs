//! Owned handles: `Clone` retains and `Drop` releases.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// Objects with one more owner than references. `Clone` cannot report that a retain failed, so
/// the next release of that object is skipped instead.
static DEBTS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static DEBT_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Records that retaining the object at this address failed.
#[cold]
pub fn owe(object: usize) {
    let mut debts = DEBTS.lock().unwrap_or_else(PoisonError::into_inner);
    debts.push(object);
    DEBT_COUNT.store(debts.len(), Ordering::Release);
}

/// Clears one failed retain of the object, if there was one.
#[inline]
pub fn settle(object: usize) -> bool {
    DEBT_COUNT.load(Ordering::Acquire) != 0 && remove_debt(object)
}

#[cold]
fn remove_debt(object: usize) -> bool {
    let mut debts = DEBTS.lock().unwrap_or_else(PoisonError::into_inner);
    let found = debts
        .iter()
        .position(|&debt| debt == object)
        .map(|index| debts.swap_remove(index));
    DEBT_COUNT.store(debts.len(), Ordering::Release);
    found.is_some()
}

/// What C names an object by: a pointer, or an integer.
pub trait RawHandle: Copy {
    /// Whether this names no object. Any integer may name one.
    #[inline]
    fn is_none(self) -> bool {
        false
    }
}

impl<T> RawHandle for *mut T {
    #[inline]
    fn is_none(self) -> bool {
        self.is_null()
    }
}

impl<T> RawHandle for *const T {
    #[inline]
    fn is_none(self) -> bool {
        self.is_null()
    }
}

macro_rules! integers {
    ($($type:ty),*) => { $(impl RawHandle for $type {})* };
}
integers!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize);

/// What every handle has, given the method `as_raw`. The second form also declares a struct that holds
/// its platform.
#[doc(hidden)]
#[macro_export]
macro_rules! __pointer {
    ($name:ident($raw:ty)) => {
        impl $crate::marshal::convert::ToRaw<$raw> for $name {
            #[inline]
            fn to_raw(&self) -> $raw {
                self.as_raw()
            }
        }

        impl $crate::marshal::convert::Nullable for $name {
            #[inline]
            fn is_null(raw: $raw) -> bool {
                $crate::marshal::handle::RawHandle::is_none(raw)
            }
        }
    };
    ($(#[$attr:meta])* $name:ident($raw:ty), with its owner) => {
        $(#[$attr])*
        #[derive(Debug, PartialEq, Eq, Hash)]
        pub struct $name {
            raw: $raw,
            owner: $crate::marshal::convert::Owner,
        }

        $crate::__pointer!($name($raw));

        impl $name {
            /// The C handle, valid while `self` lives.
            #[inline]
            pub fn as_raw(&self) -> $raw {
                self.raw
            }

            #[inline]
            pub(crate) fn owner(&self) -> $crate::marshal::convert::Owner {
                self.owner
            }
        }

        impl $crate::marshal::convert::Element for $name {
            type Raw = $raw;

            #[inline]
            fn raw_slice(items: &[Self]) -> ::std::borrow::Cow<'_, [$raw]> {
                items.iter().map(Self::as_raw).collect()
            }
        }
    };
}

/// What every counted handle has. The type must have the methods `as_raw` and `wrap`. `$retain` and
/// `$release` are calls that return a status, in which `$this` stands for the handle.
#[doc(hidden)]
#[macro_export]
macro_rules! __counted {
    ($name:ident($raw:ty), |$this:ident| $retain:expr, $release:expr) => {
        impl $name {
            /// The C handle with this value's reference, which the caller must release.
            #[inline]
            #[must_use]
            pub fn into_raw(self) -> $raw {
                let this = ::std::mem::ManuallyDrop::new(self);
                if $crate::marshal::handle::settle(this.as_raw().addr()) {
                    ::std::mem::forget(Self::clone(&this));
                }
                this.as_raw()
            }
        }

        impl Clone for $name {
            #[inline]
            fn clone(&self) -> Self {
                let $this = self;
                // SAFETY: `self` keeps the object alive.
                if unsafe { $retain } != 0 {
                    $crate::marshal::handle::owe(self.as_raw().addr());
                }
                Self { ..*self }
            }
        }

        impl Drop for $name {
            #[inline]
            fn drop(&mut self) {
                if !$crate::marshal::handle::settle(self.as_raw().addr()) {
                    let $this = &*self;
                    // SAFETY: the drop gives up the one reference that `self` owns.
                    unsafe { $release };
                }
            }
        }

        // SAFETY: OpenCL is thread-safe but for a few calls, and those are `unsafe`.
        unsafe impl Send for $name {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $name {}

        // SAFETY: any bits are a raw pointer.
        unsafe impl $crate::marshal::convert::FromRaw for $name {
            type Raw = $raw;

            #[inline]
            unsafe fn adopt(
                raw: $raw,
                owner: $crate::marshal::convert::Owner,
            ) -> $crate::Result<Self> {
                let raw = ::std::ptr::NonNull::new(raw)
                    .ok_or_else($crate::marshal::convert::null_reply)?;
                Ok(Self::wrap(raw.cast(), owner))
            }

            #[inline]
            unsafe fn share(
                raw: $raw,
                owner: $crate::marshal::convert::Owner,
            ) -> $crate::Result<Self> {
                // SAFETY: the object is live, and the value is not dropped unless it was retained.
                unsafe {
                    let $this = ::std::mem::ManuallyDrop::new(Self::adopt(raw, owner)?);
                    $crate::marshal::status($retain)?;
                    Ok(::std::mem::ManuallyDrop::into_inner($this))
                }
            }
        }
    };
}

/// Declares a handle that has the layout of its C pointer, so a slice of them is a C array.
/// `on_adopt` is told the address of each object that the driver hands over.
#[doc(hidden)]
#[macro_export]
macro_rules! __handle {
    ($(#[$attr:meta])* pub struct $name:ident($raw:ty); unsafe { $retain:expr, $release:expr } $(on_adopt = $on_adopt:ident;)?) => {
        $(#[$attr])*
        #[derive(Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name {
            raw: ::std::ptr::NonNull<::std::ffi::c_void>,
        }

        impl $name {
            /// Takes over one reference to a C handle.
            ///
            /// # Safety
            /// `raw` must be a live object of this type, not null, and the caller must own the
            /// reference. What was done to it outside must not break a promise of the safe
            /// functions that are called on it.
            #[inline]
            pub unsafe fn from_raw(raw: $raw) -> Self {
                // SAFETY: the caller promises that it is not null.
                Self { raw: unsafe { ::std::ptr::NonNull::new_unchecked(raw.cast()) } }
            }

            /// The C handle, valid while `self` lives.
            #[inline]
            pub fn as_raw(&self) -> $raw {
                self.raw.as_ptr().cast()
            }

            /// Retains a C handle, so that the caller keeps its own reference. Null is an error.
            ///
            /// # Safety
            /// As for [`from_raw`](Self::from_raw), but for the reference.
            #[inline]
            pub unsafe fn retain_raw(raw: $raw) -> $crate::Result<Self> {
                // SAFETY: the caller promises that it is null or live.
                unsafe { $crate::marshal::convert::FromRaw::share(raw, ::std::ptr::null_mut()) }
            }

            #[inline]
            fn wrap(raw: ::std::ptr::NonNull<::std::ffi::c_void>, _: $crate::marshal::convert::Owner) -> Self {
                $($on_adopt(raw.addr().get());)?
                Self { raw }
            }
        }

        $crate::__pointer!($name($raw));
        $crate::__counted!($name($raw), |this| $retain(this.as_raw()), $release(this.as_raw()));

        // As a kernel argument, a handle is passed by its address.
        impl $crate::marshal::convert::ToRaw<*const ::std::ffi::c_void> for $name {
            #[inline]
            fn to_raw(&self) -> *const ::std::ffi::c_void {
                ::std::ptr::from_ref(self).cast()
            }
        }

        impl $crate::marshal::convert::Element for $name {
            type Raw = $raw;

            #[inline]
            fn raw_slice(items: &[Self]) -> ::std::borrow::Cow<'_, [$raw]> {
                // SAFETY: the type is a transparent wrapper of the pointer.
                unsafe { $crate::marshal::convert::reborrow(items) }
            }
        }
    };
}
pub use __handle as handle;

/// Declares a handle of an extension. Its retain and release functions differ per platform, so it
/// holds its platform too. `$count(platform, name, handle)` calls the function of that name.
#[doc(hidden)]
#[macro_export]
macro_rules! __extension_handle {
    (
        $(#[$attr:meta])* pub struct $name:ident($raw:ty, $platform:ty);
        unsafe { $count:ident($retain:literal, $release:literal) }
    ) => {
        $crate::__pointer!($(#[$attr])* $name($raw), with its owner);

        impl $name {
            /// Takes over one reference to a C handle.
            ///
            /// # Safety
            /// `raw` must be a live object of this type on `platform`, not null, and the caller
            /// must own the reference.
            #[inline]
            pub unsafe fn from_raw(raw: $raw, platform: &$platform) -> Self {
                Self { raw, owner: platform.as_raw().cast() }
            }

            #[inline]
            fn wrap(raw: ::std::ptr::NonNull<::std::ffi::c_void>, owner: $crate::marshal::convert::Owner) -> Self {
                Self { raw: raw.as_ptr().cast(), owner }
            }
        }

        $crate::__counted!($name($raw), |this| $count(this.owner, $retain, this.raw.cast()), $count(this.owner, $release, this.raw.cast()));
    };
}
pub use __extension_handle as extension_handle;

/// Declares a handle that has one owner, and stays on that owner's thread. `$release(owner, raw)`
/// frees the object. With `retain`, it has `try_clone`.
#[doc(hidden)]
#[macro_export]
macro_rules! __owned_handle {
    ($(#[$attr:meta])* pub struct $name:ident($raw:ty); unsafe { release = $release:expr; $(retain = $retain:expr;)? }) => {
        $crate::__pointer!($(#[$attr])* $name($raw), with its owner);

        impl $name {
            /// The C handle, which the caller must release.
            #[inline]
            #[must_use]
            pub fn into_raw(self) -> $raw {
                ::std::mem::ManuallyDrop::new(self).as_raw()
            }
        }

        impl Drop for $name {
            #[inline]
            fn drop(&mut self) {
                // SAFETY: `self` owns the object, or one reference to it.
                _ = unsafe { $release(self.owner, self.as_raw()) };
            }
        }

        $(impl $name {
            /// Another owner of the same object.
            #[inline]
            pub fn try_clone(&self) -> $crate::Result<Self> {
                // SAFETY: `self` keeps the object alive.
                $crate::marshal::status(unsafe { $retain(self.owner, self.as_raw()) })?;
                Ok(Self { ..*self })
            }
        })?

        // SAFETY: any bits are a raw pointer, or an integer.
        unsafe impl $crate::marshal::convert::FromRaw for $name {
            type Raw = $raw;

            #[inline]
            unsafe fn adopt(raw: $raw, owner: $crate::marshal::convert::Owner) -> $crate::Result<Self> {
                match $crate::marshal::handle::RawHandle::is_none(raw) {
                    true => Err($crate::marshal::convert::null_reply()),
                    false => Ok(Self { raw, owner }),
                }
            }

            #[inline]
            #[allow(unreachable_code, unused_variables)]
            unsafe fn share(raw: $raw, owner: $crate::marshal::convert::Owner) -> $crate::Result<Self> {
                $(
                    let _ = stringify!($retain);
                    // SAFETY: the object is live, and only a retained copy is dropped.
                    return ::std::mem::ManuallyDrop::new(unsafe { Self::adopt(raw, owner) }?).try_clone();
                )?
                Err($crate::marshal::handle::cannot_share())
            }
        }
    };
}
pub use __owned_handle as owned_handle;

/// The error for a handle that comes without a reference, and has no retain function.
#[cold]
pub fn cannot_share() -> crate::Error {
    crate::Error::odd_reply("the reply is an object that cannot be retained")
}
