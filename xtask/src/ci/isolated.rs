//! Confines the test programs that need servers. Cargo starts each of them through xtask, inside new
//! Linux namespaces.
//!
//! The network there has only loopback, so nobody outside reaches a server. And xtask is the first
//! process there, so the kernel ends all the others when it ends, however that comes about.

use std::env;
use std::path::PathBuf;

use clap::Args;

use super::{remote, wine};
use crate::Result;
use crate::shell::{capture, command, is_root};

#[derive(Args)]
pub struct Isolated {
    /// Run the program beside this many daemons of PoCL-Remote, and not under Wine
    #[arg(long)]
    daemons: Option<u16>,
    program: PathBuf,
    #[arg(allow_hyphen_values = true)]
    args: Vec<String>,
}

/// The argument with which Cargo starts test programs through `xtask isolated`, with words of `args`.
pub fn runner(args: &str) -> Result<String> {
    // `unshare` ignores the signals that end Cargo, so it has to die with Cargo.
    let unshare = "setpriv --pdeathsig KILL unshare --net --pid --mount-proc --fork --kill-child";
    let mut words = Vec::from_iter(unshare.split(' '));
    words.extend((!is_root()).then_some("--map-root-user"));
    capture(&mut command(&(words.join(" ") + " true"))).map_err(|error| {
        format!("{error}\nThis part starts servers, and does so only in namespaces of its own")
    })?;
    let xtask = env::current_exe()?.display().to_string();
    words.extend(
        [&xtask, "isolated"]
            .into_iter()
            .chain(args.split_whitespace()),
    );
    Ok(format!("--config=target.'cfg(all())'.runner={words:?}"))
}

impl Isolated {
    pub fn run(self) -> Result {
        let interfaces = capture(&mut command("ip -brief link show up"))?;
        if std::process::id() != 1 || !interfaces.trim().is_empty() {
            return Err("these are no new namespaces; run `cargo xtask ci`".into());
        }
        capture(&mut command("ip link set lo up"))?;
        match self.daemons {
            Some(count) => remote::run_program(count, &self.program, &self.args),
            None => wine::run_program(&self.program, &self.args),
        }
    }
}
