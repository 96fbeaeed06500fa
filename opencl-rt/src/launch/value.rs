//! Kernel arguments with their types erased.

use std::any::type_name;
use std::ops::Range;
use std::{fmt, ptr};

use crate::alloc::{AsRegion, MemObject, Storage};
use crate::driver::Driver;
use crate::submit::Access;
use crate::sys::{self, api};

/// The arguments of one launch.
pub trait List {
    #[doc(hidden)]
    fn values(&self) -> impl AsRef<[Value<'_>]>;

    #[doc(hidden)]
    fn count(&self) -> usize {
        self.values().as_ref().len()
    }

    /// Gives `each` every index and value, and a place to keep something, until it returns false. The
    /// result holds what was kept. Only tuples can do this without allocating.
    #[doc(hidden)]
    fn try_each<'a, T>(
        &'a self,
        _each: impl FnMut(usize, Value<'a>, &mut Option<T>) -> bool,
    ) -> Option<impl Sized> {
        (self.count() == 0).then_some(())
    }
}

/// A Rust type, for code that is not generic.
pub(super) struct RustType {
    pub(super) name: fn() -> &'static str,
    pub(super) size: usize,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) kind: Kind<'a>,
    /// The value's own type, or that of its elements.
    pub(super) ty: &'static RustType,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Plain(&'a [u8]),
    Buffer(&'a MemObject),
    Svm(&'a MemObject),
    /// A view. The launch turns it into a `Buffer` or an `SvmFrom`, unless the kernel takes an offset.
    Slice(&'a dyn AsRegion),
    /// The bytes of an SVM array from the first number up to the second.
    SvmFrom(&'a MemObject, usize, usize),
    Indirect(&'a MemObject),
    Image(&'a MemObject),
    Pipe(&'a MemObject),
    Sampler(&'a api::Sampler, &'a Driver),
    /// This many bytes.
    Local(usize),
}

impl<'a> Value<'a> {
    #[inline]
    pub(crate) fn new<T: 'static>(kind: Kind<'a>) -> Self {
        // The same address always means the same name and size, which makes a check cheap to remember.
        let ty = &const {
            RustType {
                name: type_name::<T>,
                size: size_of::<T>(),
            }
        };
        Self { kind, ty }
    }

    #[inline]
    pub(super) fn object(&self) -> Option<&'a MemObject> {
        match self.kind {
            Kind::Buffer(object)
            | Kind::Svm(object)
            | Kind::SvmFrom(object, ..)
            | Kind::Indirect(object)
            | Kind::Image(object)
            | Kind::Pipe(object) => Some(object),
            Kind::Plain(_) | Kind::Sampler(..) | Kind::Local(_) | Kind::Slice(_) => None,
        }
    }

    /// The allocation that the argument is a part of, and its bytes there.
    #[inline]
    pub(crate) fn memory(&self) -> Option<(&'a Storage, Range<usize>)> {
        match self.kind {
            Kind::Slice(slice) => Some((slice.region().storage, slice.region().bytes())),
            Kind::SvmFrom(object, start, end) => Some((&object.storage, start..end)),
            _ => self
                .object()
                .map(|object| (&*object.storage, object.range())),
        }
    }

    /// The size of the argument's memory.
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        match self.kind {
            Kind::Local(bytes) => bytes,
            _ => self.memory().map_or(0, |(_, bytes)| bytes.len()),
        }
    }

    /// What a kernel that `writes` the argument, or only reads it, does to its memory.
    #[inline(always)]
    pub(super) fn access(&self, writes: bool) -> Option<Access<'a>> {
        match self.kind {
            Kind::Slice(slice) => Some(Access::to_region(slice.region(), writes)),
            _ => Some(Access::to_object(self.object()?, writes)),
        }
    }

    /// The context that the argument belongs to, if any.
    pub(super) fn context(&self) -> Option<sys::cl_context> {
        match self.kind {
            Kind::Sampler(_, driver) => Some(driver.raw.as_raw()),
            _ => self.memory().map(|(storage, _)| storage.context()),
        }
    }

    /// The argument's kind as a number, and the address of its type. A parameter accepts all
    /// arguments of one class or none, except for images.
    #[inline]
    pub(super) fn class(&self) -> Option<(u8, usize)> {
        let kind = match self.kind {
            Kind::Plain(_) => 0,
            Kind::Buffer(_) => 1,
            Kind::Svm(_) => 2,
            Kind::Indirect(_) => 3,
            Kind::Image(_) => 4,
            Kind::Pipe(_) => 5,
            Kind::Sampler(..) => 6,
            Kind::Local(_) => 7,
            Kind::Slice(_) => 8,
            Kind::SvmFrom(..) => 9,
        };
        Some((kind, ptr::from_ref(self.ty).addr()))
    }

    /// Whether the driver gets an SVM pointer. Empty SVM has none, and is set as a null buffer.
    pub(super) fn is_svm_pointer(&self) -> bool {
        match self.kind {
            Kind::Svm(object) => object.storage.bytes > 0,
            kind => matches!(kind, Kind::SvmFrom(..)),
        }
    }

    /// Tells apart arguments of one class, or is `None` if it cannot. Memory goes by an ID that is
    /// never used again, so an equal one means that the object which the driver holds is still alive.
    #[inline(always)]
    pub(super) fn identity(&self) -> Option<u128> {
        match self.kind {
            Kind::Plain(&[a, b, c, d]) => Some(u32::from_ne_bytes([a, b, c, d]).into()),
            Kind::Plain(bytes) => {
                let mut bits = [0; 16];
                bits.get_mut(..bytes.len())?.copy_from_slice(bytes);
                Some(u128::from_ne_bytes(bits))
            }
            Kind::Local(bytes) => Some(bytes as u128),
            Kind::SvmFrom(object, start, _) => Some((start as u128) << 64 | u128::from(object.id)),
            // The driver gets the whole buffer.
            Kind::Slice(slice) => Some(slice.region().storage.id.into()),
            _ => self.object().map(|object| object.id.into()),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = (self.ty.name)();
        match self.kind {
            Kind::Plain(bytes) => write!(f, "`{name}` of size {}", bytes.len()),
            Kind::Buffer(_) => write!(f, "`Buffer<{name}>`"),
            Kind::Svm(_) | Kind::SvmFrom(..) => write!(f, "`Svm<{name}>`"),
            Kind::Slice(_) => write!(f, "`View<{name}>`"),
            Kind::Indirect(_) => f.write_str("`Svm::indirect`, which goes after the arguments"),
            Kind::Image(object) => {
                write!(f, "`Image<{name}>`")?;
                object
                    .storage
                    .image()
                    .iter()
                    .try_for_each(|image| write!(f, " of {image}"))
            }
            Kind::Pipe(_) => write!(f, "`Pipe<{name}>`"),
            Kind::Sampler(..) => f.write_str("`Sampler`"),
            Kind::Local(_) => write!(f, "`Local<{name}>`"),
        }
    }
}
