//! Confines the parts that start servers, by running xtask again inside new Linux namespaces.
//!
//! The network there has only loopback, so nobody outside reaches a server. And xtask is the first
//! process there, so the kernel ends all the others when it ends, however that comes about.

use std::env;
use std::process::{Command, Stdio};

use super::Part;
use crate::Result;
use crate::process::start_a_group;
use crate::shell::{self, capture, command, is_root};

fn unshare() -> Command {
    let mut unshare = command("unshare --net --pid --mount-proc --fork --kill-child");
    unshare.args((!is_root()).then_some("--map-root-user"));
    // `unshare` ignores Ctrl-C, so it has to die with us.
    start_a_group(&mut unshare);
    unshare.stdin(Stdio::null());
    unshare
}

/// Calls [`Part::run_isolated`] in new namespaces.
pub fn run(part: Part) -> Result {
    capture(unshare().arg("true")).map_err(|error| {
        format!("{error}\nThis part starts servers, and does so only in namespaces of its own")
    })?;
    let mut isolated = unshare();
    isolated.arg(env::current_exe()?);
    shell::run(isolated.args(["isolated", &part.name()]))
        .map_err(|_| "failed; its errors are at the end of its step, above".into())
}

/// Fails outside new namespaces, and starts loopback inside them.
pub fn set_up() -> Result {
    let interfaces = capture(&mut command("ip -brief link show up"))?;
    if std::process::id() != 1 || !interfaces.trim().is_empty() {
        return Err("these are no new namespaces; run `cargo xtask matrix`".into());
    }
    capture(&mut command("ip link set lo up")).map(drop)
}
