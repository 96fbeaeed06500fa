//! Calls, many of them valid, on which one driver or another crashes without a guard.

use std::slice::from_ref;

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::{Rig, SOURCE, platform_named};

use crate::{PATIENCE, number_from, refused, skipped};

#[test]
fn a_sub_buffer_takes_part_in_rect_and_image_copies() {
    let rig = Rig::chosen();
    let (queue, origin) = (
        &rig.queue,
        get_device_info(&rig.device, info::DEVICE_MEM_BASE_ADDR_ALIGN).unwrap() as usize / 8,
    );
    let [a, b] = [1u32, 2].map(|value| {
        let parent = rig.buffer(&[vec![0; origin / 4], vec![value; 4]].concat());
        let region = BufferRegion { origin, size: 16 };
        // SAFETY: one thread uses the parent's only sub-buffer, which outlives its commands.
        unsafe { create_sub_buffer(&parent, MemFlags::empty(), region) }.unwrap()
    });
    let image = rig.image(MemObjectType::IMAGE2D, [8, 1, 1]);
    enqueue_copy_buffer_rect(
        queue,
        &a,
        &b,
        [0; 3],
        [4, 0, 0],
        [4, 2, 1],
        8,
        0,
        8,
        0,
        &[],
        None,
    )
    .unwrap();
    enqueue_copy_image_to_buffer(queue, &image, &b, [7, 0, 0], [1; 3], 8, &[], None).unwrap();
    assert_eq!(rig.contents::<u32>(&b), [2, 1, 7, 1]);
    enqueue_copy_buffer_to_image(queue, &b, &image, 8, [0; 3], [2, 1, 1], &[], None).unwrap();
    let mut pixels = [0u32; 3];
    enqueue_read_image(
        queue,
        &image,
        [0; 3],
        [3, 1, 1],
        0,
        0,
        &mut pixels,
        &[],
        None,
    )
    .unwrap();
    assert_eq!(pixels, [7, 1, 2]);
}

fn halves(rig: &Rig) -> Option<Vec<Device>> {
    let most = get_device_info(&rig.device, info::DEVICE_PARTITION_MAX_SUB_DEVICES).unwrap();
    let list = DevicePartitionProperties::new().equally(1);
    (!skipped(most < 2, "the device cannot be divided"))
        .then(|| create_sub_devices(&rig.device, &list).unwrap())
}

#[test]
fn a_queue_outlives_the_handle_of_its_sub_device() {
    let Some(parts) = halves(&Rig::chosen()) else {
        return;
    };
    let context = create_context(&ContextProperties::new(), &parts[..1], None).unwrap();
    let queue = create_command_queue(&context, &parts[0], CommandQueueProperties::empty()).unwrap();
    let program = create_program_with_source(&context, &[SOURCE]).unwrap();
    build_program(&program, &parts[..1], "-cl-kernel-arg-info", None).unwrap();
    drop(parts);
    enqueue_barrier(&queue).unwrap();
    finish(&queue).unwrap();
    drop(context);
    assert_eq!(create_kernels_in_program(&program).unwrap().len(), 3);
    let marker = enqueue_marker(&queue).unwrap();
    enqueue_wait_for_events(&queue, &[marker]).unwrap();
    finish(&queue).unwrap();
}

#[test]
fn lists_of_devices_that_repeat_or_stray() {
    let rig = Rig::chosen();
    refused(
        create_context(
            &ContextProperties::new(),
            &[rig.device.clone(), rig.device.clone()],
            None,
        ),
        CL_INVALID_VALUE,
    );
    let Some(parts) = halves(&rig) else { return };
    let list = DevicePartitionProperties::new;
    for wrong in [
        list().by_counts(&[u32::MAX, 2]),
        list().equally(1).equally(1),
        list().by_counts(&[1]).equally(1),
    ] {
        refused(create_sub_devices(&rig.device, &wrong), CL_INVALID_VALUE);
    }
    let program = create_program_with_source(&rig.context, &["kernel void k() {}"]).unwrap();
    // PoCL builds for a sub-device what it builds for the root.
    assert_eq!(
        compile_program(&program, &parts[..1], "", &[], &[], None).is_ok(),
        rig.is("portable")
    );
}

#[test]
fn an_event_is_asked_after_its_context_is_dropped() {
    let event = enqueue_marker(&Rig::chosen().queue).unwrap();
    wait_for_events(from_ref(&event)).unwrap();
    // Oclgrind does not know the query, and looks at the context to say so.
    let _ = get_event_profiling_info(&event, info::PROFILING_COMMAND_COMPLETE);
    assert_eq!(
        get_event_info(&event, info::EVENT_COMMAND_TYPE).unwrap(),
        CommandType::MARKER
    );
}

