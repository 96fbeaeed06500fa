//! A released generated crate, IR file and annotation folder work with today's tools.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use opencl_rt_tests::{Project, fixture, read_tree, root, succeed};
use opencl_sys_gen::{Dependencies, Generator, Source};
use serde_json::Value;

use crate::release::{copy_package, edit_manifest, releases};

/// A crate also compiles if it has lost its slice form, so each is given a user.
const SLICE_KERNEL: &str = include_str!("programs/slice_kernel.rs");

fn dependency_on(name: &str) -> String {
    format!(r#"sys = {{ package = "{name}", path = "../{name}", features = ["api"] }}"#)
}

#[test]
fn a_released_crate_makes_calls_through_todays_core_and_macro() {
    for release in releases() {
        let (project, name) = (Project::new(), "released_sys");
        let copy = copy_package(&release.tree.join("opencl-rt/sys"), &project, name, name);
        edit_manifest(&copy, |manifest| {
            for (dependency, folder) in [
                ("opencl-rt-core", "opencl-rt/core"),
                ("opencl-macros", "opencl-macros"),
            ] {
                let today = root().join(folder);
                manifest["dependencies"][dependency]["path"] = today.to_str().unwrap().into();
            }
        });
        let raw_kernel = fs::read(fixture("raw_kernel.rs")).unwrap();
        project.program("released_raw", &dependency_on(name), raw_kernel);
        project.program("released_slices", &dependency_on(name), SLICE_KERNEL);
        succeed(&mut project.cargo("build --workspace --all-features"));
        for program in ["released_raw", "released_slices"] {
            assert_eq!(succeed(&mut project.built(program)), "[0, 1, 4, 9]\n");
        }
    }
}

/// Asserts that the crate of each generator compiles with all its features, and can be used.
#[track_caller]
fn assert_usable(generators: impl IntoIterator<Item = (String, Generator)>) {
    let project = Project::new();
    for (name, generator) in generators {
        let (out, today) = (project.member(&name), Dependencies::Path(root().into()));
        generator.name(&name).generate(out, &today).unwrap();
        project.program(&format!("{name}_user"), &dependency_on(&name), SLICE_KERNEL);
    }
    succeed(&mut project.cargo("check --workspace --all-features"));
}

/// Asserts that `today` has all that `released` has. A later format may add keys.
fn assert_kept(released: &Value, today: &Value, place: &str) {
    match (released, today) {
        (Value::Object(fields), _) => {
            for (key, value) in fields {
                assert_kept(value, &today[key], &format!("{place}.{key}"));
            }
        }
        (Value::Array(items), Value::Array(kept)) => {
            assert_eq!(items.len(), kept.len(), "the length of {place}");
            for (index, item) in items.iter().enumerate() {
                assert_kept(item, &kept[index], &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(released, today, "{place}"),
    }
}

#[test]
fn a_released_ir_is_read_whole_and_gives_a_crate() {
    for release in releases() {
        let path = release.tree.join("headers/ir.json");
        let source = Source::open(&path).unwrap();
        let mut released: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        released.as_object_mut().unwrap().remove("format");
        let today = serde_json::from_str(&source.to_json()).unwrap();
        assert_kept(&released, &today, release.commit);
        assert_usable([("released_ir".into(), Generator::new(source))]);
    }
}

#[test]
fn released_annotations_give_a_crate_at_old_and_new_versions() {
    for release in releases() {
        let source = Source::pinned().unwrap();
        let newest = source.versions().last().unwrap();
        let generator =
            Generator::new(source).annotations(release.tree.join("headers/annotations"));
        assert_usable(["1.0", "1.2", &newest].map(|version| {
            let name = format!("released_annotations_{}", version.replace('.', "_"));
            (name, generator.clone().cl_version(version))
        }));
    }
}

/// The type of each C constant in the generated crate of a tree.
fn constant_types(tree: &Path) -> HashMap<String, String> {
    let files = read_tree(&tree.join("opencl-rt/sys/src"));
    let code = String::from_utf8(files.into_values().flatten().collect()).unwrap();
    let constants = code.lines().filter_map(|l| l.strip_prefix("pub const CL_"));
    let heads = constants.filter_map(|rest| rest.split(" =").next()?.split_once(": "));
    heads
        .map(|(name, ty)| (format!("CL_{name}"), ty.to_owned()))
        .collect()
}

#[test]
fn a_released_constant_keeps_its_type_unless_it_was_provisional() {
    let today = constant_types(root());
    for release in releases() {
        let ir = fs::read(release.tree.join("headers/ir.json")).unwrap();
        let ir: Value = serde_json::from_slice(&ir).unwrap();
        let released = constant_types(&release.tree);
        for constant in ir["constants"].as_array().unwrap() {
            let name = constant["name"].as_str().unwrap();
            if constant["origin"]["provisional"] != true {
                assert_eq!(today.get(name), Some(&released[name]), "{name}");
            }
        }
    }
}
