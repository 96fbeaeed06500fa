use std::slice::from_ref;
use std::sync::mpsc::channel;

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::Rig;

use crate::{PATIENCE, older_than, refused, skipped};

#[test]
fn a_context_holds_its_devices_and_properties() {
    let rig = Rig::chosen();
    assert_eq!(
        get_device_info(&rig.device, info::DEVICE_PLATFORM).unwrap(),
        rig.platform
    );
    let properties = ContextProperties::new().platform(&rig.platform);
    for context in [
        create_context(
            &properties,
            from_ref(&rig.device),
            Some(Box::new(|_, _| {})),
        )
        .unwrap(),
        create_context_from_type(&properties, DeviceType::ALL, Some(Box::new(|_, _| {}))).unwrap(),
    ] {
        assert!(
            get_context_info(&context, info::CONTEXT_DEVICES)
                .unwrap()
                .contains(&rig.device)
        );
        assert_eq!(
            get_context_info(&context, info::CONTEXT_PROPERTIES).unwrap(),
            properties.as_slice()
        );
    }
}

#[test]
fn clone_retains_and_drop_releases() {
    let rig = Rig::chosen();
    macro_rules! counted {
        ($object:expr, $get:ident, $key:ident) => {{
            let object = $object;
            let count = || $get(&object, info::$key).unwrap();
            let (before, clone) = (count(), object.clone());
            assert_eq!(count(), before + 1, stringify!($key));
            drop(clone);
            assert_eq!(count(), before, stringify!($key));
        }};
    }
    let sampler = create_sampler(
        &rig.context,
        false,
        AddressingMode::NONE,
        FilterMode::NEAREST,
    )
    .unwrap();
    counted!(sampler, get_sampler_info, SAMPLER_REFERENCE_COUNT);
    counted!(rig.buffer(&[0u8]), get_mem_object_info, MEM_REFERENCE_COUNT);
    counted!(
        rig.program().unwrap(),
        get_program_info,
        PROGRAM_REFERENCE_COUNT
    );
    counted!(rig.kernel("add"), get_kernel_info, KERNEL_REFERENCE_COUNT);
    // SAFETY: no command waits on it.
    let event = unsafe { create_user_event(&rig.context) }.unwrap();
    // SAFETY: as above. NVIDIA does not release a context that has an unset user event.
    unsafe { set_user_event_status(&event, ExecutionStatus::COMPLETE) }.unwrap();
    counted!(event, get_event_info, EVENT_REFERENCE_COUNT);
    counted!(
        rig.queue.clone(),
        get_command_queue_info,
        QUEUE_REFERENCE_COUNT
    );
    counted!(
        rig.context.clone(),
        get_context_info,
        CONTEXT_REFERENCE_COUNT
    );
}

#[test]
fn a_device_is_divided() {
    let rig = Rig::chosen();
    let units = |device| get_device_info(device, info::DEVICE_MAX_COMPUTE_UNITS).unwrap();
    let most = get_device_info(&rig.device, info::DEVICE_PARTITION_MAX_SUB_DEVICES).unwrap();
    if skipped(most < 2, "the device cannot be divided") {
        return;
    }
    let list = DevicePartitionProperties::new;
    let parts = create_sub_devices(&rig.device, &list().equally(1)).unwrap();
    assert_eq!(
        (parts.len(), units(&parts[0])),
        (units(&rig.device) as usize, 1)
    );
    assert_eq!(
        get_device_info(&parts[0], info::DEVICE_PARENT_DEVICE)
            .unwrap()
            .as_ref(),
        Some(&rig.device)
    );
    assert_eq!(
        get_device_info(&rig.device, info::DEVICE_PARENT_DEVICE).unwrap(),
        None
    );
    let count = || get_device_info(&parts[0], info::DEVICE_REFERENCE_COUNT).unwrap();
    let (before, clone) = (count(), parts[0].clone());
    assert_eq!(count(), before + 1);
    drop(clone);
    assert_eq!(count(), before);
    drop(parts);

    assert_eq!(
        create_sub_devices(&rig.device, &list().by_counts(&[1, 0, 1]))
            .unwrap()
            .len(),
        2
    );
    for wrong in [
        list(),
        list().equally(0),
        list().equally(u32::MAX),
        list().by_counts(&[]),
        list().by_counts(&[1, u32::MAX]),
    ] {
        assert!(
            create_sub_devices(&rig.device, &wrong).is_err(),
            "{wrong:?}"
        );
    }
}

