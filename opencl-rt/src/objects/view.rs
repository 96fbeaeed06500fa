//! What a queue's methods accept: memory objects and parts of them.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use crate::alloc::{AsRegion, MemObject, Region};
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
    /// For one of several parts of a buffer, what its commands go through. Being a second owner of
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

    /// One of several parts of the buffer `whole`. With a sub-buffer of its own, its commands can
    /// run beside those of the others.
    pub(super) fn part(whole: &MemObject, region: Region<'a>) -> Self {
        let driver = &region.storage.allocator.driver;
        let gains =
            driver.has_several_queues() && region.suits_sub_buffer() && !region.bytes().is_empty();
        let sub_buffer = gains.then(|| {
            limit_kept_sub_buffers(region.storage);
            // Without one the part still works, and a launch reports why there is none.
            MemObject::for_region("Buffer::split_at_mut", region).ok()
        });
        Self {
            owner: Some(sub_buffer.flatten().unwrap_or_else(|| whole.clone())),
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

            /// A range of the elements, for a queue or a kernel to read. Fails if it is out of range.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
                self.part(concat!(stringify!($name), "::slice"), range)
                    .map(View::new)
            }

            /// A range of the elements, for a queue or a kernel to write. Fails if it is out of range.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
                self.part(concat!(stringify!($name), "::slice_mut"), range)
                    .map(ViewMut::new)
            }

            #[inline]
            pub(super) fn part(
                &self,
                call: &'static str,
                range: impl RangeBounds<usize>,
            ) -> Result<Region<'_>> {
                let bounds = (range.start_bound().cloned(), range.end_bound().cloned());
                Ok(self.region().with(self.region().grid.slice(call, bounds)?))
            }
        }
    };
}

pub(super) use memory_object;
