//! Generated code states its format, and code of another format says how to regenerate it.

use std::fs;
use std::path::Path;

use opencl_rt_tests::{
    Project, assert_mentions, copy_tree, edit, fail, fixture, pinned_headers, root, succeed, write,
};
use opencl_sys_gen::{
    Dependencies, Extensions, Generator, HeaderGenerator, KernelGenerator, Source,
};

use crate::SECOND;
use crate::tree::released;

/// Gives `file` each wrong format, and with `foreign` some code that this release cannot compile.
#[track_caller]
fn assert_refused(project: &Project, file: &Path, command: &str, foreign: [&str; 2]) {
    edit(file, foreign[0], foreign[1]);
    let text = fs::read_to_string(file).unwrap();
    for (format, age) in [("0", "an older"), ("999", "a newer")] {
        write(file, &text);
        let stamp = |format| format!("check_format!({command}, {format})");
        edit(
            file,
            &stamp(if command == "kernels" { "3" } else { "1" }),
            &stamp(format),
        );
        let errors = fail(&mut project.cargo("check --message-format short"));
        let first = errors.lines().find(|line| line.contains("error")).unwrap();
        let how = format!("run `opencl-sys-gen {command}` again");
        assert_mentions(first, &[&format!("by {age} opencl-sys-gen"), &how]);
    }
}

#[test]
#[ignore = "`cargo xtask ci released` runs it"]
fn a_crate_of_another_format_says_how_to_regenerate_it() {
    let (project, name) = (Project::new(), "other_format");
    let generator = Generator::new(Source::pinned().unwrap()).name(name);
    let generator = generator.cl_version("1.0").extensions(Extensions::None);
    let (out, today) = (project.member(name), Dependencies::Path(root().into()));
    generator.generate(&out, &today).unwrap();
    let foreign = ["library::load_error", "library::unknown"];
    assert_refused(&project, &out.join("src/lib.rs"), "generate", foreign);
}

#[test]
#[ignore = "`cargo xtask ci released` runs it"]
fn a_file_of_extend_of_another_format_says_how_to_regenerate_it() {
    let (project, name) = (Project::new(), "other_extend_format");
    let sys = root().join("opencl-rt/sys");
    let dependency = format!("opencl-rt-sys = {{ path = {sys:?}, features = [\"api\"] }}");
    project.program(name, &dependency, "mod scan;\nfn main() {}\n");
    let out = project.member(name).join("src/scan.rs");
    let generator = HeaderGenerator::new(fixture("acme/cl_acme_scan.h"))
        .overlay(fixture("acme/scan.toml"))
        .overlay(fixture("acme/scan_guards.rs"))
        .khronos_headers(pinned_headers());
    generator.generate(&out).unwrap();
    assert_refused(&project, &out, "extend", ["#[from(", "#[unknown("]);
}

#[test]
#[ignore = "`cargo xtask ci released` runs it"]
fn a_file_of_kernels_of_another_format_says_how_to_regenerate_it() {
    let (project, name) = (Project::new(), "other_kernels_format");
    let runtime = root().join("opencl-rt");
    let dependency = format!("opencl-rt = {{ path = {runtime:?} }}");
    project.program(name, &dependency, "mod gpu;\nfn main() {}\n");
    let [source, out] = ["src/gpu.cl", "src/gpu.rs"].map(|file| project.member(name).join(file));
    write(&source, "kernel void clear(global int *x) { *x = 0; }");
    KernelGenerator::new(source).generate(&out).unwrap();
    assert_refused(&project, &out, "kernels", ["digest = ", "unknown = "]);
}

/// Adds the crate that was generated at `commit`, on today's core and macros.
fn add_released_crate(project: &Project, commit: &str, name: &str) {
    let tree = released(commit, &["opencl-rt/sys"]);
    copy_tree(&tree.path().join("opencl-rt/sys"), &project.member(name));
    let manifest = project.member(name).join("Cargo.toml");
    edit(&manifest, "\"opencl-rt-sys\"", &format!("{name:?}"));
    for (old, today) in [
        ("../core", "opencl-rt/core"),
        ("../../opencl-macros", "opencl-macros"),
    ] {
        edit(
            &manifest,
            &format!("{old:?}"),
            &format!("{:?}", root().join(today)),
        );
    }
}

#[test]
#[ignore = "`cargo xtask ci released` runs it"]
fn a_crate_and_a_file_of_format_1_need_not_state_it() {
    let (project, name) = (Project::new(), "format_1_user");
    add_released_crate(&project, SECOND, "format_1");
    let dependency =
        r#"opencl-rt-sys = { package = "format_1", path = "../format_1", features = ["api"] }"#;
    project.program(name, dependency, "mod scan;\nfn main() {}\n");
    let file = "tests/fixtures/acme/scan.rs";
    let scan = fs::read_to_string(released(SECOND, &[file]).path().join(file)).unwrap();
    assert!(!scan.contains("check_format"));
    write(project.member(name).join("src/scan.rs"), scan);
    succeed(&mut project.cargo("check"));
}
