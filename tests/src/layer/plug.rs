//! Gets the test program's table into the loader, by way of this crate's `cdylib`.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::c_void;
use std::sync::{Once, OnceLock};

use opencl_rt_sys::*;

use super::call::{NEXT, wrapped};

type Init = unsafe extern "C" fn(*const cl_icd_dispatch, cl_uint) -> *const cl_icd_dispatch;

/// In the `cdylib`: the function of the test program that builds the table.
static INIT: OnceLock<Init> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn opencl_rt_tests_connect(init: Init) {
    INIT.get_or_init(|| init);
}

#[unsafe(export_name = "clGetLayerInfo")]
unsafe extern "system" fn layer_info(
    name: cl_layer_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    // A child process inherits `OPENCL_LAYERS`, but has nothing to connect to.
    if name != CL_LAYER_API_VERSION || INIT.get().is_none() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: the loader passes null or room for each.
    unsafe { icd::reply_info(&CL_LAYER_API_VERSION_100, size, value, size_ret) }
}

#[unsafe(export_name = "clInitLayer")]
unsafe extern "system" fn init_layer(
    num_entries: cl_uint,
    next: *const cl_icd_dispatch,
    num_entries_ret: *mut cl_uint,
    table_ret: *mut *const cl_icd_dispatch,
) -> cl_int {
    let Some(init) = INIT.get() else {
        return CL_INVALID_OPERATION;
    };
    // SAFETY: the loader passes a table of that length, and room for both results.
    unsafe {
        (*table_ret, *num_entries_ret) =
            (init(next, num_entries), cl_icd_dispatch::SLOTS as cl_uint)
    };
    CL_SUCCESS
}

unsafe extern "C" fn build(next: *const cl_icd_dispatch, len: cl_uint) -> *const cl_icd_dispatch {
    // SAFETY: the loader's table has that length.
    let next = NEXT.get_or_init(|| unsafe { cl_icd_dispatch::copy_from(next, len as usize) });
    Box::into_raw(Box::new(wrapped(next)))
}

pub(super) fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let program = std::env::current_exe().expect("the test program has a path");
        let path = program.with_file_name(format!("{DLL_PREFIX}opencl_rt_tests{DLL_SUFFIX}"));
        // SAFETY: the library is this crate, and the symbol is the function above. Every other
        // test of the program is waiting for its session, so none reads the environment from C.
        unsafe {
            let library = libloading::Library::new(&path).expect("cargo builds the cdylib");
            library
                .get::<extern "C" fn(Init)>("opencl_rt_tests_connect")
                .expect("it is exported")(build);
            std::mem::forget(library);
            std::env::set_var("OPENCL_LAYERS", &path);
        }
        api::get_platform_ids().expect("the tests need an OpenCL driver");
        assert!(NEXT.get().is_some(), "the loader did not load the layer");
    });
}
