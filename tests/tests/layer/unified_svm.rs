//! The table of `cl_khr_unified_svm`. No driver here has it, so the layer plays one.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::Mutex;

use opencl_rt_sys::api::ext::KhrUnifiedSvm;
use opencl_rt_sys::api::*;
use opencl_rt_sys::*;

const ADDRESS: usize = 0x7000;

/// The numbers that the last call was given.
static GIVEN: Mutex<Vec<u64>> = Mutex::new(Vec::new());

/// # Safety
/// `properties` must be null, or pairs of words followed by a zero.
unsafe fn record(mut properties: *const u64, others: &[u64]) {
    let mut given = Vec::new();
    // SAFETY: the caller vouches for the list.
    unsafe {
        while !properties.is_null() && *properties != 0 {
            given.extend([*properties, *properties.add(1)]);
            properties = properties.add(2);
        }
    }
    *GIVEN.lock().unwrap() = [&given, others].concat();
}

unsafe extern "system" fn alloc(
    _: cl_context,
    properties: *const u64,
    index: cl_uint,
    size: usize,
    status: *mut cl_int,
) -> *mut c_void {
    // SAFETY: the slice form passes a property list, and room for the status.
    unsafe {
        record(properties, &[index.into(), size as u64]);
        *status = CL_SUCCESS;
    }
    ptr::without_provenance_mut(ADDRESS)
}

unsafe extern "system" fn free(
    _: cl_context,
    properties: *const u64,
    flags: u64,
    address: *mut c_void,
) -> cl_int {
    // SAFETY: the slice form passes a property list.
    unsafe { record(properties, &[flags, address.addr() as u64]) };
    CL_SUCCESS
}

unsafe extern "system" fn suggest(
    _: cl_context,
    required: u64,
    desired: u64,
    properties: *const u64,
    size: usize,
    index: *mut cl_uint,
) -> cl_int {
    // SAFETY: the slice form passes a property list, and room for the index.
    unsafe {
        record(properties, &[required, desired, size as u64]);
        *index = 3;
    }
    CL_SUCCESS
}

/// Answers every query of eight bytes with the capability `HOST_READ`.
unsafe extern "system" fn pointer_info(
    _: cl_context,
    device: cl_device_id,
    address: *const c_void,
    name: cl_uint,
    size: usize,
    value: *mut u64,
    size_ret: *mut usize,
) -> cl_int {
    if size != size_of::<u64>() {
        return CL_INVALID_VALUE;
    }
    let given = [device.addr() as u64, address.addr() as u64, name.into()];
    // SAFETY: the slice form passes room for `size` bytes, and for the reply's size.
    unsafe {
        record(ptr::null(), &given);
        (*value, *size_ret) = (CL_SVM_CAPABILITY_HOST_READ_KHR, size);
    }
    CL_SUCCESS
}

#[test]
fn memory_is_chosen_allocated_described_and_freed() {
    let (session, rig) = crate::start();
    session.hook(|call| {
        if call.name == "clGetExtensionFunctionAddressForPlatform" {
            // SAFETY: `func_name` is a C string.
            let name = unsafe { CStr::from_ptr(call.pointer("func_name")) };
            let function = match name.to_str().unwrap() {
                "clSVMAllocWithPropertiesKHR" => alloc as *const (),
                "clSVMFreeWithPropertiesKHR" => free as _,
                "clGetSVMSuggestedTypeIndexKHR" => suggest as _,
                "clGetSVMPointerInfoKHR" => pointer_info as _,
                _ => ptr::null(),
            };
            return Some(function as u64);
        }
        let mut listed = [0; size_of::<cl_name_version>()];
        let name = CL_KHR_UNIFIED_SVM_EXTENSION_NAME.to_bytes_with_nul();
        listed[..4].copy_from_slice(&CL_KHR_UNIFIED_SVM_EXTENSION_VERSION.to_ne_bytes());
        listed[4..][..name.len()].copy_from_slice(name);
        match u32::try_from(call.get("param_name")?) {
            Ok(CL_DEVICE_EXTENSIONS) => Some(call.reply(name)),
            Ok(CL_DEVICE_EXTENSIONS_WITH_VERSION) => Some(call.reply(&listed)),
            _ => None,
        }
    });
    let (svm, context) = (KhrUnifiedSvm::load(&rig.platform).unwrap(), &rig.context);
    let (read, write) = (
        SvmCapabilitiesKhr::HOST_READ_KHR,
        SvmCapabilitiesKhr::HOST_WRITE_KHR,
    );
    let properties = SvmAllocPropertiesKhr::new()
        .associated_device(&rig.device)
        .access_flags(SvmAllocAccessFlagsKhr::DEVICE_NOWRITE_KHR)
        .alignment(64);
    let given = || GIVEN.lock().unwrap().clone();
    let (device, address) = (rig.device.as_raw().addr() as u64, ADDRESS as u64);
    // SAFETY: the functions above play the extension, and touch no memory behind the address.
    unsafe {
        let index =
            svm.get_svm_suggested_type_index_khr(context, read, write, &Default::default(), 9);
        assert_eq!((index, given()), (Ok(3), vec![1 << 6, 1 << 7, 9]));

        let memory = svm.svm_alloc_with_properties_khr(context, &properties, 3, 9);
        let memory = memory.unwrap().as_ptr();
        assert_eq!(given(), [0x2078, device, 0x2079, 1 << 9, 0x207A, 64, 3, 9]);

        let key = info::SVM_INFO_CAPABILITIES_KHR;
        let found = svm.get_svm_pointer_info_khr(context, Some(&rig.device), memory, key);
        assert_eq!((found, given()), (Ok(read), vec![device, address, 0x2089]));

        let flags = SvmFreeFlagsKhr::empty();
        svm.svm_free_with_properties_khr(context, &Default::default(), flags, memory)
            .unwrap();
        assert_eq!(given(), [0, address]);
    }
}
