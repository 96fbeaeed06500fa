//! From source, a module or binaries to a built program with its kernels' signatures.
//!
//! A [`Request`] is checked and read into a `Unit`. The cache is asked for that. On a miss a `Recipe`
//! builds it, describes its kernels with the help of a `Probe`, and the result is stored. For typed
//! kernels, `embedded` makes the request and a `Comparison` takes the place of describing.

mod cache;
mod cache_dir;
mod compare;
pub(crate) mod declarations;
mod embedded;
mod entry;
mod facts;
mod headers;
mod il;
mod inline;
mod inputs;
mod lines;
mod link;
mod options;
mod probe;
mod program;
mod recipe;
mod scan;
mod scratch;
pub(crate) mod signature;
mod source;
mod unit;
mod word_lines;

use std::path::Path;
use std::sync::OnceLock;

use cache::Slot;
pub(crate) use cache_dir::CacheDir;
use compare::{Comparison, find_kernel};
use declarations::Declarations;
use link::Object;
pub(crate) use program::query_binaries;
use program::{Executable, query_kernel_names, query_log};
use recipe::{Parts, Recipe};
use signature::Signature;
pub(crate) use unit::{Input, Request};
use unit::{Unit, Variant};

use crate::driver::Driver;
use crate::error::{During, Error, Result};
use crate::sys::api;
use crate::trace::{HostSpan, Label};

/// A program that kernels can be made from.
pub(crate) struct Built {
    pub(crate) raw: api::Program,
    pub(crate) log: String,
    /// Sorted by name. A program that was not described at its build is asked for its names once,
    /// and has no signatures here.
    kernels: OnceLock<Vec<(String, Option<Signature>)>>,
    /// `None` if it came from the cache.
    pub(crate) cache_miss: Option<String>,
}

/// An object, with the unit that it was compiled from if that is known.
pub(crate) struct Compiled {
    pub(crate) object: Object,
    unit: Option<Unit>,
}

pub(crate) fn build(
    call: &'static str,
    driver: &Driver,
    cache: Option<&CacheDir>,
    request: Request,
) -> Result<Built> {
    let span = trace(driver, "build", request.path());
    build_unit(call, driver, cache, &Unit::new(call, request)?, None)
        .inspect(|own| own.end_span(span))
}

/// Builds the files that `declarations` carry, with the settings of `added`, and fails unless they
/// agree. Also returns the driver's name for each declared kernel.
pub(crate) fn build_declared(
    call: &'static str,
    driver: &Driver,
    cache: Option<&CacheDir>,
    declarations: &Declarations<'_>,
    added: Request,
) -> Result<(Built, Vec<String>)> {
    let path = Path::new(embedded::shown(declarations.files[0].0));
    let span = trace(driver, "build", Some(path));
    let unit = Unit::new(call, embedded::request(declarations, added))?;
    let mut result = build_unit(
        call,
        driver,
        cache,
        &unit,
        Some(&Comparison::new(declarations)),
    );
    if let Ok(Built { log, .. }) | Err(Error::Build { log, .. }) = &mut result {
        *log = embedded::restore_paths(declarations, log);
    }
    let built = result?;
    built.end_span(span);
    let kernels = built.kernels().during(call, &"a program")?;
    let name = |own: &declarations::Kernel<'_>| {
        find_kernel(kernels, own.name).map_or(own.name.into(), |at| kernels[at].0.clone())
    };
    let names = declarations.kernels.iter().map(name).collect();
    Ok((built, names))
}

