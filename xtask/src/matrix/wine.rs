//! The device tests as a Windows program. Wine passes its OpenCL calls to the system's PoCL.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::oldest_rust::Toolchain;
use super::{Part, namespaces};
use crate::shell::{capture, command, target_folder};
use crate::test_programs::{self, Results, TestProgram};
use crate::{Result, drivers};

const TARGET: &str = "x86_64-pc-windows-gnu";
const WINE: &str = "/usr/lib/wine/wine64";

/// Rust's standard library needs this function of Windows 10, and Wine 8 lacks its DLL.
const RANDOM_DLL: &str = "\
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return RtlGenRandom(data, size); }
";

fn gcc(args: &str) -> Command {
    command(&format!("x86_64-w64-mingw32-gcc {args}"))
}

fn home() -> Result<PathBuf> {
    Ok(std::path::absolute(target_folder().join("wine"))?)
}

pub fn run() -> Result {
    // A build may need the network, so it comes before the namespaces.
    build()?;
    // Wine's servers are ended before they save their Windows, so each run needs a new one.
    _ = fs::remove_dir_all(home()?);
    let outcome = namespaces::run(Part::Wine);
    _ = fs::remove_dir_all(home()?);
    outcome
}

fn build() -> Result<Vec<TestProgram>> {
    let toolchain = Toolchain::install()?;
    // The linker is given these two, which Cargo does not build. Only 32-bit x86 has code in them.
    let libraries = toolchain.libraries(TARGET);
    fs::create_dir_all(&libraries)?;
    for object in ["rsbegin.o", "rsend.o"] {
        capture(gcc("-c -xc /dev/null -o").arg(libraries.join(object)))?;
    }
    test_programs::build(&mut toolchain.cross(&format!(
        "test --locked --all-features --package opencl-rt --lib --test devices --target {TARGET}"
    )))
}

pub fn run_isolated() -> Result {
    let programs = build()?;
    let home = home()?;
    let (windows, folder) = (home.join("prefix"), home.join("work"));
    fs::create_dir_all(&folder)?;
    link_drives(&windows, &folder)?;
    let (source, dll) = (home.join("random.c"), "bcryptprimitives.dll");
    fs::write(&source, RANDOM_DLL)?;
    capture(gcc("-shared -o").args([programs[0].path.with_file_name(dll), source]))?;

    let mut driver = drivers::behind_wine()?;
    driver.check()?;
    driver.set("WINEPREFIX", windows);
    driver.set("WINEDEBUG", "-all");
    // Without these it would offer to install .NET and a browser, and wait in a debugger on a crash.
    driver.set("WINEDLLOVERRIDES", "mscoree,mshtml,winedbg.exe=");
    driver.launcher = Some(WINE.into());
    driver.folder = Some(folder);
    let mut results = Results::default();
    results.run_device_tests(&programs, &driver);
    results.verdict()
}

/// PoCL's compiler is a Linux library, for which `C:/a.h` is a path below the working folder.
fn link_drives(windows: &Path, folder: &Path) -> Result {
    for (drive, root) in [("C:", &*windows.join("drive_c")), ("Z:", Path::new("/"))] {
        capture(command("ln --symbolic").arg(root).arg(folder.join(drive)))?;
    }
    Ok(())
}
