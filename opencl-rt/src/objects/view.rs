//! What a queue's methods accept: memory objects and parts of them.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use crate::alloc::Region;

pub trait Sealed {
    #[doc(hidden)]
    fn region(&self) -> Region<'_>;
}

/// What a [`Queue`](crate::Queue) can read: a [`Buffer`](crate::Buffer), an
/// [`Image`](crate::Image), an [`Svm`](crate::Svm), or a [`View`] or [`ViewMut`] of one.
///
/// To the host, all of them are a packed sequence of elements in which x runs fastest, then y,
/// then z. The trait is sealed.
pub trait Memory: Sealed {
    /// The type of the elements.
    type Element: Pod;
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
pub struct ViewMut<'a, T>(Region<'a>, PhantomData<&'a mut [T]>);

macro_rules! view {
    ($name:ident) => {
        impl<'a, T: Pod> $name<'a, T> {
            pub(super) fn new(region: Region<'a>) -> Self {
                Self(region, PhantomData)
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.0.grid.len()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        impl<T> Sealed for $name<'_, T> {
            fn region(&self) -> Region<'_> {
                self.0
            }
        }

        impl<T: Pod> Memory for $name<'_, T> {
            type Element = T;
        }

        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("size", &self.0.grid.size)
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

        impl<T: Pod> $name<T> {
            /// A range of the elements, for a queue to read. Fails if it is out of range.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
                self.part(concat!(stringify!($name), "::slice"), range)
                    .map(View::new)
            }

            /// A range of the elements, for a queue to write. Fails if it is out of range.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
                self.part(concat!(stringify!($name), "::slice_mut"), range)
                    .map(ViewMut::new)
            }

            #[inline]
            fn part(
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