#[test]
fn clocks_advance() {
    let rig = Rig::chosen();
    let resolution = get_platform_info(&rig.platform, info::PLATFORM_HOST_TIMER_RESOLUTION);
    if skipped(
        resolution.unwrap_or(0) == 0,
        "the platform has no host timer",
    ) {
        assert!(
            get_host_timer(&rig.device).is_err() && get_device_and_host_timer(&rig.device).is_err()
        );
        return;
    }
    let before = get_host_timer(&rig.device).unwrap();
    let (device, host) = get_device_and_host_timer(&rig.device).unwrap();
    assert!(device > 0 && before > 0 && host >= before);
}

#[test]
fn a_context_runs_its_destructor_closure() {
    let rig = Rig::chosen();
    if older_than(&rig, 3) {
        return;
    }
    let (sender, heard) = channel();
    // SAFETY: the closure only sends.
    unsafe { set_context_destructor_callback(&rig.context, move || sender.send(()).unwrap()) }
        .unwrap();
    assert!(heard.try_recv().is_err());
    drop(rig);
    heard.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn addresses_are_looked_up() {
    let rig = Rig::chosen();
    let on_platform = |name| get_extension_function_address_for_platform(&rig.platform, name);
    assert_eq!(on_platform("clNothingACME").unwrap(), None);
    refused(on_platform("cl\0"), CL_INVALID_VALUE);
    assert_eq!(
        get_extension_function_address("clNothingACME").unwrap(),
        None
    );
    if !skipped(
        rig.is("nvidia"),
        "not every loader has a function of its own",
    ) {
        assert!(
            get_extension_function_address("clGetICDLoaderInfoOCLICD")
                .unwrap()
                .is_some()
        );
    }
    if !skipped(
        !rig.is("portable"),
        "only PoCL has the function that this looks for",
    ) {
        assert!(on_platform("clSetContentSizeBufferPoCL").unwrap().is_some());
    }
}

#[test]
fn a_function_that_the_platform_lacks_is_an_error_that_names_it() {
    let rig = Rig::chosen();
    let (result, name, why) = if rig.is("oclgrind") {
        (
            svm_alloc(&rig.context, SvmMemFlags::READ_WRITE, 8, 0).map(drop),
            "clSVMAlloc",
            "needs OpenCL 2.0",
        )
    } else if rig.is("intel") {
        // SAFETY: the driver's slot is null, so nothing is called.
        let result = unsafe { create_from_gl_buffer(&rig.context, MemFlags::READ_ONLY, 1) };
        (result.map(drop), "clCreateFromGLBuffer", "does not provide")
    } else if get_platform_info(&rig.platform, info::PLATFORM_VERSION)
        .unwrap()
        .contains("PoCL 3.")
    {
        // SAFETY: as above.
        let result = unsafe {
            set_command_queue_property(&rig.queue, CommandQueueProperties::empty(), true)
        };
        (
            result.map(drop),
            "clSetCommandQueueProperty",
            "does not provide",
        )
    } else {
        skipped(true, "no gap is known in this driver");
        return;
    };
    let text = refused(result, CL_INVALID_OPERATION);
    assert!(text.starts_with(name) && text.contains(why), "{text}");
}

#[test]
fn values_print_their_names() {
    let flags = MemFlags::READ_ONLY | MemFlags::HOST_NO_ACCESS;
    assert_eq!(
        format!("{flags:?} {:?}", MemFlags::empty()),
        "CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS (none)"
    );
    assert_eq!(
        format!("{:?} {:?}", ChannelOrder::sRGBA, DeviceType::ALL),
        "CL_sRGBA CL_DEVICE_TYPE_ALL"
    );
    assert_eq!(
        format!("{:?} {:?}", Status::from_raw(-30), info::DEVICE_NAME),
        "CL_INVALID_VALUE CL_DEVICE_NAME"
    );
    assert_eq!(Version::new(3, 1, 7).as_raw(), CL_MAKE_VERSION(3, 1, 7));
}
