//! The crates as a stranger gets them: from packages, from git, and with single features.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use opencl_rt_tests::{
    Project, assert_mentions, assert_no_lints, cargo, edit, fail, fixture, is_ci_rust,
    nested_target, root, succeed, write,
};
use serde_json::json;

const SHIPPED: [&str; 7] = [
    "opencl-macros",
    "opencl-macros-stages",
    "opencl-rt",
    "opencl-rt-core",
    "opencl-rt-headers",
    "opencl-rt-sys",
    "opencl-sys-gen",
];

/// A git repository with the checkout's present files, whether those are committed or not.
fn repository() -> &'static Path {
    static REPOSITORY: OnceLock<PathBuf> = OnceLock::new();
    REPOSITORY.get_or_init(|| {
        let folder = nested_target().join("repository");
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        let git = |args: &str, tree: &Path| {
            let mut git = Command::new("git");
            git.args([
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@localhost",
                "-c",
                "commit.gpgsign=false",
            ])
            .args(args.split(' '));
            // With fixed dates, the same files give the same commit, which Cargo has built already.
            git.envs(
                ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"]
                    .map(|name| (name, "2025-01-01T00:00:00Z")),
            );
            git.env("GIT_DIR", folder.join(".git"))
                .env("GIT_WORK_TREE", tree)
                .env_remove("GIT_INDEX_FILE");
            succeed(git.current_dir(tree));
        };
        git("init", &folder);
        git("add --all", root());
        git("commit --message snapshot", root());
        git("reset --hard", &folder);
        folder
    })
}

fn url() -> String {
    format!("file://{}", repository().display())
}

/// Cargo counts even a local repository as the network.
fn online(mut cargo: Command) -> Command {
    cargo.env_remove("CARGO_NET_OFFLINE");
    cargo
}

/// Has the generator that `install` installs write an OpenCL 1.2 crate that depends on the
/// repository, and runs a kernel on that crate.
fn install_generate_and_run(install: &mut Command) {
    let name = "from_package";
    let project = Project::new();
    succeed(install.arg("--root").arg(project.path()));
    let bindings = format!("{name}_sys");
    let mut generate = Command::new(project.path().join("bin/opencl-sys-gen"));
    generate
        .args(["generate", "--cl-version", "1.2", "--name", &bindings])
        .args(["--deps-git", &url()]);
    succeed(
        generate
            .arg("--out")
            .arg(project.member(&bindings))
            .env("LIBCLANG_PATH", "/absent"),
    );

    let dependency = format!(r#"sys = {{ package = "{bindings}", path = "../{bindings}" }}"#);
    project.program(
        name,
        &dependency,
        fs::read(fixture("raw_kernel.rs")).unwrap(),
    );
    assert_eq!(succeed(&mut online(project.cargo("run"))), "[0, 1, 4, 9]\n");
}

#[test]
#[ignore = "`cargo xtask ci packages` runs it"]
fn the_seven_packages_build_and_the_generator_installs_from_its_own() {
    let packages = SHIPPED.map(|name| format!("--package {name}")).join(" ");
    // Cargo's own verification caches the sibling packages by version, so a second run would
    // build the first run's code. The archives are unpacked and built here instead.
    let mut package = cargo(repository(), &format!("package --no-verify {packages}"));
    // Before 1.90, Cargo can write a package's lock file only once its siblings are published.
    package.args((!is_ci_rust()).then_some("--exclude-lockfile"));
    succeed(&mut online(package));
    let project = Project::new();
    let mut patches = String::from("[patch.crates-io]\n");
    for name in SHIPPED {
        let archive = format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION"));
        fs::create_dir_all(project.member(name)).unwrap();
        let mut tar = Command::new("tar");
        tar.args(["--touch", "--strip-components=1", "-xzf"])
            .arg(nested_target().join(archive));
        succeed(tar.current_dir(project.member(name)));
        patches += &format!("{name} = {{ path = \"crates/{name}\" }}\n");
    }
    edit(
        project.path().join("Cargo.toml"),
        "[workspace]",
        &(patches + "[workspace]"),
    );
    // Between them, the runtime and the generator use all seven.
    succeed(&mut project.cargo("check --package opencl-rt --all-features"));
    let install = "install --debug --locked --path crates/opencl-sys-gen";
    install_generate_and_run(&mut project.cargo(install));
}

#[test]
#[ignore = "`cargo xtask ci packages` runs it"]
fn the_contract_program_runs_with_the_runtime_as_a_git_dependency() {
    let project = Project::new();
    let dependency = format!("opencl-rt = {{ git = {:?} }}", url());
    project.program(
        "contract",
        &dependency,
        fs::read(fixture("contract.rs")).unwrap(),
    );
    project.program(
        "misspelled",
        &dependency,
        fs::read_to_string(fixture("contract.rs"))
            .unwrap()
            .replace("a * x", "alpha * x"),
    );
    succeed(&mut online(project.cargo("build --workspace")));

    let isolated = |mut command: Command, device: &str| {
        command
            .env_remove("OCL_ICD_VENDORS")
            .env("OPENCL_RT_DEVICE", device);
        command.env("OPENCL_RT_CACHE_DIR", project.path().join("cache"));
        command
    };
    let on_pocl = |name| isolated(project.built(name), "portable");
    succeed(&mut on_pocl("contract"));
    assert_mentions(
        &fail(&mut on_pocl("misspelled")),
        &["undeclared identifier", "alpha"],
    );

    // Only Oclgrind itself can print the counts of a kernel's instructions.
    let mut oclgrind = Command::new("oclgrind");
    oclgrind
        .arg("--inst-counts")
        .arg(project.built("contract").get_program());
    assert_mentions(
        &succeed(&mut isolated(oclgrind, "oclgrind")),
        &["Instructions executed for kernel 'saxpy'"],
    );

    let nothing = project.path().join("nothing");
    write(nothing.join("libOpenCL.so.1"), "");
    write(nothing.join("libOpenCL.so"), "");
    assert_mentions(
        &fail(on_pocl("contract").env("LD_LIBRARY_PATH", &nothing)),
        &["no OpenCL library", "ocl-icd-libopencl1"],
    );
    assert_mentions(
        &fail(on_pocl("contract").env("OCL_ICD_VENDORS", &nothing)),
        &["platform", "pocl"],
    );
}

#[test]
#[ignore = "`cargo xtask ci packages` runs it"]
fn each_feature_builds_alone() {
    let metadata = succeed(&mut cargo(root(), "metadata --no-deps --format-version 1"));
    let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
    let mut checked = 0;
    for package in metadata["packages"].as_array().unwrap() {
        let (name, features) = (
            package["name"].as_str().unwrap(),
            package["features"].as_object().unwrap(),
        );
        if features.is_empty() || !SHIPPED.contains(&name) {
            continue;
        }
        // A feature that the runtime only passes on to the bindings is checked there.
        let is_passed_on = |name| features[name] == json!([format!("opencl-rt-sys/{name}")]);
        let names = features.keys().filter(|name| !is_passed_on(*name));
        for feature in names.map(String::as_str).chain([""]) {
            let args = format!("--package {name} --no-default-features --features={feature}");
            assert_no_lints(root(), &args);
            checked += 1;
        }
    }
    assert!(checked >= 6, "only {checked} combinations were found");
}

#[test]
fn the_raw_form_needs_no_proc_macro() {
    let tree = succeed(&mut cargo(
        root(),
        "tree --package opencl-rt-sys --edges normal,build",
    ));
    assert!(
        tree.contains("libloading") && !tree.contains("proc-macro"),
        "{tree}"
    );
}
