//! The last release's examples, after the one upgrade step that they need: regenerating their kernels.

use std::fs;
use std::process::Command;

use opencl_rt_tests::{Project, copy_tree, nested_target, root, succeed, write};
use opencl_sys_gen::KernelGenerator;
use toml::{Table, toml};

use crate::LAST;
use crate::tree::released;

/// What the examples use besides the runtime. The versions are those of the released workspace.
const LIBRARIES: [&str; 3] = ["libloading", "png", "pollster"];

#[test]
#[ignore = "`cargo xtask ci released` runs it"]
fn the_examples_build_and_run() {
    let tree = released(LAST, &["Cargo.toml", "opencl-rt"]);
    let read = |path| -> Table {
        let text = fs::read_to_string(tree.path().join(path)).unwrap();
        text.parse().unwrap()
    };
    let versions = &read("Cargo.toml")["workspace"]["dependencies"];
    let mut examples = read("opencl-rt/Cargo.toml")["example"].clone();
    for example in examples.as_array_mut().unwrap() {
        example.as_table_mut().unwrap().remove("required-features");
    }

    let path = |folder| root().join(folder).display().to_string();
    let (runtime, sys) = (path("opencl-rt"), path("opencl-rt/sys"));
    let core = path("opencl-rt/core");
    let mut dependencies = toml! {
        opencl-rt = { path = runtime, features = ["algorithms"] }
        opencl-rt-core = { path = core }
        opencl-rt-sys = { path = sys, features = ["icd"] }
    };
    dependencies.extend(LIBRARIES.map(|name| (name.into(), versions[name].clone())));
    let manifest = toml! {
        example = (examples.clone())
        dependencies = dependencies
        package = { name = "released-examples", edition = "2024" }
    };
    let project = Project::new();
    let package = project.member("released-examples");
    write(package.join("Cargo.toml"), manifest.to_string());
    copy_tree(
        &tree.path().join("opencl-rt/examples"),
        &package.join("examples"),
    );
    for stem in ["saxpy/saxpy", "nbody/nbody"] {
        let file = |extension| package.join(format!("examples/{stem}.{extension}"));
        KernelGenerator::new(file("cl"))
            .generate(file("rs"))
            .unwrap();
    }
    succeed(&mut project.cargo("build --examples"));

    // The driver and the layer are libraries. Each program checks its own result.
    let mut programs = examples.as_array().unwrap().clone();
    programs.retain(|example| example.get("crate-type").is_none());
    assert!(!programs.is_empty(), "{LAST} has no examples");
    for program in programs {
        let name = program["name"].as_str().unwrap();
        succeed(
            Command::new(nested_target().join("debug/examples").join(name))
                .env("OPENCL_RT_DEVICE", "portable")
                .env("OPENCL_RT_CACHE_DIR", project.path().join("cache")),
        );
    }
}
