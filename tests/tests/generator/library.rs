//! Which library the raw form opens, and what it answers without one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use opencl_rt_tests::{Project, assert_mentions, fixture, nested_target, root, succeed, write};

struct Built {
    shim: PathBuf,
    layer: PathBuf,
    /// A fake library, since no real one lacks functions. It has one, which counts 42 platforms.
    stub: PathBuf,
}

fn built() -> &'static Built {
    static BUILT: OnceLock<Built> = OnceLock::new();
    BUILT.get_or_init(|| {
        let project = Project::new();
        let dependency = format!("opencl-rt-sys = {{ path = {:?} }}", root().join("opencl-rt/sys"));
        let source = |name| fs::read(fixture(name)).unwrap();
        project.program("caller", &dependency, source("caller.rs"));
        let shim = project.shared_library("shim", &dependency, source("shim.rs"));
        let layer = project.shared_library("tracer", &dependency, source("layer.rs"));
        project.assert_no_lints();
        succeed(&mut project.cargo("build --workspace"));

        let (code, stub) = (project.path().join("stub.c"), nested_target().join("libstub.so"));
        write(&code, "int clGetPlatformIDs(unsigned n, void *list, unsigned *count) { *count = 42; return 0; }");
        succeed(Command::new("gcc").args(["-shared", "-fPIC", "-o"]).args([&stub, &code]));
        Built { shim, layer, stub }
    })
}

/// What `caller.rs` prints with these environment variables.
fn call(variables: &[(&str, &Path)]) -> String {
    built();
    let mut caller = Command::new(nested_target().join("debug/caller"));
    caller
        .env_remove("OPENCL_RT_LIBRARY")
        .env_remove("OCL_ICD_VENDORS");
    succeed(caller.envs(variables.iter().copied()))
}

const NO_LIBRARY: [&str; 3] = [
    "platforms: status -1001",
    "buffer: 0x0, status -1001",
    "flush: -1001",
];

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn the_systems_loader_is_the_default() {
    assert_mentions(
        &call(&[]),
        &[
            "Portable Computing Language",
            "flush: -36",
            "load error: none",
        ],
    );
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn without_a_library_each_call_fails_and_the_error_says_what_to_install() {
    // The dynamic linker gives up at the first file of the right name.
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("libOpenCL.so.1"), "");
    write(folder.path().join("libOpenCL.so"), "");
    let output = call(&[("LD_LIBRARY_PATH", folder.path())]);
    assert_mentions(&output, &NO_LIBRARY);
    assert_mentions(
        &output,
        &["libOpenCL.so.1", "apt-get install ocl-icd-libopencl1"],
    );
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_wrong_variable_is_an_error_and_no_reason_to_fall_back() {
    for (library, cause) in [
        ("/absent/libOpenCL.so", "No such file"),
        ("libm.so.6", "has no clGetPlatformIDs"),
    ] {
        let output = call(&[("OPENCL_RT_LIBRARY", Path::new(library))]);
        assert_mentions(&output, &NO_LIBRARY);
        assert_mentions(&output, &["OPENCL_RT_LIBRARY", library, cause]);
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn all_symbols_come_from_the_one_library() {
    let (stub, loader) = (built().stub.as_path(), Path::new("libOpenCL.so.1"));
    for variables in [
        &[("OPENCL_RT_LIBRARY", stub), ("LD_PRELOAD", loader)][..],
        &[("LD_PRELOAD", stub)],
    ] {
        assert_mentions(
            &call(variables),
            &[
                "count 42",
                "buffer: 0x0, status -59",
                "flush: -59",
                "load error: none",
            ],
        );
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_preloaded_tool_can_wrap_only_some_functions() {
    let both = PathBuf::from(format!("{}:libOpenCL.so.1", built().stub.display()));
    assert_mentions(&call(&[("LD_PRELOAD", &both)]), &["count 42", "flush: -36"]);
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_library_with_opencls_names_does_not_call_itself() {
    let shim = built().shim.as_path();
    let preloaded = call(&[("LD_PRELOAD", shim)]);
    assert_eq!(preloaded.matches("through the shim").count(), 1);
    assert_mentions(&preloaded, &["platforms: status 0"]);
    // The shim reads the variable too, and finds only itself.
    assert_mentions(
        &call(&[("OPENCL_RT_LIBRARY", shim)]),
        &["platforms: status -1001"],
    );
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_layer_made_with_for_each_slot_sees_the_calls() {
    let output = call(&[("OPENCL_LAYERS", &built().layer)]);
    assert_mentions(
        &output,
        &[
            "traced clGetPlatformInfo",
            "traced clCreateBuffer",
            "Portable Computing Language",
        ],
    );
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn each_platform_gets_its_own_extension_functions() {
    let vendors = root().join("target/tools/vendors");
    assert!(vendors.is_dir(), "run `cargo xtask setup`");
    let output = call(&[("OCL_ICD_VENDORS", &vendors)]);
    assert_mentions(&output, &["Oclgrind: usm false"]);
    if cfg!(target_arch = "x86_64") {
        assert_mentions(&output, &["Intel(R) OpenCL: usm true"]);
    }
}
