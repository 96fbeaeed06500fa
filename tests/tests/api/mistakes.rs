//! What drivers let through, or crash on, and safe code can try.

use std::slice::from_ref;

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::{RGBA8, Rig};

use crate::{refused, skipped};

const MAX: usize = usize::MAX;

#[test]
fn a_range_that_wraps_or_passes_the_end() {
    let rig = Rig::chosen();
    let (queue, a, b) = (&rig.queue, rig.buffer(&[1u8; 64]), rig.buffer(&[2u8; 64]));
    for offset in [MAX - 7, MAX - 15, 56, 64] {
        let results = [
            enqueue_read_buffer(queue, &a, offset, &mut [0u8; 16], &[], None),
            enqueue_write_buffer(queue, &a, offset, &[0u8; 16], &[], None),
            enqueue_fill_buffer(queue, &a, &[0u8], offset, 16, &[], None),
            enqueue_copy_buffer(queue, &a, &b, offset, 0, 16, &[], None),
            enqueue_copy_buffer(queue, &b, &a, 0, offset, 16, &[], None),
            // SAFETY: the guard refuses it.
            unsafe {
                create_sub_buffer(
                    &a,
                    MemFlags::empty(),
                    BufferRegion {
                        origin: offset,
                        size: 16,
                    },
                )
            }
            .map(drop),
            // SAFETY: the guard refuses it.
            unsafe { enqueue_map_buffer(queue, &a, true, MapFlags::READ, offset, 16, &[], None) }
                .map(drop),
        ];
        for result in results {
            assert!(refused(result, CL_INVALID_VALUE).contains("the end of the buffer (64 bytes)"));
        }
    }
    refused(
        enqueue_write_buffer::<u8>(queue, &a, 0, &[], &[], None),
        CL_INVALID_VALUE,
    );
    refused(
        enqueue_write_buffer(queue, &a, 0, &[(); 4], &[], None),
        CL_INVALID_VALUE,
    );
    for pattern in [&[][..], &[0u8; 3], &[0; 32]] {
        refused(
            enqueue_fill_buffer(queue, &a, pattern, 0, 48, &[], None),
            CL_INVALID_VALUE,
        );
    }
    assert_eq!(rig.contents::<u8>(&a), [1; 64]);
}

#[test]
fn a_rect_that_leaves_the_buffer_or_the_slice() {
    let rig = Rig::chosen();
    let (queue, small, large) = (&rig.queue, rig.buffer(&[0u8; 15]), rig.buffer(&[0u8; 64]));
    let (zero, square) = ([0; 3], [4, 4, 1]);
    for result in [
        enqueue_read_buffer_rect(
            queue,
            &small,
            zero,
            zero,
            square,
            0,
            0,
            0,
            0,
            &mut [0u8; 64],
            &[],
            None,
        ),
        enqueue_read_buffer_rect(
            queue,
            &large,
            zero,
            zero,
            square,
            0,
            0,
            0,
            0,
            &mut [0u8; 15],
            &[],
            None,
        ),
        enqueue_write_buffer_rect(
            queue,
            &large,
            zero,
            [0, 0, 1],
            square,
            0,
            0,
            0,
            0,
            &[0u8; 31],
            &[],
            None,
        ),
        enqueue_write_buffer_rect(
            queue,
            &large,
            [0, MAX / 4 + 1, 0],
            zero,
            square,
            0,
            0,
            0,
            0,
            &[0u8; 16],
            &[],
            None,
        ),
        enqueue_copy_buffer_rect(
            queue,
            &large,
            &small,
            zero,
            zero,
            square,
            0,
            0,
            0,
            0,
            &[],
            None,
        ),
        enqueue_copy_buffer_rect(
            queue,
            &small,
            &large,
            zero,
            zero,
            [0, 1, 1],
            0,
            0,
            0,
            0,
            &[],
            None,
        ),
    ] {
        refused(result, CL_INVALID_VALUE);
    }
}

