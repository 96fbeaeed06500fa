//! Runs the project where users run it: on other drivers and systems, and with the oldest Rust.

mod namespaces;
mod oldest_rust;
mod remote;
mod wine;

use std::sync::mpsc;
use std::thread;

use clap::ValueEnum;

use self::oldest_rust::Toolchain;
use crate::drivers::{self, Driver};
use crate::packages::{CLINFO, GCC, IP, LOADER, MESA_LIBRARIES, MINGW, Need, POCL, UNSHARE, WINE};
use crate::shell::{Steps, is_debian_12, say};
use crate::test_programs::{self, Results};
use crate::{Result, packages};

// Those that only build come last, so that they use the cores that all the others leave idle.
#[derive(Clone, Copy, ValueEnum)]
pub enum Part {
    /// The device tests on Mesa's rusticl
    Rusticl,
    /// The device tests on PoCL 7.1
    #[value(name = "pocl-7")]
    Pocl7,
    /// The device tests on PoCL-Remote 6.0, one job on two of its daemons, and a daemon's death
    Remote,
    /// The device tests as a Windows program, under Wine
    Wine,
    /// A build of all crates and their tests with the oldest Rust that they support
    OldestRust,
    /// `cargo check` for macOS, Android and 32-bit systems
    Targets,
}

impl Part {
    fn name(self) -> String {
        let value = self.to_possible_value().expect("no part is hidden");
        value.get_name().into()
    }

    fn system_packages(self) -> &'static [Need] {
        match self {
            Self::Rusticl => &[GCC, LOADER, CLINFO, MESA_LIBRARIES],
            Self::Pocl7 => &[GCC, LOADER, CLINFO],
            Self::Remote => &[GCC, LOADER, CLINFO, IP, UNSHARE],
            Self::OldestRust | Self::Targets => &[GCC],
            Self::Wine => &[GCC, LOADER, CLINFO, IP, UNSHARE, POCL, WINE, MINGW],
        }
    }

    /// Downloads and builds what the part needs.
    fn prepare(self) -> Result {
        match self {
            Self::Rusticl => drivers::rusticl().map(drop),
            Self::Pocl7 => drivers::pocl_7().map(drop),
            Self::Remote => drivers::pocl_remote().map(drop),
            Self::OldestRust => Toolchain::install()?.build(),
            Self::Targets => Toolchain::install()?.check_other_targets(),
            Self::Wine => wine::build().map(drop),
        }
    }

    fn run(self) -> Result {
        match self {
            Self::Rusticl => device_tests(&drivers::rusticl()?),
            Self::Pocl7 => device_tests(&drivers::pocl_7()?),
            // These have nothing to run. They pass if they build.
            Self::OldestRust | Self::Targets => Ok(()),
            Self::Remote => remote::run(),
            Self::Wine => wine::run(),
        }
    }

    /// The rest of a part that has called [`namespaces::run`].
    pub fn run_isolated(self) -> Result {
        namespaces::set_up()?;
        match self {
            Self::Remote => remote::run_isolated(),
            Self::Wine => wine::run_isolated(),
            _ => Err(format!("{} needs no namespace", self.name()).into()),
        }
    }
}

/// Runs `parts`, or all if there are none. A part that fails does not keep the others from running.
pub fn run(parts: &[Part]) -> Result {
    if !cfg!(target_arch = "x86_64") || !is_debian_12() {
        return Err("the matrix runs only on Debian 12 for x86-64, whose packages it uses".into());
    }
    let parts = match parts {
        [] => Part::value_variants().to_vec(),
        some => some.to_vec(),
    };
    let mut steps = Steps::start();
    steps.next("system packages");
    let needs = parts.iter().flat_map(|part| part.system_packages());
    packages::ensure(&Vec::from_iter(needs.copied()))?;

    let mut failures = String::new();
    let preparations = prepare_in_background(parts.clone());
    for part in parts {
        steps.next(part.name());
        let prepared: Result = preparations.recv()?.map_err(Into::into);
        if let Err(error) = prepared.and_then(|()| part.run()) {
            let error = error.to_string().replace('\n', "\n  ");
            failures += &format!("\n- {}: {error}", part.name());
        }
    }
    steps.finish();
    if !failures.is_empty() {
        return Err(format!("these parts of the matrix failed:{failures}").into());
    }
    say("all passed");
    Ok(())
}

/// Yields the outcome for each part, in order. Later parts download and build while earlier ones run,
/// since the device tests often leave a core idle.
fn prepare_in_background(parts: Vec<Part>) -> mpsc::Receiver<std::result::Result<(), String>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        for part in parts {
            _ = sender.send(part.prepare().map_err(|error| error.to_string()));
        }
    });
    receiver
}

fn device_tests(driver: &Driver) -> Result {
    driver.check()?;
    let mut results = Results::default();
    results.run_device_tests(&test_programs::workspace()?, driver);
    results.verdict()
}
