//! `cargo xtask ci`: all that `cargo xtask test` leaves out, in parts that run side by side.

mod isolated;
mod lints;
mod remote;
mod toolchain;
mod wine;

use std::fs::{self, File};
use std::sync::Mutex;
use std::time::Instant;
use std::{env, thread};

use clap::ValueEnum;
use opencl_rt_headers::PINNED;

pub use self::isolated::Isolated;
use crate::drivers::{self, Driver};
use crate::packages::{self, MESA_LIBRARIES, NAMESPACES, WINE};
use crate::shell::{command, is_debian_12, run, say, target_folder};
use crate::test::workspace_tests;
use crate::{Result, generate, headers, setup, skips};

/// Leaves out the tests that build the algorithms' kernels for every type, and typed kernels after
/// every edit. They are slow, and tell only about a driver's compiler, so the parts that bring no new
/// compiler do without them.
const SAME_COMPILER: &str =
    "--skip algorithms::keys_of_ --skip algorithms::sums_and_scans_ --skip loads::an_edited_";
/// Leaves out a slow test that tells nothing about a driver. `cargo xtask test` runs it.
const ANY_DRIVER: &str = "--skip includes::a_source_that_would_grow_";
/// Leaves out slow tests of what the compiler is given and says, which no fast path changes.
const ANY_PATH: &str = "--skip includes:: --skip headers:: --skip typed::loads:: \
     --skip lifetimes::the_process_can_exit_just_after_a_first_launch";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// The runtime's tests on PoCL, with every fast path off
    NoFastPaths,
    /// The device tests on Intel's CPU runtime
    Intel,
    /// The device tests on Oclgrind, which must report no bad access
    Oclgrind,
    /// The device tests on Mesa's rusticl
    Rusticl,
    /// The device tests on PoCL 7.1
    #[value(name = "pocl-7")]
    Pocl7,
    /// The device tests on PoCL-Remote 6.0, one job on two of its daemons, and a daemon's death
    Remote,
    /// The generator on every tested release of the headers, with gcc as its judge
    Headers,
    /// The files that released versions have stored, and the last release's examples
    Released,
    /// Projects that generate from kernels and from other people's headers
    Projects,
    /// The crates from their packages, from git, and with single features
    Packages,
    /// The compiler's message for each misuse of the macros and the runtime
    Messages,
    /// rustfmt, clippy and rustdoc
    Lints,
    /// `cargo xtask update`, in a copy of the tree
    Update,
    /// The runtime's tests as a Windows program, under Wine
    Wine,
    /// `cargo check` of all crates and their tests with the oldest Rust that they support
    OldestRust,
    /// `cargo check` for Windows, macOS and 32-bit Android
    Targets,
}

use Part::*;

/// The lanes run side by side, and the parts of a lane in turn. Each lane comes with its niceness.
/// The device tests go first, since they often leave a core idle for the builds to fill. The parts
/// of the second lane share one target folder, so they would only wait for each other. `Pocl7` and
/// `Messages` start their lanes, since they can work while the others' packages are installed.
const LANES: [(u8, &[Part]); 3] = [
    (0, &[Pocl7, Intel, NoFastPaths, Oclgrind, Rusticl, Remote]),
    (3, &[Headers, Released, Projects]),
    (
        5,
        &[Messages, Wine, Update, Packages, Lints, Targets, OldestRust],
    ),
];

impl Part {
    fn name(self) -> String {
        let value = self.to_possible_value().expect("no part is hidden");
        value.get_name().into()
    }

    /// Installs what several parts may need.
    fn set_up(self) -> Result {
        static COMMON: Mutex<()> = Mutex::new(());
        static NEW_POCL: Mutex<()> = Mutex::new(());
        static FURTHER: Mutex<()> = Mutex::new(());
        let is_in_matrix = [Rusticl, Pocl7, Remote, Wine, OldestRust, Targets].contains(&self);
        if is_in_matrix && !(cfg!(target_arch = "x86_64") && is_debian_12()) {
            return Err(format!("`{}` needs Debian 12 for x86-64", self.name()).into());
        }
        if [OldestRust, Targets].contains(&self) {
            return Ok(());
        }
        // Several locks, so that a part waits for no installation that it does not need.
        if [Pocl7, Projects].contains(&self) && cfg!(target_arch = "x86_64") {
            let _turn = NEW_POCL.lock();
            drivers::pocl_7()?;
        }
        let turn = COMMON.lock();
        setup::from_debian()?;
        drop(turn);
        let install: fn() -> Result = match self {
            Rusticl => || packages::ensure(&[MESA_LIBRARIES]),
            Remote => || packages::ensure(&[NAMESPACES]),
            Wine => || packages::ensure(&[NAMESPACES, WINE]),
            // The benchmark's C includes the headers.
            Lints => || headers::fetch(PINNED).map(drop),
            Intel | Headers | Released | Projects | Packages | Update => setup::everything,
            _ => return Ok(()),
        };
        let _turn = FURTHER.lock();
        install()
    }

