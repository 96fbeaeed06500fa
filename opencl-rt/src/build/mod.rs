//! From source, a module or binaries to a built program with its kernels' signatures.
//!
//! A [`Request`] is checked and read into a [`Unit`]. A [`Recipe`] builds units or links objects, and
//! can build them again to ask the compiler a question.

pub(crate) mod ask;
mod calls;
mod il;
mod link;
mod named_types;
pub(crate) mod options;
pub(crate) mod ptx;
mod recipe;
mod request;
pub(crate) mod signature;
mod unit;

use std::sync::OnceLock;

use calls::query_kernel_names;
pub(crate) use calls::{Compiler, Output, query_binaries};
pub(crate) use link::Object;
pub(crate) use recipe::{Parts, Recipe};
pub(crate) use request::{Input, Request};
use signature::Signature;
pub(crate) use unit::{Frame, Unit};
use unit::{Purpose, Step};

use crate::device::{on_large_stack, workers_have_large_stacks};
use crate::driver::Driver;
use crate::error::{Error, Result};
use crate::sys::api;
use crate::timeline::exit;

/// Each kernel's name and signature, sorted by name.
pub(crate) type Signatures = Vec<(String, Signature)>;

/// A program that kernels can be made from.
pub(crate) struct Built {
    pub(crate) raw: api::Program,
    pub(crate) log: String,
    /// Sorted by name. A program that was not described at its build is asked for its names once,
    /// and has no signatures here.
    kernels: OnceLock<Vec<(String, Option<Signature>)>>,
    /// `None` if the program came from the cache.
    pub(crate) cache_miss: Option<String>,
    /// False if the source shows that no kernel has much private memory.
    pub(crate) may_have_large_arrays: bool,
    /// True if the source shows that no kernel can tell its work-group.
    pub(crate) ignores_groups: bool,
}

/// Runs `work`, which calls the driver's compiler and so needs a large stack.
pub(crate) fn run_compiler<T: Send>(driver: &Driver, work: impl FnOnce() -> T + Send) -> T {
    exit::cover_build(driver, || on_large_stack(work))
}

pub(crate) fn compile(compiler: Compiler<'_>, request: Request) -> Result<Object> {
    let _span = compiler.trace("compile", request.name());
    let mut unit = Unit::new(compiler.call, request)?;
    unit.separate_variables(compiler);
    let run = || unit.run(compiler, Step::Compile, Purpose::Program, &Frame::default());
    let output = run_compiler(compiler.driver, run)?;
    let unit = Some(unit);
    Ok(Object { output, unit })
}

/// Links objects of this driver's context.
pub(crate) fn link(compiler: Compiler<'_>, objects: &[&Object], options: &str) -> Result<Built> {
    if objects.is_empty() || options.contains("-create-library") {
        let reason = "linking takes at least one object, and makes an executable";
        return Err(Error::invalid(compiler.call, reason));
    }
    let _span = compiler.trace("link", None);
    let mut recipe = Recipe::new(compiler, Parts::Objects(objects, options));
    run_compiler(compiler.driver, || {
        let output = recipe.build(Frame::default())?;
        let signatures = recipe.describe(&output.raw).ok();
        let miss = "linked programs are not cached".into();
        Ok(Built::new(output, signatures, Some(miss)))
    })
}

impl Built {
    pub(crate) fn new(
        Output { raw, log }: Output,
        signatures: Option<Signatures>,
        cache_miss: Option<String>,
    ) -> Self {
        let described = |(name, signature)| (name, Some(signature));
        let kernels = signatures.map(|all| Vec::from_iter(all.into_iter().map(described)));
        Self {
            raw,
            log,
            kernels: kernels.map_or_else(OnceLock::new, OnceLock::from),
            cache_miss,
            may_have_large_arrays: true,
            ignores_groups: false,
        }
    }

    /// Wraps a program that other code has built.
    pub(crate) fn adopt(driver: &Driver, raw: api::Program) -> api::Result<Self> {
        let miss = "other code built it".into();
        Ok(Self::new(Output::of(driver, raw)?, None, Some(miss)))
    }

    /// Whether the private memory of a large work-group could overflow the stack of a driver's worker.
    pub(crate) fn may_overflow_stacks(&self) -> bool {
        self.may_have_large_arrays || !workers_have_large_stacks()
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
