//! The slice form on a real driver: the one that `OPENCL_RT_DEVICE` names, or else PoCL.

#![allow(deprecated)]

include!(concat!(env!("OUT_DIR"), "/each_key.rs"));

mod buffers;
mod clinfo;
mod costs;
mod environment;
mod events;
mod extensions;
mod faults;
mod images;
mod kernels;
mod mistakes;
mod pitches;
mod platforms;
mod programs;
mod queries;
mod quirks;
mod random_calls;
mod refusals;
mod safe_extensions;
mod svm;
mod threads;

use opencl_rt_sys::api::*;
use opencl_rt_tests::rig::Rig;

/// Says that a test is skipped, and why.
fn skipped(when: bool, why: &str) -> bool {
    if when {
        opencl_rt_tests::skip(why);
    }
    when
}

fn has_fault(rig: &Rig, fault: __private::Fault) -> bool {
    __private::Faults::of(&rig.platform).unwrap().has(fault)
}

/// Skips a test on a device whose queues are all in order.
fn only_in_order(rig: &Rig) -> bool {
    let flags = get_device_info(&rig.device, info::DEVICE_QUEUE_PROPERTIES).unwrap();
    let lacks = !flags.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE);
    skipped(lacks, "the device has no out-of-order queues")
}

/// Skips a test on a platform that is older than `major.0`.
fn older_than(rig: &Rig, major: u8) -> bool {
    let version = get_platform_info(&rig.platform, info::PLATFORM_VERSION).unwrap();
    skipped(
        version.as_bytes()["OpenCL ".len()] - b'0' < major,
        &format!("the platform is {version}"),
    )
}

/// The error of a call that must fail with `code`.
#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T>, code: i32) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    error.to_string()
}

/// Runs a kernel that writes one number through its only parameter, and returns that number.
fn number_from(rig: &Rig, program: &Program, name: &str) -> i32 {
    let (kernel, out) = (create_kernel(program, name).unwrap(), rig.buffer(&[0i32]));
    // SAFETY: the kernel writes the one element that the buffer has.
    unsafe {
        set_kernel_arg_mem(&kernel, 0, Some(&out)).unwrap();
        enqueue_task(&rig.queue, &kernel, &[], None).unwrap();
    }
    rig.contents(&out)[0]
}

/// Long enough for any driver's callback, and short enough to fail rather than hang.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);
