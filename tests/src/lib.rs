//! What the tests across crates share: the cached headers, and ways to build and run outside code.
//!
//! `cargo xtask setup` provides all that these helpers look for.

mod files;
mod headers;
mod imports;
pub mod layer;
#[cfg(doctest)]
mod manual;
mod project;
pub mod rig;
mod skip;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use files::{copy_tree, edit, read_tree, write};
pub use headers::{
    debian_headers, future_headers, headers, old_headers, pinned_headers, system_headers,
};
pub use imports::Imports;
pub use project::{
    Project, assert_no_lints, built_in_workspace, cargo, nested_target, seed, with_libclang,
};
pub use skip::{CI_RUST, is_ci_rust, skip, skips_on_this_rust};

/// The checkout.
pub fn root() -> &'static Path {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    tests
        .parent()
        .expect("this crate is a folder of the checkout")
}

/// A file in `tests/fixtures`.
pub fn fixture(name: &str) -> PathBuf {
    root().join("tests/fixtures").join(name)
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    outcome(command, true).0
}

/// Runs a command that must exit with an error and no panic, and returns its standard error.
#[track_caller]
pub fn fail(command: &mut Command) -> String {
    outcome(command, false).1
}

#[track_caller]
fn outcome(command: &mut Command, success: bool) -> (String, String) {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let failed_cleanly =
        output.status.code().is_some_and(|code| code != 0) && !stderr.contains("panicked at");
    let as_expected = if success {
        output.status.success()
    } else {
        failed_cleanly
    };
    let start = |text: &str| text.chars().take(8000).collect::<String>();
    assert!(
        as_expected,
        "{command:?}: {}\n{}\n{}",
        output.status,
        start(&stdout),
        start(&stderr)
    );
    (stdout, stderr)
}

/// Asserts that `text` holds each of `parts`.
#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
