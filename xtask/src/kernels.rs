//! The kernels that the examples and the tests use.

use std::fs;
use std::path::Path;

use opencl_sys_gen::KernelGenerator;

use crate::shell::{on_path, say, scratch_beside};
use crate::{Result, packages, tools};

const FIXTURES: &str = "opencl-rt/tests/devices/typed";

/// Rewrites, or checks, the Rust file beside each of the project's own `.cl` files.
pub fn generate(check: bool) -> Result {
    let plain: fn(KernelGenerator) -> KernelGenerator = |own| own;
    let files = [
        ("opencl-rt/examples/saxpy/saxpy.cl".into(), plain),
        ("opencl-rt/examples/nbody/nbody.cl".into(), plain),
        (format!("{FIXTURES}/newer.cl"), plain),
        (format!("{FIXTURES}/words.cl"), plain),
        (format!("{FIXTURES}/shapes.cl"), |own| {
            own.include_dir(format!("{FIXTURES}/include"))
                .define("TILE", 4)
                .define("SCALE(x)", "(x * 10)")
        }),
    ];
    for (source, configure) in files {
        let generator = configure(KernelGenerator::new(&source));
        let out = Path::new(&source).with_extension("rs");
        if !check {
            generator.generate(&out)?;
        } else if !generator.check(&out)?.is_empty() {
            return Err(format!("{} is stale; run `cargo xtask generate`", out.display()).into());
        }
    }
    say("the Rust of the examples' and the tests' kernels is up to date");
    Ok(())
}

/// Unpacks the kernels of Debian's darktable. They are under the GPL, so they stay in `target`.
pub fn fetch_darktable() -> Result {
    let home = tools::folder()?.join("darktable");
    if !on_path("apt-get") {
        say("skipped: darktable's kernels, which come from Debian");
    } else if !home.exists() {
        say("fetching darktable's kernels from Debian");
        let scratch = scratch_beside(&home)?;
        let tree = packages::unpack("darktable", scratch.path())?;
        fs::rename(tree.join("usr/share/darktable/kernels"), home)?;
    }
    Ok(())
}
