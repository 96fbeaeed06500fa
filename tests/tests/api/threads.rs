//! Several threads on one driver. On Oclgrind their calls must take turns.

use std::slice::from_ref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::rig::{RGBA8, Rig};

use crate::{PATIENCE, refused, skipped};

/// Fails, rather than hangs, if the threads of `test` wait for each other.
fn without_deadlock(test: impl FnOnce() + Send + 'static) {
    let (done, outcome) = channel::<()>();
    let worker = thread::spawn(move || (test(), drop(done)));
    assert_ne!(
        outcome.recv_timeout(PATIENCE),
        Err(RecvTimeoutError::Timeout)
    );
    worker.join().unwrap();
}

fn new_queue(rig: &Rig) -> CommandQueue {
    create_command_queue(&rig.context, &rig.device, CommandQueueProperties::empty()).unwrap()
}

#[test]
fn threads_build_launch_and_clone_in_one_context() {
    let rig = Rig::chosen();
    let work = |step: i32| {
        let (queue, kernel) = (new_queue(&rig), rig.kernel("add"));
        for _ in 0..100 {
            let (buffer, mut sums) = (rig.buffer(&[1i32; 16]), [0i32; 16]);
            // SAFETY: the kernel is this thread's own, and touches the buffer's 16 elements.
            unsafe {
                set_kernel_arg_mem(&kernel, 0, Some(&buffer)).unwrap();
                set_kernel_arg(&kernel, 1, &[step]).unwrap();
                enqueue_nd_range_kernel(&queue, &kernel, None, &[16], None, &[], None).unwrap();
            }
            enqueue_read_buffer(&queue, &buffer, 0, &mut sums, &[], None).unwrap();
            assert_eq!(sums, [1 + step; 16]);
        }
        (0..50_000).for_each(|_| drop(rig.queue.clone()));
    };
    thread::scope(|scope| drop([1, 2, 3, 4].map(|step| scope.spawn(move || work(step)))));
    assert_eq!(
        get_command_queue_info(&rig.queue, info::QUEUE_REFERENCE_COUNT),
        Ok(1)
    );
}

#[test]
fn a_wait_behind_a_user_event_lets_another_thread_set_it() {
    type Wait = fn(&Rig, &Event, &Event);
    let waits: [Wait; 6] = [
        |_, user, _| wait_for_events(from_ref(user)).unwrap(),
        |_, _, behind| wait_for_events(from_ref(behind)).unwrap(),
        |rig, _, _| finish(&rig.queue).unwrap(),
        |rig, _, _| flush(&rig.queue).and_then(|()| finish(&rig.queue)).unwrap(),
        |rig, _, _| assert_eq!(rig.contents::<u8>(&rig.buffer(&[7u8])), [7]),
        |rig, _, behind| {
            let (queue, buffer) = (new_queue(rig), rig.buffer(&[7u8]));
            // Another queue's event needs a flush, but on Oclgrind that would do the waiting.
            if !rig.is("oclgrind") {
                flush(&rig.queue).unwrap();
            }
            enqueue_read_buffer(&queue, &buffer, 0, &mut [0u8], from_ref(behind), None).unwrap();
        },
    ];
    without_deadlock(move || {
        for wait in waits {
            let (rig, was_set) = (Rig::chosen(), AtomicBool::new(false));
            // SAFETY: the event is set once, and nothing is released before that.
            let user = unsafe { create_user_event(&rig.context) }.unwrap();
            enqueue_barrier_with_wait_list(&rig.queue, from_ref(&user), None).unwrap();
            let behind = enqueue_marker(&rig.queue).unwrap();
            thread::scope(|scope| {
                scope.spawn(|| {
                    thread::sleep(Duration::from_millis(30));
                    get_event_info(&user, info::EVENT_COMMAND_TYPE).unwrap();
                    was_set.store(true, Ordering::SeqCst);
                    // SAFETY: as above.
                    unsafe { set_user_event_status(&user, ExecutionStatus::COMPLETE) }.unwrap();
                });
                wait(&rig, &user, &behind);
                assert!(was_set.load(Ordering::SeqCst));
            });
            finish(&rig.queue).unwrap();
        }
    });
}

