//! The objects of OpenCL, as owned values.

use std::borrow::Cow;
use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr::NonNull;

use opencl_rt_core::marshal;
use opencl_rt_core::marshal::convert::{Element, FromRaw, Owner, ToRaw};

use crate::api::Result;
use crate::guards::probe::extensions::count_by_name;
use crate::guards::probe::query::borrow_handle;
use crate::guards::probe::support::has_slot;
use crate::guards::quirks::device_queues::lock_to_release_queue;
use crate::guards::quirks::turns::take_turn_for_handle;
use crate::guards::quirks::user_events::{note_event, poll_before_release};
use crate::{
    CL_SUCCESS, cl_command_queue, cl_context, cl_device_id, cl_event, cl_icd_dispatch, cl_int,
    cl_kernel, cl_mem, cl_platform_id, cl_program, cl_sampler, clReleaseCommandQueue,
    clReleaseContext, clReleaseEvent, clReleaseKernel, clReleaseMemObject, clReleaseProgram,
    clReleaseSampler, clRetainCommandQueue, clRetainContext, clRetainEvent, clRetainKernel,
    clRetainMemObject, clRetainProgram, clRetainSampler,
};

/// A driver. Platforms live as long as the process, so this is `Copy`.
#[doc(alias = "cl_platform_id")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Platform(NonNull<c_void>);

// SAFETY: every call on a platform is thread-safe.
unsafe impl Send for Platform {}

// SAFETY: as for `Send`.
unsafe impl Sync for Platform {}

impl Platform {
    /// Wraps a C handle.
    ///
    /// # Safety
    /// `raw` must be a platform of the library that these bindings call, not null.
    #[inline]
    pub unsafe fn from_raw(raw: cl_platform_id) -> Self {
        // SAFETY: the caller promises that it is not null.
        Self(unsafe { NonNull::new_unchecked(raw.cast()) })
    }

    /// The C handle.
    #[inline]
    pub fn as_raw(&self) -> cl_platform_id {
        self.0.as_ptr().cast()
    }
}

impl ToRaw<cl_platform_id> for Platform {
    #[inline]
    fn to_raw(&self) -> cl_platform_id {
        self.as_raw()
    }
}

impl Element for Platform {
    type Raw = cl_platform_id;

    #[inline]
    fn raw_slice(items: &[Self]) -> Cow<'_, [cl_platform_id]> {
        // SAFETY: the type is a transparent wrapper of the pointer.
        unsafe { marshal::convert::reborrow(items) }
    }
}

// SAFETY: any bits are a raw pointer.
unsafe impl FromRaw for Platform {
    type Raw = cl_platform_id;

    #[inline]
    unsafe fn adopt(raw: cl_platform_id, _: Owner) -> Result<Self> {
        NonNull::new(raw.cast())
            .map(Self)
            .ok_or_else(marshal::convert::null_reply)
    }
}

/// Wraps a retain or release function so that it waits for its turn. A handle calls this only on its
/// live object, and releases only a reference that it owns.
macro_rules! in_turn {
    ($function:expr) => {
        |object| {
            let _turn = take_turn_for_handle(<*mut _>::cast(object));
            $function(object)
        }
    };
}

/// Wraps the retain or release function of devices. A driver that lacks it has only root devices, which
/// are not counted.
#[cfg(not(lacks = "clRetainDevice"))]
macro_rules! count_device {
    ($function:ident) => {
        in_turn!(|device| {
            let slot = offset_of!(cl_icd_dispatch, $function) / size_of::<usize>();
            match has_slot(borrow_handle::<Device, _>(&device), slot) {
                Ok(true) => crate::$function(device),
                Ok(false) => CL_SUCCESS,
                Err(error) => error.code(),
            }
        })
    };
}

// Bindings from before OpenCL 1.2 have no sub-devices, and root devices are not counted.
#[cfg(lacks = "clRetainDevice")]
macro_rules! count_device {
    ($function:ident) => {
        |_| CL_SUCCESS
    };
}

marshal::handle::handle! {
    /// A device or a sub-device.
    #[doc(alias("cl_device_id", "clRetainDevice", "clReleaseDevice"))]
    pub struct Device(cl_device_id);
    unsafe { count_device!(clRetainDevice), count_device!(clReleaseDevice) }
}

