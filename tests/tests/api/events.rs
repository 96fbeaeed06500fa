use std::slice::from_ref;
use std::sync::mpsc::channel;

use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::Rig;

use crate::{PATIENCE, older_than, refused, skipped};

fn status(event: &Event) -> ExecutionStatus {
    get_event_info(event, info::EVENT_COMMAND_EXECUTION_STATUS).unwrap()
}

/// Checks that what `hold` enqueues keeps a later fill back until a user event is set.
fn holds_back(hold: impl FnOnce(&CommandQueue, &[Event]) -> Result<()>) {
    let rig = Rig::chosen();
    let (buffer, mut filled) = (rig.buffer(&[0u8]), None);
    // SAFETY: the event is set once, before anything is released.
    let gate = unsafe { create_user_event(&rig.context) }.unwrap();
    hold(&rig.queue, from_ref(&gate)).unwrap();
    enqueue_fill_buffer(&rig.queue, &buffer, &[1u8], 0, 1, &[], Some(&mut filled)).unwrap();
    let early = status(filled.as_ref().unwrap());
    // SAFETY: as above.
    unsafe { set_user_event_status(&gate, ExecutionStatus::COMPLETE) }.unwrap();
    wait_for_events(filled.as_slice()).unwrap();
    assert_ne!(early, ExecutionStatus::COMPLETE);
    assert_eq!(rig.contents::<u8>(&buffer), [1]);
}

#[test]
fn markers_and_barriers_wait_for_their_lists() {
    holds_back(|queue, gate| enqueue_marker_with_wait_list(queue, gate, None));
    holds_back(|queue, gate| enqueue_barrier_with_wait_list(queue, gate, None));
}

#[test]
fn a_queue_waits_for_events() {
    let rig = Rig::chosen();
    if skipped(
        rig.is("rusticl"),
        "the driver has dropped this function, so only its answer is checked",
    ) {
        let marker = enqueue_marker(&rig.queue).unwrap();
        refused(
            enqueue_wait_for_events(&rig.queue, &[marker]),
            opencl_rt_sys::CL_INVALID_OPERATION,
        );
        return;
    }
    holds_back(enqueue_wait_for_events);
}

#[test]
fn a_marker_ends_after_the_commands_before_it() {
    let rig = Rig::chosen();
    let (buffer, mut fill) = (rig.buffer(&[0u8; 4096]), None);
    enqueue_fill_buffer(&rig.queue, &buffer, &[1u8], 0, 4096, &[], Some(&mut fill)).unwrap();
    enqueue_barrier(&rig.queue).unwrap();
    let (fill, marker) = (fill.unwrap(), enqueue_marker(&rig.queue).unwrap());
    flush(&rig.queue).unwrap();
    wait_for_events(from_ref(&marker)).unwrap();
    assert_eq!(status(&fill), ExecutionStatus::COMPLETE);
    assert_eq!(
        get_event_info(&marker, info::EVENT_COMMAND_QUEUE).unwrap(),
        rig.queue.as_raw()
    );
    let has_no_times = crate::has_fault(&rig, __private::Fault::MakesUpProfilingTimes);
    if skipped(has_no_times, "the driver does not time commands") {
        return;
    }
    let time = |key| get_event_profiling_info(&fill, key).unwrap();
    assert!(
        0 < time(info::PROFILING_COMMAND_START)
            && time(info::PROFILING_COMMAND_START) <= time(info::PROFILING_COMMAND_END)
    );
}

#[test]
fn an_event_closure_gets_the_event_and_its_status() {
    let rig = Rig::chosen();
    let (sender, heard) = channel();
    // SAFETY: the closure only sends, and no command waits on the event.
    let event = unsafe {
        let event = create_user_event(&rig.context).unwrap();
        let notify =
            move |event: &Event, status| sender.send((event.as_raw().addr(), status)).unwrap();
        set_event_callback(&event, ExecutionStatus::COMPLETE, notify).unwrap();
        set_user_event_status(&event, ExecutionStatus::COMPLETE).unwrap();
        event
    };
    assert_eq!(
        heard.recv_timeout(PATIENCE).unwrap(),
        (event.as_raw().addr(), ExecutionStatus::COMPLETE)
    );
}

#[test]
fn a_queue_takes_properties() {
    let rig = Rig::chosen();
    if older_than(&rig, 2) {
        return;
    }
    let flags = CommandQueueProperties::PROFILING_ENABLE;
    let queue = create_command_queue_with_properties(
        &rig.context,
        &rig.device,
        &QueueProperties::new().properties(flags),
    );
    assert_eq!(
        get_command_queue_info(&queue.unwrap(), info::QUEUE_PROPERTIES).unwrap(),
        flags
    );
}

/// The drivers of CI have all dropped this function, so `tests/tests/layer` fakes its success.
#[test]
fn a_queue_changes_its_properties_only_if_the_driver_says_so() {
    let rig = Rig::chosen();
    let flag = CommandQueueProperties::PROFILING_ENABLE;
    // SAFETY: no other thread has the queue.
    let old = unsafe { set_command_queue_property(&rig.queue, flag, false) };
    let now = get_command_queue_info(&rig.queue, info::QUEUE_PROPERTIES).unwrap();
    match old {
        // Oclgrind reports success, and neither changes the queue nor writes the old properties.
        _ if rig.is("oclgrind") => {
            assert_eq!((old, now), (Ok(CommandQueueProperties::empty()), flag))
        }
        Ok(old) => assert_eq!((old, now), (flag, CommandQueueProperties::empty())),
        Err(error) => assert_eq!(
            (error.code(), now),
            (opencl_rt_sys::CL_INVALID_OPERATION, flag),
            "{error}"
        ),
    }
}

#[test]
fn a_device_queue_becomes_the_default() {
    let rig = Rig::chosen();
    let able =
        get_device_info(&rig.device, info::DEVICE_DEVICE_ENQUEUE_CAPABILITIES).unwrap_or_default();
    let flags =
        CommandQueueProperties::ON_DEVICE | CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let make = |flags| {
        create_command_queue_with_properties(
            &rig.context,
            &rig.device,
            &QueueProperties::new().properties(flags),
        )
    };
    if skipped(
        !able.contains(DeviceDeviceEnqueueCapabilities::REPLACEABLE_DEFAULT),
        "the device has no queues of its own",
    ) {
        assert!(set_default_device_command_queue(&rig.context, &rig.device, &rig.queue).is_err());
        assert!(make(flags).is_err());
        return;
    }
    let (_first, second) = (
        make(flags | CommandQueueProperties::ON_DEVICE_DEFAULT).unwrap(),
        make(flags).unwrap(),
    );
    set_default_device_command_queue(&rig.context, &rig.device, &second).unwrap();
    assert_eq!(
        get_command_queue_info(&second, info::QUEUE_DEVICE_DEFAULT)
            .unwrap()
            .as_ref(),
        Some(&second)
    );
    let buffer = rig.buffer(&[0u8]);
    assert!(enqueue_write_buffer(&second, &buffer, 0, &[1u8], &[], None).is_err());
}
