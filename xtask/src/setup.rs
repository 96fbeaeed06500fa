//! Installs what the tests need.

use opencl_rt_headers::RELEASES;

use crate::packages::{
    CLBLAST, CLFFT, CLINFO, GCC, GIT, HEADERS, LIBCLANG, LOADER, OCLGRIND, POCL,
};
use crate::shell::{capture, cargo, is_debian_12, on_path, say};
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
    if on_path("apt-get") {
        unpack_samples()?;
    } else {
        say("left out: the kernels and headers of other projects, which come from Debian");
    }
    drivers::register_intel()
}

/// These kernels and headers are other people's, so they stay in `target`.
fn unpack_samples() -> Result {
    let python = |folder| format!("usr/lib/python3/dist-packages/{folder}");
    tools::debian_once("darktable", "darktable", "usr/share/darktable/kernels")?;
    tools::debian_once("silx", "python3-silx", &python("silx/resources/opencl"))?;
    tools::debian_once("pyfai", "python3-pyfai", &python("pyFAI/resources/openCL"))?;
    tools::debian_once("xilinx", "libxrt-dev", "usr/include/xrt/CL").map(drop)
}
