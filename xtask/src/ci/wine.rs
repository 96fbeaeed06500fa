//! The runtime's tests as a Windows program. Wine passes its OpenCL calls to the system's PoCL.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::toolchain::Toolchain;
use super::{ANY_DRIVER, SAME_COMPILER, isolated};
use crate::drivers::Driver;
use crate::shell::{self, capture, command};
use crate::test::cargo_test;
use crate::{Result, packages, skips};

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

pub fn run() -> Result {
    let toolchain = Toolchain::oldest()?;
    // The linker is given these two, which Cargo does not build. Only 32-bit x86 has code in them.
    let libraries = toolchain.prefix.join(format!("lib/rustlib/{TARGET}/lib"));
    fs::create_dir_all(&libraries)?;
    for object in ["rsbegin.o", "rsend.o"] {
        capture(gcc("-c -xc /dev/null -o").arg(libraries.join(object)))?;
    }
    // conda-forge has no standard library for the target, so Cargo builds one.
    let mut tests = toolchain.cargo(&format!(
        "test -Zbuild-std --target {TARGET} --profile dev --locked --all-features \
         --package opencl-rt --lib --test devices"
    ));
    tests.env("RUSTC_BOOTSTRAP", "1");
    tests.args(["--no-fail-fast", &isolated::runner("")?, "--"]);
    tests.args(SAME_COMPILER.split(' ').chain(ANY_DRIVER.split(' ')));
    let driver = Driver::alone("wine", "portable", &packages::pocl()?)?;
    skips::check_all(&driver, &cargo_test(tests, &driver)?)
}

/// Runs a program in a new Windows, since Wine's servers are ended before they save theirs.
pub fn run_program(program: &Path, args: &[String]) -> Result {
    let (home, temp) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (source, windows) = (home.path().join("random.c"), home.path().join("prefix"));
    fs::write(&source, RANDOM_DLL)?;
    capture(gcc("-shared -o").args([program.with_file_name("bcryptprimitives.dll"), source]))?;
    let wine = |program: &Path| {
        let mut wine = Command::new(WINE);
        wine.env("WINEPREFIX", &windows).env("WINEDEBUG", "-all");
        // PoCL's usual cache has most of these kernels from `cargo xtask test`.
        wine.env_remove("POCL_CACHE_DIR");
        // Else Wine would offer to install .NET and a browser, and wait in a debugger on a crash.
        wine.env("WINEDLLOVERRIDES", "mscoree,mshtml,winedbg.exe=");
        wine.arg(program);
        wine
    };

    // The temporary folder of Windows needs a name that PoCL's compiler, which is a Linux library,
    // can open too. `//tmp/a` is a network share to the one, and `/tmp/a` to the other.
    let share = format!("/{}", temp.path().display()).replace('/', "\\");
    let variable = ["add", r"HKCU\Environment", "/f", "/v", "TMP", "/d", &share];
    // The first command also installs Windows.
    shell::run(wine("reg".as_ref()).args(variable))?;
    capture(command("ln --symbolic /").arg(windows.join("dosdevices/unc")))?;
    shell::run(wine(program).args(args))
}
