//! Shared virtual memory.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::ptr::NonNull;

use bytemuck::Pod;

use super::args::Indirect;
use super::view::{memory_object, sliceable};
use super::{Arg, Context, Queue, View, ViewMut};
use crate::alloc::{AsRegion, Backing, MemObject, Region, SvmPointer, byte_len};
use crate::device::SvmKind;
use crate::error::{Error, Result};
use crate::transfer::Initialise;
use crate::util::bytes;

/// An array that has the same address on the host and the device, so it can hold pointers.
/// Needs [`Capability::Svm`](crate::Capability::Svm).
///
/// A [`Queue`] treats it as it does a buffer; the host reaches it through [`Queue::map`]. Dropping
/// it waits for the queues that used it. If a kernel reaches it only through a stored pointer, pass
/// [`indirect`](Self::indirect) as well.
///
/// ```
/// use opencl_rt::{Capability, Svm, SvmKind};
/// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
///
/// if queue.device().supports(Capability::Svm(SvmKind::Coarse))? {
///     let mut shared = Svm::zeros(&queue, SvmKind::Coarse, 3)?;
///     queue.map_mut(&mut shared)?[1] = 5u32;
///     assert_eq!(queue.download(&shared)?, [0, 5, 0]);
/// }
/// # Ok::<(), opencl_rt::Error>(())
/// ```
///
/// As in a buffer, elements are [`Pod`].
///
/// ```compile_fail,E0599
/// use opencl_rt::{Queue, Svm, SvmKind};
/// fn make(queue: &Queue) { Svm::<bool>::zeros(queue, SvmKind::Coarse, 1); }
/// ```
pub struct Svm<T> {
    pub(super) object: MemObject,
    len: usize,
    context: Context,
    element: PhantomData<T>,
}

memory_object!(linear Svm);

impl<T: Pod> Svm<T> {
    fn create(
        call: &'static str,
        queue: &Queue,
        kind: SvmKind,
        len: usize,
        initialise: Initialise<'_>,
    ) -> Result<Self> {
        let (context, element) = (queue.context(), size_of::<T>());
        let bytes = byte_len(call, len, element)?;
        let allocate = || context.allocator().svm(call, &queue.timeline, kind, bytes);
        let object = queue
            .transfers(call)
            .create(&allocate, element, [len, 1, 1], initialise)?;
        Ok(Self::new(context, object, len))
    }

    /// A new array of `len` zeroed elements.
    #[doc(alias = "clSVMAlloc")]
    pub fn zeros(queue: &Queue, kind: SvmKind, len: usize) -> Result<Self> {
        const CALL: &str = "Svm::zeros";
        Self::create(CALL, queue, kind, len, &|all| {
            queue.transfers(CALL).fill_with_zeros(all)
        })
    }

    /// A new array that holds a copy of `data`.
    pub fn upload(queue: &Queue, kind: SvmKind, data: &[T]) -> Result<Self> {
        const CALL: &str = "Svm::upload";
        Self::create(CALL, queue, kind, data.len(), &|all| {
            queue.transfers(CALL).write(all, bytes(data))
        })
    }

    /// An extra launch argument, after the kernel's own, which says that the kernel reaches this
    /// memory through stored pointers. It counts as written.
    #[doc(alias = "clSetKernelExecInfo")]
    pub fn indirect(&self) -> impl Arg + '_ {
        Indirect(&self.object)
    }

    /// The address of the first element, on the host and the device; null if there are no bytes.
    /// The address is valid while this array lives, and aligned for every OpenCL C type.
    pub fn as_raw(&self) -> *mut T {
        self.object.storage.show_to_c();
        self.address()
    }

    pub(super) fn address(&self) -> *mut T {
        match &self.object.storage.backing {
            Backing::Svm(pointer, _) => pointer.at(0).cast(),
            _ => std::ptr::null_mut(),
        }
    }

    /// Takes over an allocation of `clSVMAlloc`, to free it when dropped.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or the start of an allocation of `context`, of this `kind`,
    /// with `len` initialised elements. Nobody else frees it, or uses it while this array does.
    pub unsafe fn from_raw(
        context: &Context,
        raw: *mut T,
        kind: SvmKind,
        len: usize,
    ) -> Result<Self> {
        const CALL: &str = "Svm::from_raw";
        let pointer =
            NonNull::new(raw.cast()).ok_or_else(|| Error::invalid(CALL, "the pointer is null"))?;
        let backing = Backing::Svm(SvmPointer(pointer), kind);
        let object = context
            .allocator()
            .object(backing, byte_len(CALL, len, size_of::<T>())?);
        object.storage.show_to_c();
        Ok(Self::new(context, object, len))
    }
}
