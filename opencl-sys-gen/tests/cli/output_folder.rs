//! Only generated files are ever replaced or removed.

use std::fs;

use opencl_rt_tests::{assert_mentions, fail, read_tree, succeed, write};

use crate::{generate_into, generated, generator, text, without_options};

#[test]
fn a_folder_with_someones_own_files_is_refused() {
    for (file, named) in [
        ("Cargo.toml", "Cargo.toml"),
        ("src/lib.rs", "lib.rs"),
        ("src", "src"),
        ("notes/plan.txt", "notes"),
    ] {
        let out = tempfile::tempdir().unwrap();
        write(out.path().join(file), "mine");
        let before = read_tree(out.path());
        assert_mentions(
            &fail(&mut generate_into(out.path())),
            &[named, "is not a generated file"],
        );
        assert_eq!(read_tree(out.path()), before);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_mentions(&fail(&mut generate_into(file.path())), &["is no folder"]);
}

#[test]
fn regenerating_removes_stale_files_and_keeps_added_ones() {
    let out = tempfile::tempdir().unwrap();
    succeed(&mut generate_into(out.path()));
    let mut expected = generated(&[&"--extensions", &"none"]);
    for name in ["src/mine.rs", "Cargo.lock", "target/debug/x", ".gitignore"] {
        write(out.path().join(name), "mine");
        expected.insert(name.into(), "mine".into());
    }
    let narrow = ["--extensions", "none"];
    let before = read_tree(out.path());
    assert_mentions(
        &fail(generate_into(out.path()).args(narrow).arg("--check")),
        &["is out of date"],
    );
    assert!(read_tree(out.path()) == before);

    succeed(generate_into(out.path()).args(narrow));
    assert!(without_options(out.path()) == expected);
    assert!(!out.path().join("src/extensions").exists());
}

#[test]
fn one_file_taken_over_stops_the_whole_update() {
    let out = tempfile::tempdir().unwrap();
    succeed(generate_into(out.path()).args(["--cl-version", "1.1"]));
    fs::write(out.path().join("src/types.rs"), "// Mine now.").unwrap();
    let before = read_tree(out.path());
    assert_mentions(
        &fail(&mut generate_into(out.path())),
        &["types.rs", "nothing was written"],
    );
    assert!(read_tree(out.path()) == before);
}

#[test]
fn the_manifest_stands_alone_and_names_its_dependencies() {
    let out = tempfile::tempdir().unwrap();
    let generate = |flag: &str, value: &str| {
        let mut command = generator();
        command
            .args(["generate", "--name", "mine", flag, value, "--out"])
            .arg(out.path());
        command
    };
    assert_mentions(
        &fail(&mut generate("--deps-path", "/absent")),
        &["/absent", "is no checkout"],
    );
    succeed(&mut generate("--deps-git", "file:///srv/it's \"ours\""));
    let manifest: toml::Table = text(&read_tree(out.path()), "Cargo.toml").parse().unwrap();
    assert_eq!(manifest["package"]["name"].as_str(), Some("mine"));
    assert_eq!(
        manifest["dependencies"]["opencl-rt-core"]["git"].as_str(),
        Some("file:///srv/it's \"ours\"")
    );
    assert!(!manifest.to_string().contains("workspace"));
}
