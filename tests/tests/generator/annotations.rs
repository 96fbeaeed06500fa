//! Crates from a user's own annotations: overlays, and an edited copy of the first release's folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use opencl_rt_tests::{Project, assert_mentions, edit, headers, root, succeed, write};
use opencl_sys_gen::{Extensions, Generator, Source};

use crate::abi::{assert_clean, generate};

/// The release whose Rust has format 1.
const FIRST_RELEASE: &str = "05fecc8";

const GUARD: &str = r#"
use crate::api::{Error, Result};
use crate::{CL_INVALID_VALUE, CL_MEM_KERNEL_READ_AND_WRITE};

pub(crate) fn at_most_four(size: usize) -> Result<()> {
    let detail = format!("more than four, and {CL_MEM_KERNEL_READ_AND_WRITE}");
    (size <= 4).then_some(()).ok_or_else(|| Error::new(CL_INVALID_VALUE, detail))
}

#[cfg(not(lacks = "clSVMFree"))]
pub const FREE: crate::clSVMFree_fn = Some(crate::clSVMFree);
"#;

const ENTRY: &str = r#"
format = 1

[functions.clCreateBuffer]
safe = true
params.host_ptr = "host(len = size)"
params.flags = "from(MemFlags, with(CL_MEM_COPY_HOST_PTR))"
checks = ["copy_flags(flags)", "at_most_four(size)"]
"#;

const PROGRAM: &str = r#"
use sys::api::*;

fn main() -> Result<()> {
    let devices = get_device_ids(&get_platform_ids()?[0], DeviceType::ALL)?;
    let context = create_context(&ContextProperties::new(), &devices, None)?;
    create_buffer(&context, MemFlags::READ_WRITE, &[0u8; 4])?;
    println!("{}", create_buffer(&context, MemFlags::READ_WRITE, &[0u8; 5]).unwrap_err());
    Ok(())
}
"#;

#[test]
fn a_guard_from_an_overlay_is_called() {
    let project = Project::new();
    let mut generator = Generator::new(Source::pinned().unwrap());
    for (name, text) in [("My guard.rs", GUARD), ("mine.toml", ENTRY)] {
        write(project.path().join(name), text);
        generator = generator.overlay(project.path().join(name));
    }
    let generator = generator.cl_version("1.2").extensions(Extensions::None);
    generate(&project, "overlaid", generator);
    let dependency = r#"sys = { package = "overlaid", path = "../overlaid", features = ["api"] }"#;
    project.program("overlaid_user", dependency, PROGRAM);
    assert_mentions(
        &succeed(&mut project.cargo("run")),
        &["clCreateBuffer failed", "more than four, and 4096"],
    );
}

fn released_annotations(scratch: &Path) -> PathBuf {
    let archive = scratch.join("released.tar");
    let mut git = Command::new("git");
    git.args(["archive", FIRST_RELEASE, "headers/annotations", "--output"]);
    succeed(git.arg(&archive).current_dir(root()));
    succeed(
        Command::new("tar")
            .arg("-xf")
            .arg(archive)
            .current_dir(scratch),
    );
    scratch.join("headers/annotations")
}

#[test]
fn an_edited_copy_of_the_released_folder_compiles_at_every_version() {
    let project = Project::new();
    let folder = released_annotations(project.path());
    let rust = folder.join("api/rust");
    edit(
        rust.join("handles.rs"),
        "fn retain_device(device: cl_device_id) -> cl_int {\n",
        "fn retain_device(cl_device: cl_device_id) -> cl_int {\n    let device = cl_device;\n",
    );
    edit(
        rust.join("flags.rs"),
        "if bits & !allowed == 0 {",
        "let cl_allows = bits & !allowed == 0;\n    if cl_allows {",
    );
    let added =
        "// Mine.\npub(super) fn mine() -> Result<cl_uint> {\n    Ok(CL_DEVICE_IL_VERSION)\n}\n";
    write(rust.join("own.rs"), added);
    edit(
        folder.join("api/functions/queue.toml"),
        "[functions.clFlush]",
        "[functions.clFlush]\nchecks = [\"mine()\"]",
    );

    let pinned = Source::pinned().unwrap();
    let of = |source: &Source| Generator::new(source.clone()).annotations(&folder);
    for version in pinned.versions() {
        let name = format!("migrated{}", version.replace('.', ""));
        let generator = of(&pinned).cl_version(&version);
        let built_in = Generator::new(pinned.clone()).cl_version(&version);
        let safe = |generator: &Generator| {
            let report = generator.coverage().unwrap().to_string();
            report.matches(": safe").count()
        };
        assert_eq!(safe(&generator), safe(&built_in), "at {version}");
        generate(&project, &name, generator);
        let handles = project.member(&name).join("src/guards/handles.rs");
        let handles = fs::read_to_string(handles).unwrap();
        assert_eq!(
            handles.contains("let device = cl_device;"),
            version.as_str() >= "1.2"
        );
    }
    generate(
        &project,
        "migrated_bare",
        of(&pinned).extensions(Extensions::None),
    );
    let older = Source::open(headers("2024.10.24")).unwrap();
    generate(&project, "migrated_older", of(&older));
    assert_clean(&project);
}
