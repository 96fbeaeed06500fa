//! Typed buffers.

use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};

use bytemuck::Pod;

use super::view::{divisible, memory_object, sliceable};
use super::{Context, View, ViewMut};
use crate::alloc::{AsRegion, MemObject, Region, whole_elements};
use crate::error::Result;
use crate::submit::limit_kept_sub_buffers;
use crate::sys;

/// An array in device memory. Make one with [`Queue::upload`](crate::Queue::upload) or
/// [`Queue::zeros`](crate::Queue::zeros).
///
/// ```
/// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
/// let source = queue.upload(&[1u32, 2, 3])?;
/// let mut target = queue.zeros(5)?;
/// queue.copy(&source, &mut target.slice_mut(2..)?)?;
/// assert_eq!(queue.download(&target)?, [0, 0, 1, 2, 3]);
/// # Ok::<(), opencl_rt::Error>(())
/// ```
///
/// A kernel can write any bits, so elements are [`Pod`]: no `bool`, pointer or padded struct.
///
/// ```compile_fail,E0277
/// fn make(queue: &opencl_rt::Queue) { queue.zeros::<bool>(1); }
/// ```
/// ```compile_fail,E0277
/// fn make(queue: &opencl_rt::Queue) { queue.zeros::<Box<u8>>(1); }
/// ```
/// ```compile_fail,E0277
/// fn make(queue: &opencl_rt::Queue) { queue.zeros::<(u8, u32)>(1); }
/// ```
pub struct Buffer<T> {
    pub(super) object: MemObject,
    len: usize,
    context: Context,
    element: PhantomData<T>,
}

memory_object!(linear Buffer);
divisible!(Buffer<T>, "Buffer");

impl<T: Pod> Buffer<T> {
    /// # Safety
    ///
    /// As for [`Self::from_raw`].
    pub(super) unsafe fn adopt(
        call: &'static str,
        context: &Context,
        raw: sys::cl_mem,
    ) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        let object = unsafe { context.allocator().adopt_buffer(call, raw)? };
        let len = whole_elements(call, object.storage.bytes, size_of::<T>())?;
        Ok(Self::new(context, object, len))
    }

    /// A box of the buffer, read as an array of `shape` with 1 to 3 dimensions, x first.
    #[doc(alias = "clEnqueueReadBufferRect")]
    pub fn rect<const N: usize>(
        &self,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<View<'_, T>> {
        self.crop("Buffer::rect", &shape, &ranges).map(View::new)
    }

    /// As [`rect`](Self::rect), for a queue to write.
    #[doc(alias = "clEnqueueWriteBufferRect", alias = "clEnqueueCopyBufferRect")]
    pub fn rect_mut<const N: usize>(
        &mut self,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<ViewMut<'_, T>> {
        self.crop("Buffer::rect_mut", &shape, &ranges)
            .map(ViewMut::new)
    }

    fn crop(
        &self,
        call: &'static str,
        shape: &[usize],
        ranges: &[Range<usize>],
    ) -> Result<Region<'_>> {
        let all = self.region();
        Ok(all.with(all.grid.rect(call, shape, ranges)?))
    }

    /// A buffer that shares a range of this one's memory. Unlike a [`slice`](Self::slice), it keeps
    /// that alive. Commands on sub-buffers that do not overlap can run at the same time, on
    /// different queues.
    ///
    /// The range must start at a multiple of
    /// [`DEVICE_MEM_BASE_ADDR_ALIGN`](crate::info::DEVICE_MEM_BASE_ADDR_ALIGN) bits, counted
    /// from the start of the allocation. `sub_buffer(..)` gives a second owner of the whole.
    #[doc(alias = "clCreateSubBuffer")]
    pub fn sub_buffer(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        const CALL: &str = "Buffer::sub_buffer";
        let part = self.region().slice(CALL, range)?;
        limit_kept_sub_buffers(part.storage);
        let object = MemObject::part_of(CALL, part.storage, part.bytes())?;
        Ok(Self::new(&self.context, object, part.len()))
    }

    /// A buffer that shares this one's memory and reads it as another type. Fails unless the bytes
    /// make a whole number of those.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        let len = whole_elements("Buffer::cast", self.object.range().len(), size_of::<U>())?;
        Ok(Buffer::new(&self.context, self.object.clone(), len))
    }

    /// The C handle, valid while this buffer lives; null if it has no bytes. The memory will not
    /// enter the pool, so C code may retain it.
    ///
    /// If the [pool](crate::FastPath::Pool) gave this buffer a larger allocation, the handle is a
    /// sub-buffer of the right size, which cannot be divided further. After this call, the
    /// context's new buffers all have exact sizes.
    pub fn as_raw(&self) -> sys::cl_mem {
        self.object.lend_raw()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid memory object whose reference the caller gives
    /// up. Its contents are initialised. Whoever else reaches the same memory, be it C code, a host
    /// pointer or another `Buffer`, does not use it while this one's commands or maps do.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::adopt("Buffer::from_raw", context, raw) }
    }
}
