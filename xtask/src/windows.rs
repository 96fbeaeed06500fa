//! Provides Rust's standard library for Windows, so that the tests can `cargo check` for it.

use std::fs;
use std::path::Path;

use crate::shell::{capture, command, on_path, say, scratch_beside};
use crate::{Result, tools};

const TARGET: &str = "x86_64-pc-windows-msvc";

/// The tests use the toolchain's own copy, or else the one in `target/tools/windows-<version>`.
pub fn set_up() -> Result {
    let own = capture(&mut command(&format!(
        "rustc --print target-libdir --target {TARGET}"
    )))?;
    let version = capture(&mut command("rustc --version"))?;
    let version = version.split(' ').nth(1).unwrap_or_default();
    let sysroot = tools::folder()?.join(format!("windows-{version}"));
    if Path::new(own.trim()).is_dir() || sysroot.is_dir() {
        return Ok(());
    }
    say(format!("fetching Rust's standard library for {TARGET}"));
    let mut fetched = from_conda_forge(version, &sysroot);
    if fetched.is_err() && on_path("rustup") {
        fetched = capture(&mut command(&format!("rustup target add {TARGET}"))).map(drop);
    }
    fetched.map_err(|error| {
        format!("{error}\nThe tests need Rust {version}'s standard library for {TARGET}").into()
    })
}

fn from_conda_forge(version: &str, sysroot: &Path) -> Result {
    let scratch = scratch_beside(sysroot)?;
    let prefix = scratch.path().join("prefix");
    tools::conda(&format!("--no-deps rust-std-{TARGET}={version}"), &prefix)?;
    Ok(fs::rename(prefix, sysroot)?)
}
