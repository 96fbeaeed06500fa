//! Typed buffers.

use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use super::storage::unique_id;
use super::view::memory_object;
use super::{Backing, Grid, Place, Sealed, Storage, View, ViewMut, byte_len};
use crate::error::During;
use crate::sys::{self, api};
use crate::{Context, Error, Pod, Queue, Result, info};

/// An array in device memory. Make one with [`Queue::upload`] or [`Queue::zeros`].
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
    pub(crate) bytes: Bytes,
    element: PhantomData<T>,
}

/// A buffer with its element type erased.
pub struct Bytes {
    /// The object of a proper sub-buffer, for kernels. Transfers address the allocation itself.
    part: Option<api::Mem>,
    pub(crate) storage: Arc<Storage>,
    pub(crate) range: Range<usize>,
    len: usize,
    /// Identifies the object that kernels get.
    pub(crate) id: u64,
}

impl Bytes {
    pub(super) fn whole(storage: Arc<Storage>, len: usize) -> Self {
        Self {
            part: None,
            range: 0..storage.bytes,
            len,
            id: storage.id,
            storage,
        }
    }

    /// A new buffer whose every byte `initialise` writes.
    pub(crate) fn new(
        call: &'static str,
        queue: &Queue,
        (len, element): (usize, usize),
        initialise: &dyn Fn(Place<'_>) -> Result<()>,
    ) -> Result<Self> {
        let bytes = byte_len(call, len, element)?;
        // Some drivers allocate at the first use, so that is part of the attempt.
        queue.context.allocating(|| {
            let buffer = Self::whole(Storage::buffer(call, queue, bytes)?, len);
            initialise(buffer.place(element))?;
            Ok(buffer)
        })
    }

    /// # Safety
    ///
    /// As for [`Buffer::from_raw`].
    pub(super) unsafe fn adopt(
        call: &'static str,
        context: &Context,
        raw: sys::cl_mem,
        element: usize,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let (mem, kind, bytes) = unsafe { Storage::adopt(call, context, raw)? };
        if kind != api::MemObjectType::BUFFER {
            return Err(Error::invalid(
                call,
                format!("the object is {kind:?}, not a buffer"),
            ));
        }
        let len = whole_elements(call, bytes, element)?;
        Ok(Self::whole(
            Storage::new(context, Backing::Buffer(mem), bytes),
            len,
        ))
    }

    #[inline]
    pub(crate) fn place(&self, element: usize) -> Place<'_> {
        Place {
            storage: &self.storage,
            grid: Grid::line(element, self.range.start, self.len),
        }
    }

    /// What a kernel gets; nothing for an empty buffer.
    #[inline]
    pub(crate) fn mem(&self) -> Option<&api::Mem> {
        self.part.as_ref().or(self.storage.mem())
    }

    fn sub_buffer(call: &'static str, Place { storage, grid }: Place<'_>) -> Result<Self> {
        let (range, len) = (grid.span(), grid.len());
        let Some(mem) = storage.mem().filter(|_| !range.is_empty()) else {
            return Ok(Self::whole(
                Storage::new(&storage.context, Backing::Empty, 0),
                len,
            ));
        };
        if range.len() == storage.bytes {
            return Ok(Self::whole(storage.clone(), len));
        }
        for device in storage.context.devices() {
            let align = (device.info(info::DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8).max(1);
            if range.start % align != 0 {
                let reason = format!(
                    "the range starts at byte {}, but {device:?} needs a multiple of {align}",
                    range.start
                );
                return Err(Error::invalid(call, reason));
            }
        }
        let region = api::BufferRegion {
            origin: range.start,
            size: range.len(),
        };
        let part =
            api::create_sub_buffer(mem, api::MemFlags::empty(), region).during(call, storage)?;
        Ok(Self {
            part: Some(part),
            storage: storage.clone(),
            range,
            len,
            id: unique_id(),
        })
    }
}

fn whole_elements(call: &'static str, bytes: usize, element: usize) -> Result<usize> {
    match bytes.checked_rem(element) {
        Some(0) => Ok(bytes / element),
        _ => Err(Error::invalid(
            call,
            format!("{bytes} bytes do not divide into elements of {element}"),
        )),
    }
}

impl Queue {
    /// A new buffer of `len` zeroed elements. Does not wait.
    #[doc(alias = "clCreateBuffer")]
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        const CALL: &str = "Queue::zeros";
        let zero = |place: Place<'_>| self.fill_place(CALL, place, &[0]);
        Bytes::new(CALL, self, (len, size_of::<T>()), &zero).map(Buffer::new)
    }

