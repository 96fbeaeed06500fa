//! Each constant, layout, slot and signature of a generated crate, against gcc's.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use opencl_rt_headers::RELEASES;
use opencl_rt_tests::{
    Project, assert_no_lints, debian_headers, fixture, future_headers, headers, pinned_headers,
    root, succeed, system_headers,
};
use opencl_sys_gen::{Dependencies, Extensions, Generator, Source};
use serde_json::Value;

use crate::c_names::{CSide, Names};
use crate::c_types::c_type;

/// One thing to compare, as an expression in each language.
enum Fact {
    Value {
        key: String,
        rust: String,
        c: String,
    },
    /// Rust prints a type's name, and gcc says whether that is the type `c`.
    Type {
        key: String,
        rust: String,
        c: String,
    },
}

fn facts(names: &Names) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut value = |key: String, rust: String, c: String| facts.push(Fact::Value { key, rust, c });
    for name in &names.constants {
        value(name.clone(), format!("sys::{name}"), name.clone());
    }
    for name in &names.types {
        value(
            format!("size {name}"),
            format!("size_of::<sys::{name}>()"),
            format!("sizeof({name})"),
        );
        value(
            format!("align {name}"),
            format!("align_of::<sys::{name}>()"),
            format!("_Alignof({name})"),
        );
    }
    let in_rust = |field: &str| {
        if field == "type" {
            "type_".into()
        } else {
            field.to_owned()
        }
    };
    for (name, field) in &names.fields {
        let rust = format!("offset_of!(sys::{name}, {})", in_rust(field));
        value(
            format!("offset {name}.{field}"),
            rust,
            format!("offsetof({name}, {field})"),
        );
    }

    let mut ty = |key: String, rust: String, c: String| facts.push(Fact::Type { key, rust, c });
    for name in &names.types {
        ty(
            format!("type {name}"),
            format!("name::<sys::{name}>()"),
            name.clone(),
        );
    }
    for (name, field) in &names.fields {
        // Rust 1.88 needs `unsafe` for the address of a union's field. Nothing calls the closure.
        let address = format!("unsafe {{ &raw const s.{} }}", in_rust(field));
        let rust = format!("field(|s: &sys::{name}| {address})");
        ty(
            format!("field {name}.{field}"),
            rust,
            format!("__typeof__((({name} *)0)->{field})"),
        );
    }
    for name in &names.functions {
        ty(
            format!("function {name}"),
            format!("name::<sys::{name}_fn>()"),
            format!("__typeof__(&{name})"),
        );
    }
    facts
}

fn rust_probe(names: &Names, facts: &[Fact]) -> String {
    let mut text = fs::read_to_string(fixture("probe.rs")).unwrap();
    for name in &names.core_functions {
        text += &format!("const _: sys::{name}_fn = Some(sys::{name});\n");
    }
    text += "const FACTS: &[(&str, &dyn Fact)] = &[\n";
    for Fact::Value { key, rust, .. } | Fact::Type { key, rust, .. } in facts {
        text += &format!("({key:?}, &{rust}),\n");
    }
    text + "];\n"
}

