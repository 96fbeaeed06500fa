//! A table's method checks its device. The layer plays the vendors that have no driver here.

use std::ffi::{CStr, c_void};
use std::slice::from_ref;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::{ptr, slice};

use opencl_rt_sys::api::ext::*;
use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::layer::Call;
use opencl_rt_tests::rig::{RGBA8, Rig};

static HINT: AtomicU32 = AtomicU32::new(0);
static REFERENCES: AtomicU32 = AtomicU32::new(0);

extern "system" fn set_hint(_: cl_context, hint: cl_uint) -> cl_int {
    HINT.store(hint, SeqCst);
    CL_SUCCESS
}

extern "system" fn retain(_: *mut c_void) -> cl_int {
    REFERENCES.fetch_add(1, SeqCst);
    CL_SUCCESS
}

extern "system" fn release(_: *mut c_void) -> cl_int {
    REFERENCES.fetch_sub(1, SeqCst);
    CL_SUCCESS
}

/// The count starts at the descriptor's size.
unsafe extern "system" fn create_accelerator(
    _: cl_context,
    _: cl_uint,
    size: usize,
    _: *const c_void,
    status: *mut cl_int,
) -> *mut c_void {
    REFERENCES.store(size as u32, SeqCst);
    // SAFETY: the slice form passes room for the status.
    unsafe { *status = CL_SUCCESS };
    ptr::dangling_mut::<u64>().cast()
}

unsafe extern "system" fn gl_formats(
    _: cl_context,
    _: cl_mem_flags,
    _: cl_uint,
    capacity: cl_uint,
    formats: *mut cl_GLenum,
    found: *mut cl_uint,
) -> cl_int {
    // SAFETY: the slice form passes room for `capacity` formats, and for the count.
    unsafe {
        if capacity > 0 {
            slice::from_raw_parts_mut(formats, capacity as usize).fill(0x8058);
        }
        *found = 2;
    }
    CL_SUCCESS
}

/// Stands for the functions that a guard must keep a call from reaching.
extern "system" fn unreachable() -> cl_int {
    CL_OUT_OF_RESOURCES
}

/// Answers the lookups of functions, and gives all the extensions to the devices that `has` picks.
fn play(call: &Call<'_>, has: impl Fn(u64) -> bool) -> Option<u64> {
    if call.name == "clGetExtensionFunctionAddressForPlatform" {
        // SAFETY: `func_name` is a C string.
        let name = unsafe { CStr::from_ptr(call.pointer("func_name")) };
        return Some(match name.to_str().unwrap() {
            "clSetPerfHintQCOM" => set_hint as *const (),
            "clCreateAcceleratorINTEL" => create_accelerator as _,
            "clRetainAcceleratorINTEL" => retain as _,
            "clReleaseAcceleratorINTEL" => release as _,
            "clGetSupportedGLTextureFormatsINTEL" => gl_formats as _,
            _ => unreachable as _,
        } as u64);
    }
    let extensions = b"cl_qcom_perf_hint cl_qcom_ext_host_ptr cl_intel_accelerator \
        cl_intel_sharing_format_query cl_ext_migrate_memobject cl_ext_image_requirements_info \
        cl_arm_shared_virtual_memory cl_intel_create_buffer_with_properties\0";
    (call.get("param_name") == Some(CL_DEVICE_EXTENSIONS.into()) && has(call.first()))
        .then(|| call.reply(extensions))
}