    pub fn run(self) -> Result {
        match self {
            NoFastPaths => {
                let pocl = Driver::registered("portable")?.with("OPENCL_RT_FAST_PATHS", "-all");
                let args = format!("--test devices -- {SAME_COMPILER} {ANY_PATH}");
                skips::check_some(&pocl, &workspace_tests(&pocl, &args)?)
            }
            Intel => device_tests(Driver::registered("intel")?),
            // Oclgrind aborts when several threads use it.
            Oclgrind => {
                device_tests(Driver::registered("oclgrind")?.with("RUST_TEST_THREADS", "1"))
            }
            Rusticl => device_tests(drivers::rusticl()?),
            Pocl7 => device_tests(drivers::pocl_7()?),
            Remote => remote::run(),
            Headers => {
                ignored_tests("--test generator --test cli")?;
                generate::files(Some(&headers::fetch(PINNED)?), true)
            }
            Released => ignored_tests("--test released"),
            Projects => ignored_tests("--test kernels --test extend"),
            Packages => ignored_tests("--test outside"),
            Messages => ignored_tests("--test misuse"),
            Lints => lints::run(),
            Update => ignored_tests("--test update"),
            Wine => wine::run(),
            OldestRust => toolchain::check_with_oldest(),
            Targets => toolchain::check_other_targets(),
        }
    }

    /// Runs the part in a process of its own, and shows its output in one piece when it ends.
    /// Returns its line for the summary.
    fn run_logged(self, niceness: u8) -> Result<String> {
        self.set_up()?;
        let (name, mut xtask) = (self.name(), command(&format!("nice -n {niceness}")));
        let path = target_folder().join(format!("ci-{name}.log"));
        say(format!("started `{name}`, which writes {}", path.display()));
        let log = File::create(&path)?;
        xtask.arg(env::current_exe()?).args(["part", &name]);
        let start = Instant::now();
        let outcome = run(xtask.stdout(log.try_clone()?).stderr(log));
        let output = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        println!("===== {name} =====\n{output}");
        // A CI service may keep only the end of the log, so the summary repeats the part's error.
        outcome.map_err(|_| output.rsplit("error: ").next().unwrap_or_default().trim())?;
        Ok(format!("{:4} s", start.elapsed().as_secs()))
    }
}

fn device_tests(driver: Driver) -> Result {
    let args = format!("--test devices --test api --examples -- {ANY_DRIVER}");
    let output = workspace_tests(&driver, &args)?;
    skips::check_all(&driver, &output)
}

fn ignored_tests(targets: &str) -> Result {
    let pocl = Driver::registered("portable")?;
    let output = workspace_tests(&pocl, &format!("{targets} -- --ignored"))?;
    skips::check_some(&pocl, &output)
}

/// Runs the `chosen` parts, or all if there are none. A failure does not keep the others from running.
pub fn run_parts(chosen: &[Part]) -> Result {
    let is_chosen = |part: &&Part| chosen.is_empty() || chosen.contains(part);
    if let [part] = chosen {
        part.set_up()?;
        return part.run();
    }
    let run_lane = |(niceness, lane): (u8, &[Part])| {
        let outcome = |part: &Part| part.run_logged(niceness).map_err(|error| error.to_string());
        let lane = lane.iter().filter(is_chosen);
        Vec::from_iter(lane.map(|part| (part.name(), outcome(part))))
    };
    let lanes = thread::scope(|scope| {
        let threads = LANES.map(|lane| scope.spawn(move || run_lane(lane)));
        threads.map(|thread| thread.join().expect("a lane never panics"))
    });
    let mut failures = String::new();
    for (name, outcome) in lanes.concat() {
        match outcome {
            Ok(time) => say(format!("{name:>13} passed in {time}")),
            Err(error) => failures += &format!("\n- {name}: {error}"),
        }
    }
    if !failures.is_empty() {
        return Err(format!("these parts failed:{failures}").into());
    }
    Ok(())
}

#[test]
fn every_part_is_in_one_lane() {
    for part in Part::value_variants() {
        let lanes = LANES.iter().filter(|(_, lane)| lane.contains(part));
        assert_eq!(lanes.count(), 1, "{}", part.name());
    }
}
