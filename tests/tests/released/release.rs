//! A released tree, taken from git's history.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use opencl_rt_tests::{Project, copy_tree, nested_target, root, succeed, write};
use toml::{Table, Value};

use crate::RELEASED;

pub struct Release {
    pub commit: &'static str,
    pub tree: PathBuf,
}

pub fn releases() -> &'static [Release] {
    static RELEASES: LazyLock<Result<Vec<Release>, String>> =
        LazyLock::new(|| RELEASED.iter().copied().map(unpack).collect());
    RELEASES.as_ref().unwrap_or_else(|error| panic!("{error}"))
}

fn unpack(commit: &'static str) -> Result<Release, String> {
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(root());
        git
    };
    let found = git().args(["cat-file", "-e", commit]).output();
    if !found.expect("the tests need git").status.success() {
        return Err(format!(
            "the released commit {commit} is not in this clone. Fetch the whole history: \
             `git fetch --unshallow`, or clone again without `--depth`"
        ));
    }
    // The place and the files' dates are the same on every run, so Cargo builds the tree once.
    let tree = nested_target().join("released").join(commit);
    let archive = tree.with_extension("tar");
    _ = fs::remove_dir_all(&tree);
    fs::create_dir_all(&tree).unwrap();
    succeed(git().args(["archive", commit, "--output"]).arg(&archive));
    succeed(
        Command::new("tar")
            .arg("-xf")
            .arg(archive)
            .current_dir(&tree),
    );
    Ok(Release { commit, tree })
}

/// Rewrites the `Cargo.toml` in `folder`.
pub fn edit_manifest(folder: &Path, change: impl FnOnce(&mut Table)) {
    let path = folder.join("Cargo.toml");
    let mut manifest = fs::read_to_string(&path).unwrap().parse().unwrap();
    change(&mut manifest);
    write(path, manifest.to_string());
}

pub fn table(value: &mut Value) -> &mut Table {
    value.as_table_mut().unwrap()
}

/// A project for copies of the packages in `tree`. It has that tree's workspace settings, but
/// a dependency on one of our crates leads to today's.
pub fn project_for_packages_of(tree: &Path) -> Project {
    let project = Project::new();
    fs::copy(tree.join("Cargo.toml"), project.path().join("Cargo.toml")).unwrap();
    edit_manifest(project.path(), |manifest| {
        // Another profile would build every dependency again.
        manifest.remove("profile");
        let workspace = &mut manifest["workspace"];
        workspace["members"] = vec!["crates/*"].into();
        for (_, dependency) in table(&mut workspace["dependencies"]) {
            if let Some(path) = dependency.get_mut("path") {
                *path = root().join(path.as_str().unwrap()).to_str().unwrap().into();
            }
        }
    });
    project
}

/// Copies the package in `folder` into a project, under a name that is unique among the tests.
pub fn copy_package(folder: &Path, project: &Project, member: &str, name: &str) -> PathBuf {
    let copy = project.member(member);
    copy_tree(folder, &copy);
    edit_manifest(&copy, |manifest| manifest["package"]["name"] = name.into());
    copy
}
