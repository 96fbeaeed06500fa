//! How a single value crosses between its Rust form and its C form.

use std::borrow::Cow;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

use crate::{Error, Result};

/// The platform whose extension table made the call, or null for a core function.
pub type Owner = *mut c_void;

/// A Rust value that can be passed for the C type `Raw`. A pointer is valid while `self` is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a parameter of type `{Raw}`"
)]
pub trait ToRaw<Raw> {
    /// The C value.
    fn to_raw(&self) -> Raw;
}

/// A Rust value that a driver can hand back.
///
/// # Safety
/// `Raw` must be valid with any bit pattern.
#[diagnostic::on_unimplemented(message = "an OpenCL function cannot return `{Self}`")]
pub unsafe trait FromRaw: Sized {
    /// What the driver writes.
    type Raw: Copy;
    /// Whether a reply of no bytes is a value.
    const OPTIONAL: bool = false;

    /// Takes over the value, and with a handle, one reference.
    ///
    /// # Safety
    /// A handle must be null or live, and belong to `owner` if it is an extension's.
    unsafe fn adopt(raw: Self::Raw, owner: Owner) -> Result<Self>;

    /// Like [`adopt`](Self::adopt), for a handle that comes without a reference.
    ///
    /// # Safety
    /// As for `adopt`.
    #[inline]
    unsafe fn share(raw: Self::Raw, owner: Owner) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::adopt(raw, owner) }
    }
}

/// A value whose C form is a pointer, so that `Option<Self>` can stand for null.
pub trait Nullable: FromRaw {
    /// Whether the pointer is null.
    fn is_null(raw: Self::Raw) -> bool;
}

/// An element of an array argument.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be the element of an array argument")]
pub trait Element: Sized {
    /// The C element.
    type Raw: Copy;

    /// The C array, of the same length. It is borrowed wherever the layouts agree.
    fn raw_slice(items: &[Self]) -> Cow<'_, [Self::Raw]>;
}

/// An element of an array that the driver writes to.
///
/// # Safety
/// `Self` must have the layout of its `Raw`, and be valid with any bit pattern.
#[diagnostic::on_unimplemented(message = "a driver cannot write into a slice of `{Self}`")]
pub unsafe trait Plain: Element + Copy {}

/// A value for the driver to overwrite. It is zeroed because a driver can succeed and write nothing.
#[inline]
pub fn blank<T: FromRaw>() -> T::Raw {
    // SAFETY: `FromRaw` promises that any bits are a valid `Raw`.
    unsafe { std::mem::zeroed() }
}

/// The error for a null pointer where success promised an object.
#[cold]
pub fn null_reply() -> Error {
    Error::odd_reply("the driver returned a null pointer")
}

/// Lets a type that has the layout of a C type, and is valid with any bits, cross in every way.
#[doc(hidden)]
#[macro_export]
macro_rules! __plain {
    (unsafe impl $(<$generic:ident>)? for $type:ty as $raw:ty) => {
        impl$(<$generic>)? $crate::marshal::convert::ToRaw<$raw> for $type {
            #[inline]
            fn to_raw(&self) -> $raw {
                // SAFETY: the invoker promises that the layouts agree.
                unsafe { *::std::ptr::from_ref(self).cast() }
            }
        }

        // SAFETY: the invoker promises that any bits are valid.
        unsafe impl$(<$generic>)? $crate::marshal::convert::FromRaw for $type {
            type Raw = $raw;

            #[inline]
            unsafe fn adopt(raw: $raw, _: $crate::marshal::convert::Owner) -> $crate::Result<Self> {
                // SAFETY: the invoker promises that the layouts agree and any bits are valid.
                Ok(unsafe { *(&raw const raw).cast() })
            }
        }

        impl$(<$generic>)? $crate::marshal::convert::Element for $type {
            type Raw = $raw;

            #[inline]
            fn raw_slice(items: &[Self]) -> ::std::borrow::Cow<'_, [$raw]> {
                // SAFETY: the invoker promises that the layouts agree.
                unsafe { $crate::marshal::convert::reborrow(items) }
            }
        }

        // SAFETY: the invoker promises both.
        unsafe impl$(<$generic>)? $crate::marshal::convert::Plain for $type {}
    };
}
pub use __plain as plain;

/// Views a slice as its C array.
///
/// # Safety
/// Every `T` must be a valid `Raw`.
#[inline]
pub unsafe fn reborrow<T, Raw: Copy>(items: &[T]) -> Cow<'_, [Raw]> {
    const { assert!(size_of::<T>() == size_of::<Raw>() && align_of::<T>() == align_of::<Raw>()) };
    // SAFETY: size and alignment agree, and the caller vouches for the values.
    Cow::Borrowed(unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), items.len()) })
}

macro_rules! numbers {
    ($($type:ty),*) => { $(plain!(unsafe impl for $type as $type);)* };
}
numbers!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f32, f64);
plain!(unsafe impl<T> for *mut T as *mut T);
plain!(unsafe impl<T> for *const T as *const T);

impl<Raw, T: ToRaw<Raw>> ToRaw<Raw> for &T {
    #[inline]
    fn to_raw(&self) -> Raw {
        (**self).to_raw()
    }
}

impl<P, T: ToRaw<*const P>> ToRaw<*const P> for Option<T> {
    #[inline]
    fn to_raw(&self) -> *const P {
        self.as_ref().map_or(ptr::null(), T::to_raw)
    }
}

impl<P, T: ToRaw<*mut P>> ToRaw<*mut P> for Option<T> {
    #[inline]
    fn to_raw(&self) -> *mut P {
        self.as_ref().map_or(ptr::null_mut(), T::to_raw)
    }
}

impl<T, const N: usize> ToRaw<*const T> for [T; N] {
    #[inline]
    fn to_raw(&self) -> *const T {
        self.as_ptr()
    }
}

impl ToRaw<u32> for bool {
    #[inline]
    fn to_raw(&self) -> u32 {
        u32::from(*self)
    }
}

// SAFETY: any bits are a `u32`.
unsafe impl FromRaw for bool {
    type Raw = u32;

    #[inline]
    unsafe fn adopt(raw: u32, _: Owner) -> Result<Self> {
        Ok(raw != 0)
    }
}

// SAFETY: any bits are an array of `Pod`.
unsafe impl<T: bytemuck::Pod, const N: usize> FromRaw for [T; N] {
    type Raw = Self;

    #[inline]
    unsafe fn adopt(raw: Self, _: Owner) -> Result<Self> {
        Ok(raw)
    }
}

// SAFETY: any bits are a raw pointer.
unsafe impl<T> FromRaw for NonNull<T> {
    type Raw = *mut T;

    #[inline]
    unsafe fn adopt(raw: *mut T, _: Owner) -> Result<Self> {
        NonNull::new(raw).ok_or_else(null_reply)
    }
}

impl<T> Nullable for NonNull<T> {
    #[inline]
    fn is_null(raw: *mut T) -> bool {
        raw.is_null()
    }
}

// SAFETY: `Raw` is that of `T`, which makes the same promise.
unsafe impl<T: Nullable> FromRaw for Option<T> {
    type Raw = T::Raw;
    const OPTIONAL: bool = true;

    #[inline]
    unsafe fn adopt(raw: T::Raw, owner: Owner) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        (!T::is_null(raw))
            .then(|| unsafe { T::adopt(raw, owner) })
            .transpose()
    }

    #[inline]
    unsafe fn share(raw: T::Raw, owner: Owner) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        (!T::is_null(raw))
            .then(|| unsafe { T::share(raw, owner) })
            .transpose()
    }
}
