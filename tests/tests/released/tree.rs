//! Released files, taken from git's history.

use std::process::Command;

use opencl_rt_tests::{root, succeed};
use tempfile::TempDir;

/// A new folder with these `paths` of the checkout, as they were at `commit`.
pub fn released(commit: &str, paths: &[&str]) -> TempDir {
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(root());
        git
    };
    let found = git().args(["cat-file", "-e", commit]).output();
    assert!(
        found.expect("the tests need git").status.success(),
        "the released commit {commit} is not in this clone. Fetch the whole history: \
         `git fetch --unshallow`, or clone again without `--depth`"
    );
    let tree = tempfile::tempdir().unwrap();
    let archive = tree.path().join("released.tar");
    let output = format!("--output={}", archive.display());
    succeed(git().args(["archive", &output, commit]).args(paths));
    // With the commit's dates, Cargo could take a file for one that it has built before.
    let mut tar = Command::new("tar");
    succeed(tar.args(["--touch", "-xf"]).arg(archive).current_dir(&tree));
    tree
}
