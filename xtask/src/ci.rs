//! All that CI runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use opencl_rt_headers::RELEASES;

use crate::drivers::{self, Drivers};
use crate::packages::{self, CLBLAST, CLINFO, GCC, GIT, LIBCLANG, LOADER, OCLGRIND, POCL};
use crate::shell::{capture, cargo, run, run_and_copy_stderr, say};
use crate::skips::{self, Skips};
use crate::{Result, generate, headers, kernels, windows};

/// One choice of packages and features for every step, so that nothing is built twice.
const ALL: &str = "--workspace --all-features --locked";
/// A package outside the workspace, since it depends on the crates that it is compared with.
const BENCH: &str = "tests/bench/Cargo.toml";

/// Another, since it needs CLBlast to build.
const CLBLAST_EXAMPLE: &str = "opencl-rt/examples/clblast/Cargo.toml";

fn is_debian_12() -> bool {
    fs::read_to_string("/etc/debian_version").is_ok_and(|text| text.starts_with("12."))
}

pub fn set_up() -> Result<Drivers> {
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
    let start = Instant::now();
    let step = |name: &str| say(format!("[{:>4} s] {name}", start.elapsed().as_secs()));
    step("set-up");
    let drivers = set_up()?;
    step("format");
    format()?;
    step("generated files");
    generate::generate(true)?;
    kernels::generate(true)?;
    generate::vendor_header(true)?;
    step("clippy");
    run(&mut cargo(&format!(
        "clippy {ALL} --all-targets -- -D warnings"
    )))?;
    if Path::new(BENCH).exists() {
        run(&mut cargo(&format!(
            "clippy --manifest-path {BENCH} --target-dir target --all-targets -- -D warnings"
        )))?;
    }
    step("check, with default features");
    run(&mut cargo("check --workspace --locked"))?;
    step("documentation");
    run(cargo(&format!("doc {ALL} --no-deps --lib")).env("RUSTDOCFLAGS", "-D warnings"))?;
    let mut skips = Skips::default();
    let mut run_on = |device, test: &mut Command| -> Result {
        test.env("OCL_ICD_VENDORS", &drivers.vendors)
            .env("OPENCL_RT_DEVICE", device);
        let output = match device {
            "oclgrind" => under_oclgrind(test)?,
            _ => run_and_copy_stderr(test)?,
        };
        skips.collect(device, &output);
        Ok(())
    };
    let pocl = drivers.devices[0];
    step("tests, on PoCL");
    run_on(pocl, &mut cargo(&format!("test {ALL} --no-fail-fast")))?;
    let programs = device_tests()?;
    step("the runtime without its fast paths, on PoCL");
    for program in programs.iter().filter(|program| program.name == "devices") {
        run_on(pocl, program.command().env("OPENCL_RT_FAST_PATHS", "-all"))?;
    }
    for device in &drivers.devices[1..] {
        step(&format!("device tests, on {device}"));
        for program in &programs {
            run_on(device, &mut program.command())?;
        }
    }
    step("skipped tests");
    match skips.compare(&fs::read_to_string(skips::EXPECTED)?) {
        // Other systems have other versions of the drivers, which can do other things.
        Err(error) if !is_debian_12() => say(format!("on Debian 12 this would fail: {error}")),
        outcome => outcome?,
    }
    step("all passed");
    Ok(())
}

fn format() -> Result {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo(&format!(
        "fmt --manifest-path {CLBLAST_EXAMPLE} --check"
    )))?;
    if Path::new(BENCH).exists() {
        run(&mut cargo(&format!("fmt --manifest-path {BENCH} --check")))?;
    }
    Ok(())
}

/// A built test target.
struct TestProgram {
    name: String,
    path: PathBuf,
    package: PathBuf,
}

impl TestProgram {
    /// Runs it as Cargo would.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command
            .arg("--quiet")
            .current_dir(&self.package)
            .env("CARGO_MANIFEST_DIR", &self.package);
        command
    }
}

/// The tests that pick their device by `OPENCL_RT_DEVICE`. Cargo would build them again, with other
/// features, if it were asked for only these.
fn device_tests() -> Result<Vec<TestProgram>> {
    let messages = capture(&mut cargo(&format!(
        "test {ALL} --no-run --message-format json"
    )))?;
    let mut programs = Vec::new();
    for line in messages.lines() {
        let message: serde_json::Value = serde_json::from_str(line)?;
        let (Some(program), Some(manifest)) = (
            message["executable"].as_str(),
            message["manifest_path"].as_str(),
        ) else {
            continue;
        };
        let folder = Path::new(manifest).with_file_name("");
        let is_in = |package| Path::new(package).canonicalize().ok() == folder.canonicalize().ok();
        let name = message["target"]["name"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let uses_device = is_in("opencl-rt") || is_in("tests") && name == "api";
        if uses_device && message["profile"]["test"] == true {
            programs.push(TestProgram {
                name,
                path: program.into(),
                package: folder,
            });
        }
    }
    if programs.is_empty() {
        Err("Cargo listed no device tests".into())
    } else {
        Ok(programs)
    }
}

/// Oclgrind aborts when several threads use it, and a bad access changes no exit status.
fn under_oclgrind(test: &mut Command) -> Result<String> {
    // Not OCLGRIND_LOG: each new context would empty that file.
    let text = run_and_copy_stderr(test.arg("--test-threads=1"))?;
    let signs = [
        "Invalid read",
        "Invalid write",
        "Invalid memory",
        "Index (",
        "Invalid wait event",
        "Work-group divergence",
        "Unaligned address",
        "OCLGRIND FATAL ERROR",
    ];
    match text
        .lines()
        .find(|line| signs.iter().any(|sign| line.starts_with(sign)))
    {
        Some(line) => Err(format!("Oclgrind reported: {line}").into()),
        None => Ok(text),
    }
}