#[test]
fn a_region_that_leaves_the_image_the_buffer_or_the_slice() {
    let rig = Rig::chosen();
    let (queue, image, buffer) = (
        &rig.queue,
        rig.image(MemObjectType::IMAGE2D, [2, 2, 1]),
        rig.buffer(&[0u32; 3]),
    );
    let (zero, whole, color) = ([0; 3], [2, 2, 1], FillColor::from([0u32; 4]));
    for result in [
        enqueue_read_image(queue, &image, zero, whole, 0, 0, &mut [0u8; 15], &[], None),
        enqueue_read_image(queue, &image, zero, whole, 12, 0, &mut [0u32; 4], &[], None),
        enqueue_write_image(queue, &image, zero, [2, 2, 2], 0, 0, &[0u32; 8], &[], None),
        enqueue_fill_image(queue, &image, color, [MAX, 0, 0], whole, &[], None),
        enqueue_copy_image_to_buffer(queue, &image, &buffer, zero, whole, 0, &[], None),
        enqueue_copy_buffer_to_image(queue, &buffer, &image, MAX, zero, [1; 3], &[], None),
    ] {
        refused(result, CL_INVALID_VALUE);
    }
    refused(
        enqueue_fill_image(queue, &buffer, color, zero, [1; 3], &[], None),
        CL_INVALID_MEM_OBJECT,
    );
    refused(
        get_image_info(&buffer, info::IMAGE_WIDTH),
        CL_INVALID_MEM_OBJECT,
    );
    refused(
        enqueue_read_buffer(queue, &image, 0, &mut [0u8], &[], None),
        CL_INVALID_MEM_OBJECT,
    );

    let floats = ImageFormat {
        channel_type: ChannelType::FLOAT,
        ..RGBA8
    };
    let wide = create_image_2d(
        &rig.context,
        MemFlags::empty(),
        &floats,
        2,
        2,
        0,
        &[0f32; 16],
    )
    .unwrap();
    refused(
        enqueue_copy_image(queue, &wide, &image, zero, zero, whole, &[], None),
        CL_IMAGE_FORMAT_MISMATCH,
    );
}

#[test]
fn data_that_does_not_fill_a_new_image() {
    let rig = Rig::chosen();
    let make = |desc: ImageDesc<'_>| {
        create_image(&rig.context, MemFlags::empty(), &RGBA8, &desc, &[0u32; 7])
    };
    let flat = |sizes| ImageDesc::new(MemObjectType::IMAGE2D, sizes);
    for desc in [
        flat([4, 2, 1]),
        flat([0, 2, 1]),
        flat([MAX / 4 + 2, 1, 1]),
        flat([1, 2, 1]).pitches(16, 0),
        flat([1, 1, 9]),
        flat([1, 1, 1]).array_size(9),
        flat([1, 1, 1]).pitches(0, 64),
        flat([1, 1, 1]).buffer(&rig.buffer(&[0u8])),
        ImageDesc::new(MemObjectType::BUFFER, [1; 3]),
        ImageDesc::new(MemObjectType::IMAGE1D_ARRAY, [2, 1, 1]).array_size(4),
    ] {
        assert!(make(desc).is_err(), "{desc:?}");
    }
}

#[test]
fn flags_that_borrow_memory_or_are_unknown() {
    let rig = Rig::chosen();
    for flags in [MemFlags::USE_HOST_PTR, MemFlags::from_raw(1 << 29)] {
        let text = refused(create_buffer(&rig.context, flags, &[0u8]), CL_INVALID_VALUE);
        assert!(text.contains(&format!("{flags:?}")), "{text}");
        refused(
            create_image_2d(&rig.context, flags, &RGBA8, 1, 1, 0, &[0u32]),
            CL_INVALID_VALUE,
        );
    }
    refused(
        create_buffer::<u8>(&rig.context, MemFlags::empty(), &[]),
        CL_INVALID_BUFFER_SIZE,
    );
    let flags = CommandQueueProperties::THREAD_LOCAL_EXEC_ENABLE_INTEL;
    refused(
        create_command_queue(&rig.context, &rig.device, flags),
        CL_INVALID_VALUE,
    );
}

#[test]
fn objects_of_another_context() {
    let (rig, other) = (Rig::chosen(), Rig::chosen());
    let (queue, buffer, foreign) = (&rig.queue, rig.buffer(&[0u8]), other.buffer(&[0u8]));
    let events = [
        enqueue_marker(queue).unwrap(),
        enqueue_marker(&other.queue).unwrap(),
    ];
    for result in [
        enqueue_write_buffer(queue, &foreign, 0, &[1u8], &[], None),
        enqueue_copy_buffer(queue, &buffer, &foreign, 0, 0, 1, &[], None),
        enqueue_migrate_mem_objects(
            queue,
            from_ref(&foreign),
            MemMigrationFlags::empty(),
            &[],
            None,
        ),
        enqueue_marker_with_wait_list(queue, &events, None),
        wait_for_events(&events),
    ] {
        refused(result, CL_INVALID_CONTEXT);
    }
}

