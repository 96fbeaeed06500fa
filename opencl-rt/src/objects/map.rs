//! Device memory as a host slice.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use crate::error::Result;
use crate::transfer::Mapping;

/// The guard of [`Queue::map`](crate::Queue::map). It derefs to a slice.
pub struct Map<'a, T>(pub(super) Mapping<'a>, pub(super) PhantomData<&'a [T]>);

/// The guard of [`Queue::map_mut`](crate::Queue::map_mut). It derefs to a mutable slice.
pub struct MapMut<'a, T>(pub(super) Mapping<'a>, pub(super) PhantomData<&'a mut [T]>);

macro_rules! guard {
    ($name:ident) => {
        impl<T: Pod> $name<'_, T> {
            /// Ends the map as dropping does, but reports an error. After a drop that fails, the
            /// queue fails instead.
            #[doc(alias = "clEnqueueUnmapMemObject")]
            pub fn unmap(mut self) -> Result<()> {
                self.0.end()
            }
        }

        impl<T: Pod> Deref for $name<'_, T> {
            type Target = [T];

            fn deref(&self) -> &[T] {
                // SAFETY: the mapping has this many aligned elements, and its borrow keeps writers away.
                unsafe { std::slice::from_raw_parts(self.0.start.cast(), self.0.region.len()) }
            }
        }

        impl<T: Pod> AsRef<[T]> for $name<'_, T> {
            fn as_ref(&self) -> &[T] {
                self
            }
        }

        impl<T: Pod + fmt::Debug> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}

guard!(Map);
guard!(MapMut);

impl<T: Pod> DerefMut for MapMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow keeps readers away too.
        unsafe { std::slice::from_raw_parts_mut(self.0.start.cast(), self.0.region.len()) }
    }
}

impl<T: Pod> AsMut<[T]> for MapMut<'_, T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}