#[test]
fn only_the_commands_behind_a_user_event_wait_for_it() {
    let why = "NVIDIA's driver takes a copy onto itself, and holds earlier commands back too";
    if skipped(Rig::chosen().is("nvidia"), why) {
        return;
    }
    without_deadlock(|| {
        let rig = Rig::chosen();
        let (queue, buffer) = (&rig.queue, rig.buffer(&[0u8]));
        // SAFETY: each event is set once, and nothing is released before that.
        let users = [(); 2].map(|()| unsafe { create_user_event(&rig.context) }.unwrap());
        // Neither a command that a guard refused nor one that the driver did is in the queue.
        let outside = enqueue_fill_buffer(queue, &buffer, &[0u8], 1, 1, &users, None);
        refused(outside, CL_INVALID_VALUE);
        refused(
            enqueue_copy_buffer(queue, &buffer, &buffer, 0, 0, 1, &users, None),
            CL_MEM_COPY_OVERLAP,
        );
        finish(queue).unwrap();

        let before = users.each_ref().map(|user| {
            let marker = enqueue_marker(queue).unwrap();
            enqueue_barrier_with_wait_list(queue, from_ref(user), None).unwrap();
            marker
        });
        for (marker, user) in before.iter().zip(&users) {
            wait_for_events(from_ref(marker)).unwrap();
            // SAFETY: as above.
            unsafe { set_user_event_status(user, ExecutionStatus::COMPLETE) }.unwrap();
        }
        finish(queue).unwrap();
    });
}

/// Runs `wait` while another thread sets `user` a little later.
fn while_set_later(user: &Event, wait: impl FnOnce()) {
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(50));
            // SAFETY: nothing else sets the event.
            unsafe { set_user_event_status(user, ExecutionStatus::COMPLETE) }.unwrap();
        });
        wait();
    });
}

#[test]
fn dropping_a_queue_behind_a_user_event_lets_another_thread_set_it() {
    without_deadlock(|| {
        let rig = Rig::chosen();
        let (queue, buffer, mut filled) = (new_queue(&rig), rig.buffer(&[0u8]), None);
        // SAFETY: the event is set once, and outlives its commands.
        let user = unsafe { create_user_event(&rig.context) }.unwrap();
        let waits = from_ref(&user);
        enqueue_fill_buffer(&queue, &buffer, &[1u8], 0, 1, waits, Some(&mut filled)).unwrap();
        // Only the last handle may wait.
        drop(queue.clone());
        while_set_later(&user, || drop(queue));
        wait_for_events(&[filled.unwrap()]).unwrap();
        assert_eq!(rig.contents::<u8>(&buffer), [1]);
    });
}

#[test]
fn a_wait_on_an_out_of_order_queue_lets_another_thread_set_a_user_event() {
    if crate::only_in_order(&Rig::chosen()) {
        return;
    }
    without_deadlock(|| {
        let rig = Rig::chosen();
        let flags = CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let queue = create_command_queue(&rig.context, &rig.device, flags).unwrap();
        let buffers = [(); 3].map(|()| rig.buffer(&[0u8]));
        let fill = |queue, buffer, waits: &[Event]| {
            let mut event = None;
            enqueue_fill_buffer(queue, buffer, &[1u8], 0, 1, waits, Some(&mut event)).unwrap();
            [event.unwrap()]
        };
        for case in 0..4 {
            // SAFETY: the event is set once, and outlives its commands.
            let user = unsafe { create_user_event(&rig.context) }.unwrap();
            let first = fill(&queue, &buffers[0], from_ref(&user));
            if rig.is("oclgrind") {
                // Other drivers may keep the order, and hold this one back too.
                wait_for_events(&fill(&queue, &buffers[1], &[])).unwrap();
            }
            let awaited = match case {
                0 => first,
                1 => fill(&queue, &buffers[2], &first),
                2 => fill(&rig.queue, &buffers[2], &first),
                _ => [enqueue_marker(&queue).unwrap()],
            };
            while_set_later(&user, || wait_for_events(&awaited).unwrap());
            finish(&queue).unwrap();
        }
    });
}

