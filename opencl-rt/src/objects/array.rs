//! What a typed kernel takes for a `global` or `constant` pointer.

use std::ops::RangeBounds;

use bytemuck::Pod;

use super::{Arg, Buffer, Memory, Svm, View, ViewMut};
use crate::alloc::{AsRegion, Region};
use crate::error::Result;

// Both name `T`, or another crate could implement `Array<ItsOwnType>` for a buffer of anything.
pub trait Sealed<T> {}
pub trait SealedMut<T> {}

/// The argument of a [typed kernel](crate::cl_kernels) for a pointer to constant elements: a
/// [`Buffer<T>`], an [`Svm<T>`], or a slice of one, which is passed as [`Arg`] says. The trait is
/// sealed.
///
/// It is also [`Memory`], so it is the one bound that a function needs to take any of those:
///
/// ```
/// use opencl_rt::{Array, Queue, Result};
///
/// fn last(queue: &Queue, x: &impl Array<f32>) -> Result<f32> {
///     queue.read_at(x, x.len().saturating_sub(1))
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "this kernel argument must be a `Buffer<{T}>`, an `Svm<{T}>` or a slice of one, not `{Self}`",
    label = "the kernel reads `{T}` here"
)]
pub trait Array<T>: Memory<Element = T> + Sealed<T> {
    /// A range of the elements. Fails if it is out of range.
    fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.region().slice("Array::slice", range).map(View::new)
    }

    #[doc(hidden)]
    fn __arg(&self) -> impl Arg + '_;

    #[doc(hidden)]
    fn __len(&self) -> usize;
}

/// As [`Array`], for a pointer that is not `const`. The argument can also be a [`Shared`] one.
#[diagnostic::on_unimplemented(
    message = "this kernel argument must be a `Buffer<{T}>`, an `Svm<{T}>` or a `slice_mut` of one, not `{Self}`",
    label = "the kernel may write `{T}` here"
)]
pub trait ArrayMut<T>: Array<T> + SealedMut<T> {}

/// A shared buffer, SVM array or slice, as the argument for a pointer that is not `const`: write
/// `&mut buffer.shared()`. Many kernels leave `const` off their inputs.
///
/// The launch is ordered as if it wrote the memory, since it may. Only a checked kernel takes the
/// same memory as a second argument.
#[derive(Debug)]
pub struct Shared<'a, M>(&'a M);

macro_rules! arrays {
    ($($type:ty),*) => {$(
        impl<T> Sealed<T> for $type {}

        #[diagnostic::do_not_recommend]
        impl<T: Pod> Array<T> for $type {
            #[inline]
            fn __arg(&self) -> impl Arg + '_ {
                self
            }

            #[inline]
            fn __len(&self) -> usize {
                self.len()
            }
        }

        impl<T: Pod> $type {
            /// Lets a typed kernel take this for a pointer that is not `const`, without `&mut self`.
            pub fn shared(&self) -> Shared<'_, Self> {
                Shared(self)
            }
        }
    )*};
}
arrays!(Buffer<T>, Svm<T>, View<'_, T>, ViewMut<'_, T>);

impl<T> SealedMut<T> for Buffer<T> {}
impl<T> SealedMut<T> for Svm<T> {}
impl<T> SealedMut<T> for ViewMut<'_, T> {}

#[diagnostic::do_not_recommend]
impl<T: Pod> ArrayMut<T> for Buffer<T> {}
#[diagnostic::do_not_recommend]
impl<T: Pod> ArrayMut<T> for Svm<T> {}
#[diagnostic::do_not_recommend]
impl<T: Pod> ArrayMut<T> for ViewMut<'_, T> {}

impl<T, M: Sealed<T>> Sealed<T> for Shared<'_, M> {}
impl<T, M: Sealed<T>> SealedMut<T> for Shared<'_, M> {}

impl<M: AsRegion> AsRegion for Shared<'_, M> {
    #[inline]
    fn region(&self) -> Region<'_> {
        self.0.region()
    }
}

// Not `MemoryMut`: a map to write counts on an exclusive borrow.
impl<M: Memory> Memory for Shared<'_, M> {
    type Element = M::Element;
}

#[diagnostic::do_not_recommend]
impl<T, M: Array<T>> Array<T> for Shared<'_, M> {
    #[inline]
    fn __arg(&self) -> impl Arg + '_ {
        self.0.__arg()
    }

    #[inline]
    fn __len(&self) -> usize {
        self.0.__len()
    }
}

#[diagnostic::do_not_recommend]
impl<T, M: Array<T>> ArrayMut<T> for Shared<'_, M> {}
