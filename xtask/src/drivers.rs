//! Sets up the OpenCL drivers that the tests run on.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::process::{Process, is_listening};
use crate::shell::{capture, command, say, scratch_beside, target_folder};
use crate::{Result, packages, tools};

/// Intel's CPU runtime and all that it depends on, so that nothing moves under the tests.
const INTEL: [&str; 5] = [
    "intel-opencl-rt==2026.2.1",
    "intel-cmplr-lib-rt==2026.2.1",
    "intel-cmplr-lic-rt==2026.2.1",
    "tbb==2023.2.0",
    "tcmlib==1.6.0",
];

/// The drivers' names in messages and in the list of expected skips.
pub const LABELS: [&str; 7] = [
    "portable", "intel", "oclgrind", "pocl-7", "rusticl", "remote", "wine",
];

/// How to run a program on one driver.
#[derive(Clone)]
pub struct Driver {
    /// One of [`LABELS`].
    pub label: &'static str,
    /// A part of its platform's name, in lower case.
    platform: &'static str,
    variables: Vec<(String, OsString)>,
    /// The words of a command that starts each of its programs.
    pub launcher: Option<String>,
    /// Replaces the working folder of each of its programs.
    pub folder: Option<PathBuf>,
    /// Where the daemons behind its devices listen.
    pub daemon_ports: Vec<u16>,
}

impl Driver {
    fn new(label: &'static str, platform: &'static str, vendors: &Path) -> Self {
        let mut driver = Self {
            label,
            platform,
            variables: Vec::new(),
            launcher: None,
            folder: None,
            daemon_ports: Vec::new(),
        };
        driver.set("OCL_ICD_VENDORS", vendors);
        driver.set("OPENCL_RT_DEVICE", platform);
        driver
    }

    /// A driver that is the only one that its programs see, with caches of its own.
    fn alone(label: &'static str, platform: &'static str, library: &Path) -> Result<Self> {
        let home = std::path::absolute(target_folder().join("drivers").join(label))?;
        register(&home.join("vendors"), label, library)?;
        let mut driver = Self::new(label, platform, &home.join("vendors"));
        driver.set("OPENCL_RT_CACHE_DIR", home.join("program-cache"));
        driver.set("POCL_CACHE_DIR", home.join("kernel-cache"));
        driver.set("MESA_SHADER_CACHE_DIR", home.join("kernel-cache"));
        Ok(driver)
    }

