//! Variables that a loader or a driver reads once, so each test runs again in a process of its own.

use std::env;
use std::process::Command;

use opencl_rt_sys::api::__private::Faults;
use opencl_rt_sys::api::*;
use opencl_rt_tests::{assert_mentions, fixture, succeed};

/// Holds what the parent expects of the process that [`again`] starts.
const EXPECTED: &str = "OPENCL_RT_TESTS_EXPECTED";

fn again(expected: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]);
    command.env(EXPECTED, expected);
    command
}

#[test]
fn a_driver_keeps_its_faults_under_any_name() {
    let platforms = get_platform_ids().unwrap();
    let faults = platforms
        .iter()
        .map(|platform| format!("{:?}", Faults::of(platform).unwrap()));
    let mut faults = Vec::from_iter(faults);
    faults.sort();
    let faults = faults.join("\n");
    if let Ok(expected) = env::var(EXPECTED) {
        return assert_eq!(faults, expected);
    }
    // PoCL reads the variable from 7.0 on. The second name is that of another driver in the table.
    for name in ["Mine", "Intel(R) OpenCL"] {
        let output = succeed(again(&faults).env("POCL_PLATFORM_NAME_OVERRIDE", name));
        assert_mentions(&output, &["1 passed"]);
    }
}

#[test]
#[cfg(unix)]
fn a_child_process_gets_the_whole_list_of_drivers() {
    const LIST: &str = "OCL_ICD_FILENAMES";
    if let Ok(expected) = env::var(EXPECTED) {
        // The loader starts even if it finds no driver.
        _ = get_platform_ids();
        assert_eq!(opencl_rt_sys::load_error(), None);
        let inherited = succeed(Command::new("printenv").arg(LIST));
        return assert_eq!(inherited.trim_end(), expected);
    }
    let list = "/absent/a.so:/absent/b.so::/absent/c.so";
    assert_mentions(&succeed(again(list).env(LIST, list)), &["1 passed"]);

    // Of the real loaders, only CUDA's cuts the list, so a fake does the same on every machine.
    let folder = tempfile::tempdir().unwrap();
    let fake = folder.path().join("cutting_loader.so");
    let mut gcc = Command::new("gcc");
    succeed(
        gcc.arg(fixture("cutting_loader.c"))
            .args(["-shared", "-fPIC", "-o"])
            .arg(&fake),
    );
    let output = succeed(again(list).env(LIST, list).env("OPENCL_RT_LIBRARY", fake));
    assert_mentions(&output, &["1 passed"]);
}
