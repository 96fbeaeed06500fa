use std::sync::mpsc::channel;

use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::Rig;

use crate::{older_than, skipped};

#[test]
fn a_launch_takes_an_offset_and_a_scalar() {
    let rig = Rig::chosen();
    let (kernel, x) = (rig.kernel("add"), rig.buffer(&[1i32; 5]));
    // SAFETY: the launch covers elements 1 to 4 of five.
    unsafe {
        set_kernel_arg_mem(&kernel, 0, Some(&x)).unwrap();
        set_kernel_arg(&kernel, 1, &[10i32]).unwrap();
        enqueue_nd_range_kernel(&rig.queue, &kernel, Some(&[1]), &[4], Some(&[2]), &[], None)
            .unwrap();
    }
    assert_eq!(rig.contents::<i32>(&x), [1, 11, 11, 11, 11]);
    if older_than(&rig, 3) {
        return;
    }
    // SAFETY: the clone has the arguments above, which are still alive.
    unsafe { enqueue_task(&rig.queue, &clone_kernel(&kernel).unwrap(), &[], None) }.unwrap();
    assert_eq!(rig.contents::<i32>(&x), [11; 5]);
}

#[test]
fn arguments_are_arrays_local_memory_images_and_samplers() {
    let rig = Rig::chosen();
    let (flip, out) = (rig.kernel("flip"), rig.buffer(&[0i32; 3]));
    // SAFETY: three work-items, and three elements everywhere.
    unsafe {
        set_kernel_arg_mem(&flip, 0, Some(&out)).unwrap();
        set_kernel_arg(&flip, 1, &[4i32, 5, 6]).unwrap();
        set_kernel_arg_local(&flip, 2, 12).unwrap();
        enqueue_nd_range_kernel(&rig.queue, &flip, None, &[3], Some(&[3]), &[], None).unwrap();
    }
    assert_eq!(rig.contents::<i32>(&out), [6, 5, 4]);

    let (peek, image) = (
        rig.kernel("peek"),
        rig.image(MemObjectType::IMAGE2D, [3, 1, 1]),
    );
    let sampler = create_sampler(
        &rig.context,
        false,
        AddressingMode::CLAMP_TO_EDGE,
        FilterMode::NEAREST,
    )
    .unwrap();
    // SAFETY: the sampler clamps, and one element is written.
    unsafe {
        set_kernel_arg_mem(&peek, 0, Some(&image)).unwrap();
        set_kernel_arg_sampler(&peek, 1, &sampler).unwrap();
        set_kernel_arg_mem(&peek, 2, Some(&out)).unwrap();
        enqueue_task(&rig.queue, &peek, &[], None).unwrap();
    }
    assert_eq!(rig.contents::<i32>(&out)[0], 2);
}

#[test]
fn kernels_describe_themselves() {
    let rig = Rig::chosen();
    let kernels = create_kernels_in_program(&rig.program().unwrap()).unwrap();
    let mut names: Vec<_> = kernels
        .iter()
        .map(|k| get_kernel_info(k, info::KERNEL_FUNCTION_NAME).unwrap())
        .collect();
    names.sort();
    assert_eq!(names, ["add", "flip", "peek"]);

    let add = rig.kernel("add");
    assert_eq!(
        get_kernel_arg_info(&add, 0, info::KERNEL_ARG_TYPE_NAME).unwrap(),
        "int*"
    );
    let space = get_kernel_arg_info(&add, 0, info::KERNEL_ARG_ADDRESS_QUALIFIER).unwrap();
    assert_eq!(space, KernelArgAddressQualifier::GLOBAL);
    assert!(get_kernel_arg_info(&add, 2, info::KERNEL_ARG_NAME).is_err());
    assert!(
        get_kernel_work_group_info(&add, Some(&rig.device), info::KERNEL_WORK_GROUP_SIZE).unwrap()
            > 0
    );
    assert_eq!(
        get_kernel_work_group_info(
            &add,
            Some(&rig.device),
            info::KERNEL_COMPILE_WORK_GROUP_SIZE
        )
        .unwrap(),
        [0; 3]
    );
}

