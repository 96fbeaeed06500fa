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
    let slot = Slot::new(compiler, cache, unit, make_key);
    let mut built = match slot.as_ref().ok().and_then(|slot| slot.load(&mut recipe)) {
        Some(built) => built,
        None => run_compiler(compiler.driver, || -> Result<_> {
            let (output, signatures) = make(&mut recipe)?;
            let output = ptx::mend(compiler, unit, output)?;
            let signatures = signatures.map_err(|error| error.to_string());
            let has_arrays = unit.may_have_large_arrays(compiler);
            let stored = slot.and_then(|slot| {
                slot.store(recipe.frame, &output, signatures.clone()?, has_arrays)
            });
            let miss = (stored.err())
                .unwrap_or("it was not in the cache yet, and has now been stored".into());
            Ok(Built::new(output, signatures.ok(), has_arrays, Some(miss)))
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

/// One unit's place in the cache. An error here is the reason why the unit is not cached.
struct Slot<'a> {
    compiler: Compiler<'a>,
    cache: &'a CacheDir,
    unit: &'a Unit,
    key: Vec<u8>,
}

impl<'a> Slot<'a> {
    fn new(
        compiler: Compiler<'a>,
        cache: Option<&'a CacheDir>,
        unit: &'a Unit,
        make_key: &str,
    ) -> Result<Self, String> {
        Ok(Self {
            compiler,
            cache: cache.ok_or("the cache is switched off, or the user has no cache folder")?,
            unit,
            key: key::key(compiler, unit, make_key)?,
        })
    }

    fn load(&self, recipe: &mut Recipe<'_>) -> Option<Built> {
        let Entry {
            log,
            signatures,
            binaries,
            frame,
            may_have_large_arrays,
        } = Entry::decode(&self.cache.load(&self.key)?, &self.key)?;
        let raw = if binaries.is_empty() {
            run_compiler(self.compiler.driver, || recipe.build(frame))
                .ok()?
                .raw
        } else {
            // Options such as `-cl-std` and `-cl-denorms-are-zero` still act on some drivers'
            // binaries.
            let options = self.unit.options.for_driver(self.compiler);
            // SAFETY: this driver made them for these devices, and the checksum shows them whole.
            let build = || unsafe { self.compiler.build_binaries(&binaries, &options) };
            exit::cover_build(self.compiler.driver, build).ok()?
        };
        Some(Built::new(
            Output { raw, log },
            Some(signatures),
            may_have_large_arrays,
            None,
        ))
    }

    fn store(
        &self,
        frame: Frame,
        output: &Output,
        signatures: Signatures,
        may_have_large_arrays: bool,
    ) -> Result<(), String> {
        // The build may have shown that the compiler reads a file.
        self.unit.whole_source()?;
        self.cache.prepare()?;
        let policy = self.compiler.policy();
        let keeps_binaries = signatures.len() <= policy.max_kernels_in_binary
            && (policy.keeps_binaries_with_variables || !self.unit.may_have_variables());
        let binaries = match keeps_binaries {
            true => self.binaries(output)?,
            false => Vec::new(),
        };
        let log = output.log.clone();
        let entry = Entry {
            log,
            signatures,
            binaries,
            frame,
            may_have_large_arrays,
        };
        self.cache.store(&self.key, &entry.encode(&self.key))
    }

    fn binaries(&self, output: &Output) -> Result<Vec<Vec<u8>>, String> {
        match query_binaries(self.compiler.driver, &output.raw) {
            Ok(binaries) if binaries.iter().any(Vec::is_empty) => {
                Err("the driver gives no binary for it".into())
            }
            binaries => binaries.map_err(|error| error.to_string()),
        }
    }
}
