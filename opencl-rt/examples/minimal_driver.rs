//! The least that an OpenCL driver needs: one platform and one device, which answer a few queries.
//!
//! ```text
//! cargo build -p opencl-rt --example minimal_driver
//! OCL_ICD_VENDORS=$PWD/target/debug/examples/libminimal_driver.so clinfo
//! ```
//!
//! Every other call fails with `CL_INVALID_OPERATION`. A crate of your own needs the feature `icd`.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use opencl_rt::sys::icd::{UNSUPPORTED, reply_info, reply_list, reply_text};
use opencl_rt::sys::*;

static TABLE: cl_icd_dispatch = {
    let mut table = UNSUPPORTED;
    table.clGetPlatformInfo = Some(get_platform_info);
    table.clGetDeviceIDs = Some(get_device_ids);
    table.clGetDeviceInfo = Some(get_device_info);
    table.clRetainDevice = Some(count_device);
    table.clReleaseDevice = Some(count_device);
    table
};

/// The loader finds the table through the first field of every object.
#[repr(C)]
struct Object {
    dispatch: &'static cl_icd_dispatch,
}

impl Object {
    fn handle<T>(&'static self) -> *mut T {
        ptr::from_ref(self).cast_mut().cast()
    }
}

static PLATFORM: Object = Object { dispatch: &TABLE };
static DEVICE: Object = Object { dispatch: &TABLE };

/// How the loader finds the functions that it needs before it has an object.
///
/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the caller vouches for the string.
    match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"clIcdGetPlatformIDsKHR" => get_platform_ids as *mut c_void,
        b"clGetPlatformInfo" => get_platform_info as *mut c_void,
        _ => ptr::null_mut(),
    }
}

unsafe extern "system" fn get_platform_ids(
    num_entries: cl_uint,
    platforms: *mut cl_platform_id,
    num_platforms: *mut cl_uint,
) -> cl_int {
    // SAFETY: the specification makes the caller pass null or enough room for each output.
    unsafe { reply_list(&[PLATFORM.handle()], num_entries, platforms, num_platforms) }
}

unsafe extern "system" fn get_platform_info(
    _: cl_platform_id,
    name: cl_platform_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let text = match name {
        CL_PLATFORM_NAME => "Minimal",
        CL_PLATFORM_VENDOR => "opencl-rt",
        CL_PLATFORM_VERSION => "OpenCL 1.2 minimal",
        CL_PLATFORM_PROFILE => "EMBEDDED_PROFILE",
        CL_PLATFORM_EXTENSIONS => "cl_khr_icd",
        CL_PLATFORM_ICD_SUFFIX_KHR => "MINIMAL",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the specification makes the caller pass null or enough room for each output.
    unsafe { reply_text(text, size, value, size_ret) }
}

unsafe extern "system" fn get_device_ids(
    _: cl_platform_id,
    device_type: cl_device_type,
    num_entries: cl_uint,
    devices: *mut cl_device_id,
    num_devices: *mut cl_uint,
) -> cl_int {
    if device_type & (CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_ACCELERATOR) == 0 {
        return CL_DEVICE_NOT_FOUND;
    }
    // SAFETY: the specification makes the caller pass null or enough room for each output.
    unsafe { reply_list(&[DEVICE.handle()], num_entries, devices, num_devices) }
}

unsafe extern "system" fn get_device_info(
    _: cl_device_id,
    name: cl_device_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let platform: cl_platform_id = PLATFORM.handle();
    // SAFETY: the caller passes valid outputs, and each reply has its query's type.
    unsafe {
        match name {
            CL_DEVICE_NAME => reply_text("Minimal device", size, value, size_ret),
            CL_DEVICE_VERSION => reply_text("OpenCL 1.2 minimal", size, value, size_ret),
            CL_DEVICE_EXTENSIONS => reply_text("", size, value, size_ret),
            CL_DEVICE_TYPE => reply_info(&CL_DEVICE_TYPE_ACCELERATOR, size, value, size_ret),
            CL_DEVICE_PLATFORM => reply_info(&platform, size, value, size_ret),
            CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE => {
                reply_info(&CL_TRUE, size, value, size_ret)
            }
            CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => reply_info(&3u32, size, value, size_ret),
            v1_2::CL_DEVICE_MAX_WORK_ITEM_SIZES => {
                reply_info(&[4usize, 2, 1], size, value, size_ret)
            }
            _ => CL_INVALID_VALUE,
        }
    }
}

/// The device lives as long as the driver.
extern "system" fn count_device(_: cl_device_id) -> cl_int {
    CL_SUCCESS
}
