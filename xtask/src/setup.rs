//! Installs what the tests need.

use std::fs;

use opencl_rt_headers::RELEASES;

use crate::packages::{
    CLBLAST, CLFFT, CLINFO, GCC, GIT, HEADERS, LIBCLANG, LOADER, OCLGRIND, POCL,
};
use crate::shell::{capture, cargo, is_debian_12, on_path, say, scratch_beside};
use crate::{Result, drivers, headers, packages, tools};

/// The Debian packages of `cargo xtask test`, and the locked crates.
pub fn from_debian() -> Result {
    packages::ensure(&[
        LIBCLANG, GCC, GIT, HEADERS, LOADER, POCL, OCLGRIND, CLINFO, CLBLAST,
    ])?;
    // The projects that tests build are offline.
    capture(&mut cargo("fetch --locked"))?;
    drivers::register_pocl_and_oclgrind()
}

pub fn everything() -> Result {
    from_debian()?;
    packages::ensure(&[CLFFT])?;
    for release in RELEASES {
        if release.name() == headers::DEBIAN_12 && !is_debian_12() {
            say("left out: the oldest headers, which only Debian 12 has");
        } else {
            headers::fetch(*release)?;
        }
    }
    unpack("darktable", "usr/share/darktable/kernels", "darktable")?;
    let python = "usr/lib/python3/dist-packages";
    unpack(
        "python3-silx",
        &format!("{python}/silx/resources/opencl"),
        "silx",
    )?;
    unpack(
        "python3-pyfai",
        &format!("{python}/pyFAI/resources/openCL"),
        "pyfai",
    )?;
    unpack("libxrt-dev", "usr/include/xrt/CL", "xilinx")?;
    drivers::register_intel()
}

/// Unpacks one folder of a Debian package as the tool `name`, without what the package depends on.
/// The files are other people's, so they stay in `target`.
fn unpack(package: &str, folder: &str, name: &str) -> Result {
    let home = tools::folder()?.join(name);
    if !on_path("apt-get") {
        say(format!("left out: {folder}, which comes from Debian"));
    } else if !home.exists() {
        say(format!("fetching {folder} from Debian"));
        let scratch = scratch_beside(&home)?;
        let tree = packages::unpack(package, scratch.path())?;
        fs::rename(tree.join(folder), home)?;
    }
    Ok(())
}
