//! The annotations of the slice form, and the coverage that they give.

use opencl_rt_tests::{assert_mentions, copy_tree, edit, pinned_headers, root, write};
use opencl_sys_gen::Source;

use crate::{assert_refused, coverage, generated, text};

#[test]
fn every_khr_and_ext_function_and_query_has_a_slice_form() {
    let report = coverage(&[]);
    let promised = |name: &str| name.ends_with("KHR") || name.ends_with("EXT");
    let raw_only = report
        .lines()
        .filter_map(|line| Some(line.split_once(": raw only")?.0));
    assert_eq!(
        raw_only.filter(|name| promised(name)).collect::<Vec<_>>(),
        [""; 0]
    );
    assert!(
        !report.contains("KHR: no key") && !report.contains("EXT: no key"),
        "{report}"
    );
}

#[test]
fn no_core_function_or_query_is_left_out_at_any_version() {
    for version in Source::pinned().unwrap().versions() {
        let report = coverage(&[&"--cl-version", &version, &"--extensions", &"none"]);
        assert!(report.ends_with(" 0 raw only\n"), "{report}");
        assert!(!report.contains(": no key"), "{report}");
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn coverage_lists_queries_without_a_key_and_guessed_types() {
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&pinned_headers(), folder.path());
    let header = "#include <CL/cl.h>
        typedef cl_uint cl_lane_info_acme;
        /* cl_device_info */
        #define CL_DEVICE_LANES_ACME 0x7001
        /* cl_lane_info_acme */
        #define CL_LANE_WIDTH_ACME 0x7002
        /* cl_kernel_infos */
        #define CL_KERNEL_LANES_ACME 0x7003
        cl_int clGetLaneInfoACME(cl_device_id d, cl_lane_info_acme a, size_t b, void *c, size_t *e);
        ";
    write(folder.path().join("acme.h"), header);
    assert_mentions(
        &coverage(&[&"--headers", &folder.path()]),
        &[
            "CL_DEVICE_LANES_ACME: no key (cl_device_info)\n",
            "CL_LANE_WIDTH_ACME: no key (cl_lane_info_acme)\n",
            "CL_KERNEL_LANES_ACME: guessed cl_int (its heading \"cl_kernel_infos\" names no type",
        ],
    );

    let overlay = folder.path().join("acme.toml");
    let entries = r#"format = 1
        headings.cl_kernel_infos = "cl_kernel_info"
        info.cl_device_info.keys.CL_DEVICE_LANES_ACME = "u32""#;
    write(&overlay, entries);
    let report = coverage(&[&"--headers", &folder.path(), &"--overlay", &overlay]);
    assert_mentions(&report, &["CL_KERNEL_LANES_ACME: no key (cl_kernel_info)"]);
    assert!(!report.contains("CL_DEVICE_LANES_ACME") && !report.contains("ACME: guessed"));
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_table_refuses_drivers_from_before_a_value_changed_its_meaning() {
    let oldest = |release| {
        let tree = generated(&[&"--headers", &opencl_rt_tests::headers(release)]);
        let table = text(&tree, "src/api/ext/cl_khr_command_buffer.rs");
        table.split("versions = (").nth(1).unwrap()[..7].to_owned()
    };
    assert_eq!(oldest("2025.06.13"), "\"0.9.5\"");
    assert_eq!(oldest("2026.05.29"), "\"0.9.8\"");
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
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
