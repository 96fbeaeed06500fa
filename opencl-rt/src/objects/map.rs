//! Device memory as a host slice.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::error::Result;
use crate::transfer::Mapping;

/// The guard of [`Queue::map`](crate::Queue::map). It derefs to a slice.
pub struct Map<'a, T>(pub(super) Mapping<'a>, pub(super) PhantomData<&'a [T]>);

/// The guard of [`Queue::map_mut`](crate::Queue::map_mut). It derefs to a mutable slice.
pub struct MapMut<'a, T>(pub(super) Mapping<'a>, pub(super) PhantomData<&'a mut [T]>);

/// Makes a type stand for a slice of `T`, which with `mut` can be written too. The invoker promises
/// that the start and the length are those of aligned elements that the value has borrowed or owns.
macro_rules! host_slice {
    (unsafe impl for $type:ty, |$this:ident| ($start:expr, $len:expr)) => {
        impl<T: Pod> std::ops::Deref for $type {
            type Target = [T];

            fn deref(&self) -> &[T] {
                let $this = self;
                // SAFETY: the invoker vouches for the elements, and any bytes are a valid `T`.
                unsafe { std::slice::from_raw_parts($start.cast(), $len) }
            }
        }

        impl<T: Pod> AsRef<[T]> for $type {
            fn as_ref(&self) -> &[T] {
                self
            }
        }

        impl<T: Pod + std::fmt::Debug> std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }
    };
    (unsafe impl mut for $type:ty, |$this:ident| ($start:expr, $len:expr)) => {
        host_slice!(unsafe impl for $type, |$this| ($start, $len));

        impl<T: Pod> std::ops::DerefMut for $type {
            fn deref_mut(&mut self) -> &mut [T] {
                let $this = self;
                // SAFETY: as in `deref`, and the borrow is exclusive.
                unsafe { std::slice::from_raw_parts_mut($start.cast(), $len) }
            }
        }

        impl<T: Pod> AsMut<[T]> for $type {
            fn as_mut(&mut self) -> &mut [T] {
                self
            }
        }
    };
}
pub(super) use host_slice;

// A mapping's borrow keeps writers away, and with `MapMut` readers too.
host_slice!(unsafe impl for Map<'_, T>, |map| (map.0.start, map.0.region.len()));
host_slice!(unsafe impl mut for MapMut<'_, T>, |map| (map.0.start, map.0.region.len()));

macro_rules! guards {
    ($($name:ident),*) => {$(
        impl<T: Pod> $name<'_, T> {
            /// Ends the map as dropping does, but reports an error. After a drop that fails, the
            /// queue fails instead.
            #[doc(alias = "clEnqueueUnmapMemObject")]
            pub fn unmap(mut self) -> Result<()> {
                self.0.end()
            }
        }
    )*};
}
guards!(Map, MapMut);
