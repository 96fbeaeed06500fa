//! The snapshots that depend on the pinned release. `cargo xtask update` runs this module to refresh
//! them, so nothing else here may fail because of a new release.

use opencl_rt_tests::{assert_mentions, future_headers, root, succeed, write};

use crate::{diff, generated, generator, ir, text};

#[test]
fn coverage() {
    insta::assert_snapshot!(crate::coverage(&[]));
}

#[test]
fn the_declarations_of_one_topic() {
    insta::assert_snapshot!(text(&generated(&[]), "src/api/svm.rs"));
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_later_release() {
    let folder = tempfile::tempdir().unwrap();
    let (json, path) = (
        ir(&future_headers(folder.path())),
        folder.path().join("ir.json"),
    );
    write(&path, &json);
    let new_lines = json
        .lines()
        .filter(|line| line.contains("cl_future.h") || line.contains("\"9.0\""));
    insta::assert_snapshot!("later_ir", new_lines.collect::<Vec<_>>().join("\n"));

    let pinned = root().join("headers/ir.json");
    insta::assert_snapshot!("later_diff", diff(&pinned, &path, &[]));
    assert_mentions(
        &diff(&path, &pinned, &[]),
        &[
            "removed version 9.0",
            "removed function clForesee",
            "removed slot clForesee",
        ],
    );
    assert_eq!(diff(&path, &path, &[]), "No differences.\n");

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
