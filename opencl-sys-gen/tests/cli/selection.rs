//! `--cl-version` and `--extensions`.

use opencl_sys_gen::Source;

use crate::{Tree, assert_refused, generated, text};

fn extensions(tree: &Tree) -> Vec<&str> {
    let modules = text(tree, "src/ext.rs")
        .lines()
        .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(" {"));
    let mut names: Vec<&str> = modules.collect();
    names.sort_unstable();
    names
}

#[test]
fn named_extensions_bring_what_they_depend_on() {
    let tree = generated(&[
        &"--extensions",
        &"cl_khr_external_semaphore_sync_fd, cl_khr_gl_event,cl_khr_gl_event",
    ]);
    let expected = [
        "cl_khr_external_semaphore",
        "cl_khr_external_semaphore_sync_fd",
        "cl_khr_gl_event",
        "cl_khr_gl_sharing",
        "cl_khr_semaphore",
    ];
    assert_eq!(extensions(&tree), expected);
    let all = Source::pinned().unwrap().extensions().count();
    assert_eq!(extensions(&generated(&[])).len(), all);
}

#[test]
fn an_older_version_lacks_newer_items_but_no_slot() {
    let tree = generated(&[&"--cl-version", &"1.2", &"--extensions", &"none"]);
    let (functions, table) = (
        text(&tree, "src/functions.rs"),
        text(&tree, "src/dispatch.rs"),
    );
    assert!(extensions(&tree).is_empty());
    assert!(functions.contains("fn clCreateImage(") && !functions.contains("clSVMAlloc"));
    assert!(!text(&tree, "src/constants.rs").contains("CL_DEVICE_SVM_CAPABILITIES"));
    assert!(table.contains("pub clSVMAlloc:") && table == text(&generated(&[]), "src/dispatch.rs"));
    assert!(
        functions.contains("\"deprecated since OpenCL 1.2\"")
            && !functions.contains("\"deprecated since OpenCL 2.0\"")
    );
}

#[test]
fn unknown_choices_come_with_the_nearest_ones() {
    assert_refused(&[&"--cl-version", &"1.3"], &["`1.3`", "1.1, 1.2, 2.0"]);
    assert_refused(&[&"--cl-version", &"120"], &["`120`", "1.2"]);
    assert_refused(
        &[&"--extensions", &"cl_khr_gl_shareing"],
        &["`cl_khr_gl_shareing`", "`cl_khr_gl_sharing`"],
    );
    assert_refused(&[&"--extensions", &"fp64"], &["`cl_khr_fp64`"]);
    assert_refused(&[&"--extensions", &","], &["`all`, `none`"]);
    assert_refused(
        &[
            &"--cl-version",
            &"1.2",
            &"--extensions",
            &"cl_ext_image_from_buffer",
        ],
        &["only from OpenCL 3.0"],
    );
    for name in ["my crate", "1st", "fn", "bytemuck", ""] {
        assert_refused(&[&"--name", &name], &["cannot be the crate's name"]);
    }
}

#[test]
fn opencl_1_2_has_the_extension_that_stands_in_for_the_queues_of_2_0() {
    let name = "cl_khr_create_command_queue";
    let tree = generated(&[&"--cl-version", &"1.2", &"--extensions", &name]);
    let table = text(&tree, &format!("src/api/ext/{name}.rs"));
    assert!(table.contains("safe fn clCreateCommandQueueWithPropertiesKHR"));
}
