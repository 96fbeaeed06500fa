//! Other compilers than the installed one: the oldest that the crates support, and one for other targets.

use std::path::PathBuf;
use std::process::Command;

use crate::shell::{cargo_at, command, run, target_folder};
use crate::test::ALL;
use crate::{Result, tools};

/// A release for which conda-forge has the standard libraries of the next three targets.
const CROSS_VERSION: &str = "1.93.1";
const WINDOWS: &str = "x86_64-pc-windows-msvc";
const MACOS: &str = "aarch64-apple-darwin";
const ANDROID_32_BIT: &str = "armv7-linux-androideabi";

/// A Rust from conda-forge.
pub struct Toolchain {
    name: &'static str,
    pub prefix: PathBuf,
}

impl Toolchain {
    /// With the standard library's source, so that Cargo can build it for any target.
    pub fn oldest() -> Result<Self> {
        let version = env!("CARGO_PKG_RUST_VERSION");
        Self::install("oldest-rust", version, &["rust-src".into()])
    }

    fn install(name: &'static str, version: &str, more: &[String]) -> Result<Self> {
        let native = ["rust".into(), "rust-std-x86_64-unknown-linux-gnu".into()];
        let packages = native.iter().chain(more);
        let packages = String::from_iter(packages.map(|name| format!(" {name}={version}")));
        // The packages depend on a C compiler and on libraries that the system has.
        let prefix = tools::conda_once(name, &format!("--no-deps{packages}"))?;
        Ok(Self { name, prefix })
    }

    pub fn cargo(&self, args: &str) -> Command {
        let mut cargo = cargo_at(self.prefix.join("bin/cargo"), args);
        cargo
            .env("RUSTC", self.prefix.join("bin/rustc"))
            .env("CARGO_TARGET_DIR", target_folder().join(self.name))
            .env("CARGO_ENCODED_RUSTFLAGS", "-Dwarnings")
            .env("CARGO_PROFILE_DEV_DEBUG", "0")
            .env("CARGO_INCREMENTAL", "0");
        cargo
    }
}

pub fn check_with_oldest() -> Result {
    run(&mut Toolchain::oldest()?.cargo(&format!("check {ALL} --all-targets")))
}

pub fn check_other_targets() -> Result {
    let libraries = [WINDOWS, MACOS].map(|target| format!("rust-std-{target}"));
    let toolchain = Toolchain::install("cross-rust", CROSS_VERSION, &libraries)?;
    // This one is packaged for Windows only, but a target's library is the same on every host.
    let package = format!("--no-deps --platform win-64 rust-std-{ANDROID_32_BIT}={CROSS_VERSION}");
    let android = tools::conda_once("android-std", &package)?.join("Library/lib/rustlib");
    let place = toolchain.prefix.join("lib/rustlib");
    run(command("ln --symbolic --force").args([android.join(ANDROID_32_BIT), place]))?;

    let check = "check --locked --all-features -p opencl-rt -p opencl-rt-sys --target";
    // The generator has no code for one system, so one that is no Unix is enough for it.
    run(&mut toolchain.cargo(&format!("{check} {WINDOWS} -p opencl-sys-gen")))?;
    run(&mut toolchain.cargo(&format!("{check} {MACOS} --target {ANDROID_32_BIT}")))
}
