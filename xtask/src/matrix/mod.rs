//! Runs the project where users run it: on other drivers and systems, and with the oldest Rust.

mod remote;

use clap::ValueEnum;

use crate::drivers::{self, Driver};
use crate::shell::Steps;
use crate::test_programs::{self, Results};
use crate::{Result, packages};

pub use remote::in_namespace as remote_in_namespace;

#[derive(Clone, Copy, ValueEnum)]
pub enum Part {
    /// The device tests on PoCL 7.1
    #[value(name = "pocl-7")]
    Pocl7,
    /// The device tests on Mesa's rusticl
    Rusticl,
    /// The device tests on PoCL-Remote 6.0, and one job on two of its daemons
    Remote,
}

impl Part {
    fn name(self) -> String {
        let value = self.to_possible_value().expect("no part is hidden");
        value.get_name().into()
    }

    fn run(self) -> Result {
        match self {
            Self::Pocl7 => device_tests(&drivers::pocl_7()?),
            Self::Rusticl => device_tests(&drivers::rusticl()?),
            Self::Remote => remote::run(),
        }
    }
}

/// Runs `parts`, or all if there are none. A part that fails does not keep the others from running.
pub fn run(parts: &[Part]) -> Result {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Err("the matrix runs only on Linux for x86-64".into());
    }
    let parts = match parts {
        [] => Part::value_variants(),
        some => some,
    };
    let steps = Steps::start();
    packages::ensure(&[packages::GCC, packages::LOADER, packages::CLINFO])?;
    let mut failures = String::new();
    for part in parts {
        steps.next(part.name());
        if let Err(error) = part.run() {
            let error = error.to_string().replace('\n', "\n  ");
            failures += &format!("\n- {}: {error}", part.name());
        }
    }
    if !failures.is_empty() {
        steps.next("failed");
        return Err(format!("these parts of the matrix failed:{failures}").into());
    }
    steps.next("all passed");
    Ok(())
}

fn device_tests(driver: &Driver) -> Result {
    driver.check()?;
    let mut results = Results::default();
    results.run_device_tests(&test_programs::workspace()?, driver);
    results.verdict()
}