/// The lines on which gcc disagrees with what the Rust probe printed.
fn disagreements(side: &CSide, facts: &[Fact], printed: &str) -> Vec<String> {
    assert_eq!(printed.lines().count(), facts.len());
    let mut text = fs::read_to_string(fixture("probe.c")).unwrap() + "int main(void) {\n";
    for (fact, line) in facts.iter().zip(printed.lines()) {
        let (_, answer) = line.split_once(" = ").unwrap();
        text += &match fact {
            Fact::Value { key, c, .. } => {
                format!("{{ __auto_type value = {c}; SHOW({key:?}, value) }}\n")
            }
            Fact::Type { key, c, .. } => {
                let same = |i8| format!("SAME({c}, {})", c_type(answer, i8));
                let is_slot =
                    key.starts_with("field cl_icd_dispatch.") || key.starts_with("type cl_api_");
                let nested = key
                    .strip_prefix("field ")
                    .map(|path| path.replace('.', "_"));
                let condition = match nested {
                    // C has no name for a struct that is declared with its field.
                    Some(name) if answer.ends_with(&format!("::{name}")) => "1".into(),
                    // The header leaves a slot untyped below its function's version.
                    _ if is_slot && answer.contains("cl_image_desc") && side.version < "1.2" => {
                        format!("SAME({c}, void *)")
                    }
                    _ if is_slot => format!("{} || SAME({c}, void *)", same("char")),
                    _ => format!("{} || {}", same("char"), same("signed char")),
                };
                format!("show_text({key:?}, {condition} ? {answer:?} : \"another type\");\n")
            }
        };
    }
    succeed(side.gcc(&(text + "}\n")).args(["-o", "probe"]));
    let judged = succeed(&mut Command::new(side.scratch.join("probe")));
    assert_eq!(judged.lines().count(), facts.len());
    let pairs = printed
        .lines()
        .zip(judged.lines())
        .filter(|(rust, c)| rust != c);
    pairs
        .map(|(rust, c)| format!("Rust: {rust}\n   C: {c}"))
        .collect()
}

/// Adds a program that prints what the crate in `folder` says of `names`.
fn add_probe(project: &Project, package: &str, folder: &Path, names: &Names) {
    assert!(
        names.constants.len() > 700 && names.types.len() > 150 && names.fields.len() > 200,
        "gcc's lists are too short"
    );
    project.program(
        &format!("probe_{package}"),
        &format!(
            r#"sys = {{ package = "{package}", path = {folder:?}, features = ["provisional"] }}"#
        ),
        rust_probe(names, &facts(names)),
    );
}

/// Asserts that gcc agrees with the built probe of `package`, and returns what the probe printed.
fn assert_agreement(project: &Project, package: &str, side: &CSide, names: &Names) -> String {
    let printed = succeed(&mut project.built(&format!("probe_{package}")));
    let wrong = disagreements(side, &facts(names), &printed);
    assert!(wrong.is_empty(), "{package}:\n{}", wrong.join("\n"));
    println!("{package}: all {} facts agree", printed.lines().count());
    printed
}

/// Generates a crate for each of `versions`, and has gcc judge it. The crates must also be free of
/// warnings, with and without features, and left alone by rustfmt.
fn judge(label: &str, headers: PathBuf, source: &Source, versions: &[&str]) -> Vec<Names> {
    let project = Project::new();
    let scratch = tempfile::tempdir().unwrap();
    let side = |version| CSide {
        headers: &headers,
        version,
        scratch: scratch.path(),
    };
    let package = |version: &str| format!("{label}{}", version.replace('.', ""));
    for version in versions {
        let generator = Generator::new(source.clone()).cl_version(*version);
        generate(&project, &package(version), generator);
    }
    assert_clean(&project);

    let names = Vec::from_iter(versions.iter().map(|version| side(version).names()));
    for (version, names) in versions.iter().zip(&names) {
        let package = package(version);
        add_probe(&project, &package, &project.member(&package), names);
    }
    succeed(&mut project.cargo("build --workspace"));
    for (version, names) in versions.iter().zip(&names) {
        assert_agreement(&project, &package(version), &side(version), names);
    }
    names
}

pub fn generate(project: &Project, name: &str, generator: Generator) {
    generator
        .name(name)
        .generate(project.member(name), &Dependencies::Path(root().into()))
        .unwrap();
}

fn assert_clean(project: &Project) {
    project.assert_formatted();
    project.assert_no_lints();
    assert_no_lints(project.path(), "--workspace --all-features");
}

/// The system's headers are older than the crate, so this test judges the items that both have. The
/// next test judges them all.
#[test]
fn the_committed_crate_against_the_systems_headers() {
    let (project, scratch) = (Project::new(), tempfile::tempdir().unwrap());
    let side = CSide {
        headers: &system_headers(),
        version: "3.0",
        scratch: scratch.path(),
    };
    let (package, folder) = ("opencl-rt-sys", root().join("opencl-rt/sys"));
    let mut names = side.names();
    let settled = settled_names();
    // The table has grown, so only the places of its slots can be compared.
    names.types.remove("cl_icd_dispatch");
    names.retain(|name| settled.contains(name));
    add_probe(&project, package, &folder, &names);
    succeed(&mut project.cargo("build"));
    let printed = assert_agreement(&project, package, &side, &names);

    // The judge must be able to say no.
    let forged = printed
        .replace("CL_TRUE = 1", "CL_TRUE = 2")
        .replace("type cl_bool = u32", "type cl_bool = i32");
    assert_eq!(disagreements(&side, &facts(&names), &forged).len(), 2);
}

