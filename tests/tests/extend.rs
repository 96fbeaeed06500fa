//! Other people's C, from both sides: libraries that `extend` binds, and a driver behind the loader.

use std::fs;
use std::path::Path;
use std::process::Command;

use opencl_rt_tests::{
    Project, assert_mentions, built_in_workspace, copy_tree, edit, fixture, pinned_headers, root,
    skips_on_this_rust, succeed, with_libclang, write,
};
use opencl_sys_gen::{Dependencies, Extensions, Generator, HeaderGenerator, Source};

/// Builds a made-up library as `file`.
fn build_library(source: &str, file: &Path) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.args(["-shared", "-fPIC", "-DCL_TARGET_OPENCL_VERSION=300", "-I"]);
    gcc.arg(pinned_headers().parent().unwrap())
        .arg(fixture(source));
    succeed(gcc.args(["-l:libOpenCL.so.1", "-o"]).arg(file));
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn a_library_is_found_by_its_usual_names_and_speaks_in_its_own() {
    const NAME: &str = "acme_user";
    const BLAS: &str = "acme/acme_blas.c";
    let project = Project::new();
    let sys = format!(
        "opencl-rt-sys = {{ path = {:?}, features = [\"api\"] }}",
        root().join("opencl-rt/sys")
    );
    project.program(NAME, &sys, fs::read(fixture("acme/blas_user.rs")).unwrap());
    let file = project.member(NAME).join("src/acme.rs");
    let generator =
        HeaderGenerator::new(fixture("acme/acme_blas.h")).khronos_headers(pinned_headers());
    let generator = generator.overlay(fixture("acme/blas.toml"));
    let build = |library: &str| {
        generator.clone().library(library).generate(&file).unwrap();
        succeed(&mut project.cargo("build"));
    };
    let run = |folder: &str| {
        let mut command = project.built(NAME);
        command.env("LD_LIBRARY_PATH", project.path().join(folder));
        command
    };

    build("acme");
    project.assert_no_lints();
    succeed(
        Command::new("rustfmt")
            .args(["--check", "--edition=2024"])
            .arg(&file),
    );
    build_library(BLAS, &project.path().join("plain/libacme.so"));
    build_library(BLAS, &project.path().join("versioned/libacme.so.1"));
    let output = succeed(&mut run("plain"));
    insta::assert_snapshot!("library", output);
    assert_eq!(succeed(&mut run("versioned")), output);
    assert_mentions(
        &succeed(run("nowhere").arg("absent")),
        &[
            "acme_live_plans failed",
            "`acme` cannot be opened",
            "libacme.so.1",
            "\n-59 the library `acme`",
        ],
    );

    let path = project.path().join("a \"folder\" \\ é/other.so.7");
    build_library(BLAS, &path);
    build(path.to_str().unwrap());
    assert_mentions(&succeed(&mut run("nowhere")), &["[3.0, 3.0, 0.0]"]);
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn awkward_c_compiles_and_a_missing_function_never_reports_success() {
    const NAME: &str = "awkward_user";
    let project = Project::new();
    let sys = format!(
        "opencl-rt-sys = {{ path = {:?}, features = [\"api\"] }}",
        root().join("opencl-rt/sys")
    );
    project.program(
        NAME,
        &sys,
        fs::read(fixture("acme/awkward_user.rs")).unwrap(),
    );
    let source = project.member(NAME).join("src");
    HeaderGenerator::new(fixture("acme/awkward.h"))
        .khronos_headers(pinned_headers())
        .overlay(fixture("acme/awkward.toml"))
        .library("acme_absent")
        .generate(source.join("awkward.rs"))
        .unwrap();
    write(
        source.join("vendor.h"),
        "#define cl_zz_low 1\n#define cl_zz_top 1\ncl_int clLoad(cl_device_id d);\ncl_int clPlatform(cl_device_id d);\n",
    );
    HeaderGenerator::new(source.join("vendor.h"))
        .khronos_headers(pinned_headers())
        .generate(source.join("vendor.rs"))
        .unwrap();
    succeed(&mut project.cargo("run"));
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn handles_free_themselves_and_queues_are_known_by_their_place() {
    const NAME: &str = "shapes_user";
    let project = Project::new();
    let sys = format!(
        "opencl-rt-sys = {{ path = {:?}, features = [\"api\"] }}",
        root().join("opencl-rt/sys")
    );
    project.program(
        NAME,
        &sys,
        fs::read(fixture("acme/shapes_user.rs")).unwrap(),
    );
    HeaderGenerator::new(fixture("acme/shapes.h"))
        .overlay(fixture("acme/shapes.toml"))
        .library("shapes")
        .generate(project.member(NAME).join("src/shapes.rs"))
        .unwrap();
    build_library("acme/shapes.c", &project.path().join("libshapes.so.2"));
    succeed(&mut project.cargo("build"));
    succeed(project.built(NAME).env("LD_LIBRARY_PATH", project.path()));
}

#[test]
fn a_build_script_passes_its_warnings_to_cargo() {
    const NAME: &str = "a_build_script_passes_its_warnings_to_cargo";
    // The test's own program stands in for the build script.
    if std::env::var_os("IS_BUILD_SCRIPT").is_some() {
        let generator = HeaderGenerator::new(fixture("acme/acme_blas.h")).library("acme");
        return generator.build_script().unwrap();
    }
    let out = tempfile::tempdir().unwrap();
    let mut script = Command::new(std::env::current_exe().unwrap());
    script.args(["--exact", NAME, "--nocapture"]);
    assert_mentions(
        &succeed(
            script
                .env("IS_BUILD_SCRIPT", "1")
                .env("OUT_DIR", out.path()),
        ),
        &["cargo:warning=`acme_log` is left out: it is variadic"],
    );
}

/// The declaration of one function in a generated file.
fn declaration_of(name: &str, rust: &str) -> String {
    let end = rust.rfind(&format!("fn {name}(")).unwrap();
    let start = rust[..end].rfind("\n\n").unwrap() + 2;
    rust[start..=end + rust[end..].find(';').unwrap()].to_owned()
}

/// A project with a copy of the example `name`.
fn example(name: &str) -> Project {
    let (project, example) = (Project::new(), root().join("opencl-rt/examples").join(name));
    let copy = project.member(name);
    for file in [
        "Cargo.toml",
        "build.rs",
        &format!("{name}.toml"),
        "src/main.rs",
    ] {
        write(copy.join(file), fs::read(example.join(file)).unwrap());
    }
    edit(copy.join("Cargo.toml"), "[workspace]", "");
    for (relative, folder) in [
        ("\"../..\"", "opencl-rt"),
        ("\"../../../opencl-sys-gen\"", "opencl-sys-gen"),
    ] {
        edit(
            copy.join("Cargo.toml"),
            relative,
            &format!("{:?}", root().join(folder)),
        );
    }
    project
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn the_example_finds_a_frequency_through_clfft() {
    let project = example("clfft");
    let cargo = |args| with_libclang(project.cargo(args));
    if !skips_on_this_rust() {
        succeed(&mut cargo("clippy -- -D warnings"));
    }
    assert_eq!(
        succeed(cargo("run --quiet").env("OPENCL_RT_DEVICE", "portable")),
        "frequency 5 has the strength 64.0\nthe plan is gone: true\n"
    );
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn the_example_multiplies_matrices_through_clblast() {
    let project = example("clblast");
    let copy = project.member("clblast");
    let cargo = |args| with_libclang(project.cargo(args));
    let run = || succeed(cargo("run --quiet").env("OPENCL_RT_DEVICE", "portable"));
    if !skips_on_this_rust() {
        succeed(&mut cargo("clippy -- -D warnings"));
    }
    insta::assert_snapshot!("clblast_output", run());
    edit(
        copy.join("clblast.toml"),
        "does not fit into",
        "is too large for",
    );
    assert_mentions(&run(), &["the result is too large for its buffer"]);

    let generator = HeaderGenerator::new("/usr/include/clblast_c.h").library("clblast");
    let rust = generator
        .overlay(root().join("opencl-rt/examples/clblast/clblast.toml"))
        .rust()
        .unwrap();
    insta::assert_snapshot!("clblast_sgemm", declaration_of("CLBlastSgemm", &rust));
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn the_same_overlay_serves_a_whole_crate_that_has_the_vendors_header() {
    let project = Project::new();
    let headers = project.path().join("CL");
    copy_tree(&pinned_headers(), &headers);
    fs::copy(
        fixture("acme/cl_acme_scan.h"),
        headers.join("cl_acme_scan.h"),
    )
    .unwrap();
    let generator = Generator::new(Source::open(&headers).unwrap())
        .extensions(Extensions::Named(vec!["cl_acme_scan".into()]))
        .overlay(fixture("acme/scan.toml"))
        .overlay(fixture("acme/scan_guards.rs"))
        .name("with_acme");
    assert_mentions(
        &generator.coverage().unwrap().to_string(),
        &["clGetLanesACME: safe\n"],
    );
    generator
        .generate(
            project.member("with_acme"),
            &Dependencies::Path(root().into()),
        )
        .unwrap();
    project.program(
        "with_acme_user",
        r#"with_acme = { path = "../with_acme", features = ["extensions"] }"#,
        "use with_acme::{api::*, cl_lane_acme};
         fn main() {
             let _: fn(_, _) -> Result<Vec<cl_lane_acme>> = ext::AcmeScan::get_lanes_acme;
             let _: fn(_, _, _, _) -> Result<Scanner> = ext::AcmeScan::create_scanner_acme;
         }",
    );
    project.assert_no_lints();
}

#[test]
fn the_full_clinfo_runs_against_the_minimal_driver() {
    let vendors = tempfile::tempdir().unwrap();
    let driver = built_in_workspace("minimal_driver").join("examples/libminimal_driver.so");
    write(vendors.path().join("minimal.icd"), driver.to_str().unwrap());
    let clinfo = |option: &str| {
        let mut command = Command::new("clinfo");
        command
            .env("OCL_ICD_VENDORS", vendors.path())
            .env_remove("OCL_ICD_FILENAMES");
        succeed(command.args(option.split_terminator(' ')))
    };
    // clinfo asks for a context, which is a slot that the driver has left alone.
    let full = clinfo("");
    let context = full
        .lines()
        .find(|line| line.contains("clCreateContext(NULL, ...) [default]"));
    assert_mentions(context.expect(&full), &["-59"]);
    assert_mentions(&clinfo("--all-props"), &["Minimal device"]);

    // The rest of the text is clinfo's, and changes with its version.
    let raw = clinfo("--raw");
    let answers = raw.lines().filter_map(|line| {
        let answer = Vec::from_iter(line[line.find("CL_")?..].split_whitespace()).join(" ");
        (!line.contains('<') && !line.contains("CL_ICDL")).then_some(answer + "\n")
    });
    insta::assert_snapshot!("minimal_driver", String::from_iter(answers));
}
