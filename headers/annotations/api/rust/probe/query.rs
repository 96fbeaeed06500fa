//! Asks an object about itself, without going through the guards.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use opencl_rt_core::InfoValue;
use opencl_rt_core::marshal::convert::{FromRaw, ToRaw};
use opencl_rt_core::marshal::info::Query;

use crate::api::{
    CommandQueue, Context, Device, DeviceType, Event, Kernel, Mem, Platform, Program, Result,
    Sampler, get_device_ids,
};
use crate::{
    CL_DEVICE_NOT_FOUND, CL_DEVICE_PARENT_DEVICE, CL_DEVICE_VERSION, CL_DRIVER_VERSION,
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EVENT_CONTEXT, CL_KERNEL_CONTEXT, CL_MEM_CONTEXT,
    CL_PROGRAM_CONTEXT, CL_QUEUE_CONTEXT, CL_SAMPLER_CONTEXT, cl_context, cl_device_id,
    cl_device_info, cl_int, cl_platform_id, cl_uint, clGetCommandQueueInfo, clGetContextInfo,
    clGetDeviceInfo, clGetEventInfo, clGetKernelInfo, clGetMemObjectInfo, clGetPlatformInfo,
    clGetProgramInfo, clGetSamplerInfo,
};

type Getter<Raw> =
    unsafe extern "system" fn(Raw, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;

/// An object that the guards can ask about itself, without being guarded in turn.
#[doc(hidden)]
pub trait Object: FromRaw + ToRaw<<Self as FromRaw>::Raw> {
    const GET: Getter<Self::Raw>;

    /// # Safety
    /// The query must only write its reply, which must be a `T`.
    #[inline]
    unsafe fn ask<T: InfoValue>(&self, name: cl_uint) -> Result<T> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.ask_with(Self::GET, name) }
    }

    /// # Safety
    /// As for `ask`, and `get` must be valid for this object.
    #[inline]
    unsafe fn ask_with<T: InfoValue>(&self, get: Getter<Self::Raw>, name: cl_uint) -> Result<T> {
        // SAFETY: `self` is live, and the reader passes buffers of the sizes that it states.
        let ask =
            &mut |name, size, value, found| unsafe { get(self.to_raw(), name, size, value, found) };
        // SAFETY: the caller vouches for the reply.
        unsafe { T::read(Query::new(name, ask)) }
    }
}

impl Object for Platform {
    const GET: Getter<cl_platform_id> = clGetPlatformInfo;
}

impl Object for Device {
    const GET: Getter<cl_device_id> = clGetDeviceInfo;
}

impl Object for Context {
    const GET: Getter<cl_context> = clGetContextInfo;
}

/// An object that knows its context. Some drivers' events and samplers do not keep it alive, so
/// the guards compare the pointer and retain nothing.
#[doc(hidden)]
pub trait InContext: Object {
    const CONTEXT: cl_uint;

    #[inline]
    fn context(&self) -> Result<NonNull<c_void>> {
        // SAFETY: the query returns a pointer.
        unsafe { self.ask(Self::CONTEXT) }
    }
}

macro_rules! in_context {
    ($($type:ty: $get:ident($context:ident),)*) => {$(
        impl Object for $type {
            const GET: Getter<Self::Raw> = $get;
        }

        impl InContext for $type {
            const CONTEXT: cl_uint = $context;
        }
    )*};
}
in_context! {
    CommandQueue: clGetCommandQueueInfo(CL_QUEUE_CONTEXT),
    Mem: clGetMemObjectInfo(CL_MEM_CONTEXT),
    Program: clGetProgramInfo(CL_PROGRAM_CONTEXT),
    Kernel: clGetKernelInfo(CL_KERNEL_CONTEXT),
    Event: clGetEventInfo(CL_EVENT_CONTEXT),
    Sampler: clGetSamplerInfo(CL_SAMPLER_CONTEXT),
}

/// The device that a sub-device was divided from. Drivers from before OpenCL 1.2 refuse the query.
pub(crate) fn parent(device: &Device) -> Result<Option<Device>> {
    // SAFETY: the query returns a device or null.
    unsafe { device.ask(CL_DEVICE_PARENT_DEVICE) }
}

/// How far an event's command has come, or the negative code that it failed with.
pub(crate) fn execution_status(event: &Event) -> Result<cl_int> {
    // SAFETY: the query returns a number.
    unsafe { event.ask(CL_EVENT_COMMAND_EXECUTION_STATUS) }
}

/// A platform's devices. Having none is no error.
pub(crate) fn all_devices(platform: &Platform) -> Result<Vec<Device>> {
    match get_device_ids(platform, DeviceType::ALL) {
        Err(error) if error.code() == CL_DEVICE_NOT_FOUND => Ok(Vec::new()),
        devices => devices,
    }
}

/// What each device of a platform answers to `CL_DEVICE_VERSION` or `CL_DRIVER_VERSION`.
pub(crate) fn device_texts(platform: &Platform, name: cl_device_info) -> Result<Vec<String>> {
    assert!(matches!(name, CL_DEVICE_VERSION | CL_DRIVER_VERSION));
    let devices = all_devices(platform)?;
    // SAFETY: both queries return text.
    (devices.iter().map(|device| unsafe { device.ask(name) })).collect()
}

/// Borrows a C handle as its owned type, without touching its count.
///
/// # Safety
/// `raw` must be live and not null, and `Handle` its transparent wrapper.
pub(crate) unsafe fn borrow_handle<Handle: FromRaw<Raw = *mut Object>, Object>(
    raw: &*mut Object,
) -> &Handle {
    const { assert!(size_of::<Handle>() == size_of::<*mut Object>()) };
    // SAFETY: the caller vouches for the layout and the value.
    unsafe { &*ptr::from_ref(raw).cast() }
}
