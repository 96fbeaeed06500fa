//! One allocation, of any kind.

use std::ffi::c_void;
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{During, non_null};
use crate::queue::Usage;
use crate::sys::{self, api};
use crate::{Context, Error, Queue, Result, SvmKind, info, lock};

pub(crate) struct Storage {
    pub(crate) backing: Backing,
    pub(crate) bytes: usize,
    pub(crate) usage: Mutex<Usage>,
    /// Unlike an address, never used again.
    pub(crate) id: u64,
    /// Whether the pool may have it. Not once a raw handle is out, which C code may have retained.
    pub(crate) poolable: AtomicBool,
    pub(crate) context: Context,
}

pub(crate) enum Backing {
    /// OpenCL has no object of size 0.
    Empty,
    Buffer(api::Mem),
    Image(api::Mem),
    Pipe(api::Mem),
    Svm(SvmPointer, SvmKind),
}

pub(crate) struct SvmPointer(pub(crate) NonNull<c_void>);

// SAFETY: the address is valid on every thread, and `Usage` orders all access to it.
unsafe impl Send for SvmPointer {}
// SAFETY: as above.
unsafe impl Sync for SvmPointer {}

impl SvmPointer {
    pub(crate) fn at(&self, offset: usize) -> *mut u8 {
        self.0.as_ptr().cast::<u8>().wrapping_add(offset)
    }
}

pub(crate) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Storage {
    pub(crate) fn new(context: &Context, backing: Backing, bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            backing,
            bytes,
            usage: Mutex::default(),
            id: unique_id(),
            poolable: AtomicBool::new(false),
            context: context.clone(),
        })
    }

    /// A buffer with arbitrary contents. The next command on it must overwrite them all, on `queue`.
    pub(crate) fn buffer(call: &'static str, queue: &Queue, bytes: usize) -> Result<Arc<Self>> {
        let context = &queue.context;
        if bytes == 0 {
            return Ok(Self::new(context, Backing::Empty, 0));
        }
        let mem = match context.0.pool.take(&queue.timeline, bytes) {
            Some(mem) => mem,
            None => {
                Self::fits(call, queue, bytes)?;
                let (flags, host) = (api::MemFlags::READ_WRITE, std::ptr::null_mut());
                // SAFETY: there is no host pointer, and the caller overwrites the contents.
                unsafe { api::create_buffer_unchecked(&context.0.raw, flags, bytes, host) }
                    .during(call, &format_args!("a buffer of {bytes} bytes"))?
            }
        };
        let storage = Self::new(context, Backing::Buffer(mem), bytes);
        storage.poolable.store(true, Ordering::Relaxed);
        Ok(storage)
    }

    /// Refuses what the device cannot hold. Some drivers would accept it and fail much later.
    pub(crate) fn fits(call: &'static str, queue: &Queue, bytes: usize) -> Result<()> {
        let limit = queue.context.0.limits[queue.device].global_memory;
        if bytes as u64 <= limit {
            return Ok(());
        }
        let object = format!("{bytes} bytes on a device that has {limit}");
        Err(Error::OutOfMemory {
            call,
            object,
            cause: None,
        })
    }

    /// Takes over a C handle of `context`, and returns it with its type and size.
    ///
    /// # Safety
    ///
    /// `raw` is null or a valid memory object whose reference the caller gives up.
    pub(crate) unsafe fn adopt(
        call: &'static str,
        context: &Context,
        raw: sys::cl_mem,
    ) -> Result<(api::Mem, api::MemObjectType, usize)> {
        // SAFETY: the caller vouches for the handle.
        let mem = unsafe { api::Mem::from_raw(non_null(call, raw)?) };
        let object = &"the memory object";
        let owner = api::get_mem_object_info(&mem, info::MEM_CONTEXT).during(call, object)?;
        context.owns(call, object, owner.as_raw())?;
        let kind = api::get_mem_object_info(&mem, info::MEM_TYPE).during(call, object)?;
        let bytes = api::get_mem_object_info(&mem, info::MEM_SIZE).during(call, object)?;
        Ok((mem, kind, bytes))
    }

    pub(crate) fn mem(&self) -> Option<&api::Mem> {
        match &self.backing {
            Backing::Buffer(mem) | Backing::Image(mem) | Backing::Pipe(mem) => Some(mem),
            Backing::Empty | Backing::Svm(..) => None,
        }
    }

    /// # Safety
    ///
    /// `address` is that of a live mapping of this memory, which is not used again.
    pub(super) unsafe fn unmap(
        &self,
        queue: &api::CommandQueue,
        address: usize,
    ) -> api::Result<()> {
        let pointer = std::ptr::with_exposed_provenance_mut(address);
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self.mem() {
                Some(mem) => api::enqueue_unmap_mem_object(queue, mem, pointer, &[], None),
                None => api::enqueue_svm_unmap(queue, pointer, &[], None),
            }
        }
    }

    /// Whether this is a 1D image array, which drivers treat unlike the other images.
    pub(crate) fn is_line_array(&self, call: &'static str) -> Result<bool> {
        let Backing::Image(mem) = &self.backing else {
            return Ok(false);
        };
        let kind = api::get_mem_object_info(mem, info::MEM_TYPE).during(call, self)?;
        Ok(kind == api::MemObjectType::IMAGE1D_ARRAY)
    }

    pub(crate) fn raw_mem(&self) -> sys::cl_mem {
        self.poolable.store(false, Ordering::Relaxed);
        self.mem().map_or(std::ptr::null_mut(), api::Mem::as_raw)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let forgotten = std::mem::take(&mut lock(&self.usage).mapped);
        for (timeline, address) in forgotten {
            // SAFETY: a guard borrows the memory, so this one is gone without having unmapped.
            let _ = unsafe { self.unmap(&timeline.raw, address) };
        }
        let usage = self.usage.get_mut().unwrap_or_else(PoisonError::into_inner);
        let pool = &self.context.0.pool;
        let poolable = *self.poolable.get_mut() && pool.accepts(self.bytes);
        let pooled_for = usage.sole_timeline().filter(|_| poolable);
        match (
            std::mem::replace(&mut self.backing, Backing::Empty),
            pooled_for,
        ) {
            (Backing::Svm(pointer, _), _) => {
                // The free does not wait for commands. If they cannot be waited for, it is skipped.
                if usage.timelines().all(|timeline| timeline.drain()) {
                    // SAFETY: no command uses the memory, and no guard borrows it any more.
                    let free = || unsafe { api::svm_free(&self.context.0.raw, pointer.0.as_ptr()) };
                    // Only the check before the call can fail, so a second try frees nothing twice.
                    let _ = free().or_else(|_| free());
                }
            }
            (Backing::Buffer(mem), Some(timeline)) => pool.put(timeline, mem, self.bytes),
            _ => usage
                .timelines()
                .for_each(|timeline| timeline.charge(self.bytes)),
        }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.backing {
            Backing::Empty | Backing::Buffer(_) => "a buffer",
            Backing::Image(_) => "an image",
            Backing::Pipe(_) => "a pipe",
            Backing::Svm(..) => "shared virtual memory",
        };
        write!(f, "{kind} of {} bytes", self.bytes)
    }
}
