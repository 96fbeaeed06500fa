//! A user's crate binds functions that no header has. The layer plays their vendor.

use std::ffi::{CStr, c_char};

use opencl_rt_sys::api::{Device, cl_api};
use opencl_rt_sys::*;

#[cl_api(table = AcmeScan, extension = "cl_acme_scan")]
unsafe extern "system" {
    safe fn clGetLanesACME(
        #[from(&Device)] device: cl_device_id,
        #[text] pattern: *const c_char,
        num_entries: cl_uint,
        #[list(u32, capacity = num_entries, found = num_lanes)] lanes: *mut cl_uint,
        num_lanes: *mut cl_uint,
    ) -> cl_int;

    safe fn clResetACME() -> cl_int;
}

/// Gives one lane per byte of the pattern.
unsafe extern "system" fn get_lanes(
    _: cl_device_id,
    pattern: *const c_char,
    capacity: cl_uint,
    lanes: *mut cl_uint,
    found: *mut cl_uint,
) -> cl_int {
    // SAFETY: the slice form passes a C string, room for `capacity` lanes, and a count.
    unsafe {
        let bytes = CStr::from_ptr(pattern).to_bytes();
        bytes
            .iter()
            .take(capacity as usize)
            .enumerate()
            .for_each(|(i, &byte)| *lanes.add(i) = byte.into());
        *found = bytes.len() as cl_uint;
        if bytes.is_empty() {
            CL_INVALID_VALUE
        } else {
            CL_SUCCESS
        }
    }
}

#[test]
fn a_function_that_is_in_no_header_gets_a_slice_form() {
    let (session, rig) = crate::start();
    let error = AcmeScan::load(&rig.platform).unwrap_err().to_string();
    assert!(
        error.contains("cl_acme_scan") && error.contains("does not have this extension"),
        "{error}"
    );

    session.hook(|call| {
        if call.name == "clGetExtensionFunctionAddressForPlatform" {
            // SAFETY: `func_name` is a C string.
            let name = unsafe { CStr::from_ptr(call.pointer("func_name")) };
            return Some(if name == c"clGetLanesACME" {
                get_lanes as *const () as u64
            } else {
                0
            });
        }
        (call.get("param_name") == Some(CL_DEVICE_EXTENSIONS.into()))
            .then(|| call.reply(b"cl_acme_scan\0"))
    });
    let table = AcmeScan::load(&rig.platform).unwrap();
    assert_eq!(table.platform(), &rig.platform);
    assert_eq!(table.get_lanes_acme(&rig.device, "AB").unwrap(), [65, 66]);
    let error = table.get_lanes_acme(&rig.device, "").unwrap_err();
    assert_eq!(
        error.to_string(),
        "clGetLanesACME failed with CL_INVALID_VALUE (-30): a size, range, flag or pointer is \
         wrong, or the platform does not know the query"
    );
    let error = table.reset_acme().unwrap_err().to_string();
    assert!(
        error.starts_with("clResetACME") && error.contains("does not provide"),
        "{error}"
    );
}
