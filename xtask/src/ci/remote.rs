//! The tests on PoCL-Remote, whose devices belong to daemons.
//!
//! The daemon, `pocld`, has no authentication and opens a port on every interface. So daemons and
//! tests run only in a network namespace that has nothing but loopback.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use super::{ANY_DRIVER, SAME_COMPILER, isolated};
use crate::drivers::Driver;
use crate::shell::{self, capture, cargo, command, say, start};
use crate::test::{ALL, cargo_test};
use crate::{Result, skips, tools};

/// A daemon listens on its port and the next few. The ports lie below those that Linux gives to
/// clients, and none is used twice, since a closed one stays taken for a minute.
const FIRST_PORT: u16 = 11000;
const PORTS_PER_DAEMON: u16 = 10;
/// A race in `pocld` crashes it now and then, whatever its client does. A program that crashes its
/// daemon every time still fails.
const TRIES: u16 = 3;
/// The fewer, the likelier a try is to get through.
const TESTS_PER_DAEMON: usize = 30;
const POLLING: Duration = Duration::from_millis(50);

pub fn run() -> Result {
    // The client of 7.1 hangs while it connects.
    let prefix = tools::conda_once("pocl-remote", "pocl-cpu=6.0 pocl-remote=6.0")?;
    let driver = Driver::alone("remote", "portable", &prefix.join("lib/libpocl.so.2"))?
        .with("POCLD", prefix.join("bin/pocld"))
        .with("POCL_CLIENT_LAUNCHER", client_launcher()?)
        .with("RUST_TEST_THREADS", "1");
    let on_daemons = |count: u16, args: &str| {
        let mut cargo = cargo(&format!("test {ALL} --no-fail-fast"));
        cargo.arg(isolated::runner(&format!("--daemons {count}"))?);
        cargo.args(args.split(' '));
        cargo_test(cargo, &driver)
    };

    let mut output = on_daemons(1, "--examples")?;
    // Of the slice form's tests, only those of its guards against drivers' faults run here.
    for (target, filters) in [("devices", SAME_COMPILER), ("api", "faults:: refusals::")] {
        let list = format!("test {ALL} --test {target} -- --list {filters} {ANY_DRIVER}");
        let list = capture(&mut cargo(&list))?;
        let names = Vec::from_iter(list.lines().filter_map(|line| line.strip_suffix(": test")));
        for some in names.chunks(TESTS_PER_DAEMON) {
            output += &on_daemons(1, &format!("--test {target} -- --exact {}", some.join(" ")))?;
        }
    }
    if !on_daemons(2, "--example several_devices")?.contains("devices used: 2") {
        return Err("the example `several_devices` did not use both daemons".into());
    }
    output += &on_daemons(0, "--test remote -- --include-ignored")?;
    skips::check_all(&driver, &output)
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

/// Runs a program as the client of `count` new daemons. With none, it starts its own.
pub fn run_program(count: u16, program: &Path, args: &[String]) -> Result {
    if count == 0 {
        return shell::run(Command::new(program).args(args));
    }
    // A link leaves a file with a random name in the working folder.
    let folder = tempfile::tempdir()?;
    env::set_current_dir(&folder)?;
    let mut ports = (FIRST_PORT..).step_by(PORTS_PER_DAEMON.into());
    for _ in 0..TRIES {
        let mut client = command(&client_launcher()?);
        client.env("POCL_DEVICES", vec!["remote"; count.into()].join(" "));
        let mut daemons = Vec::new();
        for (index, port) in (0..count).zip(&mut ports) {
            daemons.push(start_daemon(port)?);
            let address = format!("127.0.0.1:{port}/0");
            client.env(format!("POCL_REMOTE{index}_PARAMETERS"), address);
        }
        let mut client = start(client.arg(program).args(args))?;
        let has_ended = |process: &mut Child| !matches!(process.try_wait(), Ok(None));
        // A client would hang once its daemon is gone.
        while !has_ended(&mut client) && !daemons.iter_mut().any(has_ended) {
            thread::sleep(POLLING);
        }
        client.kill()?;
        let status = client.wait()?;
        if status.success() {
            return Ok(());
        }
        // A client may fail a moment before its daemon has finished crashing.
        thread::sleep(20 * POLLING);
        if !daemons.iter_mut().any(has_ended) {
            return Err(format!("{program:?} failed ({status})").into());
        }
        say("pocld has crashed");
    }
    Err(format!("{program:?} crashed its daemon {TRIES} times").into())
}

fn start_daemon(port: u16) -> Result<Child> {
    let mut pocld = Command::new(env::var("POCLD")?);
    pocld.args(["-a", "127.0.0.1", "-p", &port.to_string()]);
    pocld.stdout(Stdio::null()).stderr(Stdio::null());
    // Else the daemon compiles a kernel again for each work-group size, which no client can tell.
    pocld.env("POCL_WORK_GROUP_SPECIALIZATION", "0");
    let mut daemon = start(pocld.env("POCL_DEVICES", "cpu"))?;
    // A client connects to two ports, and this one opens last. The kernel is asked for its state,
    // 0A being LISTEN, since the daemon would take a trial connection for a client.
    let listening = format!(":{:04X} 00000000:0000 0A", port + 1);
    while !fs::read_to_string("/proc/net/tcp")?.contains(&listening) {
        if let Some(status) = daemon.try_wait()? {
            return Err(format!("{pocld:?} ended before it listened ({status})").into());
        }
        thread::sleep(POLLING);
    }
    Ok(daemon)
}