fn build_unit(
    call: &'static str,
    driver: &Driver,
    cache: Option<&CacheDir>,
    unit: &Unit,
    comparison: Option<&Comparison<'_>>,
) -> Result<Built> {
    let mut recipe = Recipe::new(call, driver, Parts::Unit(unit));
    let declared = comparison.map(Comparison::key).unwrap_or_default();
    let slot = Slot::new(call, cache, driver, unit, &declared);
    if let Some((program, kernels)) = slot.as_ref().ok().and_then(|slot| slot.load(&mut recipe)) {
        return Ok(Built::new(program, Some(kernels), None));
    }
    let (program, kernels) = match comparison {
        Some(own) => own
            .build(&mut recipe)
            .map(|(program, kernels)| (program, Ok(kernels)))?,
        None => {
            let program = recipe.build()?;
            // If this fails, so will the call that takes the kernel in question, and the others may work.
            let kernels = recipe
                .describe(&program.raw)
                .map_err(|error| error.to_string());
            (program, kernels)
        }
    };
    let stored = slot.and_then(|slot| slot.store(&recipe, &program, kernels.as_ref()?));
    let miss =
        (stored.err()).unwrap_or("it was not in the cache yet, and has now been stored".into());
    Ok(Built::new(program, kernels.ok(), Some(miss)))
}

pub(crate) fn compile(call: &'static str, driver: &Driver, request: Request) -> Result<Compiled> {
    let _span = trace(driver, "compile", request.path());
    let unit = Unit::new(call, request)?;
    Ok(Compiled {
        object: unit.compile(call, driver, Variant::default())?,
        unit: Some(unit),
    })
}

/// Links objects of this driver's context.
pub(crate) fn link(
    call: &'static str,
    driver: &Driver,
    objects: &[&Compiled],
    options: &str,
) -> Result<Built> {
    if objects.is_empty() || options.contains("-create-library") {
        let reason = "linking takes at least one object, and makes an executable";
        return Err(Error::invalid(call, reason));
    }
    let _span = trace(driver, "link", None);
    let mut recipe = Recipe::new(call, driver, Parts::Objects(objects, options));
    let program = recipe.build()?;
    let kernels = recipe.describe(&program.raw).ok();
    Ok(Built::new(
        program,
        kernels,
        Some("linked programs are not cached".into()),
    ))
}

/// A trace shows this thread as doing `what` until the result is dropped.
fn trace<'a>(driver: &'a Driver, what: &str, source: Option<&Path>) -> Option<HostSpan<'a>> {
    let tracer = driver.tracer.as_ref()?;
    let name = source.map_or(what.into(), |own| format!("{what} {}", own.display()));
    Some(tracer.span(Label::new("build", name)))
}

impl Built {
    fn new(
        program: Executable,
        kernels: Option<Vec<(String, Signature)>>,
        cache_miss: Option<String>,
    ) -> Self {
        let described =
            kernels.map(|all| Vec::from_iter(all.into_iter().map(|(name, own)| (name, Some(own)))));
        Self {
            raw: program.raw,
            log: program.log,
            kernels: described.map_or_else(OnceLock::new, OnceLock::from),
            cache_miss,
        }
    }

    /// Tells a trace whether the cache had the program.
    fn end_span(&self, span: Option<HostSpan<'_>>) {
        if let Some(mut span) = span {
            span.label.value("cached", &self.cache_miss.is_none());
            if let Some(reason) = &self.cache_miss {
                span.label.text("why_not_cached", reason);
            }
        }
    }

    /// Wraps a program that other code has built.
    pub(crate) fn adopt(driver: &Driver, raw: api::Program) -> api::Result<Self> {
        let log = query_log(driver, &raw)?;
        Ok(Self::new(
            Executable { raw, log },
            None,
            Some("other code built it".into()),
        ))
    }

    /// The kernels' names in order, each with its signature if that is known already.
    pub(crate) fn kernels(&self) -> api::Result<&[(String, Option<Signature>)]> {
        if let Some(kernels) = self.kernels.get() {
            return Ok(kernels);
        }
        let names = query_kernel_names(&self.raw)?.into_iter();
        Ok(self
            .kernels
            .get_or_init(|| names.map(|name| (name, None)).collect()))
    }
}

impl Compiled {
    /// Wraps an object that other code has compiled.
    pub(crate) fn adopt(driver: &Driver, raw: api::Program) -> api::Result<Self> {
        let log = query_log(driver, &raw)?;
        Ok(Self {
            object: Object::adopted(raw, log),
            unit: None,
        })
    }
}
