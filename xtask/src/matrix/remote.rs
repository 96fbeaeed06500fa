//! The tests on PoCL-Remote, whose devices belong to daemons.
//!
//! The daemon, `pocld`, has no authentication and opens a port on every interface. So daemons and
//! tests run only in a network namespace that has nothing but loopback.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{Part, namespaces};
use crate::Result;
use crate::drivers::{self, Driver};
use crate::process::{Process, is_listening};
use crate::shell::say;
use crate::test_programs::{self, Results, TestProgram};

/// A daemon listens on its port and the next few. These lie below those that Linux gives to clients.
const FIRST_PORT: u16 = 11000;
const PORTS_PER_DAEMON: u16 = 10;
/// A program that crashes its daemon every time still fails.
const TRIES: usize = 3;
/// The fewer, the likelier a try is to get through.
const TESTS_PER_DAEMON: usize = 30;

/// The example that splits a job over all devices, and how it ends when two have worked.
const EXAMPLE: (&str, &str) = ("examples/several_devices", "devices used: 2");
/// The tests of the slice form that run here: those of its guards against drivers' faults.
const API_TESTS: [&str; 2] = ["faults::", "refusals::"];
/// The tests that start and kill daemons of their own.
const DAEMON_TESTS: &str = "remote";

pub fn run() -> Result {
    // A build may need the network, so it comes before the namespaces.
    test_programs::workspace()?;
    namespaces::run(Part::Remote)
}

pub fn run_isolated() -> Result {
    let (mut driver, pocld) = drivers::pocl_remote()?;
    // A link leaves a file with a random name in the working folder.
    let folder = tempfile::tempdir()?;
    driver.folder = Some(folder.path().into());
    let mut cluster = Cluster {
        driver,
        pocld,
        next_port: FIRST_PORT,
    };
    cluster.with_daemons(1, Driver::check)??;

    let mut programs = test_programs::workspace()?;
    let mut results = Results::default();
    let example = take(&mut programs, EXAMPLE.0)?;
    let daemon_tests = take(&mut programs, DAEMON_TESTS);
    for program in programs.iter().filter(|program| program.uses_device()) {
        let mut tests = program.tests(&cluster.driver)?;
        if program.name == "api" {
            tests.retain(|test| API_TESTS.iter().any(|module| test.starts_with(module)));
        }
        for some in tests.chunks(TESTS_PER_DAEMON) {
            let names = some.iter().map(String::as_str);
            let args = Vec::from_iter(["--exact"].into_iter().chain(names));
            cluster.run(1, program, &args, &mut results)?;
        }
    }

    let printed = cluster.run(2, &example, &[], &mut results)?;
    if printed.is_some_and(|text| !text.trim_end().ends_with(EXAMPLE.1)) {
        results.fail(format!("`{}` did not use both daemons", example.name));
    }

    cluster.driver.set("POCLD", &cluster.pocld);
    cluster
        .driver
        .set("POCL_CLIENT_LAUNCHER", client_launcher()?);
    match daemon_tests {
        Ok(tests) => _ = results.run_with(&tests, &["--include-ignored"], &cluster.driver),
        Err(error) => results.fail(error.to_string()),
    }
    results.verdict()
}

fn take(programs: &mut Vec<TestProgram>, name: &str) -> Result<TestProgram> {
    let index = programs.iter().position(|program| program.name == name);
    Ok(programs.remove(index.ok_or(format!("Cargo built no test program `{name}`"))?))
}

struct Cluster {
    driver: Driver,
    pocld: PathBuf,
    /// No port is used twice, since a closed one stays taken for a minute.
    next_port: u16,
}

impl Cluster {
    /// As [`Results::run_with`], on this many new daemons. A race in `pocld` crashes it now and then,
    /// whatever its client does, so a run that fails with a dead daemon is repeated.
    fn run(
        &mut self,
        daemons: usize,
        program: &TestProgram,
        args: &[&str],
        results: &mut Results,
    ) -> Result<Option<String>> {
        let mut tries_left = TRIES;
        loop {
            let mut own = Results::default();
            let (printed, has_crashed) = self.with_daemons(daemons, |client| {
                (
                    own.run_with(program, args, client),
                    client.has_lost_a_daemon(),
                )
            })?;
            tries_left -= 1;
            if printed.is_some() || !has_crashed || tries_left == 0 {
                results.add(own);
                return Ok(printed);
            }
            say(format!("pocld crashed, so `{}` runs again", program.name));
        }
    }

    /// Calls `work` with a driver whose devices are those of new daemons, and then ends these.
    /// So no program meets what another has left behind.
    fn with_daemons<T>(&mut self, count: usize, work: impl FnOnce(&Driver) -> T) -> Result<T> {
        let mut client = self.driver.clone();
        client.set("POCL_DEVICES", vec!["remote"; count].join(" "));
        client.launcher = Some(client_launcher()?);
        let mut daemons = Vec::new();
        for index in 0..count {
            let port = self.next_port;
            self.next_port += PORTS_PER_DAEMON;
            let pocld = self.driver.command(&self.pocld, Path::new("."));
            daemons.push(start_daemon(pocld, port)?);
            client.daemon_ports.push(port);
            let address = format!("127.0.0.1:{port}/0");
            client.set(&format!("POCL_REMOTE{index}_PARAMETERS"), address);
        }
        Ok(work(&client))
    }
}

/// The command that starts each client, on the first core that this process may use.
///
/// The client's library damages the stack if a reply is read before the thread that sent the request
/// has carried on. On one core at one real-time priority, no thread overtakes another.
fn client_launcher() -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let core = (status.split_once("Cpus_allowed_list:\t"))
        .and_then(|(_, cores)| cores.split(['-', ',', '\n']).next())
        .ok_or("/proc/self/status lists no cores")?;
    Ok(format!("chrt --fifo 1 taskset --cpu-list {core}"))
}

fn start_daemon(mut pocld: Command, port: u16) -> Result<Process> {
    pocld.args(["-a", "127.0.0.1", "-p", &port.to_string()]);
    let mut daemon = Process::start(pocld.env("POCL_DEVICES", "cpu"))?;
    // A client connects to both ports.
    let is_ready = || is_listening(port) && is_listening(port + 1);
    match daemon.wait_until(Duration::from_secs(60), is_ready) {
        Ok(()) => Ok(daemon),
        Err(error) => {
            let log = daemon.end()?.stderr;
            Err(format!("pocld {error} before it listened on port {port}:\n{log}").into())
        }
    }
}
