//! Host memory that the device can reach directly.

use std::alloc::Layout;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::Context;
use super::map::host_slice;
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

host_slice!(unsafe impl mut for Pinned<T>, |pinned| (pinned.block.bytes(), pinned.len));
