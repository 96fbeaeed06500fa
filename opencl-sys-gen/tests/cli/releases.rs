//! Other releases than the pinned one: snapshots of the IR, the code and the diff.

use std::path::Path;

use opencl_rt_tests::{
    assert_mentions, debian_headers, future_headers, headers, root, succeed, write,
};

use crate::{generated, generator, text};

fn ir(headers: &Path) -> String {
    succeed(generator().args(["ir", "--headers"]).arg(headers))
}

fn diff(old: &Path, new: &Path) -> String {
    succeed(generator().arg("diff").args([old, new]))
}

#[test]
fn a_later_release() {
    let folder = tempfile::tempdir().unwrap();
    let (json, path) = (
        ir(&future_headers(folder.path())),
        folder.path().join("ir.json"),
    );
    write(&path, &json);
    let new_lines = json
        .lines()
        .filter(|line| line.contains("cl_future.h") || line.contains("\"3.1\""));
    insta::assert_snapshot!("later_ir", new_lines.collect::<Vec<_>>().join("\n"));

    let pinned = root().join("headers/ir.json");
    insta::assert_snapshot!("later_diff", diff(&pinned, &path));
    assert_mentions(
        &diff(&path, &pinned),
        &[
            "removed version 3.1",
            "removed function clForesee",
            "removed slot clForesee",
        ],
    );
    assert_eq!(diff(&path, &path), "No differences.\n");

    let tree = generated(&[&"--headers", &path, &"--extensions", &"cl_test_oracle"]);
    let tables = text(&tree, "src/ext.rs");
    insta::assert_snapshot!(
        "later_items",
        text(&tree, "src/extensions/cl_test_oracle.rs")
    );
    insta::assert_snapshot!(
        "later_table",
        &tables[tables.find("pub mod cl_test_oracle").unwrap()..]
    );
    assert_mentions(tables, &["pub mod cl_khr_semaphore"]);
    assert_mentions(
        &succeed(generator().args(["coverage", "--headers"]).arg(&path)),
        &["clForesee"],
    );
}

#[test]
fn the_diff_from_2024_to_the_pinned_release() {
    insta::assert_snapshot!(
        "diff_2024_2025",
        diff(&headers("2024.10.24"), &root().join("headers/ir.json"))
    );
}

#[test]
fn an_older_release_with_irregular_banners() {
    let Some(headers) = debian_headers() else {
        return;
    };
    let json = ir(&headers);
    let extension_of = |name: &str| {
        let line = json
            .lines()
            .find(|line| {
                line.trim_start()
                    .starts_with(&format!("{{\"name\":\"{name}\""))
            })
            .unwrap();
        line.split_once("\"extension\":\"")
            .unwrap()
            .1
            .split('"')
            .next()
            .unwrap()
    };
    for (name, extension) in [
        ("CL_DEVICE_HALF_FP_CONFIG", "cl_khr_fp16"),
        ("CL_DEVICE_SPIR_VERSIONS", "cl_khr_spir"),
        (
            "clSetMemObjectDestructorAPPLE",
            "cl_APPLE_SetMemObjectDestructor",
        ),
        ("clCreateFromGLBuffer", "cl_khr_gl_sharing"),
        ("clCreateEventFromGLsyncKHR", "cl_khr_gl_event"),
        ("clCreateFromD3D11BufferKHR", "cl_khr_d3d11_sharing"),
        ("clCreateFromEGLImageKHR", "cl_khr_egl_image"),
    ] {
        assert_eq!(extension_of(name), extension, "{name}");
    }
    // Its IR gives the same crate as its headers do.
    let file = tempfile::NamedTempFile::new().unwrap();
    write(file.path(), &json);
    assert!(generated(&[&"--headers", &file.path()]) == generated(&[&"--headers", &headers]));
}
