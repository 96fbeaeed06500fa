//! The oldest Rust that the crates support, which also builds them for other targets.

use std::path::PathBuf;
use std::process::Command;

use crate::shell::{cargo_at, run, target_folder};
use crate::test::ALL;
use crate::{Result, tools};

const VERSION: &str = env!("CARGO_PKG_RUST_VERSION");

/// Systems that people develop on, so the generator is checked for them too.
const DESKTOPS: [&str; 2] = ["aarch64-apple-darwin", "i686-pc-windows-msvc"];
/// Android, and a Unix with 32 bits, in one.
const ANDROID: &str = "armv7-linux-androideabi";

pub struct Toolchain(PathBuf);

impl Toolchain {
    pub fn install() -> Result<Self> {
        // The toolchain's dependencies are a C compiler and libraries that the system has.
        let packages = ["rust", "rust-std-x86_64-unknown-linux-gnu", "rust-src"];
        let packages = packages.map(|name| format!("{name}={VERSION}")).join(" ");
        tools::conda_once("oldest-rust", &format!("--no-deps {packages}")).map(Self)
    }

    /// Checks every crate, test and example for this system.
    pub fn check(&self) -> Result {
        run(&mut self.cargo("native", &format!("check {ALL} --all-targets")))
    }

    pub fn check_other_targets(&self) -> Result {
        let check = |targets: &[&str], packages: &str| {
            let mut check = self.cross(&format!("check --locked --all-features {packages}"));
            run(check.args(targets.iter().flat_map(|target| ["--target", target])))
        };
        let runtime = "--package opencl-rt --package opencl-rt-sys";
        check(&DESKTOPS, &format!("{runtime} --package opencl-sys-gen"))?;
        check(&[ANDROID], runtime)
    }

    /// A Cargo for any target. Cargo builds the standard library too, which conda-forge has for few.
    pub fn cross(&self, args: &str) -> Command {
        let mut cargo = self.cargo("cross", args);
        cargo.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1");
        cargo
    }

    /// Where the compiler looks for the start-up code of `target`.
    pub fn libraries(&self, target: &str) -> PathBuf {
        self.0.join("lib/rustlib").join(target).join("lib")
    }

    fn cargo(&self, folder: &str, args: &str) -> Command {
        let mut cargo = cargo_at(self.0.join("bin/cargo"), args);
        let target = target_folder().join("oldest-rust").join(folder);
        cargo
            .env("RUSTC", self.0.join("bin/rustc"))
            .env("CARGO_TARGET_DIR", target)
            .env("CARGO_ENCODED_RUSTFLAGS", "-Dwarnings")
            .env("CARGO_PROFILE_DEV_DEBUG", "0")
            .env("CARGO_INCREMENTAL", "0");
        cargo
    }
}