marshal::handle::handle! {
    /// A set of devices, and the home of the objects that they share.
    #[doc(alias("cl_context", "clRetainContext", "clReleaseContext"))]
    pub struct Context(cl_context);
    unsafe { in_turn!(clRetainContext), in_turn!(clReleaseContext) }
}

marshal::handle::handle! {
    /// A queue of commands for one device.
    #[doc(alias("cl_command_queue", "clRetainCommandQueue", "clReleaseCommandQueue"))]
    pub struct CommandQueue(cl_command_queue);
    unsafe { in_turn!(clRetainCommandQueue), release_queue }
}

marshal::handle::handle! {
    /// A buffer, an image or a pipe.
    #[doc(alias("cl_mem", "clRetainMemObject", "clReleaseMemObject"))]
    pub struct Mem(cl_mem);
    unsafe { in_turn!(clRetainMemObject), in_turn!(clReleaseMemObject) }
}

marshal::handle::handle! {
    /// Device code, built or not.
    #[doc(alias("cl_program", "clRetainProgram", "clReleaseProgram"))]
    pub struct Program(cl_program);
    unsafe { in_turn!(clRetainProgram), in_turn!(clReleaseProgram) }
}

marshal::handle::handle! {
    /// A function of a program, with its arguments. Clones share those arguments.
    #[doc(alias("cl_kernel", "clRetainKernel", "clReleaseKernel"))]
    pub struct Kernel(cl_kernel);
    unsafe { in_turn!(clRetainKernel), in_turn!(clReleaseKernel) }
}

marshal::handle::handle! {
    /// The state of a command.
    #[doc(alias("cl_event", "clRetainEvent", "clReleaseEvent"))]
    pub struct Event(cl_event);
    unsafe { in_turn!(clRetainEvent), in_turn!(clReleaseEvent) }
    on_adopt = note_event;
}

marshal::handle::handle! {
    /// How a kernel reads an image.
    #[doc(alias("cl_sampler", "clRetainSampler", "clReleaseSampler"))]
    pub struct Sampler(cl_sampler);
    unsafe { in_turn!(clRetainSampler), in_turn!(clReleaseSampler) }
}

unsafe fn release_queue(queue: cl_command_queue) -> cl_int {
    // SAFETY: the caller's queue is live, and the caller owns a reference.
    unsafe {
        let _turn = take_turn_for_handle(queue.cast());
        // A release cannot report an error, and must go ahead in any case.
        _ = poll_before_release(borrow_handle(&queue));
        let _lock = lock_to_release_queue(borrow_handle(&queue));
        clReleaseCommandQueue(queue)
    }
}

#[cfg(not(lacks = "cl_command_buffer_khr"))]
marshal::handle::extension_handle! {
    /// Recorded commands that can be enqueued again and again.
    #[doc(alias("cl_command_buffer_khr", "clRetainCommandBufferKHR", "clReleaseCommandBufferKHR"))]
    pub struct CommandBufferKhr(crate::cl_command_buffer_khr, Platform);
    unsafe { count_by_name(c"clRetainCommandBufferKHR", c"clReleaseCommandBufferKHR") }
}

#[cfg(not(lacks = "cl_semaphore_khr"))]
marshal::handle::extension_handle! {
    /// A signal between queues, or between OpenCL and another API.
    #[doc(alias("cl_semaphore_khr", "clRetainSemaphoreKHR", "clReleaseSemaphoreKHR"))]
    pub struct SemaphoreKhr(crate::cl_semaphore_khr, Platform);
    unsafe { count_by_name(c"clRetainSemaphoreKHR", c"clReleaseSemaphoreKHR") }
}

#[cfg(not(lacks = "cl_accelerator_intel"))]
marshal::handle::extension_handle! {
    /// The settings of one of Intel's engines, such as that for motion estimation.
    #[doc(alias("cl_accelerator_intel", "clRetainAcceleratorINTEL", "clReleaseAcceleratorINTEL"))]
    pub struct AcceleratorIntel(crate::cl_accelerator_intel, Platform);
    unsafe { count_by_name(c"clRetainAcceleratorINTEL", c"clReleaseAcceleratorINTEL") }
}
