//! The checks whose verdict changes with the version of Rust.

use crate::Result;
use crate::ci_rust::{CI_RUST, is_ci_rust};
use crate::shell::{self, cargo, say};
use crate::test::ALL;

/// A package outside the workspace, since it depends on the crates that it is compared with.
const BENCH: &str = "--manifest-path tests/bench/Cargo.toml";
/// Two more, since each needs its library to build. The tests that build them run clippy on them.
const CLBLAST_EXAMPLE: &str = "--manifest-path opencl-rt/examples/clblast/Cargo.toml";
const CLFFT_EXAMPLE: &str = "--manifest-path opencl-rt/examples/clfft/Cargo.toml";

pub fn run() -> Result {
    if !is_ci_rust() {
        say(format!(
            "left out: rustfmt, clippy and rustdoc, which are judged only on CI's Rust {CI_RUST}"
        ));
        return shell::run(&mut cargo(&format!("check {ALL} --all-targets")));
    }
    for args in [
        "fmt --all --check".into(),
        format!("fmt {CLBLAST_EXAMPLE} --check"),
        format!("fmt {CLFFT_EXAMPLE} --check"),
        format!("fmt {BENCH} --check"),
        format!("clippy {ALL} --all-targets -- -D warnings"),
        format!("clippy {BENCH} --target-dir target --all-targets -- -D warnings"),
        format!("doc {ALL} --no-deps --lib"),
    ] {
        shell::run(cargo(&args).env("RUSTDOCFLAGS", "-D warnings"))?;
    }
    Ok(())
}
