//! IR files, annotation folders and overlays that a release's users have stored.

use std::fs;
use std::path::Path;

use opencl_rt_tests::{
    Project, assert_mentions, assert_no_lints, edit, fixture, headers, pinned_headers, root,
    succeed, write,
};
use opencl_sys_gen::{Dependencies, Extensions, Generator, HeaderGenerator, Source};
use serde_json::Value;

use crate::tree::released;
use crate::{FIRST, SECOND};

/// Asserts that the crate of each generator compiles with all its features. A crate also compiles if
/// it has lost its slice form, so each is given a user.
#[track_caller]
fn assert_usable<'a>(generators: impl IntoIterator<Item = (&'a str, Generator)>) {
    let project = Project::new();
    for (name, generator) in generators {
        let (out, today) = (project.member(name), Dependencies::Path(root().into()));
        generator.name(name).generate(out, &today).unwrap();
        project.program(
            &format!("{name}_user"),
            &format!(r#"sys = {{ package = "{name}", path = "../{name}", features = ["api"] }}"#),
            fs::read(fixture("slice_kernel.rs")).unwrap(),
        );
    }
    project.assert_formatted();
    assert_no_lints(project.path(), "--workspace --all-features");
}

/// The selection that lacks the most.
fn narrowest(generator: &Generator) -> Generator {
    let oldest = generator.clone().cl_version("1.0");
    oldest.extensions(Extensions::None)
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
#[ignore = "`cargo xtask ci released` runs it"]
fn an_ir_is_read_whole_and_gives_a_crate() {
    let [first, _] = [FIRST, SECOND].map(|commit| {
        let tree = released(commit, &["headers/ir.json"]);
        let path = tree.path().join("headers/ir.json");
        let source = Source::open(&path).unwrap();
        let mut stored: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        stored.as_object_mut().unwrap().remove("format");
        let today = serde_json::from_str(&source.to_json()).unwrap();
        assert_kept(&stored, &today, commit);
        source
    });
    assert_usable([("released_ir", Generator::new(first))]);
}

/// Changes a folder with guards of format 1 as a user may have: names that look like C's, and a new
/// guard that uses a constant of OpenCL 2.1.
fn edit_as_a_user(folder: &Path) {
    let rust = folder.join("api/rust");
    edit(
        rust.join("handles.rs"),
        "fn retain_device(device: cl_device_id) -> cl_int {\n",
        "fn retain_device(cl_device: cl_device_id) -> cl_int {\n    let device = cl_device;\n",
    );
    edit(
        rust.join("flags.rs"),
        "if bits & !allowed == 0 {",
        "let cl_allows = bits & !allowed == 0;\n    if cl_allows {",
    );
    let added =
        "// Mine.\npub(super) fn mine() -> Result<cl_uint> {\n    Ok(CL_DEVICE_IL_VERSION)\n}\n";
    write(rust.join("mine.rs"), added);
    edit(
        folder.join("api/functions/queue.toml"),
        "[functions.clFlush]",
        "[functions.clFlush]\nchecks = [\"mine()\"]",
    );
}

#[test]
#[ignore = "`cargo xtask ci released` runs it"]
fn an_edited_folder_with_guards_of_format_1_is_migrated_at_every_version() {
    let tree = released(FIRST, &["headers/annotations"]);
    let folder = tree.path().join("headers/annotations");
    edit_as_a_user(&folder);

    let pinned = Source::pinned().unwrap();
    let stored = Generator::new(pinned.clone()).annotations(&folder);
    // Of the extensions' functions, today's annotations call more safe than the stored ones do.
    let safe_functions = |generator: &Generator| {
        let core = generator.clone().extensions(Extensions::None);
        core.coverage()
            .unwrap()
            .to_string()
            .matches(": safe")
            .count()
    };
    for version in pinned.versions() {
        let migrated = stored.clone().cl_version(&version);
        let built_in = Generator::new(pinned.clone()).cl_version(&version);
        let counts = [&migrated, &built_in].map(safe_functions);
        // The stored folder still calls `create_sub_buffer` safe.
        let since_unsafe = usize::from(version.as_str() >= "1.1");
        assert_eq!(counts[0], counts[1] + since_unsafe, "at {version}");
        let (out, today) = (tree.path().join("out"), Dependencies::Path(root().into()));
        migrated.generate(&out, &today).unwrap();
        let handles = fs::read_to_string(out.join("src/guards/handles.rs")).unwrap();
        assert_eq!(
            handles.contains("let device = cl_device;"),
            version.as_str() >= "1.2"
        );
    }

    // The migration marks items by what they need. These selections lack all, some and none of it.
    let older = Generator::new(Source::open(headers("2024.10.24")).unwrap());
    assert_usable([
        ("migrated_bare", narrowest(&stored)),
        ("migrated_12", older.annotations(folder).cl_version("1.2")),
        ("migrated_newest", stored),
    ]);
}

#[test]
#[ignore = "`cargo xtask ci released` runs it"]
fn a_folder_with_guards_of_format_2_and_its_table_of_constants_gives_a_crate() {
    let tree = released(SECOND, &["headers/annotations"]);
    let folder = tree.path().join("headers/annotations");
    edit(
        folder.join("constants.toml"),
        r#"cl_uchar = ["CL_UCHAR_MAX"]"#,
        r#"cl_half = ["CL_UCHAR_MAX"]"#,
    );
    let stored = Generator::new(Source::pinned().unwrap()).annotations(folder);
    let surface = stored.surface().unwrap();
    let constant = surface.lines().find(|line| line.contains("CL_UCHAR_MAX"));
    assert_mentions(constant.unwrap(), &["cl_half"]);
    assert_usable([
        ("stored_bare", narrowest(&stored)),
        ("stored_newest", stored),
    ]);
}

#[test]
#[ignore = "`cargo xtask ci released` runs it"]
fn overlays_take_effect() {
    let tree = released(SECOND, &["tests/fixtures", "headers/annotations"]);
    let file = |name| tree.path().join("tests/fixtures/acme").join(name);
    let vendor = HeaderGenerator::new(file("cl_acme_scan.h"))
        .overlay(file("scan.toml"))
        .overlay(file("scan_guards.rs"));
    let library = HeaderGenerator::new(file("acme_blas.h"))
        .overlay(file("blas.toml"))
        .library("acme");

    let (project, name) = (Project::new(), "released_overlays");
    let sys = root().join("opencl-rt/sys");
    let dependency = format!("opencl-rt-sys = {{ path = {sys:?}, features = [\"api\"] }}");
    project.program(name, &dependency, "mod blas;\nmod scan;\nfn main() {}\n");
    for (module, generator, effects) in [
        ("scan", vendor, ["a scan takes pairs", "Scanner"]),
        ("blas", library, ["safe fn acme_create_plan(", "Plan"]),
    ] {
        let out = project.member(name).join(format!("src/{module}.rs"));
        let generator = generator.khronos_headers(pinned_headers());
        generator.generate(&out).unwrap();
        assert_mentions(&fs::read_to_string(out).unwrap(), &effects);
    }
    succeed(&mut project.cargo("check"));
}
