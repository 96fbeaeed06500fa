//! Sets up the OpenCL drivers that the tests run on.

use std::fs;
use std::path::{Path, PathBuf};

use crate::shell::{capture, command, say, tools};
use crate::{Result, packages};

/// Intel's CPU runtime and all that it depends on, so that nothing moves under the tests.
const INTEL: [&str; 5] = [
    "intel-opencl-rt==2026.2.1",
    "intel-cmplr-lib-rt==2026.2.1",
    "intel-cmplr-lic-rt==2026.2.1",
    "tbb==2023.2.0",
    "tcmlib==1.6.0",
];

/// The drivers, each by a value for `OPENCL_RT_DEVICE`.
pub const NAMES: [&str; 3] = ["portable", "intel", "oclgrind"];

pub struct Drivers {
    /// A value for `OCL_ICD_VENDORS`.
    pub vendors: PathBuf,
    /// Those of [`NAMES`] that this machine has. PoCL is first.
    pub devices: Vec<&'static str>,
}

/// PoCL and Oclgrind must be installed already.
pub fn set_up() -> Result<Drivers> {
    let mut libraries = vec![("portable", packages::pocl().ok_or("PoCL is not installed")?)];
    if cfg!(target_arch = "x86_64") {
        libraries.push(("intel", intel()?.display().to_string()));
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
        .map(|folder| format!("{folder}/liboclgrind-rt-icd.so"));
    let oclgrind = oclgrind.find(|path| Path::new(path).is_file());
    libraries.push((
        "oclgrind",
        oclgrind.ok_or("Oclgrind's liboclgrind-rt-icd.so cannot be found")?,
    ));

    let vendors = tools()?.join("vendors");
    fs::create_dir_all(&vendors)?;
    for (device, library) in &libraries {
        fs::write(
            vendors.join(format!("{device}.icd")),
            format!("{library}\n"),
        )?;
    }
    // A driver that does not load would otherwise show as hundreds of failed tests.
    let listed = capture(command("clinfo --list").env("OCL_ICD_VENDORS", &vendors))?;
    if let Some((_, library)) = libraries
        .iter()
        .find(|(device, _)| !listed.to_lowercase().contains(device))
    {
        return Err(format!(
            "the driver {library} does not load; `clinfo --list` shows only:\n{listed}"
        )
        .into());
    }
    Ok(Drivers {
        vendors,
        devices: libraries.iter().map(|(device, _)| *device).collect(),
    })
}

fn intel() -> Result<PathBuf> {
    let prefix = tools()?.join("intel");
    let (stamp, versions) = (prefix.join("installed"), INTEL.join("\n"));
    if !fs::read_to_string(&stamp).is_ok_and(|installed| installed == versions) {
        packages::ensure(&[packages::PIP])?;
        say(format!(
            "installing Intel's OpenCL runtime (800 MB) with pip into {}",
            prefix.display()
        ));
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        // `--target` would drop the libraries.
        let mut pip = command(
            "python3 -m pip install --quiet --no-deps --ignore-installed --only-binary :all: --prefix",
        );
        capture(pip.arg(&prefix).args(INTEL))?;
        fs::write(stamp, versions)?;
    }
    // Debian's pip adds `local`.
    let mut places = ["lib", "local/lib"]
        .iter()
        .map(|folder| prefix.join(folder).join("libintelocl.so"));
    Ok(places.find(|path| path.is_file()).ok_or(format!(
        "pip put no libintelocl.so into {}",
        prefix.display()
    ))?)
}
