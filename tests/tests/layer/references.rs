use std::slice::from_ref;
use std::sync::Arc;

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::layer::Session;
use opencl_rt_tests::rig::{RGBA8, Rig, platform_named};

/// Makes every kind of object in every way: returned, in a list, as an event, from a query.
fn workout(platform: Platform, token: &Arc<()>) -> Result<()> {
    let rig = Rig::on(platform)?;
    let Rig {
        context,
        queue,
        device,
        ..
    } = &rig;
    let parts = create_sub_devices(device, &DevicePartitionProperties::new().equally(1))?;
    get_device_info(&parts[0], info::DEVICE_PARENT_DEVICE)?;
    get_context_info(context, info::CONTEXT_DEVICES)?;

    let buffer = create_buffer(context, MemFlags::empty(), &[1i32; 64])?;
    let region = BufferRegion {
        origin: 0,
        size: 16,
    };
    // SAFETY: one thread uses the only sub-buffer, which is kept to the end.
    let part = unsafe { create_sub_buffer(&buffer, MemFlags::empty(), region) }?;
    get_mem_object_info(&part.clone(), info::MEM_ASSOCIATED_MEMOBJECT)?;
    let desc = ImageDesc::new(MemObjectType::IMAGE2D, [1, 1, 1]);
    let image = create_image(context, MemFlags::empty(), &RGBA8, &desc, &[7u32])?;
    create_sampler(context, false, AddressingMode::CLAMP, FilterMode::NEAREST)?;

    let program = create_program_with_source(context, &["kernel void a() {} kernel void b() {}"])?;
    let held = token.clone();
    build_program(
        &program,
        from_ref(device),
        "",
        Some(Box::new(move |_| drop(held))),
    )?;
    let kernels = create_kernels_in_program(&program)?;
    get_kernel_info(&kernels[1], info::KERNEL_PROGRAM)?;

    let mut event = None;
    enqueue_fill_buffer(queue, &buffer, &[2i32], 0, 256, &[], Some(&mut event))?;
    let first = event.clone();
    // The slot's earlier event is released when the new one replaces it.
    enqueue_read_image(
        queue,
        &image,
        [0; 3],
        [1; 3],
        0,
        0,
        &mut [0u32],
        first.as_slice(),
        Some(&mut event),
    )?;
    let held = token.clone();
    // SAFETY: the closure only drops an `Arc`.
    unsafe { enqueue_native_kernel(queue, move |_| drop(held), from_ref(&buffer), &[], None) }?;
    wait_for_events(event.as_slice())?;
    finish(queue)
}

#[test]
fn every_handle_is_released_once_whichever_call_fails() {
    let session = Session::start();
    let platform = platform_named("portable").unwrap();
    let token = Arc::new(());
    workout(platform, &token).unwrap();
    assert_eq!(session.imbalances(), [""; 0]);

    let mut errors = 0;
    for number in 0.. {
        let hit = session.fail_call(number, CL_OUT_OF_HOST_MEMORY);
        let result = workout(platform, &token);
        let Some(call) = hit() else { break };
        assert_eq!(session.imbalances(), [""; 0], "after call {number}, {call}");
        match result {
            Err(error) => {
                assert_eq!(
                    error.code_name(),
                    Some("CL_OUT_OF_HOST_MEMORY"),
                    "{call}: {error}"
                );
                errors += 1;
            }
            // `Clone` cannot fail.
            Ok(()) => assert!(call.starts_with("clRetain"), "{call}"),
        }
    }
    assert!(errors > 50, "only {errors} calls were made to fail");
    // A native kernel whose queue was dropped unfinished may still be on its way.
    let freed = (0..500).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        Arc::strong_count(&token) == 1
    });
    assert!(freed, "a closure leaked");
}

#[test]
fn a_program_that_comes_with_an_error_is_released() {
    let (session, rig) = crate::start();
    let part = create_program_with_source(&rig.context, &["kernel void a() {}"]).unwrap();
    compile_program(&part, &[], "", &[], &[], None).unwrap();
    session.hook(|call| {
        (call.name == "clLinkProgram").then(|| {
            let program = call.forward();
            call.fail(CL_LINK_PROGRAM_FAILURE);
            program
        })
    });
    let error = link_program(&rig.context, &[], "", from_ref(&part), None).unwrap_err();
    assert_eq!(error.code(), CL_LINK_PROGRAM_FAILURE);
    drop((part, rig));
    assert_eq!(session.imbalances(), [""; 0]);
}

#[test]
fn the_layer_notices_a_leak() {
    let (session, rig) = crate::start();
    let raw = rig.buffer(&[0u8]).into_raw();
    drop(rig);
    assert_eq!(session.imbalances(), ["1 held from clCreateBuffer"]);
    // SAFETY: `raw` holds the reference that `into_raw` gave up above.
    drop(unsafe { Mem::from_raw(raw) });
    assert_eq!(session.imbalances(), [""; 0]);
}

#[test]
fn a_launch_is_one_call_and_makes_no_event() {
    let (session, rig) = crate::start();
    let (kernel, buffer) = (rig.kernel("add"), rig.buffer(&[0i32]));
    session.take_calls();
    session.hook(|call| {
        call.get("event")
            .filter(|&event| event != 0)
            .map(|_| call.fail(-1))
    });
    // SAFETY: the kernel touches the one element that the buffer has.
    unsafe {
        set_kernel_arg_mem(&kernel, 0, Some(&buffer)).unwrap();
        set_kernel_arg(&kernel, 1, &[1i32]).unwrap();
        enqueue_nd_range_kernel(&rig.queue, &kernel, None, &[1], None, &[], None).unwrap();
    }
    assert_eq!(
        session.take_calls(),
        ["clSetKernelArg", "clSetKernelArg", "clEnqueueNDRangeKernel"]
    );
    finish(&rig.queue).unwrap();
}

#[test]
fn a_blocking_transfer_that_fails_finishes_its_queue() {
    let (session, rig) = crate::start();
    let buffer = rig.buffer(&[0u8; 4]);
    session
        .hook(|call| (call.name == "clEnqueueReadBuffer").then(|| call.fail(CL_OUT_OF_RESOURCES)));
    assert!(enqueue_read_buffer(&rig.queue, &buffer, 0, &mut [0u8; 4], &[], None).is_err());
    assert!(
        session
            .take_calls()
            .ends_with(&["clEnqueueReadBuffer", "clFinish"])
    );
}
