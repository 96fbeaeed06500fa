//! Installs what the tests need.

use std::fs;

use opencl_rt_headers::RELEASES;

use crate::packages::{CLBLAST, CLINFO, GCC, GIT, HEADERS, LIBCLANG, LOADER, OCLGRIND, POCL};
use crate::shell::{capture, cargo, is_debian_12, on_path, say, scratch_beside};
use crate::{Result, drivers, headers, packages, tools};

/// The Debian packages of `cargo xtask test`, and the locked crates.
pub fn from_debian() -> Result {
    packages::ensure(&[LIBCLANG, GCC, GIT, HEADERS, LOADER, POCL, OCLGRIND, CLINFO])?;
    // The projects that tests build are offline.
    capture(&mut cargo("fetch --locked"))?;
    drivers::register_pocl_and_oclgrind()
}

pub fn everything() -> Result {
    from_debian()?;
    packages::ensure(&[CLBLAST])?;
    for release in RELEASES {
        if release.name() == headers::DEBIAN_12 && !is_debian_12() {
            say("left out: the oldest headers, which only Debian 12 has");
        } else {
            headers::fetch(*release)?;
        }
    }
    fetch_darktable()?;
    drivers::register_intel()
}

/// Unpacks the kernels of Debian's darktable. The kernels are under the GPL, so they stay in `target`.
fn fetch_darktable() -> Result {
    let home = tools::folder()?.join("darktable");
    if !on_path("apt-get") {
        say("left out: darktable's kernels, which come from Debian");
    } else if !home.exists() {
        say("fetching darktable's kernels from Debian");
        let scratch = scratch_beside(&home)?;
        let tree = packages::unpack("darktable", scratch.path())?;
        fs::rename(tree.join("usr/share/darktable/kernels"), home)?;
    }
    Ok(())
}
