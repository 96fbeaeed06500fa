//! `surface`, and the generated files in memory.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use opencl_rt_tests::{assert_mentions, root, succeed, write};
use opencl_sys_gen::{Generator, Source};

use crate::{generated, generator, text};

fn surface(args: &[&dyn AsRef<OsStr>]) -> String {
    succeed(generator().arg("surface").args(args))
}

/// The paths that start with `prefix`, without it.
fn paths<'a>(surface: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let paths = surface.lines().map(|line| line.split_once(": ").unwrap().0);
    paths.filter_map(|path| path.strip_prefix(prefix)).collect()
}

#[test]
fn each_kind_of_item_has_its_line() {
    let surface = surface(&[&"--name", &"unused", &"--deps-path", &"unused"]);
    for line in [
        "CL_DEVICE_NAME: pub const CL_DEVICE_NAME: cl_device_info = 0x102B",
        "cl_device_info: pub type cl_device_info = cl_uint",
        "cl_float4: impl Default for cl_float4",
        "cl_image_format::image_channel_order: pub image_channel_order: cl_channel_order",
        "clFlush: pub unsafe extern \"system\" fn clFlush(command_queue: cl_command_queue) -> cl_int",
        "ext::cl_khr_il_program::Functions::clCreateProgramWithILKHR: pub clCreateProgramWithILKHR: crate::clCreateProgramWithILKHR_fn",
        "for_each_slot: macro_rules! for_each_slot",
        "v1_2::clFlush: pub use clFlush",
    ] {
        assert_mentions(&surface, &[&format!("\n{line}\n")]);
    }
    for (path, declaration) in [
        (
            "flush",
            "pub safe fn clFlush(#[from(&CommandQueue)] command_queue: cl_command_queue) -> cl_int",
        ),
        ("Error", "pub use opencl_rt_core::Error"),
        ("Mem", "handle! pub struct Mem"),
        ("MemFlags::READ_ONLY", "READ_ONLY = CL_MEM_READ_ONLY"),
        ("QueueProperties::size", "size(bytes: u32) = CL_QUEUE_SIZE"),
        ("Version::major", "pub const fn major(self) -> u32"),
        (
            "info::DEVICE_NAME",
            "DEVICE_NAME = CL_DEVICE_NAME: DeviceInfo<String>",
        ),
    ] {
        let line = format!("\napi::{path}: #[cfg(feature = \"api\")] {declaration}\n");
        assert_mentions(&surface, &[&line]);
    }
    assert!(paths(&surface, "api::ext::KhrIlProgram::").contains("create_program_with_il_khr"));
    for private in [
        "__private",
        "guards",
        "undeprecated",
        "in_buffer",
        "FromRaw",
        "OnPlatform",
    ] {
        assert!(!surface.contains(private), "{private}");
    }
}

#[test]
fn an_overlays_public_items_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    let overlay = folder.path().join("mine.rs");
    let source = "pub fn shown(a: u8) {}\npub(crate) fn internal() {}\npub use crate::api::*;\n\
        pub mod inner { pub use super::*; }\n";
    write(&overlay, source);
    let surface = surface(&[&"--overlay", &overlay]);
    assert_mentions(&surface, &["] pub fn shown(a: u8)\n"]);
    assert!(!surface.contains("internal"));
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_versions_module_has_what_a_crate_for_that_version_has() {
    let whole = surface(&[]);
    for version in Source::pinned().unwrap().versions() {
        let narrow = surface(&[&"--cl-version", &version, &"--extensions", &"none"]);
        let module = format!("v{}::", version.replace('.', "_"));
        // Such a crate has types for its dispatch table too, which is whole at every version.
        let is_value = |path: &&str| {
            let name = path.strip_prefix("api::").unwrap_or(path);
            let is_function = name.starts_with(char::is_lowercase) && !name.contains("::");
            let is_key = name.starts_with("info::") && !name.ends_with("Info");
            let is_type = name.starts_with("cl_") && !name.starts_with("cl_icd");
            let is_other = [
                "ext",
                "icd",
                "load_error",
                "for_each_slot",
                "cl_icd_dispatch",
            ]
            .contains(&name);
            let is_module = name.starts_with('v') && name.len() == 4;
            name.starts_with("CL_") || is_key || is_function && !(is_type || is_other || is_module)
        };
        let values = |paths: BTreeSet<_>| BTreeSet::from_iter(paths.into_iter().filter(is_value));
        let (ours, theirs) = (paths(&whole, &module), paths(&narrow, ""));
        let unknown = Vec::from_iter(ours.difference(&theirs));
        assert!(unknown.is_empty(), "{module} has {unknown:?}");
        let (ours, theirs) = (values(ours), values(theirs));
        let missing = Vec::from_iter(theirs.difference(&ours));
        assert!(
            ours.len() > 500 && missing.is_empty(),
            "{module} lacks {missing:?}"
        );
    }
}

#[test]
fn the_files_in_memory_are_those_on_disk_without_a_path() {
    let files = Generator::new(Source::pinned().unwrap()).files().unwrap();
    let mut on_disk = generated(&[]);
    on_disk.retain(|name, _| !name.ends_with("opencl-sys-gen.ir"));
    assert_eq!(files.len(), on_disk.len());
    for (name, contents) in &files {
        assert!(!contents.contains(root().to_str().unwrap()), "{name}");
        assert_eq!(contents == text(&on_disk, name), name != "Cargo.toml");
    }
    assert_mentions(&files["Cargo.toml"], &["opencl-rt-core = { version = \""]);
    files["Cargo.toml"].parse::<toml::Table>().unwrap();
}
