//! Builds and runs the benchmark.

use opencl_rt_headers::PINNED;

use crate::packages::{self, BOOST, CXX, DRIVER, GCC, LIBCLANG, LOADER};
use crate::shell::{cargo, run};
use crate::{Result, headers};

pub fn bench(args: &[String]) -> Result {
    packages::ensure(&[GCC, CXX, BOOST, LOADER, DRIVER, LIBCLANG])?;
    headers::fetch(PINNED)?;
    run(cargo("run --release --manifest-path tests/bench/Cargo.toml --").args(args))
}