#[test]
fn kernels_of_a_program_that_is_not_whole() {
    let rig = Rig::chosen();
    // Oclgrind prints a fatal error here, which its own run would take for a bad access.
    if skipped(rig.is("oclgrind"), "the run on PoCL tries this on Oclgrind") {
        return;
    }
    has_no_kernels(&rig);
    if let Some(oclgrind) = platform_named("oclgrind").filter(|_| rig.is("portable")) {
        has_no_kernels(&Rig::on(oclgrind).unwrap());
    }
}

fn has_no_kernels(rig: &Rig) {
    let source = "int f(int); kernel void k(global int *a) { *a = f(1); }";
    let program = create_program_with_source(&rig.context, &[source]).unwrap();
    compile_program(&program, &[], "", &[], &[], None).unwrap();
    assert!(create_kernels_in_program(&program).is_err());
    refused(
        link_program(
            &rig.context,
            &[],
            "",
            &[program.clone(), program.clone()],
            None,
        ),
        CL_INVALID_VALUE,
    );
    let built = build_program(&program, &[], "", None);
    assert!(
        built
            .and_then(|()| create_kernels_in_program(&program))
            .is_err()
    );
}

#[test]
fn options_that_break_off_and_headers_with_odd_names() {
    let rig = Rig::chosen();
    let [program, header] =
        [(); 2].map(|()| create_program_with_source(&rig.context, &["\n"]).unwrap());
    for options in ["-D", "-w -I ", "\"", "-I \"\"", "-D Q='\"'"] {
        refused(
            build_program(&program, &[], options, None),
            CL_INVALID_BUILD_OPTIONS,
        );
    }
    for options in ["cl-mad-enable", "-I /no such", "-w -"] {
        assert!(
            build_program(&program, &[], options, None).is_err() || rig.is("nvidia"),
            "{options}"
        );
    }
    for name in ["", "../x.h", "/x.h", &"x".repeat(1000)] {
        refused(
            compile_program(&program, &[], "", from_ref(&header), &[name], None),
            CL_INVALID_VALUE,
        );
    }
}

#[test]
fn a_program_is_asked_about_while_it_is_rebuilt() {
    let rig = Rig::chosen();
    let program = rig.program().unwrap();
    std::thread::scope(|scope| {
        let builder = scope.spawn(|| {
            let builds = std::iter::repeat_with(|| {
                build_program(&program, &[], "-cl-kernel-arg-info", None)
            });
            assert_eq!(
                builds.take(1_000_000).filter(Result::is_ok).take(3).count(),
                3
            );
        });
        while !builder.is_finished() {
            match get_program_info(&program, info::PROGRAM_KERNEL_NAMES) {
                Ok(names) => assert!(names.contains("flip")),
                Err(error) => assert_eq!(error.code(), CL_INVALID_OPERATION),
            }
            std::thread::yield_now();
        }
    });
}

#[test]
fn any_white_space_separates_options() {
    let rig = Rig::chosen();
    let source = "kernel void k(global int *x) { *x = A + B + C + D + E; }";
    let program = create_program_with_source(&rig.context, &[source]).unwrap();
    let options = "-D A=1\t-D\tB=20 \n -DC=300\r\n-DD=4000\x0b-DE=50000\x0c-cl-mad-enable";
    build_program(&program, &[], options, None).unwrap();
    assert_eq!(number_from(&rig, &program, "k"), 54321);
}

#[test]
fn a_linked_executable_is_not_built_again_and_no_link_is_compiled() {
    let rig = Rig::chosen();
    let object = create_program_with_source(&rig.context, &["kernel void k() {}"]).unwrap();
    compile_program(&object, &[], "", &[], &[], None).unwrap();
    let link = |options| link_program(&rig.context, &[], options, from_ref(&object), None).unwrap();
    let binaries = |program: &Program| get_program_info(program, info::PROGRAM_BINARIES).unwrap();

    let executable = link("");
    let before = binaries(&executable);
    let (notify, notified) = std::sync::mpsc::channel();
    let closure = move |program: Option<&Program>| notify.send(program.map(binaries)).unwrap();
    build_program(&executable, &[], "-cl-opt-disable", Some(Box::new(closure))).unwrap();
    assert!(notified.try_recv().unwrap().as_ref() == Some(&before));
    let library = link("-create-library");
    for program in [&executable, &library] {
        refused(
            compile_program(program, &[], "", &[], &[], None),
            CL_INVALID_OPERATION,
        );
        assert!(!binaries(program)[0].is_empty());
    }

    // The programs loaded next are likely to get the addresses of the linked programs.
    drop((executable, library));
    let loaded = [(); 4].map(|()| {
        // SAFETY: the same driver has just made the binary.
        unsafe {
            create_program_with_binary(&rig.context, from_ref(&rig.device), &[&before[0]], None)
        }
        .unwrap()
    });
    for program in &loaded {
        build_program(program, &[], "", None).unwrap();
        create_kernel(program, "k").unwrap();
    }
}

