//! Kernels and their launches.

mod args;
mod launch;
mod native;
mod range;
mod repeat;
pub(crate) mod signature;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use args::Indirect;
pub use args::{Arg, Args, Local};
use launch::Slot;
pub use native::{NativeArg, NativeArgs};
pub use range::{Extent, NdRange};
use signature::Signature;

use crate::error::{During, non_null};
use crate::queue::Mode;
use crate::sys::{self, api};
use crate::{Context, Device, Event, FastPath, Queue, Result, Svm, info};

/// A function of a [`Program`](crate::Program) that the host can launch.
///
/// A launch takes `&mut self`, because OpenCL keeps the arguments in the kernel. To launch from
/// several threads, give each its own from [`Program::kernel`](crate::Program::kernel).
pub struct Kernel {
    raw: api::Kernel,
    name: String,
    slots: Vec<Slot>,
    /// The local memory that the kernel declares itself, per device of the context.
    own_local_memory: Vec<u64>,
    /// Whether the driver is sure to hold what the slots say. Not once a raw handle is out.
    remembers: AtomicBool,
    /// The device for which the bound arguments, taken together, have passed every check.
    proven_on: Option<usize>,
    /// Whether the driver holds a list of indirect SVM pointers.
    has_indirect: bool,
    /// What replaces that list when a launch has none.
    spare: Option<Svm<u8>>,
    context: Context,
}

/// What a kernel needs and allows on one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WorkGroupInfo {
    /// The most work-items in a work-group.
    pub max_size: usize,
    /// Work-groups run best at a multiple of this size.
    pub preferred_multiple: usize,
    /// The size that `reqd_work_group_size` demands.
    pub required_size: Option<[usize; 3]>,
    /// The local memory of a work-group in bytes, with the [`Local`] arguments of the last launch.
    pub local_memory: u64,
    /// The private memory of a work-item, in bytes.
    pub private_memory: u64,
}

impl Kernel {
    pub(crate) fn new(
        call: &'static str,
        context: &Context,
        raw: api::Kernel,
        name: String,
        signature: Option<Signature>,
    ) -> Result<Self> {
        let object = format!("kernel `{name}`");
        let signature = signature
            .map_or_else(|| signature::query(&raw), Ok)
            .during(call, &object)?;
        let mut own_local_memory = Vec::new();
        for device in context.devices() {
            own_local_memory.push(
                match api::get_kernel_work_group_info(
                    &raw,
                    Some(&device.0),
                    info::KERNEL_LOCAL_MEM_SIZE,
                ) {
                    // An adopted program need not be built for every device.
                    Err(error) if error.code() == sys::CL_INVALID_DEVICE => 0,
                    other => other.during(call, &object)?,
                },
            );
        }
        Ok(Self {
            raw,
            name,
            slots: signature.into_iter().map(Slot::new).collect(),
            own_local_memory,
            remembers: AtomicBool::new(context.uses(FastPath::Launch)),
            proven_on: None,
            has_indirect: false,
            spare: None,
            context: context.clone(),
        })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Enqueues the kernel over `range`, and returns without waiting.
    ///
    /// `range` is a number of work-items, an array of up to three, or an [`NdRange`]. `args` is a
    /// tuple; its length, kinds, types and contexts are checked as [`Arg`] describes. The launch
    /// allocates nothing and makes no event.
    ///
    /// # Safety
    ///
    /// With this range and these arguments, the device code has no undefined behaviour: it stays
    /// within its buffers, has no data race, and writes nothing that it declares `const`. Where the
    /// driver gives only a typedef's or a struct's name, or no signature at all (for some binaries
    /// and SPIR-V), the argument is of the right kind and layout. SVM that the kernel reaches
    /// through stored pointers is passed too, as an argument or [`indirect`](crate::Svm::indirect).
    #[doc(alias = "clEnqueueNDRangeKernel", alias = "clSetKernelArg")]
    #[inline]
    pub unsafe fn launch(
        &mut self,
        queue: &Queue,
        range: impl Into<NdRange>,
        args: impl Args,
    ) -> Result<()> {
        let range = range.into();
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self.repeat(queue, &range, &args) {
                Some(result) => result.map_err(|cause| self.explain(queue, &range, cause)),
                None => self
                    .enqueue(queue, &range, args.values().as_ref(), Mode::Detached)
                    .map(drop),
            }
        }
    }

    /// As [`launch`](Self::launch), with an event to wait for, await or time.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_with_event(
        &mut self,
        queue: &Queue,
        range: impl Into<NdRange>,
        args: impl Args,
    ) -> Result<Event> {
        // SAFETY: the caller's promise is the same.
        let event =
            unsafe { self.enqueue(queue, &range.into(), args.values().as_ref(), Mode::Tracked)? };
        event.map_or_else(|| queue.marker(), |event| Ok(queue.event(event)))
    }

    /// The kernel's limits on one of its context's devices.
    #[doc(alias = "clGetKernelWorkGroupInfo")]
    pub fn work_group_info(&self, device: &Device) -> Result<WorkGroupInfo> {
        const CALL: &str = "Kernel::work_group_info";
        self.context.position(CALL, device)?;
        let (raw, device) = (&self.raw, Some(&device.0));
        let ask = || -> api::Result<_> {
            let required =
                api::get_kernel_work_group_info(raw, device, info::KERNEL_COMPILE_WORK_GROUP_SIZE)?;
            Ok(WorkGroupInfo {
                max_size: api::get_kernel_work_group_info(
                    raw,
                    device,
                    info::KERNEL_WORK_GROUP_SIZE,
                )?,
                preferred_multiple: api::get_kernel_work_group_info(
                    raw,
                    device,
                    info::KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                )?,
                required_size: <[usize; 3]>::try_from(&required[..])
                    .ok()
                    .filter(|size| *size != [0; 3]),
                local_memory: api::get_kernel_work_group_info(
                    raw,
                    device,
                    info::KERNEL_LOCAL_MEM_SIZE,
                )?,
                private_memory: api::get_kernel_work_group_info(
                    raw,
                    device,
                    info::KERNEL_PRIVATE_MEM_SIZE,
                )?,
            })
        };
        ask().during(CALL, &format_args!("kernel `{}`", self.name))
    }

    /// The context that this belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The C handle, valid while this kernel lives. From now on every launch sets every argument.
    pub fn as_raw(&self) -> sys::cl_kernel {
        self.remembers.store(false, Ordering::Relaxed);
        self.raw.as_raw()
    }

    /// Takes over one reference to a C handle of `context`. Argument types are checked only if its
    /// program was built with `-cl-kernel-arg-info`.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid kernel whose reference the caller gives up.
    /// Nobody else sets its arguments during a launch.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_kernel) -> Result<Self> {
        const CALL: &str = "Kernel::from_raw";
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { api::Kernel::from_raw(non_null(CALL, raw)?) };
        let owner = api::get_kernel_info(&raw, info::KERNEL_CONTEXT).during(CALL, &"a kernel")?;
        context.owns(CALL, &"the kernel", owner.as_raw())?;
        let name =
            api::get_kernel_info(&raw, info::KERNEL_FUNCTION_NAME).during(CALL, &"a kernel")?;
        let mut kernel = Self::new(CALL, context, raw, name, None)?;
        kernel.remembers = AtomicBool::new(false);
        // The driver's figure includes the local arguments that were set before.
        kernel.own_local_memory.fill(0);
        Ok(kernel)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
