//! Shared virtual memory.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::ptr::NonNull;
use std::sync::Arc;

use super::storage::SvmPointer;
use super::view::memory_object;
use super::{Backing, Grid, Place, Sealed, Storage, View, ViewMut, byte_len};
use crate::sys::api::{self, DeviceSvmCapabilities as Needs, SvmMemFlags};
use crate::{Capability, Context, Error, Pod, Queue, Result};

/// How closely the host and the device share an [`Svm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SvmKind {
    /// The two agree on addresses, and a map may copy.
    Coarse,
    /// The two see the same bytes, and a map only waits.
    Fine,
    /// As `Fine`, and atomics work between the host and a running kernel.
    Atomic,
}

impl SvmKind {
    pub(crate) fn needs(self) -> Needs {
        match self {
            Self::Coarse => Needs::COARSE_GRAIN_BUFFER,
            Self::Fine => Needs::FINE_GRAIN_BUFFER,
            Self::Atomic => Needs::FINE_GRAIN_BUFFER | Needs::ATOMICS,
        }
    }

    fn flags(self) -> SvmMemFlags {
        SvmMemFlags::READ_WRITE
            | match self {
                Self::Coarse => SvmMemFlags::empty(),
                Self::Fine => SvmMemFlags::SVM_FINE_GRAIN_BUFFER,
                Self::Atomic => SvmMemFlags::SVM_FINE_GRAIN_BUFFER | SvmMemFlags::SVM_ATOMICS,
            }
    }
}

/// An array that has the same address on the host and the device, so it can hold pointers.
/// Needs [`Capability::Svm`].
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
    pub(crate) storage: Arc<Storage>,
    len: usize,
    element: PhantomData<T>,
}

fn allocate(
    call: &'static str,
    queue: &Queue,
    (kind, len, element): (SvmKind, usize, std::alloc::Layout),
    initialise: &dyn Fn(Place<'_>) -> Result<()>,
) -> Result<Arc<Storage>> {
    let context = &queue.context;
    context.require(call, Capability::Svm(kind))?;
    let bytes = byte_len(call, len, element.size())?;
    if bytes == 0 {
        return Ok(Storage::new(context, Backing::Empty, 0));
    }
    Storage::fits(call, queue, bytes)?;
    context.allocating(|| {
        // The default alignment suits every OpenCL C type. A map copes with a stricter one.
        let attempt = || api::svm_alloc(&context.0.raw, kind.flags(), bytes, 0);
        // NVIDIA's driver has returned null for 16 bytes, with other threads at work.
        let pointer = attempt()
            .or_else(|_| attempt())
            .or_else(|_| attempt())
            .map_err(|cause| {
                let object = format!("{bytes} bytes of shared virtual memory");
                Error::OutOfMemory {
                    call,
                    object,
                    cause: Some(cause),
                }
            })?;
        let storage = Storage::new(context, Backing::Svm(SvmPointer(pointer), kind), bytes);
        initialise(Place {
            storage: &storage,
            grid: Grid::line(element.size(), 0, len),
        })?;
        Ok(storage)
    })
}

memory_object!(linear Svm);

impl<T: Pod> Svm<T> {
    fn new(
        call: &'static str,
        queue: &Queue,
        (kind, len): (SvmKind, usize),
        initialise: &dyn Fn(Place<'_>) -> Result<()>,
    ) -> Result<Self> {
        let storage = allocate(
            call,
            queue,
            (kind, len, std::alloc::Layout::new::<T>()),
            initialise,
        )?;
        Ok(Self {
            storage,
            len,
            element: PhantomData,
        })
    }

    /// A new array of `len` zeroed elements.
    #[doc(alias = "clSVMAlloc")]
    pub fn zeros(queue: &Queue, kind: SvmKind, len: usize) -> Result<Self> {
        const CALL: &str = "Svm::zeros";
        Self::new(CALL, queue, (kind, len), &|place| {
            queue.fill_place(CALL, place, &[0])
        })
    }

    /// A new array that holds a copy of `data`.
    pub fn upload(queue: &Queue, kind: SvmKind, data: &[T]) -> Result<Self> {
        const CALL: &str = "Svm::upload";
        let bytes = crate::transfer::bytes(data);
        Self::new(CALL, queue, (kind, data.len()), &|place| {
            queue.write_place(CALL, place, bytes)
        })
    }

    /// An extra launch argument, after the kernel's own, which says that the kernel reaches this
    /// memory through stored pointers. It counts as written.
    #[doc(alias = "clSetKernelExecInfo")]
    pub fn indirect(&self) -> impl crate::Arg + '_ {
        crate::kernel::Indirect(&self.storage)
    }

    /// The address of the first element, on the host and the device; null if there are no bytes.
    /// It is valid while this array lives, and aligned for every OpenCL C type.
    pub fn as_raw(&self) -> *mut T {
        match &self.storage.backing {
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
        let storage = Storage::new(context, backing, byte_len(CALL, len, size_of::<T>())?);
        Ok(Self {
            storage,
            len,
            element: PhantomData,
        })
    }
}

impl<T> Sealed for Svm<T> {
    fn place(&self) -> Place<'_> {
        Place {
            storage: &self.storage,
            grid: Grid::line(size_of::<T>(), 0, self.len),
        }
    }
}
