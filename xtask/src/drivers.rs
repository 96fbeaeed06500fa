//! Sets up the OpenCL drivers that the tests run on.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::shell::{capture, command, say, target_folder};
use crate::{Result, packages, tools};

/// Intel's CPU runtime and all that it depends on, so that nothing moves under the tests.
const INTEL: [&str; 5] = [
    "intel-opencl-rt==2026.2.1",
    "intel-cmplr-lib-rt==2026.2.1",
    "intel-cmplr-lic-rt==2026.2.1",
    "tbb==2023.2.0",
    "tcmlib==1.6.0",
];

/// The environment in which a program uses one driver.
pub struct Driver {
    /// The driver's name in messages and in the list of expected skips.
    pub label: &'static str,
    variables: Vec<(&'static str, OsString)>,
}

impl Driver {
    /// `platform` is a part of the platform's name.
    pub fn new(label: &'static str, platform: &str, vendors: &Path) -> Self {
        let variables = vec![
            ("OCL_ICD_VENDORS", vendors.into()),
            ("OPENCL_RT_DEVICE", platform.into()),
        ];
        Self { label, variables }
    }

    /// One of the drivers in `target/tools/vendors`. A program sees them all, since some tests need
    /// two platforms.
    pub fn registered(label: &'static str) -> Result<Self> {
        let driver = Self::new(label, label, &vendors()?);
        // A driver without a device would otherwise show as hundreds of failed tests.
        let listed = capture(driver.select(&mut command("timeout 120 clinfo --list")))?;
        let has_device = |entry: &str| entry.contains(label) && entry.contains("device #");
        if !listed.to_lowercase().split("platform #").any(has_device) {
            return Err(format!("{label} offers no device; `clinfo` lists:\n{listed}").into());
        }
        Ok(driver)
    }

    /// A driver that is the only one that its programs see, with caches of its own.
    pub fn alone(label: &'static str, platform: &str, library: &Path) -> Result<Self> {
        let home = std::path::absolute(target_folder().join("drivers").join(label))?;
        register(&home.join("vendors"), label, library)?;
        Ok(Self::new(label, platform, &home.join("vendors"))
            .with("OPENCL_RT_CACHE_DIR", home.join("program-cache"))
            .with("POCL_CACHE_DIR", home.join("kernel-cache"))
            .with("MESA_SHADER_CACHE_DIR", home.join("kernel-cache")))
    }

    /// Adds an environment variable.
    pub fn with(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().into()));
        self
    }

    /// Makes a command use this driver.
    pub fn select<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.envs(self.variables.iter().cloned())
    }
}

fn vendors() -> Result<PathBuf> {
    Ok(tools::folder()?.join("vendors"))
}

fn register(vendors: &Path, name: &str, library: &Path) -> Result {
    fs::create_dir_all(vendors)?;
    let file = vendors.join(format!("{name}.icd"));
    let line = format!("{}\n", library.display());
    // Another part's tests may be reading the file.
    if !fs::read_to_string(&file).is_ok_and(|present| present == line) {
        fs::write(file, line)?;
    }
    Ok(())
}

/// Both must be installed already.
pub fn register_pocl_and_oclgrind() -> Result {
    register(&vendors()?, "portable", &packages::pocl()?)?;
    let oclgrind = packages::library("liboclgrind-rt-icd.so")?;
    register(&vendors()?, "oclgrind", &oclgrind)
}

pub fn register_intel() -> Result {
    if !cfg!(target_arch = "x86_64") {
        say("left out: Intel's runtime, which exists for x86-64 only");
        return Ok(());
    }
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
    let places = ["lib/libintelocl.so", "local/lib/libintelocl.so"].map(|path| prefix.join(path));
    let library = places.iter().find(|path| path.is_file());
    let library = library.ok_or("pip has installed no libintelocl.so")?;
    register(&vendors()?, "intel", library)
}

pub fn pocl_7() -> Result<Driver> {
    let prefix = tools::conda_once("pocl-7", "pocl-cpu=7.1")?;
    Driver::alone("pocl-7", "portable", &prefix.join("lib/libpocl.so.2"))
}

/// Debian's package is only unpacked. Installing it would add two platforms for every program on
/// the machine.
pub fn rusticl() -> Result<Driver> {
    let prefix = tools::debian_once("rusticl", "mesa-opencl-icd", "")?;
    let library = prefix.join("usr/lib/x86_64-linux-gnu/libRusticlOpenCL.so.1");
    let driver = Driver::alone("rusticl", "rusticl", &library)?;
    // The CPU device is off by default.
    Ok(driver.with("RUSTICL_ENABLE", "llvmpipe").with("LP_CL", "1"))
}
