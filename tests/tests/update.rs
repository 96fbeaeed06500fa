//! `cargo xtask update`, in a copy of the tree that has been set back to the release before.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use opencl_rt_headers::{PINNED, RELEASES};
use opencl_rt_tests::{
    assert_mentions, cargo, copy_tree, edit, fail, headers, nested_target, pinned_headers,
    read_tree, root, seed, skips_on_this_rust, succeed, with_libclang, write,
};
use opencl_sys_gen::{Dependencies, Generator, Source};

const COVERAGE: &str = "opencl-sys-gen/tests/cli/snapshots/cli__pinned__coverage.snap";
const SURFACE: &str = "tests/tests/snapshots/surface__opencl_rt_sys.snap";

/// Copies the checkout, without what git ignores.
fn copy_checkout(to: &Path) {
    let mut git = Command::new("git");
    git.args([
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ]);
    for name in succeed(git.current_dir(root())).split_terminator('\0') {
        if root().join(name).is_file() {
            write(to.join(name), fs::read(root().join(name)).unwrap());
        }
    }
}

/// The annotations stay as they are, like those of someone who has prepared them for the move.
fn set_back(tree: &Path) {
    let source = Source::open(headers(RELEASES[1].name())).unwrap();
    fs::remove_file(tree.join(format!("headers/releases/{}.sha256", PINNED.name()))).unwrap();
    write(tree.join("headers/ir.json"), source.to_json());
    let generator = Generator::new(source);
    let checkout = Dependencies::Path(tree.into());
    generator
        .generate(tree.join("opencl-rt/sys"), &checkout)
        .unwrap();
    let snapshot = fs::read_to_string(tree.join(COVERAGE)).unwrap();
    let head: String = snapshot.split_inclusive("---\n").take(2).collect();
    write(
        tree.join(COVERAGE),
        head + &generator.coverage().unwrap().to_string(),
    );
    if !skips_on_this_rust() {
        fs::remove_file(tree.join(SURFACE)).unwrap();
    }
}

#[track_caller]
fn assert_same(tree: &Path, expected: &BTreeMap<PathBuf, Vec<u8>>) {
    let found = read_tree(tree);
    let names = found.keys().chain(expected.keys());
    let different = Vec::from_iter(names.filter(|name| found.get(*name) != expected.get(*name)));
    assert!(different.is_empty(), "{different:#?}");
}

#[test]
#[ignore = "`cargo xtask ci update` runs it"]
fn one_command_moves_to_the_pinned_release_or_changes_nothing() {
    // The copy's crates have the checkout's names, so they need a target folder of their own.
    let place = nested_target().join("update");
    let (tree, download) = (
        place.join("tree"),
        place.join(format!("Headers-{}", PINNED.name())),
    );
    _ = fs::remove_dir_all(&place);
    seed(&place.join("target"));
    copy_checkout(&tree);
    copy_tree(&pinned_headers(), &download.join("CL"));
    let mut moved = read_tree(&tree);
    for (name, bytes) in read_tree(&pinned_headers()) {
        moved.insert(
            Path::new("headers/downloads")
                .join(PINNED.name())
                .join("CL")
                .join(name),
            bytes,
        );
    }
    set_back(&tree);
    let update = || {
        let mut update = with_libclang(cargo(&tree, "xtask update"));
        // The generator is built six times, with only its IR changed.
        update
            .arg(&download)
            .env("CARGO_INCREMENTAL", "1")
            .env("CARGO_TARGET_DIR", place.join("target"));
        update
    };

    // The snapshots come last, so by then every other file has been changed.
    let snapshot_tests = tree.join("opencl-sys-gen/tests/cli/pinned.rs");
    let fault = "compile_error!(\"broken on purpose\");\n";
    edit(&snapshot_tests, "#[test]", &format!("{fault}#[test]"));
    let before = read_tree(&tree);
    let stays = format!("The pinned release is still {}", RELEASES[1].name());
    assert_mentions(&fail(&mut update()), &["broken on purpose", &stays]);
    assert_same(&tree, &before);

    edit(&snapshot_tests, fault, "");
    let summary = succeed(&mut update());
    assert_same(&tree, &moved);
    let title = format!("from {} to {}\n", RELEASES[1].name(), PINNED.name());
    assert!(
        summary.starts_with(&format!("## Move the OpenCL headers {title}")),
        "{summary}"
    );
    assert_mentions(
        &summary,
        &[
            " Rust users: ",
            "### Only adds",
            "### New in the coverage report",
        ],
    );
    fs::remove_dir_all(place).unwrap();
}