/// The items of the pinned release that are not provisional, and so are the same in earlier ones.
fn settled_names() -> BTreeSet<String> {
    let ir: Value = serde_json::from_str(opencl_rt_headers::IR).unwrap();
    let lists = ["constants", "types", "functions"].map(|list| ir[list].as_array().unwrap());
    let items = lists.into_iter().flatten();
    let settled = items.filter(|item| item["origin"]["provisional"] != true);
    let names = settled.map(|item| item["name"].as_str().unwrap());
    names.map(String::from).collect()
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn every_version_of_the_pinned_release() {
    let source = Source::pinned().unwrap();
    let versions = Vec::from_iter(source.versions());
    let versions = Vec::from_iter(versions.iter().map(String::as_str));
    let names = judge("pinned", pinned_headers(), &source, &versions);

    // The module of each version has the functions that gcc finds in `cl.h` at that version.
    let surface = Generator::new(source).surface().unwrap();
    for (version, names) in versions.iter().zip(&names) {
        let module = format!("v{}::", version.replace('.', "_"));
        let paths = surface.lines().filter_map(|line| line.split_once(": "));
        let members = paths.filter_map(|(path, _)| path.strip_prefix(&module));
        let functions = members.filter(|name| name.starts_with("cl") && !name.contains('_'));
        let functions = BTreeSet::from_iter(functions.map(String::from));
        assert_eq!(functions, names.core_functions, "at {version}");
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn the_newest_version_of_each_earlier_release() {
    // Only Debian has the oldest.
    for release in &RELEASES[1..RELEASES.len() - 1] {
        let headers = headers(release.name());
        let source = Source::open(&headers).unwrap();
        let label = format!("release{}_", release.name().replace('.', ""));
        judge(
            &label,
            headers,
            &source,
            &[&source.versions().last().unwrap()],
        );
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn debians_release_of_2023() {
    if let Some(headers) = debian_headers() {
        judge(
            "debian",
            headers.clone(),
            &Source::open(headers).unwrap(),
            &["1.1", "3.0"],
        );
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn a_release_with_a_new_version_function_extension_and_slot() {
    let folder = tempfile::tempdir().unwrap();
    let headers = future_headers(folder.path());
    let names = judge(
        "future",
        headers.clone(),
        &Source::open(headers).unwrap(),
        &["3.0", "9.0"],
    );
    let has = |names: &Names| {
        (
            names.core_functions.contains("clForesee"),
            names.fields.iter().any(|field| field.1 == "clForesee"),
        )
    };
    assert_eq!(
        [has(&names[0]), has(&names[1])],
        [(false, true), (true, true)]
    );
    assert!(names[1].functions.contains("clCreateOracleTEST"));
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn narrow_selections_compile_with_any_features() {
    let project = Project::new();
    let generator = Generator::new(Source::pinned().unwrap());
    let named =
        |names: &[&str]| Extensions::Named(names.iter().map(|name| name.to_string()).collect());
    generate(
        &project,
        "bare10",
        generator
            .clone()
            .cl_version("1.0")
            .extensions(Extensions::None),
    );
    generate(
        &project,
        "bare30",
        generator.clone().extensions(Extensions::None),
    );
    let few = named(&[
        "cl_khr_gl_event",
        "cl_khr_command_buffer_mutable_dispatch",
        "cl_intel_unified_shared_memory",
    ]);
    generate(
        &project,
        "few12",
        generator.cl_version("1.2").extensions(few),
    );
    assert_clean(&project);
    assert_no_lints(project.path(), "--workspace --features extensions");
}
