//! The example layer, under a program that knows nothing of it.

use std::process::Command;

use opencl_rt_tests::{built_in_workspace, succeed};

#[test]
fn clinfo_prints_the_same_through_the_layer_and_its_calls_are_traced() {
    let layer = built_in_workspace("trace_layer").join("examples/libtrace_layer.so");
    let clinfo = || {
        let mut command = Command::new("clinfo");
        // PoCL would otherwise derive its sizes from the memory that is free at the moment.
        command.env("POCL_MEMORY_LIMIT", "1");
        command
    };
    let plain = succeed(&mut clinfo());
    let traced = clinfo().env("OPENCL_LAYERS", layer).output().unwrap();
    assert!(plain.contains("Portable Computing Language") && traced.status.success());
    assert_eq!(String::from_utf8_lossy(&traced.stdout), plain);

    let trace = String::from_utf8_lossy(&traced.stderr);
    let calls: Vec<Vec<&str>> = trace
        .lines()
        .map(|line| line.split(' ').collect())
        .collect();
    for expected in [
        ["clGetDeviceInfo", "CL_SUCCESS"],
        ["clBuildProgram", "CL_SUCCESS"],
        ["clCreateContextFromType", "CL_DEVICE_NOT_FOUND"],
    ] {
        let call = calls.iter().find(|call| call.starts_with(&expected));
        assert!(
            call.is_some_and(|call| call[2].ends_with('s')),
            "{expected:?} is not in:\n{trace}"
        );
    }
}