#[test]
fn a_device_without_the_extension_is_refused_before_the_driver_is_called() {
    let (session, rig) = crate::start();
    // The layer lists a sub-device as the platform's custom device, which alone has the extensions.
    let halves = DevicePartitionProperties::new().equally(1);
    let custom = create_sub_devices(&rig.device, &halves).unwrap().remove(0);
    let address = custom.as_raw().expose_provenance();
    session.hook(move |call| {
        if call.name == "clGetDeviceIDs" && call.arg("device_type") == CL_DEVICE_TYPE_CUSTOM {
            // SAFETY: the outputs are a list of devices and their count.
            unsafe {
                call.write("devices", address);
                call.write("num_devices", 1 as cl_uint);
            }
            return Some(0);
        }
        play(call, |device| device == address as u64)
    });
    let images = QcomExtHostPtr::load(&rig.platform).unwrap();
    let hints = QcomPerfHint::load(&rig.platform).unwrap();
    let migration = ExtMigrateMemobject::load(&rig.platform).unwrap();
    let key = info::IMAGE_ROW_ALIGNMENT_QCOM;
    // SAFETY: the format and the size are valid.
    let ask = |device| unsafe { images.get_device_image_info_qcom(device, 1, 1, &RGBA8, key) };
    assert_eq!(ask(&custom).unwrap_err().code(), CL_OUT_OF_RESOURCES);

    let (buffer, flags) = ([rig.buffer(&[0u8])], MemMigrationFlagsExt::empty());
    for result in [
        ask(&rig.device).map(drop),
        hints.set_perf_hint_qcom(&rig.context, PerfHintQcom::LOW_QCOM),
        migration.enqueue_migrate_mem_object_ext(&rig.queue, &buffer, flags, &[], None),
    ] {
        let error = result.unwrap_err();
        assert_eq!(error.code(), CL_INVALID_OPERATION, "{error}");
        assert!(
            error.to_string().contains("\" does not have cl_"),
            "{error}"
        );
    }
}

#[test]
fn vendors_functions_get_their_arguments_and_their_guards() {
    let (session, rig) = crate::start();
    session.hook(|call| play(call, |_| true));
    let Rig {
        platform,
        context,
        queue,
        ..
    } = &rig;
    let hints = QcomPerfHint::load(platform).unwrap();
    hints
        .set_perf_hint_qcom(context, PerfHintQcom::HIGH_QCOM)
        .unwrap();
    assert_eq!(HINT.load(SeqCst), CL_PERF_HINT_HIGH_QCOM);

    let sharing = IntelSharingFormatQueryGl::load(platform).unwrap();
    let (flags, kind) = (MemFlags::READ_ONLY, MemObjectType::IMAGE2D);
    let formats = sharing.get_supported_gl_texture_formats_intel(context, flags, kind);
    assert_eq!(formats, Ok(vec![0x8058; 2]));

    let engines = IntelAccelerator::load(platform).unwrap();
    let motion = AcceleratorTypeIntel::MOTION_ESTIMATION_INTEL;
    // SAFETY: the function above reads no descriptor.
    let engine = unsafe { engines.create_accelerator_intel(context, motion, &[0u32; 4]) }.unwrap();
    let clone = engine.clone();
    assert_eq!(REFERENCES.load(SeqCst), 17);
    drop((engine, clone));
    assert_eq!(REFERENCES.load(SeqCst), 15);

    let migration = ExtMigrateMemobject::load(platform).unwrap();
    let migrate = |buffers: &[Mem], flags| {
        let flags = MemMigrationFlagsExt::from_raw(flags);
        migration.enqueue_migrate_mem_object_ext(queue, buffers, flags, &[], None)
    };
    let other = Rig::on(*platform).unwrap();
    let (ours, foreign) = (rig.buffer(&[0u8]), other.buffer(&[0u8]));
    let view = ImageDesc::new(kind, [1; 3]).buffer(&foreign);
    let requirements = ExtImageRequirementsInfo::load(platform).unwrap();
    let (none, key) = (MemProperties::new(), info::IMAGE_REQUIREMENTS_SIZE_EXT);
    // SAFETY: the function that stands for the driver's reads no argument.
    let size = unsafe {
        requirements.get_image_requirements_info_ext(context, &none, flags, None, Some(&view), key)
    };
    let buffers = IntelCreateBufferWithProperties::load(platform).unwrap();
    let borrowing = buffers.create_buffer_with_properties_intel(
        context,
        &Default::default(),
        MemFlags::USE_HOST_PTR,
        &[0u8],
    );
    let arm = ArmSharedVirtualMemory::load(platform).unwrap();
    let huge = arm.svm_alloc_arm(context, SvmMemFlags::READ_WRITE, usize::MAX, 0);
    for (result, code) in [
        (migrate(&[], 0), CL_INVALID_VALUE),
        (
            migrate(from_ref(&ours), CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED),
            CL_INVALID_VALUE,
        ),
        (migrate(from_ref(&foreign), 0), CL_INVALID_CONTEXT),
        (size.map(drop), CL_INVALID_CONTEXT),
        (borrowing.map(drop), CL_INVALID_VALUE),
        (huge.map(drop), CL_INVALID_BUFFER_SIZE),
    ] {
        assert_eq!(result.unwrap_err().code(), code);
    }
}
