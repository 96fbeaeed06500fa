//! The program cache: a build's way into it, and out of it. Any trouble with it ends in an ordinary
//! build.

mod dir;
mod entry;
mod key;

pub(crate) use dir::CacheDir;
use entry::Entry;

use crate::build::{
    Built, Compiler, Frame, Output, Parts, Recipe, Request, Signatures, Unit, query_binaries,
};
use crate::build::{ptx, run_compiler};
use crate::error::Result;
use crate::timeline::exit;

/// Builds a program and describes its kernels. If only the describing fails, so will the call that
/// takes the kernel in question, and the other kernels may work.
pub(crate) type Make<'a> =
    &'a (dyn Fn(&mut Recipe<'_>) -> Result<(Output, Result<Signatures>)> + Sync);

pub(crate) fn build(
    compiler: Compiler<'_>,
    cache: Option<&CacheDir>,
    request: Request,
) -> Result<Built> {
    load_or_make(compiler, cache, request, "", &|recipe| {
        let output = recipe.build(Frame::default())?;
        let signatures = recipe.describe(&output.raw);
        Ok((output, signatures))
    })
}

/// `make_key` is all that the outcome of `make` depends on, apart from the request.
pub(crate) fn load_or_make(
    compiler: Compiler<'_>,
    cache: Option<&CacheDir>,
    request: Request,
    make_key: &str,
    make: Make<'_>,
) -> Result<Built> {
    let span = compiler.trace("build", request.name());
    let mut unit = Unit::new(compiler.call, request)?;
    unit.separate_variables(compiler);
    let unit = &unit;
    let mut recipe = Recipe::new(compiler, Parts::Unit(unit));
    // An error here, or in storing, is the reason why the unit is not cached.
    let slot = match cache {
        Some(cache) => key::key(compiler, unit, make_key).map(|key| (cache, key)),
        None => Err("the cache is switched off, or the user has no cache folder".into()),
    };
    let found = slot.as_ref().ok().and_then(|(cache, key)| cache.load(key));
    let mut built = match found.and_then(|entry| revive(compiler, unit, &mut recipe, entry)) {
        Some(built) => built,
        None => run_compiler(compiler.driver, || -> Result<_> {
            let (mut output, signatures) = make(&mut recipe)?;
            let binaries = ptx::mend(compiler, unit, &mut output.raw)?;
            let signatures = signatures.map_err(|error| error.to_string());
            let may_have_large_arrays = unit.may_have_large_arrays(compiler);
            let stored = slot.and_then(|(cache, key)| {
                let signatures = signatures.clone()?;
                // The build may have shown that the compiler reads a file.
                unit.whole_source()?;
                cache.prepare()?;
                let entry = Entry {
                    log: output.log.clone(),
                    binaries: match keeps_binaries(compiler, unit, &signatures) {
                        true => whole_binaries(compiler, &output, binaries)?,
                        false => Vec::new(),
                    },
                    signatures,
                    frame: recipe.frame,
                    may_have_large_arrays,
                };
                cache.store(&key, &entry)
            });
            let miss = (stored.err())
                .unwrap_or("it was not in the cache yet, and has now been stored".into());
            let mut built = Built::new(output, signatures.ok(), Some(miss));
            built.may_have_large_arrays = may_have_large_arrays;
            Ok(built)
        })?,
    };
    built.ignores_groups = !unit.may_tell_groups();
    if let Some(mut span) = span {
        span.label.value("cached", &built.cache_miss.is_none());
        if let Some(reason) = &built.cache_miss {
            span.label.text("why_not_cached", reason);
        }
    }
    Ok(built)
}

/// The program that an entry stands for.
fn revive(
    compiler: Compiler<'_>,
    unit: &Unit,
    recipe: &mut Recipe<'_>,
    entry: Entry,
) -> Option<Built> {
    let raw = if entry.binaries.is_empty() {
        run_compiler(compiler.driver, || recipe.build(entry.frame)).map(|output| output.raw)
    } else {
        // Options such as `-cl-std` and `-cl-denorms-are-zero` still act on some drivers' binaries.
        let options = unit.options.for_driver(compiler);
        // SAFETY: this driver made them for these devices, and the checksum shows them whole.
        let build = || unsafe { compiler.build_binaries(&entry.binaries, &options) };
        exit::cover_build(compiler.driver, build)
    };
    let (raw, log) = (raw.ok()?, entry.log);
    let mut built = Built::new(Output { raw, log }, Some(entry.signatures), None);
    built.may_have_large_arrays = entry.may_have_large_arrays;
    Some(built)
}

fn keeps_binaries(compiler: Compiler<'_>, unit: &Unit, signatures: &Signatures) -> bool {
    let policy = compiler.policy();
    signatures.len() <= policy.max_kernels_in_binary
        && (policy.keeps_binaries_with_variables || !unit.may_have_variables())
}

/// The driver is asked only if they are not `known`.
fn whole_binaries(
    compiler: Compiler<'_>,
    output: &Output,
    known: Option<Vec<Vec<u8>>>,
) -> Result<Vec<Vec<u8>>, String> {
    match known.map_or_else(|| query_binaries(compiler.driver, &output.raw), Ok) {
        Ok(binaries) if binaries.iter().any(Vec::is_empty) => {
            Err("the driver gives no binary for it".into())
        }
        binaries => binaries.map_err(|error| error.to_string()),
    }
}
