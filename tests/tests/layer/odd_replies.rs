use std::sync::atomic::{AtomicU32, Ordering};

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::layer::Session;

fn answer(session: &Session, name: cl_uint, bytes: &'static [u8]) {
    session
        .hook(move |call| (call.get("param_name") == Some(name.into())).then(|| call.reply(bytes)));
}

#[test]
fn a_wrong_size_is_an_error_that_names_the_query() {
    let (session, rig) = crate::start();
    for bytes in [&[][..], &[1; 3], &[1; 9]] {
        answer(&session, CL_DEVICE_GLOBAL_MEM_SIZE, bytes);
        let error = get_device_info(&rig.device, info::DEVICE_GLOBAL_MEM_SIZE)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("clGetDeviceInfo") && error.contains("CL_DEVICE_GLOBAL_MEM_SIZE"),
            "{error}"
        );
    }
    answer(&session, CL_DEVICE_MAX_WORK_GROUP_SIZES, &[1; 13]);
    assert!(get_device_info(&rig.device, info::DEVICE_MAX_WORK_GROUP_SIZES).is_err());

    session.hook(|call| {
        // SAFETY: `param_value_size_ret` points to a `usize`.
        unsafe { call.write("param_value_size_ret", usize::MAX) };
        Some(0)
    });
    let error = get_device_info(&rig.device, info::DEVICE_NAME).unwrap_err();
    session.unhook();
    assert_eq!(error.code(), CL_OUT_OF_HOST_MEMORY);
}

#[test]
fn a_guard_that_gets_a_wrong_size_refuses_the_call() {
    let (session, rig) = crate::start();
    let buffer = rig.buffer(&[0u8; 4]);
    answer(&session, CL_MEM_SIZE, &[255; 3]);
    assert!(enqueue_write_buffer(&rig.queue, &buffer, 0, &[0u8; 64], &[], None).is_err());
    assert!(!session.take_calls().contains(&"clEnqueueWriteBuffer"));
}

#[test]
fn unknown_values_and_codes_are_kept() {
    let (session, rig) = crate::start();
    answer(&session, CL_DEVICE_TYPE, &[4, 0, 0, 0, 0, 1, 0, 0]);
    let kind = get_device_info(&rig.device, info::DEVICE_TYPE).unwrap();
    assert_eq!(format!("{kind:?}"), "CL_DEVICE_TYPE_GPU | 0x10000000000");
    answer(&session, CL_DEVICE_LOCAL_MEM_TYPE, &[77, 0, 0, 0]);
    let kind = get_device_info(&rig.device, info::DEVICE_LOCAL_MEM_TYPE).unwrap();
    assert_eq!(format!("{kind:?}"), "DeviceLocalMemType(77)");

    session.hook(|call| (call.name == "clFlush").then(|| call.fail(-9999)));
    let error = flush(&rig.queue).unwrap_err();
    assert_eq!(
        (error.code(), error.to_string().as_str()),
        (-9999, "clFlush failed with status -9999")
    );
}

#[test]
fn text_that_is_not_utf8_is_lossy() {
    let (session, rig) = crate::start();
    answer(&session, CL_DEVICE_NAME, b"caf\xe9");
    assert_eq!(
        get_device_info(&rig.device, info::DEVICE_NAME).unwrap(),
        "caf\u{fffd}"
    );
}

#[test]
fn a_list_that_grows_between_the_calls_comes_whole() {
    let (session, rig) = crate::start();
    let list =
        || get_supported_image_formats(&rig.context, MemFlags::READ_ONLY, MemObjectType::IMAGE2D);
    let whole = list().unwrap();
    let calls = AtomicU32::new(0);
    session.hook(move |call| {
        (call.name == "clGetSupportedImageFormats" && calls.fetch_add(1, Ordering::Relaxed) == 0)
            .then(|| {
                // SAFETY: `num_image_formats` points to a `u32`.
                unsafe { call.write("num_image_formats", 1u32) };
                0
            })
    });
    assert!(whole.len() > 1);
    assert_eq!(list().unwrap(), whole);
}

#[test]
fn success_without_an_object_or_data_is_harmless() {
    let (session, rig) = crate::start();
    session.hook(|call| {
        ["clCreateBuffer", "clGetDeviceInfo"]
            .contains(&call.name)
            .then_some(0)
    });
    let error = create_buffer(&rig.context, MemFlags::empty(), &[1u8]).unwrap_err();
    assert!(error.to_string().contains("null pointer"), "{error}");
    assert!(get_device_info(&rig.device, info::DEVICE_PLATFORM).is_err());
    assert_eq!(
        get_device_info(&rig.device, info::DEVICE_VENDOR_ID).unwrap(),
        0
    );
    session.unhook();
}

#[test]
fn a_wait_that_reports_success_for_a_failed_event_is_an_error() {
    let (session, rig) = crate::start();
    let event = enqueue_marker(&rig.queue).unwrap();
    answer(
        &session,
        CL_EVENT_COMMAND_EXECUTION_STATUS,
        &[0xfb, 255, 255, 255],
    );
    let error = wait_for_events(&[event]).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("event 0 of the list failed with CL_OUT_OF_RESOURCES"),
        "{error}"
    );
}

/// The replies are faked, since no driver here is Arm's. The types are those of Arm's specifications.
#[test]
fn arms_queries_have_their_specified_types() {
    let (session, rig) = crate::start();
    answer(&session, CL_DEVICE_JOB_SLOTS_ARM, &[0b101, 0, 0, 0]);
    assert_eq!(
        get_device_info(&rig.device, info::DEVICE_JOB_SLOTS_ARM),
        Ok(0b101u32)
    );
    answer(
        &session,
        CL_DEVICE_SUPPORTED_REGISTER_ALLOCATIONS_ARM,
        &[32, 0, 0, 0, 64, 0, 0, 0],
    );
    let allocations = get_device_info(&rig.device, info::DEVICE_SUPPORTED_REGISTER_ALLOCATIONS_ARM);
    assert_eq!(allocations, Ok(vec![32i32, 64]));
}
