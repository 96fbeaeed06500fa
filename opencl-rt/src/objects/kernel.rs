//! Kernels and their launches.

use super::{Args, Context, Event, Queue};
use crate::build::signature::required_size;
use crate::device::Device;
use crate::error::{During, Result, non_null};
use crate::launch::{Launcher, NdRange, Value};
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::util::debug_as;

/// A function of a [`Program`](crate::Program) that the host can launch.
///
/// A launch takes `&mut self`, because OpenCL keeps the arguments in the kernel. To launch from
/// several threads, give each a [`duplicate`](Self::duplicate), or use [typed
/// kernels](crate::cl_kernels).
pub struct Kernel {
    pub(super) launcher: Launcher,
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
    /// The local memory of a work-group in bytes, with the [`Local`](crate::Local) arguments of the
    /// last launch.
    pub local_memory: u64,
    /// The private memory of a work-item, in bytes.
    pub private_memory: u64,
}

impl Kernel {
    pub(super) fn new(context: &Context, launcher: Launcher) -> Self {
        Self {
            launcher,
            context: context.clone(),
        }
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.launcher.name
    }

    /// Another kernel of the same function, for another thread.
    #[doc(alias = "clCloneKernel", alias = "try_clone")]
    pub fn duplicate(&self) -> Result<Self> {
        Ok(Self::new(
            &self.context,
            self.launcher.duplicate("Kernel::duplicate")?,
        ))
    }

    /// Enqueues the kernel over `range`, and returns without waiting.
    ///
    /// `range` is a number of work-items, an array of up to three, or an [`NdRange`]. `args` is a
    /// tuple; its length, kinds, types and contexts are checked as [`Arg`](crate::Arg) describes.
    /// The launch makes no event, and allocates nothing unless an argument is a slice.
    ///
    /// # Safety
    ///
    /// - With this range and these arguments, the device code has no undefined behaviour: it stays
    ///   within its buffers, has no data race, and writes nothing that it declares `const`.
    /// - A buffer and its sub-buffer or slice, or two such parts that overlap, are not both passed
    ///   if the kernel writes either, even to different elements.
    /// - A struct has the kernel's layout. Where the driver gives no signature, as for some binaries
    ///   and SPIR-V, every argument is of the right kind and type.
    /// - SVM that the kernel reaches through stored pointers is passed too, as an argument or
    ///   [`indirect`](crate::Svm::indirect).
    #[doc(alias = "clEnqueueNDRangeKernel", alias = "clSetKernelArg")]
    #[inline]
    pub unsafe fn launch(
        &mut self,
        queue: &Queue,
        range: impl Into<NdRange>,
        args: impl Args,
    ) -> Result<()> {
        let (launcher, timeline, range) = (&mut self.launcher, &queue.timeline, range.into());
        // SAFETY: the caller's promise is the same.
        unsafe {
            match launcher.try_repeat(timeline, &range, &args) {
                Some(result) => result,
                None => launcher
                    .launch(timeline, &range, args.values().as_ref(), false)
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
        unsafe { self.launch_values_with_event(queue, &range.into(), args.values().as_ref()) }
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    pub(super) unsafe fn launch_values_with_event(
        &mut self,
        queue: &Queue,
        range: &NdRange,
        values: &[Value<'_>],
    ) -> Result<Event> {
        // SAFETY: the caller's promise is the same.
        let event = unsafe { self.launcher.launch(&queue.timeline, range, values, true)? };
        event.map_or_else(|| queue.marker(), |event| Ok(queue.event(event)))
    }

    /// The kernel's limits on one of its context's devices.
    #[doc(alias = "clGetKernelWorkGroupInfo")]
    pub fn work_group_info(&self, device: &Device) -> Result<WorkGroupInfo> {
        const CALL: &str = "Kernel::work_group_info";
        self.context.driver().position(CALL, device)?;
        let ask = || -> api::Result<_> {
            let (raw, device) = (&self.launcher.raw, &device.0);
            let size = |key| api::get_kernel_work_group_info(raw, Some(device), key);
            let bytes = |key| api::get_kernel_work_group_info(raw, Some(device), key);
            Ok(WorkGroupInfo {
                max_size: size(info::KERNEL_WORK_GROUP_SIZE)?,
                preferred_multiple: size(info::KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?,
                required_size: required_size(self.context.driver(), raw, device)?,
                local_memory: bytes(info::KERNEL_LOCAL_MEM_SIZE)?,
                private_memory: bytes(info::KERNEL_PRIVATE_MEM_SIZE)?,
            })
        };
        let mut info = ask().during(CALL, &format_args!("kernel `{}`", self.name()))?;
        // A launch of a checked kernel runs one of two versions, so the limits must hold for both.
        if let Some(launcher) = self.launcher.with_all_checks(CALL)? {
            let other = Self::new(&self.context, launcher).work_group_info(device)?;
            info.max_size = info.max_size.min(other.max_size);
            info.private_memory = info.private_memory.max(other.private_memory);
        }
        Ok(info)
    }

    /// The context that this belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The C handle, valid while this kernel lives. From now on every launch sets every argument.
    pub fn as_raw(&self) -> sys::cl_kernel {
        self.launcher.lend();
        self.launcher.raw.as_raw()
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
        context.driver().owns(CALL, &"the kernel", owner.as_raw())?;
        Ok(Self::new(
            context,
            Launcher::adopt(CALL, context.driver(), raw)?,
        ))
    }
}

debug_as!(|kernel: Kernel| { name: kernel.name() });
