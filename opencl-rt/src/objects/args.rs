//! Rust values as kernel arguments.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Buffer, Image, Pipe, Pixel, Sampler, Svm, View, ViewMut};
use crate::alloc::MemObject;
use crate::launch::{Kind, List, Value};

/// A value that a kernel can take. The trait is sealed.
///
/// | Parameter | Argument |
/// |---|---|
/// | scalar | the same type: `i32` for `int`, `u64` for `ulong`, the bits in a `u16` for `half` |
/// | vector | an array or a `sys::cl_*` vector: `[f32; 4]` for `float4` and for `float3` |
/// | struct, enum | a [`Pod`] of the same size; the caller must match a struct's layout |
/// | typedef | whatever the type that it stands for takes |
/// | `global` or `constant` pointer | a reference to a [`Buffer`], an [`Svm`] or a slice of one, of the same scalar, of its vectors, or of a struct, and for a struct of its size; an empty one is null |
/// | `local` pointer | [`Local`] |
/// | image, pipe, `sampler_t` | a reference to an [`Image`], a [`Pipe`], a [`Sampler`] |
///
/// A reference may be shared or exclusive. Whether the kernel writes through it is read from the
/// kernel's signature: everything counts as written but a `const` or `constant` pointer and a
/// `read_only` image.
///
/// A slice that starts where a [sub-buffer](Buffer::sub_buffer) could is passed as it is. Any other is
/// copied to a temporary before the launch, and back after it if the kernel may write it. The launch's
/// event is then that of the copy back, and so are its times; for SVM, the call also waits for it. A
/// slice of SVM is ordered as the whole array. A view of an image, or one with gaps, is an error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel argument",
    note = "a kernel takes numbers and plain structs by value, a `Local`, and references to buffers, SVM arrays, slices, images, pipes and samplers"
)]
pub trait Arg: Sealed {}

pub trait Sealed {
    #[doc(hidden)]
    fn value(&self) -> Value<'_>;
}

/// A kernel's arguments: a tuple of up to 32 [`Arg`]s, or a `&[&dyn Arg]` of any length. One
/// argument is written `(x,)`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of kernel arguments",
    note = "pass a tuple: `()`, `(&buffer,)`, `(2.0f32, &buffer)`"
)]
pub trait Args: List {}

/// The argument for a `local` pointer: room for some elements in each work-group.
///
/// ```
/// let tile = opencl_rt::Local::<f32>::new(16 * 16);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local<T> {
    pub(super) len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Local<T> {
    /// Room for `len` elements. Their first contents are arbitrary.
    pub fn new(len: usize) -> Self {
        Self {
            len,
            element: PhantomData,
        }
    }
}

pub(super) struct Indirect<'a>(pub(super) &'a MemObject);

macro_rules! args {
    ($(<$($generic:ident: $bound:ident)?> $type:ty, $element:ty, |$this:ident| $kind:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generic: $bound)?> Arg for $type {}
        impl<$($generic: $bound)?> Sealed for $type {
            #[inline]
            fn value(&self) -> Value<'_> {
                let $this = self;
                Value::new::<$element>($kind)
            }
        }
    )*};
}

args! {
    <T: Pod> T, T, |arg| Kind::Plain(bytemuck::bytes_of(arg));
    <T: Pod> &Buffer<T>, T, |arg| Kind::Buffer(&arg.object);
    <T: Pod> &mut Buffer<T>, T, |arg| Kind::Buffer(&arg.object);
    <T: Pod> &Svm<T>, T, |arg| Kind::Svm(&arg.object);
    <T: Pod> &mut Svm<T>, T, |arg| Kind::Svm(&arg.object);
    <T: Pod> &View<'_, T>, T, |arg| Kind::Slice(*arg);
    <T: Pod> &ViewMut<'_, T>, T, |arg| Kind::Slice(*arg);
    <T: Pod> &mut ViewMut<'_, T>, T, |arg| Kind::Slice(&**arg);
    <T: Pixel> &Image<T>, T, |arg| Kind::Image(&arg.object);
    <T: Pixel> &mut Image<T>, T, |arg| Kind::Image(&arg.object);
    <T: Pod> &Pipe<T>, T, |arg| Kind::Pipe(&arg.object);
    <T: Pod> &mut Pipe<T>, T, |arg| Kind::Pipe(&arg.object);
    <T: Pod> Local<T>, T, |arg| Kind::Local(arg.len.saturating_mul(size_of::<T>()));
    <> &Sampler, (), |arg| Kind::Sampler(&arg.raw, arg.context.driver());
    <> Indirect<'_>, (), |arg| Kind::Indirect(arg.0);
}

impl Args for &[&dyn Arg] {}
impl List for &[&dyn Arg] {
    fn values(&self) -> impl AsRef<[Value<'_>]> {
        Vec::from_iter(self.iter().map(|arg| (**arg).value()))
    }

    fn count(&self) -> usize {
        self.len()
    }
}

impl Args for () {}
impl List for () {
    fn values(&self) -> impl AsRef<[Value<'_>]> {
        []
    }
}

macro_rules! tuples {
    ([$($name:ident $index:tt)*]) => {};
    ([$($name:ident $index:tt)*] $next:ident $position:tt $($rest:tt)*) => {
        impl<$($name: Arg,)* $next: Arg> Args for ($($name,)* $next,) {}
        impl<$($name: Arg,)* $next: Arg> List for ($($name,)* $next,) {
            #[inline]
            fn values(&self) -> impl AsRef<[Value<'_>]> {
                [$(self.$index.value(),)* self.$position.value()]
            }

            #[inline]
            fn count(&self) -> usize {
                $position + 1
            }

            // With a `?` for each argument, these would take a fifth of the crate's type checking.
            #[inline]
            fn try_each<'a, T>(
                &'a self,
                mut each: impl FnMut(usize, Value<'a>, &mut Option<T>) -> bool,
            ) -> Option<impl Sized> {
                let mut kept = [const { None }; $position + 1];
                let succeeded = $(each($index, self.$index.value(), &mut kept[$index]) &&)*
                    each($position, self.$position.value(), &mut kept[$position]);
                succeeded.then_some(kept)
            }
        }
        tuples!([$($name $index)* $next $position] $($rest)*);
    };
}

tuples!([] A0 0 A1 1 A2 2 A3 3 A4 4 A5 5 A6 6 A7 7 A8 8 A9 9 A10 10 A11 11 A12 12 A13 13 A14 14 A15 15
    A16 16 A17 17 A18 18 A19 19 A20 20 A21 21 A22 22 A23 23 A24 24 A25 25 A26 26 A27 27 A28 28 A29 29
    A30 30 A31 31);
