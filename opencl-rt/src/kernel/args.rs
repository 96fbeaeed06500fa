//! Rust values as kernel arguments.

use std::any::{TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;

use crate::memory::{Bytes, Storage};
use crate::{Buffer, Image, ImageShape, Pipe, Pixel, Pod, Sampler, Svm};

/// A value that a kernel can take. The trait is sealed.
///
/// | Parameter | Argument |
/// |---|---|
/// | scalar | the same type: `i32` for `int`, `u64` for `ulong`, the bits in a `u16` for `half` |
/// | vector | an array or a `sys::cl_*` vector: `[f32; 4]` for `float4` and for `float3` |
/// | struct, enum, typedef | any [`Pod`]; the caller must match the layout |
/// | `global` or `constant` pointer | a reference to a [`Buffer`] or [`Svm`] of the same scalar, of its vectors, or of a struct; an empty one is null |
/// | `local` pointer | [`Local`] |
/// | image, pipe, `sampler_t` | a reference to an [`Image`], a [`Pipe`], a [`Sampler`] |
///
/// A reference may be shared or exclusive. Whether the kernel writes through it is read from the
/// kernel's signature: everything counts as written but a `const` or `constant` pointer and a
/// `read_only` image.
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

pub trait List {
    #[doc(hidden)]
    fn values(&self) -> impl AsRef<[Value<'_>]>;

    #[doc(hidden)]
    fn count(&self) -> usize {
        self.values().as_ref().len()
    }

    /// Keeps what `each` makes of every index and value. Only tuples can, without allocating.
    #[doc(hidden)]
    fn try_map<'a, T>(
        &'a self,
        _each: impl FnMut(usize, Value<'a>) -> Option<T>,
    ) -> Option<impl Sized> {
        (self.count() == 0).then_some(())
    }
}

/// A Rust type, for code that is not generic.
pub struct RustType {
    pub(super) id: fn() -> TypeId,
    pub(super) name: fn() -> &'static str,
    pub(super) size: usize,
}

impl RustType {
    /// The same address always means the same type, which makes a check cheap to remember.
    pub(super) fn of<T: 'static>() -> &'static Self {
        &const {
            Self {
                id: TypeId::of::<T>,
                name: type_name::<T>,
                size: size_of::<T>(),
            }
        }
    }
}

/// An argument with its type erased.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) kind: Kind<'a>,
    /// The value's own type, or that of its elements.
    pub(super) ty: &'static RustType,
}

#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    Plain(&'a [u8]),
    Buffer(&'a Bytes),
    Svm(&'a Storage),
    Indirect(&'a Storage),
    Image(&'a Storage, &'a ImageShape),
    Pipe(&'a Storage),
    Sampler(&'a Sampler),
    Local(usize),
}

impl Kind<'_> {
    /// The variant as a number. A `Discriminant` would carry the lifetime.
    #[inline]
    pub(super) fn tag(&self) -> u8 {
        match self {
            Self::Plain(_) => 0,
            Self::Buffer(_) => 1,
            Self::Svm(_) => 2,
            Self::Indirect(_) => 3,
            Self::Image(..) => 4,
            Self::Pipe(_) => 5,
            Self::Sampler(_) => 6,
            Self::Local(_) => 7,
        }
    }
}

impl<'a> Value<'a> {
    #[inline]
    fn new<T: 'static>(kind: Kind<'a>) -> Self {
        Self {
            kind,
            ty: RustType::of::<T>(),
        }
    }

    #[inline]
    pub(super) fn storage(&self) -> Option<&'a Storage> {
        match self.kind {
            Kind::Buffer(bytes) => Some(&bytes.storage),
            Kind::Svm(own) | Kind::Indirect(own) | Kind::Image(own, _) | Kind::Pipe(own) => {
                Some(own)
            }
            Kind::Plain(_) | Kind::Sampler(_) | Kind::Local(_) => None,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = (self.ty.name)();
        match self.kind {
            Kind::Plain(bytes) => write!(f, "`{name}` of size {}", bytes.len()),
            Kind::Buffer(_) => write!(f, "`Buffer<{name}>`"),
            Kind::Svm(_) => write!(f, "`Svm<{name}>`"),
            Kind::Indirect(_) => f.write_str("`Svm::indirect`, which goes after the arguments"),
            Kind::Image(_, shape) => write!(f, "`Image<{name}>` of {shape:?}"),
            Kind::Pipe(_) => write!(f, "`Pipe<{name}>`"),
            Kind::Sampler(_) => f.write_str("`Sampler`"),
            Kind::Local(_) => write!(f, "`Local<{name}>`"),
        }
    }
}

/// The argument for a `local` pointer: room for some elements in each work-group.
///
/// ```
/// let tile = opencl_rt::Local::<f32>::new(16 * 16);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local<T> {
    len: usize,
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

pub(crate) struct Indirect<'a>(pub(crate) &'a Storage);

macro_rules! args {
    ($(<$($generic:ident: $bound:ident)?> $type:ty, $element:ty, |$this:ident| $kind:expr;)*) => {$(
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
    <T: Pod> T, T, |own| Kind::Plain(bytemuck::bytes_of(own));
    <T: Pod> &Buffer<T>, T, |own| Kind::Buffer(&own.bytes);
    <T: Pod> &mut Buffer<T>, T, |own| Kind::Buffer(&own.bytes);
    <T: Pod> &Svm<T>, T, |own| Kind::Svm(&own.storage);
    <T: Pod> &mut Svm<T>, T, |own| Kind::Svm(&own.storage);
    <T: Pixel> &Image<T>, T, |own| Kind::Image(&own.pixels.storage, &own.pixels.shape);
    <T: Pixel> &mut Image<T>, T, |own| Kind::Image(&own.pixels.storage, &own.pixels.shape);
    <T: Pod> &Pipe<T>, T, |own| Kind::Pipe(&own.storage);
    <T: Pod> &mut Pipe<T>, T, |own| Kind::Pipe(&own.storage);
    // OpenCL has no local argument of size 0.
    <T: Pod> Local<T>, T, |own| Kind::Local(own.len.max(1).saturating_mul(size_of::<T>()).max(1));
    <> &Sampler, (), |own| Kind::Sampler(own);
    <> Indirect<'_>, (), |own| Kind::Indirect(own.0);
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

            #[inline]
            fn try_map<'a, T>(
                &'a self,
                mut each: impl FnMut(usize, Value<'a>) -> Option<T>,
            ) -> Option<impl Sized> {
                Some((
                    $(each($index, self.$index.value())?,)*
                    each($position, self.$position.value())?,
                ))
            }
        }
        tuples!([$($name $index)* $next $position] $($rest)*);
    };
}

tuples!([] A0 0 A1 1 A2 2 A3 3 A4 4 A5 5 A6 6 A7 7 A8 8 A9 9 A10 10 A11 11 A12 12 A13 13 A14 14 A15 15
    A16 16 A17 17 A18 18 A19 19 A20 20 A21 21 A22 22 A23 23 A24 24 A25 25 A26 26 A27 27 A28 28 A29 29
    A30 30 A31 31);
