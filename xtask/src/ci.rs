//! `cargo xtask test`: the checks, and the tests on three drivers.

use std::path::Path;
use std::thread;

use opencl_rt_headers::RELEASES;

use crate::ci_rust::{CI_RUST, is_ci_rust};
use crate::drivers::{self, Driver};
use crate::packages::{self, CLBLAST, CLINFO, GCC, GIT, LIBCLANG, LOADER, OCLGRIND, POCL};
use crate::shell::{Steps, capture, cargo, is_debian_12, run, say};
use crate::test_programs::{self, ALL, Results, TestProgram};
use crate::{Result, generate, headers, kernels, windows};

/// A package outside the workspace, since it depends on the crates that it is compared with.
const BENCH: &str = "tests/bench/Cargo.toml";

/// Another, since it needs CLBlast to build.
const CLBLAST_EXAMPLE: &str = "opencl-rt/examples/clblast/Cargo.toml";

pub fn set_up() -> Result<Vec<Driver>> {
    packages::ensure(&[LIBCLANG, GCC, GIT, LOADER, POCL, OCLGRIND, CLINFO, CLBLAST])?;
    for release in RELEASES {
        if release.name() == headers::DEBIAN_12 && !is_debian_12() {
            say(format!(
                "skipped: the headers {}, which only Debian 12 has",
                release.name()
            ));
        } else {
            headers::fetch(*release)?;
        }
    }
    kernels::fetch_darktable()?;
    windows::set_up()?;
    // The tests' own builds are offline, and one is for Windows.
    capture(&mut cargo("fetch --locked"))?;
    drivers::set_up()
}

pub fn test() -> Result {
    let mut steps = Steps::start();
    steps.next("set-up");
    let drivers = set_up()?;
    steps.next("generated files");
    generate::generate(true)?;
    kernels::generate(true)?;
    generate::vendor_header(true)?;
    if is_ci_rust() {
        lints(&mut steps)?;
    }
    steps.next("check, with default features");
    run(&mut cargo("check --workspace --locked"))?;
    steps.next("building the tests");
    let programs = test_programs::workspace()?;
    steps.next("tests");
    let results = run_all(&programs, &drivers);
    steps.finish();
    if !is_ci_rust() {
        say(format!(
            "skipped: rustfmt, clippy, rustdoc, the compiler's messages and the snapshots of \
             signatures. They change with the compiler, so they are judged only on Rust {CI_RUST}, \
             which CI uses"
        ));
    }
    results.verdict()?;
    say("all passed");
    Ok(())
}

/// Runs two programs at a time, since a build or a driver often leaves a core idle.
fn run_all(programs: &[TestProgram], drivers: &[Driver]) -> Results {
    let pocl = &drivers[0];
    // The others would only wait for each other, since they build in one folder.
    let is_independent = |program: &TestProgram| ["cli", "update"].contains(&&*program.name);
    let run_general = |independent: bool| {
        let mut results = Results::default();
        for program in programs {
            if !program.uses_device() && is_independent(program) == independent {
                results.run(program, pocl);
            }
        }
        results
    };
    thread::scope(|scope| {
        let second = scope.spawn(|| {
            let mut results = run_general(true);
            for driver in drivers {
                results.run_device_tests(programs, driver);
            }
            results
        });
        let mut results = run_general(false);
        results.run_doctests(pocl);
        say("the runtime without its fast paths, on PoCL");
        let mut plain = pocl.clone();
        plain.set("OPENCL_RT_FAST_PATHS", "-all");
        for program in programs.iter().filter(|program| program.name == "devices") {
            results.run(program, &plain);
        }
        results.add(second.join().expect("running a test never panics"));
        results
    })
}

/// The checks whose verdict changes with the version of Rust.
fn lints(steps: &mut Steps) -> Result {
    let has_bench = Path::new(BENCH).exists();
    steps.next("format");
    run(&mut cargo("fmt --all --check"))?;
    for manifest in [CLBLAST_EXAMPLE]
        .into_iter()
        .chain(has_bench.then_some(BENCH))
    {
        run(&mut cargo(&format!(
            "fmt --manifest-path {manifest} --check"
        )))?;
    }
    steps.next("clippy");
    run(&mut cargo(&format!(
        "clippy {ALL} --all-targets -- -D warnings"
    )))?;
    if has_bench {
        run(&mut cargo(&format!(
            "clippy --manifest-path {BENCH} --target-dir target --all-targets -- -D warnings"
        )))?;
    }
    steps.next("documentation");
    run(cargo(&format!("doc {ALL} --no-deps --lib")).env("RUSTDOCFLAGS", "-D warnings"))
}
