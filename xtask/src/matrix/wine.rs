//! The device tests as a Windows program. Wine passes its OpenCL calls to the system's PoCL.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::oldest_rust::Toolchain;
use super::{Part, namespaces};
use crate::Result;
use crate::drivers::{self, Driver};
use crate::process::Process;
use crate::shell::{capture, command, target_folder};
use crate::test_programs::{self, Results, TestProgram};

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
    // Wine's servers are ended before they save their Windows, so each run needs a new one.
    _ = fs::remove_dir_all(home()?);
    let outcome = namespaces::run(Part::Wine);
    _ = fs::remove_dir_all(home()?);
    outcome
}

/// This may need the network, so it must be called once before [`run`] enters the namespaces.
pub fn build() -> Result<Vec<TestProgram>> {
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
    fs::create_dir_all(&home)?;
    let windows = home.join("prefix");
    let (source, dll) = (home.join("random.c"), "bcryptprimitives.dll");
    fs::write(&source, RANDOM_DLL)?;
    capture(gcc("-shared -o").args([programs[0].path.with_file_name(dll), source]))?;

    let mut driver = drivers::behind_wine()?;
    driver.check()?;
    driver.set("WINEPREFIX", &windows);
    // A cached log would name the temporary folder of an earlier run.
    driver.set("POCL_CACHE_DIR", home.join("kernel-cache"));
    driver.set("WINEDEBUG", "-all");
    // Without these it would offer to install .NET and a browser, and wait in a debugger on a crash.
    driver.set("WINEDLLOVERRIDES", "mscoree,mshtml,winedbg.exe=");
    driver.launcher = Some(WINE.into());
    let temp = tempfile::tempdir()?;
    share_as_temp(temp.path(), &driver, &windows)?;
    let mut results = Results::default();
    results.run_device_tests(&programs, &driver);
    results.verdict()
}

/// Makes `folder` the temporary folder of Windows, under a name that PoCL's compiler, which is a
/// Linux library, can open too. `//tmp/a` is a network share to the one, and `/tmp/a` to the other.
fn share_as_temp(folder: &Path, driver: &Driver, windows: &Path) -> Result {
    let share = format!("/{}", folder.display()).replace('/', "\\");
    let mut set = driver.command("reg".as_ref(), folder);
    set.args(["add", r"HKCU\Environment", "/f", "/v", "TMP", "/d", &share]);
    // This first command also installs Windows.
    let mut process = Process::start(&mut set)?;
    if let Err(error) = process.wait(Duration::from_secs(300)) {
        return Err(format!("Wine's set-up {error}:\n{}", process.end()?.stderr).into());
    }
    capture(command("ln --symbolic /").arg(windows.join("dosdevices/unc"))).map(drop)
}
