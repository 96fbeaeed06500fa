//! Rewrites, or checks, the committed IR and `opencl-rt/sys`.

use std::fs;
use std::path::Path;
use std::process::Command;

use opencl_rt_headers::PINNED;
use opencl_sys_gen::{Dependencies, Generator, HeaderGenerator, Source};

use crate::backup::Backup;
use crate::shell::{capture, cargo, say};
use crate::{Result, headers, packages};

pub const IR: &str = "headers/ir.json";
pub const CRATE: &str = "opencl-rt/sys";

pub fn generate(check: bool) -> Result {
    from_headers(&headers::fetch(PINNED)?, check)
}

pub fn from_headers(folder: &Path, check: bool) -> Result {
    packages::ensure(&[packages::LIBCLANG])?;
    say(format!("parsing the headers in {}", folder.display()));
    let source = Source::open(folder)?;
    let json = source.to_json();
    if !fs::read_to_string(IR).is_ok_and(|committed| committed == json) {
        if check {
            return Err(format!("{IR} is stale; run `cargo xtask generate`").into());
        }
        return with_new_ir(&json);
    }
    let (generator, here) = (Generator::new(source), Dependencies::Path(".".into()));
    let changes = if check {
        generator.check(CRATE, &here)?
    } else {
        generator.generate(CRATE, &here)?
    };
    let (written, removed) = (changes.written(), changes.removed());
    let stale = written.iter().chain(removed).chain(changes.kept());
    let stale: Vec<String> = stale
        .map(|path| format!("\n  {}", Path::new(CRATE).join(path).display()))
        .collect();
    if check && !stale.is_empty() {
        return Err(format!(
            "these files are stale or not generated; run `cargo xtask generate`:{}",
            stale.concat()
        )
        .into());
    }
    match changes.is_empty() {
        true => say(format!("{IR} and {CRATE} are up to date")),
        false => say(format!(
            "{CRATE}: {} files written, {} removed",
            written.len(),
            removed.len()
        )),
    }
    Ok(())
}

/// The generator embeds the IR, and is strict about annotations only for that one. So the crate is
/// written by a generator built with the new IR, and the old IR comes back if that fails.
fn with_new_ir(json: &str) -> Result {
    say(format!(
        "{IR} has changed; rebuilding the generator with it"
    ));
    let backup = Backup::of(&[IR])?;
    backup.restore_on_error(|| {
        fs::write(IR, json)?;
        let generate = format!("generate --out {CRATE} --deps-path .");
        say(capture(&mut generator(&generate))?.trim_end());
        Ok(())
    })
}

/// Rewrites, or checks, the bindings of the made-up vendor's header, which a test includes.
pub fn vendor_header(check: bool) -> Result {
    let file = |name| Path::new("tests/fixtures/acme").join(name);
    let generator = HeaderGenerator::new(file("cl_acme_scan.h"))
        .khronos_headers(headers::fetch(PINNED)?)
        .overlay(file("scan.toml"))
        .overlay(file("scan_guards.rs"));
    let out = file("scan.rs");
    if !check {
        generator.generate(&out)?;
    } else if !generator.check(&out)?.is_empty() {
        return Err(format!("{} is stale; run `cargo xtask generate`", out.display()).into());
    }
    Ok(())
}

/// The generator's command, built from the tree as it is now, with words of `args`.
pub fn generator(args: &str) -> Command {
    cargo(&format!("run --quiet --package opencl-sys-gen -- {args}"))
}
