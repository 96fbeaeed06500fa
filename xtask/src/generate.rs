//! Rewrites, or checks, the committed files that the generator writes.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use opencl_rt_headers::PINNED;

use crate::backup::restore_on_error;
use crate::shell::{capture, cargo, run, say};
use crate::{Result, headers, packages};

pub const IR: &str = "headers/ir.json";
pub const CRATE: &str = "opencl-rt/sys";

const TYPED: &str = "opencl-rt/tests/devices/typed";
const EXAMPLES: &str = "opencl-rt/examples";
const ACME: &str = "tests/fixtures/acme";

/// `cargo xtask generate`.
pub fn command(check: bool) -> Result {
    packages::ensure(&[packages::LIBCLANG])?;
    let pinned = headers::fetch(PINNED)?;
    build_generator()?;
    files(Some(&pinned), check)
}

pub fn build_generator() -> Result {
    say("building the generator");
    run(&mut cargo("build --quiet --package opencl-sys-gen"))
}

/// The generator's command, with words of `args`. A build must have put it beside xtask's.
pub fn generator(args: &str) -> Result<Command> {
    let name = format!("opencl-sys-gen{}", env::consts::EXE_SUFFIX);
    let mut generator = Command::new(env::current_exe()?.with_file_name(name));
    generator.args(args.split_whitespace());
    Ok(generator)
}

/// Without the `pinned` headers, the committed IR and the system's headers take their place.
pub fn files(pinned: Option<&Path>, check: bool) -> Result {
    match pinned {
        Some(folder) => ir(folder, check)?,
        None => say(format!(
            "taking {IR} as it is. `cargo xtask generate --check` fetches the pinned headers, and \
             compares it with them"
        )),
    }
    let kernels = |stem: &str| generator(&format!("kernels {stem}.cl --out {stem}.rs"));
    let mut shapes = kernels(&format!("{TYPED}/shapes"))?;
    shapes.arg(format!("-I{TYPED}/include"));
    shapes.args(["-DTILE=4", "-DSCALE(x)=(x * 10)"]);
    let mut constants = kernels(&format!("{TYPED}/constants"))?;
    constants.args(["--const=TILE=2", "--const=SCALE=0.5f", "--const=OFFSET=-1l"]);
    let example = |folder: &str, args: &str| -> Result<Command> {
        let mut command = generator(&format!("kernels {args}"))?;
        command.current_dir(format!("{EXAMPLES}/{folder}"));
        Ok(command)
    };
    let mut vendor = generator(&format!(
        "extend {ACME}/cl_acme_scan.h --overlay {ACME}/scan.toml --overlay {ACME}/scan_guards.rs \
         --out {ACME}/scan.rs"
    ))?;
    if let Some(folder) = pinned {
        vendor.arg("--headers").arg(folder);
    }
    for mut command in [
        bindings()?,
        example("async_sum", "gpu.cl --out gpu.rs")?,
        example("blur", "gpu.cl --out gpu.rs")?,
        example("conjugate_gradients", "gpu.cl -DT=float --out float.rs")?,
        example("conjugate_gradients", "gpu.cl -DT=double --out double.rs")?,
        example("matrix_product", "gpu.cl --const TILE=4u --out gpu.rs")?,
        example("nbody", "nbody.cl --out nbody.rs")?,
        example("pipeline", "gpu.cl --out gpu.rs")?,
        example("reduction", "gpu.cl --out gpu.rs")?,
        example("sales", "gpu.cl --out gpu.rs")?,
        example("saxpy", "saxpy.cl --out saxpy.rs")?,
        example("several_devices", "gpu.cl --out gpu.rs")?,
        example("stencil", "sum.cl mean.cl --const TILE=4u --out gpu.rs")?,
        kernels("tests/bench/src/stack/weigh")?,
        kernels("tests/bench/src/work/common")?,
        kernels(&format!("{TYPED}/checks"))?,
        kernels(&format!("{TYPED}/newer"))?,
        kernels(&format!("{TYPED}/optimised"))?,
        kernels(&format!("{TYPED}/words"))?,
        shapes,
        constants,
        vendor,
    ] {
        run(command.args(check.then_some("--check"))).map_err(|error| match check {
            true => format!("{error}\nIf a file is out of date, run `cargo xtask generate`").into(),
            false => error,
        })?;
    }
    Ok(())
}

/// The command that writes the crate. Standard output is left to xtask.
pub fn bindings() -> Result<Command> {
    let mut command = generator(&format!("generate --out {CRATE} --deps-path ."))?;
    command.stdout(std::io::stderr());
    Ok(command)
}

/// The generator embeds the IR, and is strict about annotations only for that one. So a new IR is
/// followed by a new generator, which writes the crate. The old IR comes back if that fails.
pub fn ir(headers: &Path, check: bool) -> Result {
    say(format!("parsing the headers in {}", headers.display()));
    let json = capture(generator("ir --headers")?.arg(headers))?;
    if fs::read_to_string(IR).is_ok_and(|committed| committed == json) {
        return Ok(());
    }
    if check {
        return Err(format!("{IR} is out of date; run `cargo xtask generate`").into());
    }
    say(format!("{IR} has changed"));
    restore_on_error(&[IR], |_| {
        fs::write(IR, json)?;
        build_generator()?;
        run(&mut bindings()?)
    })
}
