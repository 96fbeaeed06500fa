//! Builds the test programs, and runs them on a driver.
//!
//! Cargo would build them again, with other features, if it were asked to run only some.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::drivers::Driver;
use crate::process::{Output, Process};
use crate::shell::{capture, cargo, say};
use crate::skips::Skips;
use crate::{Result, harness};

/// One choice of packages and features for every step, so that nothing is built twice.
pub const ALL: &str = "--workspace --all-features --locked";

/// Several times what the slowest program of each kind needs on two cores.
const DEVICE_LIMIT: Duration = Duration::from_secs(8 * 60);
const BUILD_LIMIT: Duration = Duration::from_secs(20 * 60);

/// A built test target.
pub struct TestProgram {
    /// Its target's name. That of an example begins with `examples/`.
    pub name: String,
    pub path: PathBuf,
    /// Its package's folder.
    package: PathBuf,
}

/// Builds those of the whole workspace.
pub fn workspace() -> Result<Vec<TestProgram>> {
    build(&mut cargo(&format!("test {ALL}")))
}

/// Builds those that a `cargo test` command would run.
pub fn build(cargo_test: &mut Command) -> Result<Vec<TestProgram>> {
    cargo_test.args(["--no-run", "--message-format=json-render-diagnostics"]);
    let mut programs = Vec::new();
    for line in capture(cargo_test.stderr(Stdio::inherit()))?.lines() {
        let message: serde_json::Value = serde_json::from_str(line)?;
        if let (Some(name), Some(path), Some(manifest), Some(true)) = (
            message["target"]["name"].as_str(),
            message["executable"].as_str(),
            message["manifest_path"].as_str(),
            message["profile"]["test"].as_bool(),
        ) {
            programs.push(TestProgram {
                name: match message["target"]["kind"][0] == "example" {
                    true => format!("examples/{name}"),
                    false => name.into(),
                },
                path: path.into(),
                package: Path::new(manifest).with_file_name(""),
            });
        }
    }
    if !programs.iter().any(TestProgram::uses_device) {
        return Err("Cargo listed no device tests".into());
    }
    programs.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(programs)
}

impl TestProgram {
    /// Whether it picks its device by `OPENCL_RT_DEVICE`, and so runs on every driver.
    pub fn uses_device(&self) -> bool {
        let is_in =
            |folder| Path::new(folder).canonicalize().ok() == self.package.canonicalize().ok();
        match &*self.name {
            "api" => is_in("tests"),
            // These look only at source code.
            "layers" | "misuse" => false,
            _ => is_in("opencl-rt"),
        }
    }

    /// A command that runs it as Cargo would.
    pub fn command(&self, driver: &Driver) -> Command {
        let mut command = driver.command(&self.path, &self.package);
        command.env("CARGO_MANIFEST_DIR", &self.package);
        command.env("RUST_TEST_THREADS", driver.test_threads().to_string());
        command
    }

    /// The names of its tests.
    pub fn tests(&self, driver: &Driver) -> Result<Vec<String>> {
        let list = capture(self.command(driver).arg("--list"))?;
        Ok(harness::listed(&list).map(String::from).collect())
    }

    /// The tests that were running when it crashed or was ended, after it had printed `stdout`.
    fn interrupted(&self, driver: &Driver, stdout: &str) -> Result<Vec<String>> {
        if !harness::was_cut_short(stdout) {
            return Ok(Vec::new());
        }
        let list = capture(self.command(driver).arg("--list"))?;
        Ok(harness::running(&list, stdout, driver.test_threads()))
    }

    fn limit(&self) -> Duration {
        match self.uses_device() {
            true => DEVICE_LIMIT,
            false => BUILD_LIMIT,
        }
    }
}

/// What the programs that have run came to. A failure does not keep the others from running.
#[derive(Default)]
pub struct Results {
    skips: Skips,
    failures: Vec<String>,
}

impl Results {
    /// Runs each of `programs` that uses a device.
    pub fn run_device_tests(&mut self, programs: &[TestProgram], driver: &Driver) {
        for program in programs.iter().filter(|program| program.uses_device()) {
            self.run(program, driver);
        }
    }

    pub fn run(&mut self, program: &TestProgram, driver: &Driver) {
        self.run_with(program, &[], driver);
    }

    /// Returns what the program wrote to standard output, if it passed.
    pub fn run_with(
        &mut self,
        program: &TestProgram,
        args: &[&str],
        driver: &Driver,
    ) -> Option<String> {
        self.run_command(
            &program.name,
            program.command(driver).args(args),
            driver,
            program.limit(),
            |stdout| program.interrupted(driver, stdout).unwrap_or_default(),
        )
    }

    /// Runs the code in the documentation.
    pub fn run_doctests(&mut self, driver: &Driver) {
        let mut cargo = cargo(&format!("test {ALL} --doc --no-fail-fast"));
        let command = driver.select(&mut cargo);
        self.run_command("doctests", command, driver, BUILD_LIMIT, |_| Vec::new());
    }

    fn run_command(
        &mut self,
        name: &str,
        command: &mut Command,
        driver: &Driver,
        limit: Duration,
        interrupted: impl Fn(&str) -> Vec<String>,
    ) -> Option<String> {
        let (title, start) = (format!("`{name}` on {}", driver.label), Instant::now());
        let mut run = || -> Result<String> {
            let mut process = Process::start(command)?;
            let outcome = process.wait_as_client(limit, || driver.has_lost_a_daemon());
            let Output { stdout, stderr } = process.end()?;
            eprint!("{stderr}{}", harness::without_passes(&stdout));
            if let Err(error) = outcome {
                let failed = harness::failed(&stdout).map(|test| format!("\n  failed: {test}"));
                let running = interrupted(&stdout).into_iter();
                let running = running.map(|test| format!("\n  was running: {test}"));
                let cause = harness::cause(&stdout, &stderr).into_iter();
                let cause = cause.map(|line| format!("\n  | {line}"));
                let details = String::from_iter(failed.chain(running).chain(cause));
                return Err(format!("{error}{details}").into());
            }
            self.skips.collect(driver.label, &stderr);
            if driver.is_oclgrind() {
                check_oclgrinds_reports(&stderr)?;
            }
            Ok(stdout)
        };
        let outcome = run();
        match &outcome {
            Ok(_) => say(format!("{title} passed in {} s", start.elapsed().as_secs())),
            Err(error) => self.fail(format!("{title} {error}")),
        }
        outcome.ok()
    }

    pub fn add(&mut self, other: Self) {
        self.skips.add(other.skips);
        self.failures.extend(other.failures);
    }

    pub fn fail(&mut self, failure: String) {
        say(&failure);
        self.failures.push(failure);
    }

    /// Fails unless all passed, and just the expected tests were skipped.
    pub fn verdict(self) -> Result {
        if !self.failures.is_empty() {
            return Err(self.failures.join("\n").into());
        }
        self.skips.check()
    }
}

/// A bad access changes no exit status. `OCLGRIND_LOG` is no help: each new context empties that file.
fn check_oclgrinds_reports(stderr: &str) -> Result {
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
    let is_report = |line: &&str| signs.iter().any(|sign| line.starts_with(sign));
    match stderr.lines().find(is_report) {
        Some(line) => Err(format!("made Oclgrind report: {line}").into()),
        None => Ok(()),
    }
}
