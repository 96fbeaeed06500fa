//! Memory that kernels use, and pinned memory on the host.

mod buffer;
mod gl;
mod grid;
mod image;
mod map;
mod pinned;
mod pipe;
mod pixel;
mod pool;
mod storage;
mod svm;
mod view;

pub use buffer::Buffer;
pub(crate) use buffer::Bytes;
pub use gl::GlGuard;
pub(crate) use grid::Grid;
pub use image::{Image, ImageShape};
pub use map::{Map, MapMut};
pub use pinned::Pinned;
pub(crate) use pinned::{Block, is_pinned};
pub use pipe::Pipe;
pub use pixel::Pixel;
pub(crate) use pool::Pool;
pub(crate) use storage::{Backing, Storage};
pub use svm::{Svm, SvmKind};
pub use view::{Memory, MemoryMut, View, ViewMut};
pub(crate) use view::{Place, Sealed};

use crate::{Error, Pod, Result};

/// The size of `len` elements, if a slice of them can exist.
pub(crate) fn byte_len(call: &'static str, len: usize, element: usize) -> Result<usize> {
    let bytes = len
        .checked_mul(element)
        .filter(|&bytes| bytes <= isize::MAX as usize);
    bytes.ok_or_else(|| Error::too_large(call, len, element))
}

/// A zeroed vector, or an error where `vec!` would abort.
pub(crate) fn zeroed_vec<T: Pod>(call: &'static str, len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::too_large(call, len, size_of::<T>()))
}
