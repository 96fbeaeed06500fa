//! What a queue's methods accept: memory objects and parts of them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use crate::alloc::{AsRegion, MemObject, Region};
use crate::error::Result;
use crate::submit::limit_kept_sub_buffers;

/// What a [`Queue`](crate::Queue) can read: a [`Buffer`](crate::Buffer), an
/// [`Image`](crate::Image), an [`Svm`](crate::Svm), or a [`View`] or [`ViewMut`] of one.
///
/// To the host, all of them are a packed sequence of elements in which x runs fastest, then y,
/// then z. The trait is sealed.
pub trait Memory: AsRegion {
    /// The type of the elements.
    type Element: Pod;

    /// The number of elements.
    fn len(&self) -> usize {
        self.region().len()
    }

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// [`Memory`] that a queue can also write: all but a [`View`].
pub trait MemoryMut: Memory {}

/// A range or a box of a memory object, to read from. It costs nothing to make.
///
/// A view can be sliced, cut into chunks and cast in turn. For a view of an image, or one with gaps,
/// those are errors.
///
/// ```
/// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
/// let buffer = queue.upload(&[0, 1, 2, 3, 4, 5, 6, 7, 8])?;
/// assert_eq!(queue.download(&buffer.slice(2..5)?)?, [2, 3, 4]);
/// assert_eq!(queue.download(&buffer.rect([3, 3], [1..3, 1..3])?)?, [4, 5, 7, 8]);
/// # Ok::<(), opencl_rt::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T>(Region<'a>, PhantomData<&'a [T]>);

/// A range or a box of a memory object, to write to or read from.
///
/// ```
/// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
/// let mut buffer = queue.zeros(4)?;
/// queue.write(&mut buffer.slice_mut(1..3)?, &[1.5, 2.5])?;
/// assert_eq!(queue.download(&buffer)?, [0.0, 1.5, 2.5, 0.0]);
/// # Ok::<(), opencl_rt::Error>(())
/// ```
pub struct ViewMut<'a, T> {
    region: Region<'a>,
    /// For one of several parts, what its commands go through. Being a second owner of
    /// the allocation also tells a map that the other parts may be in use.
    owner: Option<MemObject>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T> View<'a, T> {
    pub(crate) fn new(region: Region<'a>) -> Self {
        Self(region, PhantomData)
    }
}

impl<'a, T> ViewMut<'a, T> {
    pub(crate) fn new(region: Region<'a>) -> Self {
        Self {
            region,
            owner: None,
            borrow: PhantomData,
        }
    }

    /// One of several parts of some memory. With a sub-buffer of its own, its commands can
    /// run beside those of the others.
    pub(super) fn part(region: Region<'a>) -> Self {
        let driver = &region.storage.allocator.driver;
        let gains = driver.has_several_queues()
            && region.as_span().is_some_and(|span| span.size > 0)
            && region.suits_sub_buffer();
        let sub_buffer = gains.then(|| {
            limit_kept_sub_buffers(region.storage);
            // Without one the part still works, and a launch reports why there is none.
            MemObject::for_region("Buffer::split_at_mut", region).ok()
        });
        Self {
            owner: Some(sub_buffer.flatten().unwrap_or_else(|| region.owner())),
            ..Self::new(region)
        }
    }
}

impl<T> AsRegion for View<'_, T> {
    fn region(&self) -> Region<'_> {
        self.0
    }
}

impl<T> AsRegion for ViewMut<'_, T> {
    fn region(&self) -> Region<'_> {
        let owners = self.owner.as_ref().map(|owner| owner.sub_buffer.as_ref());
        Region {
            sub_buffer: owners.unwrap_or(self.region.sub_buffer),
            ..self.region
        }
    }
}

macro_rules! view {
    ($name:ident) => {
        impl<T: Pod> $name<'_, T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.region().grid.len()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        impl<T: Pod> Memory for $name<'_, T> {
            type Element = T;
        }

        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("size", &self.region().grid.size)
                    .finish_non_exhaustive()
            }
        }
    };
}

view!(View);
view!(ViewMut);

impl<T: Pod> MemoryMut for ViewMut<'_, T> {}