#[test]
fn a_build_closure_can_wait_for_a_thread_that_makes_a_call() {
    without_deadlock(|| {
        let rig = Rig::chosen();
        let (report, answered) = channel();
        type Closure = Box<dyn FnOnce(Option<&Program>) + Send>;
        let closure = || -> Option<Closure> {
            let (device, report) = (rig.device.clone(), report.clone());
            Some(Box::new(move |_| {
                let (done, name) = channel();
                thread::spawn(move || done.send(get_device_info(&device, info::DEVICE_NAME)));
                report.send(name.recv_timeout(PATIENCE / 6)).unwrap();
            }))
        };
        let [built, compiled] = [(); 2]
            .map(|()| create_program_with_source(&rig.context, &["kernel void k() {}"]).unwrap());
        let check = || drop(answered.recv().unwrap().unwrap().unwrap());
        build_program(&built, &[], "", closure()).unwrap();
        check();
        compile_program(&compiled, &[], "", &[], &[], closure()).unwrap();
        check();
        let linked = link_program(&rig.context, &[], "", &[compiled], closure()).unwrap();
        check();
        build_program(&linked, &[], "", closure()).unwrap();
        check();
    });
}

#[test]
fn only_a_driver_that_is_not_thread_safe_makes_calls_wait() {
    let rig = Rig::chosen();
    let (context, (report, waited)) = (rig.context.clone(), channel());
    let takes_turns = rig.is("oclgrind");
    let limit = if takes_turns {
        Duration::from_millis(200)
    } else {
        PATIENCE
    };
    // All three drivers run this closure inside the call.
    let during_release = move || {
        let (done, cloned) = channel();
        thread::spawn(move || done.send(context.clone()));
        report.send(cloned.recv_timeout(limit).is_err()).unwrap();
    };
    let buffer = rig.buffer(&[0u8]);
    // SAFETY: the closure makes no OpenCL call, and its wait has a limit.
    unsafe { set_mem_object_destructor_callback(&buffer, during_release) }.unwrap();
    drop(buffer);
    assert_eq!(waited.recv_timeout(PATIENCE), Ok(takes_turns));
}

#[test]
fn the_default_device_queue_is_asked_for_while_it_comes_and_goes() {
    let rig = Rig::chosen();
    let most = get_device_info(&rig.device, info::DEVICE_MAX_ON_DEVICE_QUEUES).unwrap_or(0);
    if skipped(most < 2, "the device has no queues of its own") {
        return;
    }
    let create = |flags| {
        let on_device = CommandQueueProperties::ON_DEVICE
            | CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let properties = QueueProperties::new().properties(on_device | flags);
        create_command_queue_with_properties(&rig.context, &rig.device, &properties).unwrap()
    };
    let asked = create(CommandQueueProperties::empty());
    thread::scope(|scope| {
        let maker = scope.spawn(|| {
            (0..30_000).for_each(|_| drop(create(CommandQueueProperties::ON_DEVICE_DEFAULT)));
        });
        while !maker.is_finished() {
            match get_command_queue_info(&asked, info::QUEUE_DEVICE_DEFAULT) {
                Ok(Some(queue)) => {
                    let flags = get_command_queue_info(&queue, info::QUEUE_PROPERTIES).unwrap();
                    assert!(flags.contains(CommandQueueProperties::ON_DEVICE_DEFAULT));
                }
                Ok(None) => {}
                // Intel's runtime gives this error when there is no default queue.
                Err(error) => assert_eq!(error.code(), CL_INVALID_VALUE, "{error}"),
            }
        }
    });
}

/// Asks for `owner` through `child`: before, while and after another thread drops the owner.
fn ask_while_dropped<Owner: Send, Child>(
    make: impl Fn() -> (Owner, Child),
    ask_and_use: impl Fn(&Child) -> Result<bool>,
) {
    for _ in 0..40 {
        let (owner, child) = make();
        assert_eq!(ask_and_use(&child), Ok(true), "the owner is still alive");
        let ask = || match ask_and_use(&child) {
            Ok(right) => assert!(right),
            // Intel's runtime keeps the object, and refuses to retain one whose handles are gone.
            Err(error) => assert!(error.code_name().unwrap().starts_with("CL_INVALID_")),
        };
        thread::scope(|scope| {
            let dropper = scope.spawn(|| drop(owner));
            while !dropper.is_finished() {
                ask();
            }
        });
        ask();
    }
}