#[test]
fn every_image_command_runs_in_order_on_a_sub_device() {
    let root = Rig::chosen();
    let Some(parts) = halves(&root) else { return };
    let context = create_context(&ContextProperties::new(), &parts[..1], None).unwrap();
    let queue = create_command_queue(&context, &parts[0], CommandQueueProperties::empty()).unwrap();
    let rig = Rig {
        device: parts[0].clone(),
        context,
        queue,
        ..root
    };
    let (queue, pixel, at) = (&rig.queue, [1; 3], |x| [x, 0, 0]);
    let [a, b] = [(); 2].map(|()| rig.image(MemObjectType::IMAGE2D, [4, 1, 1]));
    let (buffer, copy) = (rig.buffer(&[0u32; 4]), rig.buffer(&[0u32; 4]));
    enqueue_write_image(queue, &a, at(0), pixel, 0, 0, &[5u32], &[], None).unwrap();

    // Nothing may run before the fill, which waits for the user event.
    // SAFETY: the event is set once, and none of this test's objects is released before that.
    let user = unsafe { create_user_event(&rig.context) }.unwrap();
    enqueue_fill_buffer(queue, &buffer, &[6u32], 0, 16, from_ref(&user), None).unwrap();
    enqueue_copy_buffer_to_image(queue, &buffer, &a, 0, at(1), pixel, &[], None).unwrap();
    enqueue_fill_image(queue, &a, [7u32, 0, 0, 0].into(), at(2), pixel, &[], None).unwrap();
    enqueue_copy_image(queue, &a, &b, at(0), at(0), [3, 1, 1], &[], None).unwrap();
    enqueue_copy_image_to_buffer(queue, &b, &buffer, at(0), [4, 1, 1], 0, &[], None).unwrap();
    enqueue_copy_buffer(queue, &buffer, &copy, 0, 0, 16, &[], None).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(20));
    // SAFETY: as above.
    unsafe { set_user_event_status(&user, ExecutionStatus::COMPLETE) }.unwrap();
    assert_eq!(rig.contents::<u32>(&copy), [5, 6, 7, 3]);

    let mut read = [0u32];
    enqueue_read_image(queue, &b, at(1), pixel, 0, 0, &mut read, &[], None).unwrap();
    let (kernel, clamp) = (rig.kernel("peek"), AddressingMode::CLAMP_TO_EDGE);
    let sampler = create_sampler(&rig.context, false, clamp, FilterMode::NEAREST).unwrap();
    // SAFETY: the mapped pixel is read before its unmap, and the kernel writes one element.
    let mapped = unsafe {
        let (start, ..) =
            enqueue_map_image(queue, &b, true, MapFlags::READ, at(2), pixel, &[], None).unwrap();
        let mapped = start.cast::<u32>().read();
        enqueue_unmap_mem_object(queue, &b, start.as_ptr(), &[], None).unwrap();
        set_kernel_arg_mem(&kernel, 0, Some(&b)).unwrap();
        set_kernel_arg_sampler(&kernel, 1, &sampler).unwrap();
        set_kernel_arg_mem(&kernel, 2, Some(&copy)).unwrap();
        enqueue_task(queue, &kernel, &[], None).unwrap();
        mapped
    };
    assert_eq!((read[0], mapped, rig.contents::<u32>(&copy)[0]), (6, 7, 3));
}

#[test]
fn commands_still_run_after_a_busy_out_of_order_queue_is_dropped() {
    let rig = Rig::chosen();
    if crate::only_in_order(&rig) {
        return;
    }
    let [first, second] = [(); 2].map(|()| rig.buffer(&[0u8; 1 << 16]));
    for _ in 0..20 {
        let flags = CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let queue = create_command_queue(&rig.context, &rig.device, flags).unwrap();
        enqueue_fill_buffer(&queue, &first, &[1u8], 0, 1 << 16, &[], None).unwrap();
        flush(&queue).unwrap();
        drop(queue);

        // A wait would run the command here, and hide that the driver's threads are stuck.
        let (mut event, start) = (None, std::time::Instant::now());
        enqueue_fill_buffer(&rig.queue, &second, &[1u8], 0, 1, &[], Some(&mut event)).unwrap();
        flush(&rig.queue).unwrap();
        let status = || {
            get_event_info(
                event.as_ref().unwrap(),
                info::EVENT_COMMAND_EXECUTION_STATUS,
            )
        };
        while status() != Ok(ExecutionStatus::COMPLETE) {
            assert!(start.elapsed() < PATIENCE);
            std::thread::yield_now();
        }
    }
}
