//! Skipping a test, and the compiler that some tests need.
//!
//! xtask and the two `misuse.rs` include this file, since they must build without this crate.

use std::io::Write;
use std::process::Command;

/// The Rust that CI uses. Messages, lints, formatting and rustdoc's pages are judged only on this.
pub const CI_RUST: &str = "1.95";

/// Says that the test, or the rest of it, is skipped. xtask compares these lines with
/// `tests/expected-skips.txt`.
pub fn skip(why: &str) {
    let test = std::thread::current();
    let line = format!("skipped {}: {why}\n", test.name().unwrap_or("a test"));
    // The harness hides `eprintln!`. A single write keeps a driver's own output out of the line.
    _ = std::io::stderr().write_all(line.as_bytes());
}

/// Whether the compiler that Cargo calls is [`CI_RUST`].
pub fn is_ci_rust() -> bool {
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let version = Command::new(rustc).arg("--version").output();
    let version = version.expect("the tests need rustc").stdout;
    version.starts_with(format!("rustc {CI_RUST}.").as_bytes())
}

/// Whether a check that depends on the compiler's version has to be left out. If so, the skip is reported.
pub fn skips_on_this_rust() -> bool {
    let skips = !is_ci_rust();
    if skips {
        skip("messages, lints and formatting are judged only on the Rust that CI uses");
    }
    skips
}
