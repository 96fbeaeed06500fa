//! Installs missing system packages.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;
use crate::shell::{capture, command, is_root, on_path, run, say};

/// Something that a command needs: its Debian packages, and how to tell that it is there. That test is
/// given the packages, whose name is often that of the program too.
pub struct Need(&'static str, fn(&str) -> bool);

/// With the `clang` program, whose headers kernels need.
pub const LIBCLANG: Need = Need("libclang1 clang", |_| has_libclang() && has_clang());
pub const LOADER: Need = Need("ocl-icd-libopencl1", |_| has_loader());
pub const POCL: Need = Need("pocl-opencl-icd", |_| pocl().is_ok());
/// Other systems bring a driver of their own, which is enough for the demo.
pub const DRIVER: Need = Need(POCL.0, |_| !IS_LINUX || pocl().is_ok());
pub const OCLGRIND: Need = Need("oclgrind", on_path);
pub const CLINFO: Need = Need("clinfo", on_path);
pub const HEADERS: Need = Need("opencl-c-headers", |_| has_header("CL/cl.h"));
pub const CLBLAST: Need = Need("libclblast-dev", |_| has_header("clblast_c.h"));
pub const CLFFT: Need = Need("libclfft-dev", |_| has_header("clFFT.h"));
pub const GCC: Need = Need("gcc", on_path);
pub const CXX: Need = Need("g++", |_| on_path("c++"));
pub const BOOST: Need = Need("libboost-dev", |_| has_header("boost/compute.hpp"));
pub const GIT: Need = Need("git", on_path);
pub const PIP: Need = Need("python3-pip", |_| has_pip());
pub const NAMESPACES: Need = Need("iproute2 util-linux", are_installed);
pub const WINE: Need = Need("wine64 gcc-mingw-w64-x86-64-win32", are_installed);
/// What Debian 12's `mesa-opencl-icd` depends on, and the headers that it reads when it compiles.
pub const MESA_LIBRARIES: Need = Need(
    "libclang-common-15-dev libclang-cpp15 libclc-15 libdrm-amdgpu1 libdrm-nouveau2 \
     libdrm-radeon1 libelf1 libexpat1 libllvmspirvlib15 libsensors5",
    are_installed,
);

/// What the demo needs on the systems on which xtask installs nothing.
const ELSEWHERE: &str = "Fedora: sudo dnf install clang ocl-icd pocl
  macOS: brew install llvm
  Windows: winget install LLVM.LLVM";
const IS_LINUX: bool = cfg!(target_os = "linux");

fn has_header(name: &str) -> bool {
    let includes = ["/usr/include", "/usr/local/include"].map(Path::new);
    includes.iter().any(|folder| folder.join(name).exists())
}

fn has_pip() -> bool {
    capture(&mut command("python3 -m pip --version")).is_ok()
}

/// Whether these Debian packages are all installed. For what runs only on Debian.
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

/// The generator says what is wrong if the version is not libclang's.
fn has_clang() -> bool {
    let has_numbered = (14..100).any(|version| on_path(&format!("clang-{version}")));
    env::var_os("CLANG_PATH").is_some() || on_path("clang") || has_numbered
}

fn has_loader() -> bool {
    // SAFETY: this is the system's loader, whose initialisers do no harm.
    let open = || unsafe { libloading::Library::new("libOpenCL.so.1") };
    !IS_LINUX || open().map(std::mem::forget).is_ok()
}

/// The library that PoCL's `.icd` file names. A removed package leaves the file behind.
pub fn pocl() -> Result<PathBuf> {
    library(fs::read_to_string("/etc/OpenCL/vendors/pocl.icd")?.trim())
}

/// The path of a driver's library, where Linux distributions put it.
pub fn library(name: &str) -> Result<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let folders = [&multiarch, "lib/oclgrind", "lib64", "lib", "local/lib"];
    let paths = folders.map(|folder| Path::new("/usr").join(folder).join(name));
    let found = paths.into_iter().find(|path| path.is_file());
    Ok(found.ok_or(format!("{name} cannot be found"))?)
}

/// Installs what is missing: at once as root, after asking with `sudo`, and else by telling how.
pub fn ensure(needs: &[Need]) -> Result {
    let missing = || {
        let unmet = needs
            .iter()
            .filter(|Need(packages, is_met)| !is_met(packages));
        Vec::from_iter(unmet.map(|need| need.0)).join(" ")
    };
    let packages = missing();
    if packages.is_empty() {
        return Ok(());
    }
    if !on_path("apt-get") {
        return Err(format!(
            "install what Debian calls {packages}, then run this command again. The demo needs:\n  \
             {ELSEWHERE}"
        )
        .into());
    }
    let install = format!("apt-get install --yes --no-install-recommends {packages}");
    let is_root = is_root();
    if !is_root && !confirm(&format!("packages are missing. Run `sudo {install}`?"))? {
        return Err(format!("packages are missing. Run `sudo {install}`, then this again").into());
    }
    say(format!("installing: {install}"));
    let sudo = if is_root { "" } else { "sudo " };
    let apt = |line: &str| -> Command {
        let mut apt = command(&format!("{sudo}env DEBIAN_FRONTEND=noninteractive {line}"));
        apt.args(["-qq", "-o", "DPkg::Lock::Timeout=300"]);
        apt
    };
    // One broken source fails the update, while the packages may well be available.
    if let Err(error) = run(&mut apt("apt-get update")) {
        say(error);
    }
    capture(&mut apt(&install))?;
    match missing().as_str() {
        "" => Ok(()),
        still => Err(format!("the files of {still} cannot be found, although installed").into()),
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