#[test]
fn a_query_returns_a_live_handle_or_an_error_once_the_others_are_dropped() {
    let rig = Rig::chosen();
    let new_context =
        || create_context(&ContextProperties::new(), from_ref(&rig.device), None).unwrap();
    let has_one_device =
        |context: Context| Ok(get_context_info(&context, info::CONTEXT_DEVICES)?.len() == 1);
    let source = ["kernel void k() {}"];
    let flags = MemFlags::READ_WRITE;
    fn with<O, C>(owner: O, child: impl Fn(&O) -> Result<C>) -> (O, C) {
        let child = child(&owner).unwrap();
        (owner, child)
    }

    ask_while_dropped(
        || {
            with(new_context(), |context| {
                create_command_queue(context, &rig.device, CommandQueueProperties::empty())
            })
        },
        |queue| has_one_device(get_command_queue_info(queue, info::QUEUE_CONTEXT)?),
    );
    ask_while_dropped(
        || {
            with(new_context(), |context| {
                create_buffer(context, flags, &[0u8])
            })
        },
        |buffer| has_one_device(get_mem_object_info(buffer, info::MEM_CONTEXT)?),
    );
    ask_while_dropped(
        || {
            with(new_context(), |context| {
                create_program_with_source(context, &source)
            })
        },
        |program| has_one_device(get_program_info(program, info::PROGRAM_CONTEXT)?),
    );
    let region = BufferRegion { origin: 0, size: 4 };
    let has_16_bytes =
        |mem: Option<Mem>| Ok(get_mem_object_info(&mem.unwrap(), info::MEM_SIZE)? == 16);
    ask_while_dropped(
        || {
            with(rig.buffer(&[0u8; 16]), |buffer| {
                // SAFETY: no command uses the buffer or its part.
                unsafe { create_sub_buffer(buffer, flags, region) }
            })
        },
        |part| has_16_bytes(get_mem_object_info(part, info::MEM_ASSOCIATED_MEMOBJECT)?),
    );
    let over = |buffer: &Mem| {
        let desc = ImageDesc::new(MemObjectType::IMAGE1D_BUFFER, [4, 1, 1]).buffer(buffer);
        // SAFETY: the buffer holds the four pixels.
        unsafe { create_image_unchecked(&rig.context, flags, &RGBA8, &desc, std::ptr::null_mut()) }
    };
    ask_while_dropped(
        || with(rig.buffer(&[0u8; 16]), over),
        |image| has_16_bytes(get_image_info(image, info::IMAGE_BUFFER)?),
    );
    ask_while_dropped(
        || {
            with(rig.program().unwrap(), |program| {
                create_kernel(program, "add")
            })
        },
        |kernel| {
            let program = get_kernel_info(kernel, info::KERNEL_PROGRAM)?;
            Ok(get_program_info(&program, info::PROGRAM_NUM_DEVICES)? == 1)
        },
    );

    let most = get_device_info(&rig.device, info::DEVICE_PARTITION_MAX_SUB_DEVICES).unwrap();
    if skipped(most < 2, "the device cannot be divided") {
        return;
    }
    let part =
        || create_sub_devices(&rig.device, &DevicePartitionProperties::new().equally(1)).unwrap();
    let in_context = |parts: &Vec<Device>| {
        let context = create_context(&ContextProperties::new(), &parts[..1], None)?;
        let queue = create_command_queue(&context, &parts[0], CommandQueueProperties::empty())?;
        Ok((
            create_program_with_source(&context, &source)?,
            queue,
            context,
        ))
    };
    ask_while_dropped(
        || with(part(), in_context),
        |(program, queue, context)| {
            let lists = [
                get_command_queue_info(queue, info::QUEUE_DEVICE).map(|device| vec![device]),
                get_context_info(context, info::CONTEXT_DEVICES),
                get_program_info(program, info::PROGRAM_DEVICES),
            ];
            lists.into_iter().try_fold(true, |right, list| {
                Ok(right && get_device_info(&list?[0], info::DEVICE_MAX_COMPUTE_UNITS)? > 0)
            })
        },
    );
}
