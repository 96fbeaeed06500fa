//! What the committed crate promises beyond C's values and layouts.

use std::ffi::c_void;
use std::ptr;

use opencl_rt_sys::*;

#[test]
fn constants_have_the_types_of_their_groups() {
    let _: [cl_int; 4] = [
        CL_SUCCESS,
        CL_COMPLETE,
        CL_PLATFORM_NOT_FOUND_KHR,
        CL_BUILD_NONE,
    ];
    let _: [cl_mem_flags; 2] = [CL_MEM_READ_WRITE, CL_MEM_PROTECTED_ALLOC_ARM];
    let _: [cl_context_properties; 2] = [CL_CONTEXT_PLATFORM, CL_GL_CONTEXT_KHR];
    let _: [cl_device_partition_property; 2] = [
        CL_DEVICE_PARTITION_EQUALLY,
        CL_PARTITION_BY_NAMES_LIST_END_INTEL,
    ];
    let _: (cl_device_info, cl_float, cl_double, [u8; CL_UUID_SIZE_KHR]) =
        (CL_DEVICE_NAME, CL_M_PI_F, CL_M_PI, [0; 16]);
    assert_eq!(CL_DEVICE_TYPE_ALL, 0xFFFF_FFFF_u64);
    assert_eq!(CL_IMPORT_MEMORY_WHOLE_ALLOCATION_ARM, usize::MAX);
}

#[test]
fn version_macros_are_const_fns() {
    const VERSION: cl_version = CL_MAKE_VERSION(3, 1, 4095);
    assert_eq!(VERSION, 0x00C0_1FFF);
    assert_eq!(
        [
            CL_VERSION_MAJOR(VERSION),
            CL_VERSION_MINOR(VERSION),
            CL_VERSION_PATCH_KHR(VERSION)
        ],
        [3, 1, 4095]
    );
    assert_eq!(
        (ext::cl_khr_icd::NAME, ext::cl_khr_icd::VERSION),
        ("cl_khr_icd", CL_KHR_ICD_EXTENSION_VERSION)
    );
}

#[test]
fn vectors_are_pod_and_structs_default_to_zero() {
    let vector = cl_uchar4::from([1, 2, 3, 4]);
    assert_eq!(bytemuck::bytes_of(&vector), [1, 2, 3, 4]);
    assert_eq!(
        (align_of::<cl_float3>(), align_of::<cl_double16>()),
        (16, 128)
    );
    assert!(cl_image_desc::default().buffer.is_null());
}

#[test]
fn a_table_is_copied_only_as_far_as_it_goes() {
    let mut table = cl_icd_dispatch::EMPTY;
    table.clGetPlatformIDs = Some(clGetPlatformIDs);
    table.clGetPlatformInfo = Some(clGetPlatformInfo);
    table.clSetContextDestructorCallback = Some(clSetContextDestructorCallback);
    let filled = |t: cl_icd_dispatch| {
        [
            t.clGetPlatformIDs.is_some(),
            t.clGetPlatformInfo.is_some(),
            t.clSetContextDestructorCallback.is_some(),
        ]
    };
    let short = [clGetPlatformIDs as *const c_void];
    // SAFETY: each table is null, or has as many slots as are read.
    unsafe {
        assert_eq!(
            filled(cl_icd_dispatch::copy_from(short.as_ptr().cast(), 1)),
            [true, false, false]
        );
        assert_eq!(
            filled(cl_icd_dispatch::copy_from(&table, 148)),
            [true, true, false]
        );
        assert_eq!(
            filled(cl_icd_dispatch::copy_from(&table, usize::MAX)),
            [true; 3]
        );
        assert_eq!(
            filled(cl_icd_dispatch::copy_from(ptr::null(), usize::MAX)),
            [false; 3]
        );
    }
    assert_eq!(
        cl_icd_dispatch::SLOTS,
        size_of_val(&table) / size_of::<usize>()
    );
}
