//! Memory: allocating it, keeping it for reuse, and naming parts of it.

mod chunks;
mod grid;
mod host_block;
mod image;
mod pool;
mod region;
mod storage;
mod sub_buffers;

use std::ptr;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;

use chunks::Chunks;
pub(crate) use chunks::{CHUNK, Chunk};
pub(crate) use grid::Grid;
pub(crate) use host_block::{HostBlock, is_pinned};
pub use image::ImageShape;
pub(crate) use image::{ImageLayout, supported_formats};
use pool::Pool;
pub(crate) use region::{AsRegion, MemObject, Region, whole_elements};
pub(crate) use storage::{Backing, Copied, DriverMapping, Storage, SvmPointer, Usage};
pub(crate) use sub_buffers::SubBuffer;

use crate::device::{Capability, SvmKind};
use crate::driver::Driver;
use crate::error::{During, Error, Result, non_null};
use crate::sys::api::{MemFlags, info};
use crate::sys::{self, api};
use crate::timeline::Timeline;

/// Makes a context's memory, and keeps what may be used again.
pub(crate) struct Allocator {
    pool: Pool,
    pub(crate) chunks: Chunks,
    /// Maps and unmaps pinned memory, and does nothing else, so it never has to wait.
    pinning_queue: OnceLock<api::CommandQueue>,
    pub(crate) driver: Arc<Driver>,
}

impl Allocator {
    pub(crate) fn new(
        driver: Driver,
        pool_limit: Option<usize>,
        staging_threshold: Option<usize>,
    ) -> Self {
        Self {
            pool: Pool::new(&driver, pool_limit),
            chunks: Chunks::new(staging_threshold),
            pinning_queue: OnceLock::new(),
            driver: Arc::new(driver),
        }
    }

    /// Gives the pool's and staging's memory back to the driver, and returns its size.
    pub(crate) fn trim(&self) -> usize {
        self.pool.clear() + self.chunks.trim()
    }

    /// Runs `allocate`, and if memory has run out, once more after a trim. Some drivers allocate
    /// only at the first use, so `allocate` should include the first command.
    pub(crate) fn trim_on_failure<T>(&self, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
        let is_exhausted = |error: &Error| {
            matches!(error, Error::OutOfMemory { .. })
                || error.code() == Some(sys::CL_OUT_OF_RESOURCES)
        };
        match allocate() {
            Err(error) if is_exhausted(&error) && self.trim() > 0 => allocate(),
            other => other,
        }
    }

    /// A buffer with arbitrary contents. The next command on it must overwrite them all, and go to
    /// `timeline`.
    pub(crate) fn buffer(
        self: &Arc<Self>,
        call: &'static str,
        timeline: &Arc<Timeline>,
        bytes: usize,
    ) -> Result<MemObject> {
        if bytes == 0 {
            return Ok(self.object(Backing::Empty, 0));
        }
        let (mem, capacity) = match self.pool.take(timeline, bytes) {
            (Some(mem), capacity) => (mem, capacity),
            (None, capacity) => {
                fits(call, timeline, bytes)?;
                let (context, flags) = (&self.driver.raw, MemFlags::READ_WRITE | self.eager_flag());
                // SAFETY: there is no host pointer, and the caller overwrites the contents.
                let mem = unsafe {
                    api::create_buffer_unchecked(context, flags, capacity, ptr::null_mut())
                };
                let mem = mem.during(call, &format_args!("a buffer of {bytes} bytes"))?;
                (mem, capacity)
            }
        };
        let mut storage = Storage::new(self.clone(), Backing::Buffer(mem), bytes);
        storage.make_poolable(capacity);
        Ok(MemObject::whole(Arc::new(storage)))
    }

    /// An image with arbitrary contents, which the caller must overwrite.
    pub(crate) fn image(
        self: &Arc<Self>,
        call: &'static str,
        timeline: &Timeline,
        layout: ImageLayout,
        pixel: usize,
    ) -> Result<MemObject> {
        let bytes = layout.byte_len(call, pixel)?;
        fits(call, timeline, bytes)?;
        let (context, format, shape) = (&self.driver.raw, &layout.format, layout.shape);
        let (flags, host) = (layout.kernel_access | self.eager_flag(), ptr::null_mut());
        // SAFETY: there is no host pointer, and the caller overwrites the contents.
        let mem = unsafe {
            api::create_image_unchecked(context, flags, format, &shape.description(), host)
        };
        let mem = mem.during(call, &format_args!("an image of {shape:?}"))?;
        Ok(self.object(Backing::Image(mem, layout), bytes))
    }

