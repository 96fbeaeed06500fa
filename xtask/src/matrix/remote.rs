//! The tests on PoCL-Remote, whose devices belong to daemons.
//!
//! The daemon, `pocld`, has no authentication and opens a port on every interface. So xtask starts
//! itself again in a network namespace that has only loopback, and runs daemons and tests in there.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use crate::drivers::{self, Driver};
use crate::process::Process;
use crate::shell::{self, capture, command, is_root};
use crate::test_programs::{self, Results};
use crate::{Result, packages};

/// A daemon listens on its port and the next few. These lie below those that Linux gives to clients.
const FIRST_PORT: u16 = 11000;
const PORTS_PER_DAEMON: u16 = 10;

pub fn run() -> Result {
    // What needs the network comes first.
    packages::ensure(&[packages::IP, packages::UNSHARE])?;
    drivers::pocl_remote()?;
    test_programs::workspace()?;

    let unshare = || match is_root() {
        true => command("unshare --net"),
        false => command("unshare --net --map-root-user"),
    };
    capture(unshare().arg("true")).map_err(|error| {
        format!("{error}\nPoCL-Remote runs only in a network namespace of its own")
    })?;
    shell::run(
        unshare()
            .arg(env::current_exe()?)
            .arg("remote-in-namespace"),
    )
}

pub fn in_namespace() -> Result {
    let interfaces = capture(&mut command("ip -brief link show up"))?;
    if !interfaces.trim().is_empty() {
        return Err("this is no new network namespace; run `cargo xtask matrix remote`".into());
    }
    capture(&mut command("ip link set lo up"))?;
    let (driver, pocld) = drivers::pocl_remote()?;
    let mut cluster = Cluster {
        driver,
        pocld,
        next_port: FIRST_PORT,
    };
    cluster.with_daemons(1, Driver::check)??;

    let programs = test_programs::workspace()?;
    let mut results = Results::default();
    for program in programs.iter().filter(|program| program.uses_device()) {
        cluster.with_daemons(1, |client| results.run(program, client))?;
    }
    results.verdict()
}

struct Cluster {
    driver: Driver,
    pocld: PathBuf,
    /// No port is used twice, since a closed one stays taken for a minute.
    next_port: u16,
}

impl Cluster {
    /// Calls `work` with a driver whose devices are those of new daemons, and then ends these.
    /// So no program meets what another has left behind.
    fn with_daemons<T>(&mut self, count: usize, work: impl FnOnce(&Driver) -> T) -> Result<T> {
        let mut client = self.driver.clone();
        client.set("POCL_DEVICES", vec!["remote"; count].join(" "));
        let mut daemons = Vec::new();
        for index in 0..count {
            let port = self.next_port;
            self.next_port += PORTS_PER_DAEMON;
            daemons.push(start_daemon(self.driver.command(&self.pocld), port)?);
            let address = format!("127.0.0.1:{port}/0");
            client.set(&format!("POCL_REMOTE{index}_PARAMETERS"), address);
        }
        Ok(work(&client))
    }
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

/// Asks the kernel, since the daemon would take a trial connection for a client.
fn is_listening(port: u16) -> bool {
    let sockets = fs::read_to_string("/proc/net/tcp").unwrap_or_default();
    // The local port, no peer, and the state LISTEN.
    sockets.contains(&format!(":{port:04X} 00000000:0000 0A"))
}
