//! The buffers of a native kernel, and the slices that its closure gets.

use std::ptr;

use bytemuck::Pod;

use super::Buffer;
use crate::launch::native::{Body, Part, SliceArg};

/// A buffer for [`Queue::launch_native`](crate::Queue::launch_native): the closure gets a `&Buffer<T>` as `&[T]`, and a
/// `&mut Buffer<T>` as `&mut [T]`. The trait is sealed.
pub trait NativeArg: Borrowed {
    /// What the closure gets.
    type Slice<'a>;

    #[doc(hidden)]
    unsafe fn slice<'a>(part: Part) -> Self::Slice<'a>;
}

/// A tuple of up to eight [`NativeArg`]s. The trait is sealed.
pub trait NativeArgs: AllBorrowed {
    /// The tuple of slices that the closure gets.
    type Slices<'a>;

    #[doc(hidden)]
    unsafe fn slices<'a>(parts: &[Part]) -> Self::Slices<'a>;
}

pub trait Borrowed {
    #[doc(hidden)]
    fn __slice(&self) -> SliceArg<'_>;
}

pub trait AllBorrowed {
    #[doc(hidden)]
    fn __slices(&self) -> Vec<SliceArg<'_>>;
}

macro_rules! native_arg {
    ($($mut:ident)?, $writes:expr) => {
        impl<T: Pod> Borrowed for &$($mut)? Buffer<T> {
            fn __slice(&self) -> SliceArg<'_> {
                SliceArg { object: &self.object, len: self.len(), align: align_of::<T>(), writes: $writes }
            }
        }

        impl<T: Pod> NativeArg for &$($mut)? Buffer<T> {
            type Slice<'a> = &'a $($mut)? [T];

            unsafe fn slice<'a>(Part(start, len): Part) -> Self::Slice<'a> {
                // SAFETY: `Queue::launch_native` made the part from this buffer.
                unsafe { &$($mut)? *ptr::slice_from_raw_parts_mut(start.cast(), len) }
            }
        }
    };
}

native_arg!(, false);
native_arg!(mut, true);

macro_rules! tuples {
    ($(($($name:ident $index:tt)*))*) => {$(
        impl<$($name: NativeArg),*> AllBorrowed for ($($name,)*) {
            fn __slices(&self) -> Vec<SliceArg<'_>> {
                vec![$(self.$index.__slice()),*]
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<$($name: NativeArg),*> NativeArgs for ($($name,)*) {
            type Slices<'a> = ($($name::Slice<'a>,)*);

            unsafe fn slices<'a>(_parts: &[Part]) -> Self::Slices<'a> {
                // SAFETY: there is a part per slice, in order.
                ($(unsafe { $name::slice(_parts[$index]) },)*)
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

/// Erases the types of a closure that takes the slices of `A`.
///
/// # Safety
///
/// The result is launched with the slices of an `A`.
pub(super) unsafe fn erase<A, F>(body: F) -> Body<'static>
where
    A: NativeArgs,
    F: for<'a> FnOnce(A::Slices<'a>) + Send + 'static,
{
    // SAFETY: a body gets the parts of the slices that it was launched with.
    let body: Body<'_> = Box::new(move |parts| body(unsafe { A::slices(parts) }));
    // SAFETY: the box holds only an `F`, which is `'static`; `A` merely selects its code.
    unsafe { std::mem::transmute::<Body<'_>, Body<'static>>(body) }
}
