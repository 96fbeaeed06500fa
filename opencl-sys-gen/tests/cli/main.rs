//! The `opencl-sys-gen` command, as a user runs it.

mod bad_input;
mod checks;
mod constants;
mod diffs;
mod extend;
mod guards;
mod kernels;
mod output_folder;
mod overlays;
mod pinned;
mod record;
mod reference;
mod releases;
mod same_bytes;
mod selection;
mod slice_form;
mod structure;
mod surface;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use opencl_rt_tests::{assert_mentions, fail, read_tree, root, succeed};

type Tree = BTreeMap<PathBuf, Vec<u8>>;

fn generator() -> Command {
    Command::new(env!("CARGO_BIN_EXE_opencl-sys-gen"))
}

fn generate_into(out: &Path) -> Command {
    let mut command = generator();
    command
        .arg("generate")
        .arg("--out")
        .arg(out)
        .arg("--deps-path")
        .arg(root());
    command
}

/// The files of the crate that these further arguments give.
#[track_caller]
fn generated(args: &[&dyn AsRef<OsStr>]) -> Tree {
    let out = tempfile::tempdir().unwrap();
    succeed(generate_into(out.path()).args(args));
    without_options(out.path())
}

/// The files of a crate, but for the record of its options, which names the paths of its input.
fn without_options(folder: &Path) -> Tree {
    let mut files = read_tree(folder);
    files.remove(Path::new("opencl-sys-gen.toml")).unwrap();
    files
}

/// Asserts that these further arguments give a message with all of `parts`, and no output.
#[track_caller]
fn assert_refused(args: &[&dyn AsRef<OsStr>], parts: &[&str]) {
    let parent = tempfile::tempdir().unwrap();
    let out = parent.path().join("out");
    assert_mentions(&fail(generate_into(&out).args(args)), parts);
    assert!(!out.exists());
}

fn ir(headers: &Path) -> String {
    succeed(generator().args(["ir", "--headers"]).arg(headers))
}

fn diff(old: &Path, new: &Path, options: &[&str]) -> String {
    succeed(generator().arg("diff").args([old, new]).args(options))
}

fn coverage(args: &[&dyn AsRef<OsStr>]) -> String {
    succeed(generator().arg("coverage").args(args))
}

fn text<'a>(tree: &'a Tree, name: &str) -> &'a str {
    str::from_utf8(&tree[Path::new(name)]).unwrap()
}

#[test]
fn help_shows_the_commands_and_explains_src() {
    assert_mentions(
        &succeed(generator().arg("--help")),
        &[
            "generate",
            "extend",
            "ir",
            "diff",
            "coverage",
            "surface",
            "SRC is a folder",
        ],
    );
    assert_mentions(
        &fail(generator().args(["generate", "--out", "unused"])),
        &["--deps-path", "--deps-git"],
    );
}
