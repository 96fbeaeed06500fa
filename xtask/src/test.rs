//! `cargo xtask test`, and the way in which every command runs `cargo test`.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use opencl_rt_headers::PINNED;

use crate::drivers::Driver;
use crate::shell::{behind, cargo, run, say, start};
use crate::{Result, generate, headers, setup, skips};

/// One choice of packages and features for every step, so that nothing is built twice.
pub const ALL: &str = "--workspace --all-features --locked";

/// Ends a hang, with every process in it. The limit is several times what the longest run needs.
/// `timeout` starts a process group that Ctrl-C misses, so `setpriv` tells it when xtask has ended.
const TIME_LIMIT: &str = "setpriv --pdeathsig TERM timeout --kill-after 10 20m";

/// How Oclgrind reports a bad access, which changes no exit status. `OCLGRIND_LOG` is no help: each
/// new context empties that file.
const OCLGRIND_REPORTS: [&str; 8] = [
    "Invalid read",
    "Invalid write",
    "Invalid memory",
    "Index (",
    "Invalid wait event",
    "Work-group divergence",
    "Unaligned address",
    "OCLGRIND FATAL ERROR",
];

pub fn quick_tests() -> Result {
    let start = Instant::now();
    let step = |name| say(format!("[{:>4} s] {name}", start.elapsed().as_secs()));
    step("set-up");
    setup::from_debian()?;
    step("building the tests, and the generator with them");
    run(&mut cargo(&format!("test {ALL} --no-run")))?;
    step("generated files");
    generate::files(headers::cached(PINNED)?.as_deref(), true)?;
    step("tests");
    let pocl = Driver::registered("portable")?;
    skips::check_all(&pocl, &workspace_tests(&pocl, "")?)?;
    step("all passed");
    Ok(())
}

/// Runs the workspace's tests that the words of `args` select.
pub fn workspace_tests(driver: &Driver, args: &str) -> Result<String> {
    cargo_test(cargo(&format!("test {ALL} --no-fail-fast {args}")), driver)
}

/// Runs a `cargo test` command on `driver`. Shows and returns what it prints, on both streams.
pub fn cargo_test(mut cargo: Command, driver: &Driver) -> Result<String> {
    let (reader, writer) = io::pipe()?;
    let mut limited = behind(TIME_LIMIT, driver.select(&mut cargo));
    limited.stdin(Stdio::null());
    let mut child = start(limited.stdout(writer.try_clone()?).stderr(writer))?;
    // The pipe ends only once our own copies of its writer are closed.
    drop(limited);
    let mut output = String::new();
    for line in BufReader::new(reader).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned() + "\n";
        if !is_noise(line.trim_end()) {
            print!("{line}");
        }
        output += &line;
    }
    let status = child.wait()?;
    if !status.success() {
        // Cargo's own summary names only the programs.
        let failed = output.lines().filter(|line| line.contains("panicked at"));
        let failed = String::from_iter(failed.map(|line| format!("\n  {line}")));
        let cause = match status.code() {
            Some(124) => "passed their time limit".into(),
            _ => format!("failed ({status})"),
        };
        return Err(format!("the tests on {} {cause}{failed}", driver.label).into());
    }
    let is_report = |line: &&str| OCLGRIND_REPORTS.iter().any(|sign| line.contains(sign));
    match output.lines().find(is_report) {
        Some(line) if driver.label == "oclgrind" => Err(format!("Oclgrind reports: {line}").into()),
        _ => Ok(output),
    }
}

/// Whether a line only says that a test passed, or how many messages clang had.
fn is_noise(line: &str) -> bool {
    let is_count = line.starts_with(char::is_numeric) && line.ends_with(" generated.");
    is_count || line.is_empty() || line == "ok" || line.ends_with(" ... ok")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::shell::command;

    #[test]
    fn a_failed_test_and_a_report_of_oclgrind_are_errors() {
        let outcome = |label, script| {
            let mut shell = command("sh -c");
            shell.arg(format!("exec >&2; {script}"));
            let outcome = cargo_test(shell, &Driver::new(label, label, "".as_ref()));
            outcome.unwrap_or_else(|error| format!("error: {error}"))
        };
        let report = "echo Invalid read";
        assert_eq!(outcome("portable", report), "Invalid read\n");
        assert!(outcome("oclgrind", report).starts_with("error: Oclgrind reports"));
        let failure = outcome("portable", "echo a panicked at b; exit 3");
        assert!(failure.ends_with("(exit status: 3)\n  a panicked at b"));
    }
}