impl<'a, T: Pod> View<'a, T> {
    /// A range of the elements. Fails if it is out of range.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice("View::slice", range).map(Self::new)
    }

    /// Slices of `len` elements each; the last may have fewer. Fails if `len` is 0.
    pub fn chunks(&self, len: usize) -> Result<impl ExactSizeIterator<Item = Self> + use<'a, T>> {
        Ok(self.0.chunks("View::chunks", len)?.map(Self::new))
    }

    /// The same bytes as another type. Fails unless they make a whole number of those.
    pub fn cast<U: Pod>(&self) -> Result<View<'a, U>> {
        self.0.cast("View::cast", size_of::<U>()).map(View::new)
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    /// The same bytes as another type. Fails unless they make a whole number of those.
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>> {
        Ok(ViewMut {
            owner: self.owner,
            ..ViewMut::new(self.region.cast("ViewMut::cast", size_of::<U>())?)
        })
    }
}

/// The ranges of memory that can be written.
macro_rules! sliceable {
    ($type:ty, $name:expr) => {
        impl<T: Pod> $type {
            /// A range of the elements, for a queue or a kernel to read. Fails if it is out of range.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
                let part = self.region().slice(concat!($name, "::slice"), range);
                part.map(View::new)
            }

            /// A range of the elements, for a queue or a kernel to write. Fails if it is out of range.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
                let part = self.region().slice(concat!($name, "::slice_mut"), range);
                part.map(ViewMut::new)
            }
        }
    };
}

/// The ways to divide memory that can be written.
macro_rules! divisible {
    ($type:ty, $name:expr) => {
        impl<T: Pod> $type {
            /// The elements before `mid`, and those from it on.
            ///
            /// Commands on the two can run at the same time, on queues that exist by now, if each
            /// starts where a [sub-buffer](crate::Buffer::sub_buffer) could. Otherwise they may take
            /// turns.
            ///
            /// ```
            /// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
            /// let mut buffer = queue.upload(&[1, 2, 3, 4])?;
            /// let (front, mut back) = buffer.split_at_mut(2)?;
            /// queue.copy(&front, &mut back)?;
            /// assert_eq!(queue.download(&buffer)?, [1, 2, 1, 2]);
            /// # Ok::<(), opencl_rt::Error>(())
            /// ```
            pub fn split_at_mut(&mut self, mid: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
                let (call, all) = (concat!($name, "::split_at_mut"), self.region());
                let (front, back) = (all.slice(call, ..mid)?, all.slice(call, mid..)?);
                Ok((ViewMut::part(front), ViewMut::part(back)))
            }

            /// Slices of `len` elements each; the last may have fewer. Fails if `len` is 0.
            pub fn chunks(&self, len: usize) -> Result<impl ExactSizeIterator<Item = View<'_, T>>> {
                let chunks = self.region().chunks(concat!($name, "::chunks"), len)?;
                Ok(chunks.map(View::new))
            }

            /// As [`chunks`](Self::chunks), to write. They run as those of
            /// [`split_at_mut`](Self::split_at_mut) do.
            pub fn chunks_mut(
                &mut self,
                len: usize,
            ) -> Result<impl ExactSizeIterator<Item = ViewMut<'_, T>>> {
                let chunks = self.region().chunks(concat!($name, "::chunks_mut"), len)?;
                Ok(chunks.map(ViewMut::part))
            }
        }
    };
}

sliceable!(ViewMut<'_, T>, "ViewMut");
divisible!(ViewMut<'_, T>, "ViewMut");

/// What every owner of typed elements has. With `linear`, also its ranges.
macro_rules! memory_object {
    ($name:ident<$bound:ident>) => {
        impl<T: $bound> $name<T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.region().grid.len()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The context that the memory belongs to.
            pub fn context(&self) -> &super::Context {
                &self.context
            }
        }

        impl<T: $bound> super::Memory for $name<T> {
            type Element = T;
        }

        impl<T: $bound> super::MemoryMut for $name<T> {}

        impl<T: $bound> std::fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let name = format!("{}<{}>", stringify!($name), std::any::type_name::<T>());
                f.debug_struct(&name)
                    .field("len", &self.len())
                    .finish_non_exhaustive()
            }
        }
    };
    (linear $name:ident) => {
        memory_object!($name<Pod>);
        sliceable!($name<T>, stringify!($name));

        impl<T> AsRegion for $name<T> {
            #[inline]
            fn region(&self) -> Region<'_> {
                self.object.region(size_of::<T>(), [self.len, 1, 1])
            }
        }

        impl<T: Pod> $name<T> {
            pub(super) fn new(context: &Context, object: MemObject, len: usize) -> Self {
                Self {
                    object,
                    len,
                    context: context.clone(),
                    element: PhantomData,
                }
            }
        }
    };
}

pub(super) use {divisible, memory_object, sliceable};