#[test]
fn sub_groups_cover_a_local_size() {
    let rig = Rig::chosen();
    let most = get_device_info(&rig.device, info::DEVICE_MAX_NUM_SUB_GROUPS).unwrap_or(0);
    if skipped(most == 0, "the device has no sub-groups") {
        return;
    }
    let (kernel, device) = (rig.kernel("add"), Some(&rig.device));
    let ask = |key, input: &[usize]| get_kernel_sub_group_info(&kernel, device, key, input);
    let size = ask(info::KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[64]).unwrap();
    assert_eq!(
        ask(info::KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[64]).unwrap(),
        64usize.div_ceil(size)
    );
    assert!(ask(info::KERNEL_MAX_NUM_SUB_GROUPS, &[]).unwrap() > 0);
    for wrong in [&[][..], &[0], &[1; 4]] {
        assert!(
            ask(info::KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, wrong).is_err(),
            "{wrong:?}"
        );
    }
    let local = get_kernel_sub_group_info(
        &kernel,
        device,
        info::KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT,
        &[2],
    );
    let local = local.unwrap();
    assert_eq!(
        ask(info::KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &local),
        Ok(2),
        "{local:?}"
    );
}

#[test]
fn a_closure_runs_as_a_native_kernel() {
    let rig = Rig::chosen();
    let able = get_device_info(&rig.device, info::DEVICE_EXECUTION_CAPABILITIES).unwrap();
    if skipped(
        !able.contains(DeviceExecCapabilities::NATIVE_KERNEL),
        "the device runs no native kernels",
    ) {
        return;
    }
    let (buffers, (sender, heard)) = ([rig.buffer(&[20i32]), rig.buffer(&[1i32])], channel());
    // SAFETY: each buffer holds one number, and nothing else uses them meanwhile.
    unsafe {
        let sum = |at: &[*mut std::ffi::c_void]| *at[1].cast::<i32>() += *at[0].cast::<i32>();
        enqueue_native_kernel(&rig.queue, sum, &buffers, &[], None).unwrap();
        enqueue_native_kernel(
            &rig.queue,
            move |at| sender.send(at.len()).unwrap(),
            &[],
            &[],
            None,
        )
        .unwrap();
    }
    assert_eq!(rig.contents::<i32>(&buffers[1]), [21]);
    assert_eq!(heard.try_recv(), Ok(0));
}

/// Intel's driver reports OpenCL 3.1 and leaves this function's slot empty, and older loaders do not
/// export it. `tests/tests/layer` fakes its success.
#[test]
fn a_suggested_local_size_divides_the_range_or_is_refused() {
    let rig = Rig::chosen();
    let (kernel, x, mut local) = (rig.kernel("add"), rig.buffer(&[0i32; 64]), [0]);
    // SAFETY: the kernel is this thread's alone, and its arguments fit and outlive the call.
    let outcome = unsafe {
        set_kernel_arg_mem(&kernel, 0, Some(&x)).unwrap();
        set_kernel_arg(&kernel, 1, &[1i32]).unwrap();
        get_kernel_suggested_local_work_size(&rig.queue, &kernel, None, &[64], &mut local)
    };
    let version = get_platform_info(&rig.platform, info::PLATFORM_VERSION).unwrap();
    let cause = match outcome {
        Ok(()) => return assert!(64usize.is_multiple_of(local[0])),
        Err(_) if version.as_str() < "OpenCL 3.1" => "it needs OpenCL 3.1, and the platform is",
        Err(_) => "the platform's driver does not provide it",
    };
    let text = crate::refused(outcome, opencl_rt_sys::CL_INVALID_OPERATION);
    assert!(text.contains(cause), "{text}");
}
