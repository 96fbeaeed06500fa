//! From a `.cl` file through the generator and rustc to a driver, in projects outside the checkout.

mod edits;
mod public;
mod random_barriers;
mod random_kernel;
mod random_launches;
mod random_structs;

use std::fs;
use std::process::Command;

use opencl_rt_tests::{Project, root, succeed};

struct Random(u64);

impl Random {
    /// Starts from `SEED`, if that is set.
    fn new() -> Self {
        Self(std::env::var("SEED").map_or(27, |seed| seed.parse().unwrap()))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

/// The manifest's line for a crate of the checkout.
fn dependency(name: &str) -> String {
    format!("{name} = {{ path = {:?} }}\n", root().join(name))
}

/// Builds a project's programs, which must give rustc, clippy and rustfmt nothing to say.
fn build_cleanly(project: &Project) {
    project.assert_formatted();
    project.assert_no_lints();
    succeed(&mut project.cargo("build"));
}

/// A built program, on the driver with this name. Without the cache, PoCL makes no code.
fn on_driver(project: &Project, name: &str, driver: &str) -> Command {
    let (vendors, device) = match driver {
        "pocl-7" => ("pocl-7/lib/libpocl.so.2", "portable"),
        _ => ("vendors", driver),
    };
    let mut command = project.built(name);
    command
        // PoCL's compiler leaves files there when it fails.
        .current_dir(project.path())
        .env("OCL_ICD_VENDORS", root().join("target/tools").join(vendors))
        .env("OPENCL_RT_DEVICE", device)
        .env("OPENCL_RT_FAST_PATHS", "-cache");
    command
}

/// Those of these drivers that `cargo xtask ci projects` has installed. Two are for x86-64 only.
fn drivers(names: &[&'static str]) -> impl Iterator<Item = &'static str> {
    (names.iter().copied())
        .filter(|name| !["intel", "pocl-7"].contains(name) || cfg!(target_arch = "x86_64"))
}

#[test]
fn the_readme_starts_with_the_program_of_the_demo() {
    let read = |path: &str| fs::read_to_string(root().join(path)).unwrap();
    let (readme, main) = (read("README.md"), read("opencl-rt/examples/saxpy/main.rs"));
    let first = |fence| {
        readme
            .split(fence)
            .nth(1)
            .unwrap()
            .split_once('\n')
            .unwrap()
            .1
            .split("```")
            .next()
            .unwrap()
    };
    assert_eq!(first("```c"), read("opencl-rt/examples/saxpy/saxpy.cl"));
    assert_eq!(first("```rust"), main.split_once("\n\n").unwrap().1);
    assert!(!main.contains("unsafe"));
}