#[test]
fn a_device_of_another_platform() {
    let rig = Rig::chosen();
    let other = get_platform_ids()
        .unwrap()
        .into_iter()
        .find(|platform| *platform != rig.platform);
    if skipped(other.is_none(), "there is only one platform") {
        return;
    }
    let other = other.unwrap();
    let stranger = get_device_ids(&other, DeviceType::ALL).unwrap().remove(0);
    let program = create_program_with_source(&rig.context, &[""]).unwrap();
    for result in [
        create_context(
            &ContextProperties::new(),
            &[rig.device.clone(), stranger.clone()],
            None,
        )
        .map(drop),
        create_context(
            &ContextProperties::new().platform(&other),
            from_ref(&rig.device),
            None,
        )
        .map(drop),
        create_command_queue(&rig.context, &stranger, CommandQueueProperties::empty()).map(drop),
        build_program(&program, from_ref(&stranger), "", None),
        get_program_build_info(&program, &stranger, info::PROGRAM_BUILD_LOG).map(drop),
    ] {
        refused(result, CL_INVALID_DEVICE);
    }
}

#[test]
fn a_failed_event_in_a_wait_list() {
    let rig = Rig::chosen();
    // SAFETY: no command gets to wait on it.
    let failed = unsafe {
        let event = create_user_event(&rig.context).unwrap();
        set_user_event_status(&event, ExecutionStatus::from_raw(CL_OUT_OF_RESOURCES)).unwrap();
        [event]
    };
    let code = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    refused(wait_for_events(&failed), code);
    refused(
        enqueue_read_buffer(
            &rig.queue,
            &rig.buffer(&[1u8]),
            0,
            &mut [0u8],
            &failed,
            None,
        ),
        code,
    );
}

#[test]
fn empty_lists_stray_nuls_and_impossible_launches() {
    let rig = Rig::chosen();
    refused(wait_for_events(&[]), CL_INVALID_VALUE);
    refused(
        create_context(&ContextProperties::new(), &[], None),
        CL_INVALID_VALUE,
    );
    refused(
        create_program_with_source(&rig.context, &[]),
        CL_INVALID_VALUE,
    );
    refused(
        create_program_with_source(&rig.context, &["a\0b"]),
        CL_INVALID_VALUE,
    );
    let kernel = rig.kernel("add");
    // SAFETY: the guards refuse each of them.
    let launch = |global, local| unsafe {
        enqueue_nd_range_kernel(&rig.queue, &kernel, None, global, local, &[], None)
    };
    refused(launch(&[4], Some(&[0])), CL_INVALID_WORK_GROUP_SIZE);
    refused(launch(&[], None), CL_INVALID_WORK_DIMENSION);
    assert!(
        refused(launch(&[4, 4], Some(&[2])), CL_INVALID_VALUE).contains("`local_work_size` has 1")
    );
}

#[test]
fn a_rebuild_under_a_kernel() {
    let rig = Rig::chosen();
    let program = rig.program().unwrap();
    let kernel = create_kernel(&program, "add").unwrap();
    refused(build_program(&program, &[], "", None), CL_INVALID_OPERATION);
    assert_eq!(
        get_kernel_arg_info(&kernel, 1, info::KERNEL_ARG_NAME).unwrap(),
        "k"
    );
}

#[test]
fn objects_outlive_what_they_were_made_from() {
    let rig = Rig::chosen();
    let (buffer, kernel, event) = (
        rig.buffer(&[0u8; 3]),
        rig.kernel("add"),
        enqueue_marker(&rig.queue).unwrap(),
    );
    drop(rig);
    wait_for_events(&[event]).unwrap();
    assert_eq!(get_mem_object_info(&buffer, info::MEM_SIZE).unwrap(), 3);
    assert_eq!(get_kernel_info(&kernel, info::KERNEL_NUM_ARGS).unwrap(), 2);
}
