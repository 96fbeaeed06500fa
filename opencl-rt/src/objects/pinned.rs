//! Host memory that the device can reach directly.

use std::alloc::Layout;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::Context;
use crate::alloc::HostBlock;
use crate::driver::FastPath;
use crate::error::{Error, Result};

/// A host array that a discrete GPU transfers at the full speed of its bus. It derefs to a slice,
/// so every method that takes one takes this.
///
/// Making one is slow and the system has a limited amount, so keep and reuse it. With
/// [`Queue::write_async`](crate::Queue::write_async) its transfers overlap with kernels.
///
/// ```
/// use opencl_rt::Pinned;
/// # let context = opencl_rt::Context::new(&opencl_rt::Device::best()?)?;
/// # let queue = context.queue()?;
///
/// let mut host = Pinned::zeros(&context, 1024)?;
/// host[3] = 0.5f32;
/// let buffer = queue.upload(&host)?;
/// assert_eq!(queue.download(&buffer)?[3], 0.5);
/// # Ok::<(), opencl_rt::Error>(())
/// ```
pub struct Pinned<T> {
    pub(super) block: HostBlock,
    len: usize,
    element: PhantomData<T>,
}

fn allocate(context: &Context, layout: Layout) -> Result<HostBlock> {
    const CALL: &str = "Pinned::zeros";
    if layout.size() == 0 || !context.uses(FastPath::Pinned) {
        return HostBlock::ordinary(CALL, layout);
    }
    let allocator = context.allocator();
    allocator.trim_on_failure(|| allocator.pinned(CALL, layout))
}

impl<T: Pod> Pinned<T> {
    /// A new array of `len` zeroed elements, for transfers in `context`.
    #[doc(alias = "CL_MEM_ALLOC_HOST_PTR")]
    pub fn zeros(context: &Context, len: usize) -> Result<Self> {
        let layout = Layout::array::<T>(len);
        let layout = layout.map_err(|_| Error::too_large("Pinned::zeros", len, size_of::<T>()))?;
        Ok(Self {
            block: allocate(context, layout)?,
            len,
            element: PhantomData,
        })
    }
}

impl<T: Pod> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the block holds `len` aligned elements, and any bytes are a valid `T`.
        unsafe { std::slice::from_raw_parts(self.block.bytes().cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.block.bytes().cast(), self.len) }
    }
}

impl<T: Pod> AsRef<[T]> for Pinned<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Pod> AsMut<[T]> for Pinned<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
