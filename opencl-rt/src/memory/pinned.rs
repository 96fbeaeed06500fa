//! Host memory that the device can reach directly.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::{self, NonNull};
use std::sync::Mutex;

use crate::error::During;
use crate::sys::api;
use crate::{Context, Error, FastPath, Pod, Result, lock};

/// The addresses of all pinned blocks. A slice of one arrives in `Queue::write` like any other,
/// and staging it would only add a copy.
static PINNED: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

pub(crate) fn is_pinned(bytes: &[u8]) -> bool {
    lock(&PINNED)
        .iter()
        .any(|block| block.contains(&bytes.as_ptr().addr()))
}

/// Zeroed, aligned host memory. It does not refer to a `Context`, which may own it.
pub(crate) struct Block {
    start: NonNull<u8>,
    layout: Layout,
    /// None for ordinary memory.
    mapping: Option<(api::CommandQueue, api::Mem, NonNull<c_void>)>,
}

// SAFETY: a block owns its bytes, as a `Vec<u8>` does.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    pub(crate) fn ordinary(call: &'static str, layout: Layout) -> Result<Self> {
        let start = match layout.size() {
            0 => ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc_zeroed(layout) },
        };
        let start = NonNull::new(start).ok_or_else(|| Error::too_large(call, layout.size(), 1))?;
        Ok(Self {
            start,
            layout,
            mapping: None,
        })
    }

    pub(crate) fn pinned(call: &'static str, context: &Context, layout: Layout) -> Result<Self> {
        let queue = context.idle_queue(call)?;
        let size = layout.size() + (layout.align() - 1);
        let map = || -> api::Result<_> {
            let flags = api::MemFlags::READ_WRITE | api::MemFlags::ALLOC_HOST_PTR;
            let access = api::MapFlags::READ | api::MapFlags::WRITE;
            // SAFETY: there is no host pointer. No command ever uses the buffer, which stays mapped
            // until the drop, and its bytes are zeroed below.
            unsafe {
                let mem =
                    api::create_buffer_unchecked(&context.0.raw, flags, size, ptr::null_mut())?;
                let mapped =
                    api::enqueue_map_buffer(queue, &mem, true, access, 0, size, &[], None)?;
                Ok((mem, mapped))
            }
        };
        let (mem, mapped) = map().during(call, &format_args!("{size} bytes of pinned memory"))?;
        let padding = mapped.addr().get().wrapping_neg() % layout.align();
        // SAFETY: the padding is less than the alignment, which the size allows for.
        let start = unsafe { mapped.cast::<u8>().add(padding) };
        // SAFETY: these bytes are mapped for writing.
        unsafe { start.write_bytes(0, layout.size()) };
        lock(&PINNED).push(start.addr().get()..start.addr().get() + layout.size());
        Ok(Self {
            start,
            layout,
            mapping: Some((queue.clone(), mem, mapped)),
        })
    }

    pub(crate) fn bytes(&self) -> *mut [u8] {
        ptr::slice_from_raw_parts_mut(self.start.as_ptr(), self.layout.size())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some((queue, mem, mapped)) = &self.mapping {
            lock(&PINNED).retain(|block| block.start != self.start.addr().get());
            // SAFETY: this is the pointer that the map returned, and nothing borrows the bytes.
            let _ =
                unsafe { api::enqueue_unmap_mem_object(queue, mem, mapped.as_ptr(), &[], None) };
            let _ = api::finish(queue);
        } else if self.layout.size() > 0 {
            // SAFETY: `ordinary` allocated it with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
        }
    }
}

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
    pub(crate) block: Block,
    len: usize,
    element: PhantomData<T>,
}

fn allocate(context: &Context, layout: Layout) -> Result<Block> {
    const CALL: &str = "Pinned::zeros";
    if layout.size() == 0 || !context.uses(FastPath::Pinned) {
        return Block::ordinary(CALL, layout);
    }
    context.allocating(|| Block::pinned(CALL, context, layout))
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
