//! What a typed kernel takes for a `global` or `constant` pointer.

use super::{Arg, Buffer, ClType, Svm};

pub trait Sealed {}

/// The argument of a [typed kernel](crate::cl_kernels) for a pointer to constant elements: a
/// [`Buffer<T>`] or an [`Svm<T>`]. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "this kernel argument must be a `Buffer<{T}>` or an `Svm<{T}>`, not `{Self}`",
    label = "the kernel reads `{T}` here"
)]
pub trait Array<T>: Sealed {
    #[doc(hidden)]
    fn as_arg(&self) -> impl Arg + '_;

    #[doc(hidden)]
    fn elements(&self) -> usize;
}

/// As [`Array`], for a pointer that is not `const`. It can also be a [`Shared`] one.
#[diagnostic::on_unimplemented(
    message = "this kernel argument must be a `Buffer<{T}>` or an `Svm<{T}>`, not `{Self}`",
    label = "the kernel may write `{T}` here"
)]
pub trait ArrayMut<T>: Array<T> {}

/// A shared buffer or SVM array, as the argument for a pointer that is not `const`: write
/// `&mut buffer.shared()`. Many kernels leave `const` off their inputs.
///
/// The launch is ordered as if it wrote the memory, since it may. A safe kernel still refuses the
/// same memory as a second argument.
#[derive(Debug)]
pub struct Shared<'a, M>(&'a M);

macro_rules! arrays {
    ($($name:ident)*) => {$(
        impl<T> Sealed for $name<T> {}

        #[diagnostic::do_not_recommend]
        impl<T: ClType> Array<T> for $name<T> {
            #[inline]
            fn as_arg(&self) -> impl Arg + '_ {
                self
            }

            #[inline]
            fn elements(&self) -> usize {
                self.len()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: ClType> ArrayMut<T> for $name<T> {}

        impl<T: ClType> $name<T> {
            /// Lets a typed kernel take this for a pointer that is not `const`, without `&mut self`.
            pub fn shared(&self) -> Shared<'_, Self> {
                Shared(self)
            }
        }
    )*};
}
arrays!(Buffer Svm);

impl<M> Sealed for Shared<'_, M> {}

#[diagnostic::do_not_recommend]
impl<T, M: Array<T>> Array<T> for Shared<'_, M> {
    #[inline]
    fn as_arg(&self) -> impl Arg + '_ {
        self.0.as_arg()
    }

    #[inline]
    fn elements(&self) -> usize {
        self.0.elements()
    }
}

#[diagnostic::do_not_recommend]
impl<T, M: Array<T>> ArrayMut<T> for Shared<'_, M> {}