    /// A new buffer that holds a copy of `data`. Waits as [`write`](Self::write) does.
    #[doc(alias = "clCreateBuffer")]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        const CALL: &str = "Queue::upload";
        let write = |place: Place<'_>| self.write_place(CALL, place, crate::transfer::bytes(data));
        Bytes::new(CALL, self, (data.len(), size_of::<T>()), &write).map(Buffer::new)
    }
}

memory_object!(linear Buffer);

impl<T: Pod> Buffer<T> {
    pub(super) fn new(bytes: Bytes) -> Self {
        Self {
            bytes,
            element: PhantomData,
        }
    }

    /// A box of the buffer, read as an array of `shape` with 1 to 3 dimensions, x first.
    #[doc(alias = "clEnqueueReadBufferRect")]
    pub fn rect<const N: usize>(
        &self,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<View<'_, T>> {
        let place = self.place();
        Ok(View::new(place.with(place.grid.rect(
            "Buffer::rect",
            &shape,
            &ranges,
        )?)))
    }

    /// As [`rect`](Self::rect), for a queue to write.
    #[doc(alias = "clEnqueueWriteBufferRect", alias = "clEnqueueCopyBufferRect")]
    pub fn rect_mut<const N: usize>(
        &mut self,
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<ViewMut<'_, T>> {
        let place = self.place();
        Ok(ViewMut::new(place.with(place.grid.rect(
            "Buffer::rect_mut",
            &shape,
            &ranges,
        )?)))
    }

    /// A buffer that shares a range of this one's memory, and keeps it alive. Unlike a
    /// [`slice`](Self::slice), it can be a kernel's argument.
    ///
    /// The range must start at a multiple of [`info::DEVICE_MEM_BASE_ADDR_ALIGN`] bits, counted
    /// from the start of the allocation. `sub_buffer(..)` gives a second owner of the whole.
    #[doc(alias = "clCreateSubBuffer")]
    pub fn sub_buffer(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        const CALL: &str = "Buffer::sub_buffer";
        Bytes::sub_buffer(CALL, self.part(CALL, range)?).map(Self::new)
    }

    /// A buffer that shares this one's memory and reads it as another type. Fails unless the bytes
    /// make a whole number of those.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        let Bytes {
            part,
            storage,
            range,
            id,
            ..
        } = &self.bytes;
        let len = whole_elements("Buffer::cast", range.len(), size_of::<U>())?;
        let (part, storage, range) = (part.clone(), storage.clone(), range.clone());
        Ok(Buffer::new(Bytes {
            part,
            storage,
            range,
            len,
            id: *id,
        }))
    }

    /// The C handle, valid while this buffer lives; null if it has no bytes. The memory will not
    /// enter the pool, so C code may retain it.
    pub fn as_raw(&self) -> sys::cl_mem {
        let whole = self.bytes.storage.raw_mem();
        self.bytes.part.as_ref().map_or(whole, api::Mem::as_raw)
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
        unsafe { Bytes::adopt("Buffer::from_raw", context, raw, size_of::<T>()) }.map(Self::new)
    }
}

impl<T> Sealed for Buffer<T> {
    fn place(&self) -> Place<'_> {
        self.bytes.place(size_of::<T>())
    }
}
