use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::{Rig, SOURCE};

fn get_sub_group_info<T>(
    kernel: &Kernel,
    device: &Device,
    key: info::KernelSubGroupInfo<T>,
) -> Result<T> {
    get_kernel_sub_group_info(kernel, Some(device), key, &[2])
}

/// A driver may not know a query, but where it answers, the key's type must fit the reply.
#[test]
fn every_key_fits_the_drivers_reply() {
    let rig = Rig::chosen();
    let Rig {
        platform,
        device,
        context,
        queue,
    } = &rig;
    let (buffer, image) = (
        &rig.buffer(&[0u8]),
        &rig.image(MemObjectType::IMAGE2D, [1; 3]),
    );
    let sampler =
        &create_sampler(context, false, AddressingMode::NONE, FilterMode::NEAREST).unwrap();
    let (kernel, event) = (&rig.kernel("add"), &enqueue_marker(queue).unwrap());
    let programs = [
        rig.program().unwrap(),
        create_program_with_source(context, &[SOURCE]).unwrap(),
    ];
    finish(queue).unwrap();

    let (mut answered, mut misfits) = (0, Vec::new());
    let mut note = |error: Option<Error>| match error {
        None => answered += 1,
        Some(error) if error.detail().unwrap_or("").contains("the driver") => misfits.push(error),
        Some(_) => {}
    };
    macro_rules! ask {
        ($get:ident($($argument:expr),*), $key:ident) => { note($get($($argument,)* info::$key).err()) };
    }
    each_key!(PlatformInfo, ask, get_platform_info(platform));
    each_key!(DeviceInfo, ask, get_device_info(device));
    each_key!(ContextInfo, ask, get_context_info(context));
    each_key!(CommandQueueInfo, ask, get_command_queue_info(queue));
    each_key!(MemInfo, ask, get_mem_object_info(buffer));
    each_key!(MemInfo, ask, get_mem_object_info(image));
    each_key!(ImageInfo, ask, get_image_info(image));
    each_key!(SamplerInfo, ask, get_sampler_info(sampler));
    for program in &programs {
        each_key!(ProgramInfo, ask, get_program_info(program));
        each_key!(
            ProgramBuildInfo,
            ask,
            get_program_build_info(program, device)
        );
    }
    each_key!(KernelInfo, ask, get_kernel_info(kernel));
    each_key!(KernelArgInfo, ask, get_kernel_arg_info(kernel, 0));
    each_key!(
        KernelWorkGroupInfo,
        ask,
        get_kernel_work_group_info(kernel, Some(device))
    );
    each_key!(
        KernelWorkGroupInfo,
        ask,
        get_kernel_work_group_info(kernel, None)
    );
    each_key!(KernelSubGroupInfo, ask, get_sub_group_info(kernel, device));
    each_key!(EventInfo, ask, get_event_info(event));
    each_key!(ProfilingInfo, ask, get_event_profiling_info(event));
    assert!(misfits.is_empty(), "{misfits:#?}");
    assert!(answered > 150, "only {answered} queries were answered");
}

#[test]
fn a_query_without_a_key_is_read_untyped() {
    let rig = Rig::chosen();
    // SAFETY: the query only writes its reply.
    let key = unsafe { info::DeviceInfo::<Vec<u8>>::from_raw(opencl_rt_sys::CL_DEVICE_VENDOR_ID) };
    let typed = get_device_info(&rig.device, info::DEVICE_VENDOR_ID).unwrap();
    assert_eq!(
        get_device_info(&rig.device, key).unwrap(),
        typed.to_ne_bytes()
    );
}

#[test]
fn the_queries_of_3_1_agree_with_the_extensions_that_they_came_from() {
    let Rig { device, .. } = &Rig::chosen();
    let version = get_device_info(device, info::DEVICE_VERSION).unwrap();
    if crate::skipped(
        version.as_str() < "OpenCL 3.1",
        "the device is older than OpenCL 3.1",
    ) {
        return;
    }
    macro_rules! same {
        ($($core:ident == $extension:ident,)*) => {$(
            assert_eq!(
                get_device_info(device, info::$core).unwrap(),
                get_device_info(device, info::$extension).unwrap()
            );
        )*};
    }
    same! {
        DEVICE_UUID == DEVICE_UUID_KHR,
        DRIVER_UUID == DRIVER_UUID_KHR,
        DEVICE_LUID_VALID == DEVICE_LUID_VALID_KHR,
        DEVICE_SPIRV_EXTENSIONS == DEVICE_SPIRV_EXTENSIONS_KHR,
        DEVICE_SPIRV_CAPABILITIES == DEVICE_SPIRV_CAPABILITIES_KHR,
    }
    let sets = get_device_info(device, info::DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS).unwrap();
    assert!(sets.iter().any(|set| set == "OpenCL.std"), "{sets:?}");
    let products = get_device_info(device, info::DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES).unwrap();
    assert!(products.contains(DeviceIntegerDotProductCapabilities::INPUT_4x8BIT_PACKED));
}

#[test]
fn an_error_says_what_the_drivers_code_means_or_why_a_guard_refused() {
    let rig = Rig::chosen();
    let error = create_kernel(&rig.program().unwrap(), "absent").unwrap_err();
    assert_eq!(
        error.to_string(),
        "clCreateKernel failed with CL_INVALID_KERNEL_NAME (-46): the program has no kernel of this name"
    );
    assert_eq!(error.detail(), None);

    let error = create_buffer(&rig.context, MemFlags::USE_HOST_PTR, &[0u8]).unwrap_err();
    let reason = format!("CL_INVALID_VALUE (-30): {}", error.detail().unwrap());
    assert!(error.to_string().ends_with(&reason), "{error}");
}
