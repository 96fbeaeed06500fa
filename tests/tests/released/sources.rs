//! Released programs compile against today's crates.

use std::fs;
use std::process::Command;

use opencl_rt_tests::{nested_target, succeed};

use crate::release::{copy_package, edit_manifest, project_for_packages_of, releases, table};

/// Slow to build, and used only by released tests that are not compiled here.
const UNUSED: [&str; 3] = ["insta", "opencl-sys-gen", "trybuild"];

#[test]
fn released_examples_run_and_released_tests_compile() {
    for release in releases() {
        let project = project_for_packages_of(&release.tree);
        // The folders keep their names, since the tests' build script reads a file of the other.
        let [runtime, _] = ["opencl-rt", "tests"].map(|folder| {
            let name = format!("released-{folder}");
            let copy = copy_package(&release.tree.join(folder), &project, folder, &name);
            edit_manifest(&copy, |manifest| {
                table(&mut manifest["dev-dependencies"]).retain(|name, _| !UNUSED.contains(&name));
            });
            copy
        });
        edit_manifest(&project.member("tests"), |manifest| {
            // As a cdylib, it would take the place of today's layer in the target folder.
            manifest["lib"] = toml::toml!(name = "opencl_rt_tests").into();
        });
        fs::remove_dir_all(runtime.join("src")).unwrap();
        let mut programs = Vec::new();
        edit_manifest(&runtime, |manifest| {
            let today = toml::toml!(workspace = true);
            table(&mut manifest["dependencies"]).insert("opencl-rt".into(), today.into());
            for example in manifest["example"].as_array().unwrap() {
                if example.get("crate-type").is_none() {
                    programs.push(example["name"].as_str().unwrap().to_owned());
                }
            }
        });

        // The examples need a build, and a check of the tests would compile each dependency again.
        succeed(&mut project.cargo("build --workspace --examples --test devices --test api"));
        assert!(!programs.is_empty(), "{} has no examples", release.commit);
        // Each example checks its own result.
        for name in programs {
            succeed(
                Command::new(nested_target().join("debug/examples").join(name))
                    .env("OPENCL_RT_DEVICE", "portable")
                    .env("OPENCL_RT_CACHE_DIR", project.path().join("cache")),
            );
        }
    }
}
