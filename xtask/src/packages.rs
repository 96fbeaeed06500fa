//! Installs missing system packages.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;
use crate::shell::{capture, command, is_root, on_path, run, say};

#[derive(Clone, Copy)]
pub struct Need {
    what: &'static str,
    is_met: fn() -> bool,
    debian: &'static str,
    /// For the systems on which we only print a command.
    fedora: &'static str,
    homebrew: &'static str,
}

const fn need(
    what: &'static str,
    is_met: fn() -> bool,
    [debian, fedora, homebrew]: [&'static str; 3],
) -> Need {
    Need {
        what,
        is_met,
        debian,
        fedora,
        homebrew,
    }
}

pub const LIBCLANG: Need = need(
    "libclang",
    has_libclang,
    ["libclang1", "clang-libs", "llvm"],
);
pub const LOADER: Need = need(
    "the OpenCL ICD loader",
    has_loader,
    ["ocl-icd-libopencl1", "ocl-icd", "opencl-icd-loader"],
);
pub const POCL: Need = need(
    "PoCL",
    || pocl().is_some(),
    ["pocl-opencl-icd", "pocl", "pocl"],
);
/// Other systems bring a driver of their own, which is enough for the demo.
pub const DRIVER: Need = Need {
    is_met: || !cfg!(target_os = "linux") || pocl().is_some(),
    ..POCL
};
pub const OCLGRIND: Need = need("Oclgrind", || on_path("oclgrind"), ["oclgrind"; 3]);
pub const CLINFO: Need = need("clinfo", || on_path("clinfo"), ["clinfo"; 3]);
/// On Debian it brings the system's Khronos headers.
pub const CLBLAST: Need = need(
    "CLBlast",
    || {
        ["clblast_c.h", "CL/cl.h"]
            .iter()
            .all(|own| Path::new("/usr/include").join(own).exists())
    },
    ["libclblast-dev", "clblast-devel opencl-headers", "clblast"],
);
pub const GCC: Need = need("gcc", || on_path("gcc"), ["gcc"; 3]);
pub const CXX: Need = need(
    "a C++ compiler",
    || on_path("c++"),
    ["g++", "gcc-c++", "gcc"],
);
pub const BOOST: Need = need(
    "Boost.Compute",
    || {
        ["/usr", "/usr/local", "/opt/homebrew"]
            .iter()
            .any(|own| Path::new(own).join("include/boost/compute.hpp").exists())
    },
    ["libboost-dev", "boost-devel", "boost"],
);
pub const IP: Need = need("ip", || on_path("ip"), ["iproute2", "iproute", "iproute2"]);
pub const UNSHARE: Need = need("unshare", || on_path("unshare"), ["util-linux"; 3]);
/// What Debian 12's `mesa-opencl-icd` depends on, and the headers that it reads when it compiles.
pub const MESA_LIBRARIES: Need = need(
    "the libraries that Mesa uses",
    || are_installed(MESA_DEPENDS),
    [MESA_DEPENDS, "mesa-libOpenCL", "mesa"],
);
const MESA_DEPENDS: &str = "libclang-common-15-dev libclang-cpp15 libclc-15 libdrm-amdgpu1 \
    libdrm-nouveau2 libdrm-radeon1 libelf1 libexpat1 libllvmspirvlib15 libsensors5";
pub const WINE: Need = need(
    "Wine",
    || are_installed("wine64"),
    ["wine64", "wine", "wine-stable"],
);
pub const MINGW: Need = need(
    "MinGW",
    || on_path("x86_64-w64-mingw32-gcc"),
    ["gcc-mingw-w64-x86-64-win32", "mingw64-gcc", "mingw-w64"],
);
pub const GIT: Need = need("git", || on_path("git"), ["git"; 3]);
pub const PIP: Need = need(
    "pip",
    || capture(&mut command("python3 -m pip --version")).is_ok(),
    ["python3-pip", "python3-pip", "python"],
);

/// Whether these Debian packages are all installed.
fn are_installed(packages: &str) -> bool {
    let mut query = command("dpkg-query --show --showformat ${db:Status-Status}\\n");
    capture(query.args(packages.split(' ')))
        .is_ok_and(|states| states.lines().all(|state| state == "installed"))
}

fn has_libclang() -> bool {
    // With LIBCLANG_PATH no package would help, and the generator says what is wrong.
    // The library is never closed, since libclang does not survive that.
    env::var_os("LIBCLANG_PATH").is_some()
        || clang_sys::load_manually().map(std::mem::forget).is_ok()
}

fn has_loader() -> bool {
    // SAFETY: this is the system's loader, whose initialisers do no harm.
    !cfg!(target_os = "linux")
        || unsafe { libloading::Library::new("libOpenCL.so.1") }
            .map(std::mem::forget)
            .is_ok()
}

/// The library that PoCL's `.icd` file names, if that is installed. A removed package leaves the
/// file behind.
pub fn pocl() -> Option<String> {
    let name = fs::read_to_string("/etc/OpenCL/vendors/pocl.icd")
        .ok()?
        .trim()
        .to_owned();
    let multiarch = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    let folders = [&multiarch, "/usr/lib64", "/usr/lib", "/usr/local/lib"];
    folders
        .iter()
        .any(|folder| Path::new(folder).join(&name).is_file())
        .then_some(name)
}

/// Installs what is missing: at once as root, after asking with `sudo`, and else by telling how.
pub fn ensure(needs: &[Need]) -> Result {
    let mut missing: Vec<&Need> = needs.iter().filter(|need| !(need.is_met)()).collect();
    let mut seen = HashSet::new();
    missing.retain(|need| seen.insert(need.what));
    if missing.is_empty() {
        return Ok(());
    }
    let list = |field: fn(&Need) -> &'static str, gap| {
        missing
            .iter()
            .map(|need| field(need))
            .collect::<Vec<_>>()
            .join(gap)
    };
    let what = list(|need| need.what, ", ");
    if !on_path("apt-get") {
        let (fedora, homebrew) = (
            list(|need| need.fedora, " "),
            list(|need| need.homebrew, " "),
        );
        return Err(format!(
            "missing: {what}. Install that, then run this command again.\n  Fedora: sudo dnf install {fedora}\n  \
             macOS: brew install {homebrew}\n  Windows: winget install LLVM.LLVM brings libclang"
        )
        .into());
    }
    let install = format!(
        "apt-get install --yes --no-install-recommends {}",
        list(|need| need.debian, " ")
    );
    let is_root = is_root();
    if !is_root && !confirm(&format!("missing: {what}. Run `sudo {install}`?"))? {
        return Err(
            format!("missing: {what}. Run `sudo {install}`, then this command again").into(),
        );
    }
    say(format!("installing {what}: {install}"));
    let apt = |line: &str| -> Command {
        let mut apt = command(&format!(
            "{}env DEBIAN_FRONTEND=noninteractive {line}",
            if is_root { "" } else { "sudo " }
        ));
        apt.args(["-qq", "-o", "DPkg::Lock::Timeout=300"]);
        apt
    };
    // One broken source fails the update, while the packages may well be available.
    if let Err(error) = run(&mut apt("apt-get update")) {
        say(error);
    }
    capture(&mut apt(&install))?;
    match missing.iter().find(|need| !(need.is_met)()) {
        Some(need) => Err(format!(
            "{} cannot be found, although `{}` is installed",
            need.what, need.debian
        )
        .into()),
        None => Ok(()),
    }
}

/// Downloads a Debian package into the empty folder `scratch`, and returns its files' root in there.
pub fn unpack(name: &str, scratch: &Path) -> Result<PathBuf> {
    let download = || capture(command("apt-get download").arg(name).current_dir(scratch));
    // A new machine has no package lists yet.
    download().or_else(|_| capture(&mut command("apt-get update")).and_then(|_| download()))?;
    let package = fs::read_dir(scratch)?.next();
    let package = package.ok_or("apt-get downloaded nothing")??.path();
    let tree = scratch.join("tree");
    capture(command("dpkg-deb --extract").arg(package).arg(&tree))?;
    Ok(tree)
}

fn confirm(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() || !on_path("sudo") {
        return Ok(false);
    }
    eprint!("xtask: {question} [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