    /// Shared virtual memory with arbitrary contents, which the caller must overwrite.
    pub(crate) fn svm(
        self: &Arc<Self>,
        call: &'static str,
        timeline: &Timeline,
        kind: SvmKind,
        bytes: usize,
    ) -> Result<MemObject> {
        self.driver.require(call, Capability::Svm(kind))?;
        if bytes == 0 {
            return Ok(self.object(Backing::Empty, 0));
        }
        fits(call, timeline, bytes)?;
        // The default alignment suits every OpenCL C type. A map copes with a stricter one.
        let attempt = || api::svm_alloc(&self.driver.raw, kind.flags(), bytes, 0);
        // NVIDIA's driver has returned null for 16 bytes, with other threads at work.
        let pointer = attempt().or_else(|_| attempt()).or_else(|_| attempt());
        let pointer = pointer.map_err(|cause| Error::OutOfMemory {
            call,
            object: format!("{bytes} bytes of shared virtual memory"),
            cause: Some(cause),
        })?;
        Ok(self.object(Backing::Svm(SvmPointer(pointer), kind), bytes))
    }

    /// Wraps memory of this context that has no command in flight.
    pub(crate) fn object(self: &Arc<Self>, backing: Backing, bytes: usize) -> MemObject {
        MemObject::whole(Arc::new(Storage::new(self.clone(), backing, bytes)))
    }

    /// Takes over a C handle of a buffer, which may lie in host memory or in another buffer.
    ///
    /// # Safety
    ///
    /// As for [`Self::adopt`].
    pub(crate) unsafe fn adopt_buffer(
        self: &Arc<Self>,
        call: &'static str,
        raw: sys::cl_mem,
    ) -> Result<MemObject> {
        // SAFETY: the caller's promise is the same.
        let (mem, kind, bytes) = unsafe { self.adopt(call, raw)? };
        if kind != api::MemObjectType::BUFFER {
            let reason = format!("the object is {kind:?}, not a buffer");
            return Err(Error::invalid(call, reason));
        }
        let host = api::get_mem_object_info(&mem, info::MEM_HOST_PTR);
        let host = host.during(call, &"the buffer")?.addr();
        let is_aligned =
            (self.driver.limits.iter()).all(|limits| host.is_multiple_of(limits.sub_buffer_align));
        // Intel's runtime cannot give a parent whose own handles are gone.
        let parent = api::get_mem_object_info(&mem, info::MEM_ASSOCIATED_MEMOBJECT);
        let is_sub_buffer = !matches!(parent, Ok(None));
        let mut storage = Storage::new(self.clone(), Backing::Buffer(mem), bytes);
        (storage.is_sub_buffer, storage.is_misaligned) = (is_sub_buffer, !is_aligned);
        let policy = &self.driver.policy;
        if policy.copies_unaligned_host_memory && !is_aligned
            || policy.passes_slices_as_copies && is_sub_buffer
        {
            storage.copied_for_kernels = Copied::All;
        } else if is_sub_buffer {
            storage.copied_for_kernels = Copied::Parts;
        }
        storage.show_to_c();
        Ok(MemObject::whole(Arc::new(storage)))
    }

    /// Takes over a C handle of this context, and returns it with its type and size.
    ///
    /// # Safety
    ///
    /// `raw` is null or a valid memory object whose reference the caller gives up.
    pub(crate) unsafe fn adopt(
        &self,
        call: &'static str,
        raw: sys::cl_mem,
    ) -> Result<(api::Mem, api::MemObjectType, usize)> {
        // SAFETY: the caller vouches for the handle.
        let mem = unsafe { api::Mem::from_raw(non_null(call, raw)?) };
        let object = &"the memory object";
        let owner = api::get_mem_object_info(&mem, info::MEM_CONTEXT).during(call, object)?;
        self.driver.owns(call, object, owner.as_raw())?;
        let kind = api::get_mem_object_info(&mem, info::MEM_TYPE).during(call, object)?;
        let bytes = api::get_mem_object_info(&mem, info::MEM_SIZE).during(call, object)?;
        Ok((mem, kind, bytes))
    }

    /// The flag that makes a driver allocate at once, if it would otherwise do so later and abort
    /// on failure. The flag means host memory, which is where such a device's memory is anyway.
    fn eager_flag(&self) -> MemFlags {
        let on_host = self
            .driver
            .limits
            .iter()
            .all(|limits| limits.shares_host_memory);
        match on_host && self.driver.policy.allocates_eagerly {
            true => MemFlags::ALLOC_HOST_PTR,
            false => MemFlags::empty(),
        }
    }
}

/// Refuses what the device cannot hold. Some drivers would accept it and fail much later.
fn fits(call: &'static str, timeline: &Timeline, bytes: usize) -> Result<()> {
    let limit = timeline.limits().global_memory;
    if bytes as u64 <= limit {
        return Ok(());
    }
    Err(Error::OutOfMemory {
        call,
        object: format!("{bytes} bytes on a device that has {limit}"),
        cause: None,
    })
}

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
