//! Core functions that no driver here implements. Their answers are faked, so that the slice form
//! reaches its success case. `tests/tests/api` checks how the real drivers refuse them.

use std::env;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_rt_sys::api::*;
use opencl_rt_sys::*;
use opencl_rt_tests::layer::Session;
use opencl_rt_tests::rig::{Rig, platform_named};
use opencl_rt_tests::{assert_mentions, fixture, succeed};

/// Set in the process that [`with_every_function`] starts.
const IN_CHILD: &str = "OPENCL_RT_TESTS_EVERY_FUNCTION";

/// Runs `test` on a PoCL that claims to have every function of OpenCL 3.1. A process opens its
/// library and probes its drivers only once, so the calling test runs again in a new process.
fn with_every_function(test: impl FnOnce(&Session, &Rig)) {
    if env::var_os(IN_CHILD).is_none() {
        return run_this_test_in_a_child();
    }
    let session = Session::start();
    session.hook(|call| match u32::try_from(call.get("param_name")?) {
        Ok(CL_PLATFORM_VERSION) => Some(call.reply(b"OpenCL 3.1 faked\0")),
        // Without `cl_khr_icd`, the guards do not look for gaps in the driver's dispatch table.
        Ok(CL_PLATFORM_EXTENSIONS) => Some(call.reply(b"\0")),
        _ => None,
    });
    let platform = platform_named("portable").expect("these tests need PoCL");
    test(&session, &Rig::on(platform).unwrap());
}

fn run_this_test_in_a_child() {
    let folder = tempfile::tempdir().unwrap();
    let loader = folder.path().join("newer_loader.so");
    succeed(
        Command::new("gcc")
            .arg(fixture("newer_loader.c"))
            .args(["-shared", "-fPIC", "-Wl,--no-as-needed"])
            .args(["-l:libOpenCL.so.1", "-o"])
            .arg(&loader),
    );
    let (program, test) = (env::current_exe().unwrap(), std::thread::current());
    let output = succeed(
        Command::new(program)
            .args(["--exact", test.name().unwrap()])
            .env(IN_CHILD, "1")
            .env("OPENCL_RT_LIBRARY", &loader),
    );
    assert_mentions(&output, &["1 passed"]);
}

#[test]
fn a_property_of_a_queue_is_changed() {
    with_every_function(|session, rig| {
        let profiling = CommandQueueProperties::PROFILING_ENABLE;
        let out_of_order = CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let (queue, properties) = (
            rig.queue.as_raw() as u64,
            AtomicU64::new(profiling.as_raw()),
        );
        session.hook(move |call| {
            if call.name != "clSetCommandQueueProperty" || call.first() != queue {
                return None;
            }
            let old = match call.arg("enable") {
                0 => properties.fetch_and(!call.arg("properties"), Ordering::Relaxed),
                _ => properties.fetch_or(call.arg("properties"), Ordering::Relaxed),
            };
            // SAFETY: `old_properties` is an output of 64 bits.
            unsafe { call.write("old_properties", old) };
            Some(0)
        });

        // SAFETY: no other thread has the queue, and the queue has no commands.
        let set = |flags, enable| unsafe { set_command_queue_property(&rig.queue, flags, enable) };
        assert_eq!(set(out_of_order, true), Ok(profiling));
        assert_eq!(set(profiling, false), Ok(profiling | out_of_order));
        assert_eq!(set(CommandQueueProperties::empty(), true), Ok(out_of_order));
    });
}

/// The function is faked by `tests/fixtures/newer_loader.c`, since no call of it reaches the layer.
#[test]
fn a_suggested_local_size_is_written_for_each_dimension() {
    with_every_function(|_, rig| {
        let kernel = rig.kernel("add");
        let suggest = |offset| {
            let mut local = [0; 2];
            // SAFETY: no other thread has the kernel, and the kernel has no arguments set.
            unsafe {
                get_kernel_suggested_local_work_size(
                    &rig.queue,
                    &kernel,
                    offset,
                    &[64, 8],
                    &mut local,
                )
            }
            .map(|()| local)
        };
        assert_eq!(suggest(None), Ok([64, 8]));
        assert_eq!(suggest(Some(&[32, 6])), Ok([32, 2]));
    });
}
