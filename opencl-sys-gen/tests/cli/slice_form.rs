//! The annotations of the slice form, and the coverage that they give.

use opencl_rt_tests::{assert_mentions, copy_tree, edit, pinned_headers, root, succeed};

use crate::{assert_refused, generated, generator, text};

fn coverage(args: &[&dyn AsRef<std::ffi::OsStr>]) -> String {
    succeed(generator().arg("coverage").args(args))
}

#[test]
fn the_coverage_of_the_pinned_release() {
    let report = coverage(&[]);
    // Every function of these has a slice form.
    let promised = |name: &str| name.ends_with("KHR") || name.ends_with("EXT");
    let raw_only = report
        .lines()
        .filter_map(|line| Some(line.split_once(": raw only")?.0));
    assert_eq!(
        raw_only.filter(|name| promised(name)).collect::<Vec<_>>(),
        [""; 0]
    );
    insta::assert_snapshot!(report);
}

#[test]
fn no_core_function_is_raw_only_at_any_version() {
    for version in ["1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "3.0"] {
        let report = coverage(&[&"--cl-version", &version, &"--extensions", &"none"]);
        assert!(report.ends_with(" 0 raw only\n"), "{report}");
    }
}

#[test]
fn the_declarations_of_one_topic() {
    insta::assert_snapshot!(text(&generated(&[]), "src/api/svm.rs"));
}

#[test]
fn an_entry_does_not_vouch_for_a_changed_signature() {
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&pinned_headers(), folder.path());
    for (header, end) in [("cl.h", "("), ("cl_function_types.h", "_t(")] {
        for (name, new) in [
            ("clFlush", "cl_uint depth, "),
            ("clFinish", "void *token, "),
        ] {
            edit(
                folder.path().join(header),
                &format!("{name}{end}"),
                &format!("{name}{end}{new}"),
            );
        }
    }
    edit(folder.path().join("cl.h"), "host_timestamp", "renamed");
    let report = coverage(&[&"--headers", &folder.path()]);
    assert_mentions(
        &report,
        &[
            "clFlush: unsafe (no annotation vouches for it)\n",
            "clFinish: raw only (no annotation covers `token: *mut c_void`)\n",
            "clGetDeviceAndHostTimer: safe\n",
            "clEnqueueCopyBuffer: safe\n",
        ],
    );
}

#[test]
fn a_mistake_in_an_annotation_names_its_file() {
    let cases = [
        (
            "functions/buffer.toml",
            "[functions.clCreatePipe]",
            "[functions.clCreatePip]",
            "`clCreatePipe`",
        ),
        (
            "functions/buffer.toml",
            "params.mapped_ptr",
            "params.maped_ptr",
            "`mapped_ptr`",
        ),
        (
            "functions/buffer.toml",
            "params.mapped_ptr = \"pass\"",
            "",
            "no annotation covers `mapped_ptr",
        ),
        (
            "functions/buffer.toml",
            "\"host(len = size)\"",
            "\"hots(len = size)\"",
            "`host`",
        ),
        (
            "functions/buffer.toml",
            "\"host(len = size)\"",
            "\"host(lne = size)\"",
            "`len`",
        ),
        (
            "functions/buffer.toml",
            "\"host(len = size)\"",
            "\"host(len = size\"",
            "do not pair",
        ),
        (
            "functions/buffer.toml",
            "\"is_pipe(",
            "\"is_pype(",
            "`is_pipe`",
        ),
        (
            "functions/buffer.toml",
            "[\"unmap\"]",
            "[\"unmapp\"]",
            "`unmap`",
        ),
        (
            "functions/buffer.toml",
            "safe = true",
            "",
            "either `safe = true` or `hazards`",
        ),
        (
            "functions/buffer.toml",
            "safe = true",
            "save = true",
            "unknown field `save`",
        ),
        (
            "functions/svm.toml",
            "[functions.clSVMFree]",
            "[functions.clFlush]",
            "api/functions/queue.toml too",
        ),
        (
            "info.toml",
            "CL_DEVICE_NAME =",
            "CL_DEVICE_NAEM =",
            "`CL_DEVICE_NAME`",
        ),
        (
            "info.toml",
            "\"DeviceType\"",
            "\"DeviceTyp\"",
            "`DeviceType`",
        ),
        (
            "rules.toml",
            "errcode_ret = \"*mut cl_int\"",
            "errcode_ret = \"*mut cl_uint\"",
            "no function matches",
        ),
        (
            "types.toml",
            "cl_map_flags =",
            "cl_map_flag =",
            "`cl_map_flags`",
        ),
        (
            "types.toml",
            "\"CL_DEVICE_TYPE_\"",
            "\"CL_DEVCE_TYPE_\"",
            "no member",
        ),
        ("types.toml", "\"IDs\"", "\"IDz\"", "`IDz`"),
        (
            "functions/buffer.toml",
            "counts = \"Mem\"",
            "counts = \"Mme\"",
            "`Mem`",
        ),
        (
            "functions/buffer.toml",
            "suffix = \"unchecked\"",
            "",
            "its own `suffix`",
        ),
        ("types.toml", "format = 1", "format = 2", "format 2"),
        (
            "rust/types/image.rs",
            "impl ImageFormat {",
            "impl ImageFormat",
            "do not pair",
        ),
    ];
    for (file, right, wrong, cause) in cases {
        let folder = tempfile::tempdir().unwrap();
        copy_tree(&root().join("headers/annotations"), folder.path());
        edit(folder.path().join("api").join(file), right, wrong);
        assert_refused(&[&"--annotations", &folder.path()], &[file, cause]);
    }
}