    /// Sets an environment variable for its programs.
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.push((name.into(), value.as_ref().into()));
    }

    /// Makes a command use this driver.
    pub fn select<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.envs(self.variables.iter().cloned())
    }

    /// A command that runs `program` on this driver, in `folder`.
    pub fn command(&self, program: &Path, folder: &Path) -> Command {
        let mut command = match &self.launcher {
            Some(launcher) => command(launcher),
            None => Command::new(program),
        };
        command.args(self.launcher.as_ref().map(|_| program));
        command.current_dir(self.folder.as_deref().unwrap_or(folder));
        self.select(&mut command);
        command
    }

    pub fn has_lost_a_daemon(&self) -> bool {
        !self.daemon_ports.iter().copied().all(is_listening)
    }

    pub fn is_oclgrind(&self) -> bool {
        self.label == "oclgrind"
    }

    /// How many tests run at once. Oclgrind aborts when several threads use it, and the client of
    /// PoCL-Remote runs on one core.
    pub fn test_threads(&self) -> usize {
        match self.is_oclgrind() || self.label == "remote" {
            true => 1,
            false => std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    /// Fails unless it offers a device. That would otherwise show as hundreds of failed tests.
    pub fn check(&self) -> Result {
        let mut clinfo =
            Process::start(self.command("clinfo".as_ref(), ".".as_ref()).arg("--list"))?;
        let outcome = clinfo.wait(Duration::from_secs(120));
        let output = clinfo.end()?;
        let listed = output.stdout.to_lowercase();
        let has_device = |entry: &str| entry.contains(self.platform) && entry.contains("device #");
        let cause = match outcome {
            Ok(()) if listed.split("platform #").any(has_device) => return Ok(()),
            Ok(()) => "shows none".into(),
            Err(error) => error.to_string(),
        };
        Err(format!(
            "the driver {} offers no device; `clinfo --list` {cause}:\n{}{}",
            self.label, output.stdout, output.stderr
        )
        .into())
    }
}

fn register(vendors: &Path, name: &str, library: &Path) -> Result {
    fs::create_dir_all(vendors)?;
    let line = format!("{}\n", library.display());
    Ok(fs::write(vendors.join(format!("{name}.icd")), line)?)
}

/// The drivers of `cargo xtask test`, with PoCL first. Their programs see them all, since some tests
/// need two platforms. PoCL and Oclgrind must be installed already.
pub fn set_up() -> Result<Vec<Driver>> {
    let pocl = packages::pocl().ok_or("PoCL is not installed")?;
    let mut libraries = vec![("portable", PathBuf::from(pocl))];
    if cfg!(target_arch = "x86_64") {
        libraries.push(("intel", intel()?));
    } else {
        say("skipped: Intel's runtime, which exists for x86-64 only");
    }
    let places = [
        "/usr/lib/oclgrind",
        "/usr/lib64",
        "/usr/lib",
        "/usr/local/lib",
    ];
    let mut oclgrind = places
        .iter()
        .map(|folder| Path::new(folder).join("liboclgrind-rt-icd.so"));
    let oclgrind = oclgrind.find(|path| path.is_file());
    libraries.push((
        "oclgrind",
        oclgrind.ok_or("Oclgrind's liboclgrind-rt-icd.so cannot be found")?,
    ));

    let vendors = tools::folder()?.join("vendors");
    let mut drivers = Vec::new();
    for (label, library) in libraries {
        register(&vendors, label, &library)?;
        let driver = Driver::new(label, label, &vendors);
        driver.check()?;
        drivers.push(driver);
    }
    Ok(drivers)
}

pub fn pocl_7() -> Result<Driver> {
    let prefix = tools::conda_once("pocl-7", "pocl-cpu=7.1")?;
    Driver::alone("pocl-7", "portable", &prefix.join("lib/libpocl.so.2"))
}

/// The driver, which has no device until it is told of a daemon, and the daemon's program.
pub fn pocl_remote() -> Result<(Driver, PathBuf)> {
    // The client of 7.1 hangs while it connects.
    let prefix = tools::conda_once("pocl-remote", "pocl-cpu=6.0 pocl-remote=6.0")?;
    let driver = Driver::alone("remote", "portable", &prefix.join("lib/libpocl.so.2"))?;
    Ok((driver, prefix.join("bin/pocld")))
}

/// Debian's package is only unpacked. Installing it would add two platforms for every program on
/// the machine.
pub fn rusticl() -> Result<Driver> {
    let package = "mesa-opencl-icd";
    let prefix = tools::install_once("rusticl", package, |prefix| {
        say(format!("unpacking {package} into {}", prefix.display()));
        let scratch = scratch_beside(prefix)?;
        Ok(fs::rename(
            packages::unpack(package, scratch.path())?,
            prefix,
        )?)
    })?;
    let library = prefix.join("usr/lib/x86_64-linux-gnu/libRusticlOpenCL.so.1");
    let mut driver = Driver::alone("rusticl", "rusticl", &library)?;
    // Its CPU device is off by default.
    driver.set("RUSTICL_ENABLE", "llvmpipe");
    driver.set("LP_CL", "1");
    Ok(driver)
}

/// The system's PoCL, to which Wine passes the calls of Windows programs.
pub fn behind_wine() -> Result<Driver> {
    let pocl = packages::pocl().ok_or("PoCL is not installed")?;
    Driver::alone("wine", "portable", Path::new(&pocl))
}

fn intel() -> Result<PathBuf> {
    let prefix = tools::install_once("intel", &INTEL.join("\n"), |prefix| {
        packages::ensure(&[packages::PIP])?;
        say(format!(
            "installing Intel's OpenCL runtime (800 MB) with pip into {}",
            prefix.display()
        ));
        // `--target` would drop the libraries.
        let mut pip = command(
            "python3 -m pip install --quiet --no-deps --ignore-installed --only-binary :all: --prefix",
        );
        capture(pip.arg(prefix).args(INTEL)).map(drop)
    })?;
    // Debian's pip adds `local`.
    let mut places = ["lib", "local/lib"]
        .iter()
        .map(|folder| prefix.join(folder).join("libintelocl.so"));
    Ok(places.find(|path| path.is_file()).ok_or(format!(
        "pip put no libintelocl.so into {}",
        prefix.display()
    ))?)
}
