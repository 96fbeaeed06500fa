//! The Rust among the annotations, and its `lacks` attributes.

use std::path::Path;

use opencl_rt_tests::{assert_mentions, copy_tree, edit, root, write};
use tempfile::TempDir;

use crate::{Tree, assert_refused, generated, text};

const HANDLES: &str = "api/rust/types/handles.rs";

fn copy_of_annotations() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&root().join("headers/annotations"), folder.path());
    folder
}

fn generated_from(folder: &Path, version: &str) -> Tree {
    generated(&[&"--annotations", &folder, &"--cl-version", &version])
}

#[test]
fn the_spelling_of_a_parameter_or_a_local_changes_nothing_else() {
    let edits = [
        (
            "types/handles.rs",
            "fn release_queue(queue: cl_command_queue) -> cl_int {\n",
            "fn release_queue(cl_queue: cl_command_queue) -> cl_int {\n    let queue = cl_queue;\n",
        ),
        (
            "checks/flags.rs",
            "    let others = wrap(bits & !allowed);\n",
            "    let cl_others = bits & !allowed;\n\n    let others = wrap(cl_others);\n",
        ),
    ];
    let folder = copy_of_annotations();
    for (file, old, new) in edits {
        edit(folder.path().join("api/rust").join(file), old, new);
    }
    let mut expected = generated(&[]);
    for (file, old, new) in edits {
        let name = format!("src/guards/{file}");
        let edited = text(&expected, &name).replace(old, new);
        expected.insert(name.into(), edited.into());
    }
    assert!(generated(&[&"--annotations", &folder.path()]) == expected);
}

#[test]
fn lacks_is_resolved_wherever_it_stands_and_comments_are_kept() {
    let folder = copy_of_annotations();
    let source = r#"//! Docs.

const A: u8 = 0; // On A.

// On the new one.
#[cfg(not(lacks = "clRetainDevice"))]
fn f() -> bool {
    // Inside, é.
    #[cfg(lacks = "cl_semaphore_khr")]
    return true;
    cfg!(all(unix, not(lacks = "CL_DEVICE_NAME")))
}

/// On the old one.
#[cfg(any(lacks = "clRetainDevice", lacks = "cl_int"))]
fn f() {}

#[cfg(not(lacks = "cl_command_buffer_khr"))]
#[cfg_attr(lacks = "cl_command_buffer_khr", inline)]
fn g() {}
"#;
    write(folder.path().join("api/rust/mine.rs"), source);
    let root = folder.path().join("api/rust/mod.rs");
    edit(root, "pub use bytemuck", "mod mine;\npub use bytemuck");
    let resolved = |version| {
        let tree = generated_from(folder.path(), version);
        let (_, rest) = text(&tree, "src/guards/mine.rs")
            .split_once("//! Docs.")
            .unwrap();
        rest.to_owned()
    };
    let new = r#"

const A: u8 = 0; // On A.

// On the new one.
fn f() -> bool {
    // Inside, é.
    #[cfg(false)]
    return true;
    cfg!(all(unix, true))
}

#[cfg(feature = "provisional")]
#[cfg_attr(not(feature = "provisional"), inline)]
fn g() {}
"#;
    assert_eq!(resolved("3.0"), new);
    assert_mentions(
        &resolved("1.1"),
        &["// On A.\n\n/// On the old one.\nfn f() {}\n\n#[cfg(feature"],
    );
}

#[test]
fn a_mistake_in_the_rust_names_its_file() {
    let cases: [(&str, &str, &str, &[&str]); 7] = [
        (
            HANDLES,
            "use crate::{",
            "use crate::{cl_command_buffer_khr, ",
            &["which is provisional"],
        ),
        (
            HANDLES,
            "\"clRetainDevice\"))]\nmacro_rules",
            "\"clRetainDevise\"))]\nmacro_rules",
            &["`clRetainDevise`; the nearest", "`clRetainDevice`"],
        ),
        (
            HANDLES,
            "lacks = \"clRetainDevice\"",
            "lacks",
            &["lacks = \"C_NAME\""],
        ),
        (HANDLES, "impl Platform {", "impl {", &["is not Rust"]),
        (
            HANDLES,
            "use crate::{",
            "use crate::{clSVMAlloc, ",
            &["imports `clSVMAlloc`, which this selection lacks"],
        ),
        (
            "api/rust/mod.rs",
            "pub mod image;",
            "pub mod imag;",
            &["`types/imag.rs`"],
        ),
        (
            "api/rust/format.toml",
            "format = 2",
            "format = 3",
            &["has format 3", "reads format 2"],
        ),
    ];
    for (file, right, wrong, causes) in cases {
        let folder = copy_of_annotations();
        edit(folder.path().join(file), right, wrong);
        assert_refused(
            &[&"--annotations", &folder.path(), &"--cl-version", &"1.2"],
            &[&[file], causes].concat(),
        );
    }
    let folder = copy_of_annotations();
    write(folder.path().join("api/rust/checks/mine.rs"), "");
    assert_refused(
        &[&"--annotations", &folder.path()],
        &["checks/mine.rs: is not declared"],
    );
}
