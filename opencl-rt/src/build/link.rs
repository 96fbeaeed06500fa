//! Linking compiled objects.

use std::sync::{Arc, OnceLock};

use super::calls::{Compiler, Output, query_binaries};
use super::options::{self, ARG_INFO, FLUSH_DENORMALS};
use super::unit::Unit;
use crate::error::{During, Error, Result};
use crate::sys::api::info;
use crate::sys::{self, api};

/// Options of the compiler that act only if the linker gets them too.
const MATH_OPTIONS: [&str; 4] = [
    FLUSH_DENORMALS,
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-unsafe-math-optimizations",
];

/// Compiled code that is not linked yet.
pub(crate) struct Object {
    pub(crate) output: Output,
    /// `None` if other code compiled the object.
    pub(crate) unit: Option<Unit>,
}

/// Links `programs`, which are `objects` or variants of them. The linker gets the caller's options,
/// and the math options that all the objects have.
pub(super) fn link(
    compiler: Compiler<'_>,
    objects: &[&Object],
    programs: &[api::Program],
    options: &str,
) -> Result<Output> {
    let Compiler { call, driver } = compiler;
    let (mut math, mut others): (Vec<_>, Vec<_>) =
        (options::split(call, options)?.into_iter()).partition(|word| MATH_OPTIONS.contains(word));
    let is_shared = |option: &&str| {
        let has_option = |unit: &Unit| unit.options.words.iter().any(|word| word == option);
        (objects.iter()).all(|object| object.unit.as_ref().is_some_and(has_option))
    };
    math.extend(MATH_OPTIONS.into_iter().filter(is_shared));
    math.retain(|option| *option != FLUSH_DENORMALS || compiler.policy().passes_denormals_option);
    if compiler.policy().links_with_signatures_option {
        others.insert(0, ARG_INFO);
    }
    let mut result = link_once(compiler, programs, &[&others[..], &math].concat());
    // Some linkers refuse the math options. All but one only allow something, and can be left out.
    let is_refused = |error: &Error| error.code() == Some(sys::CL_INVALID_LINKER_OPTIONS);
    if !math.is_empty() && result.as_ref().is_err_and(is_refused) {
        result = link_once(compiler, programs, &others);
        if let (Ok(linked), true) = (&mut result, math.contains(&FLUSH_DENORMALS)) {
            let binaries = query_binaries(driver, &linked.raw).during(call, &"a program")?;
            // SAFETY: the driver has just made them.
            linked.raw = unsafe { compiler.build_binaries(&binaries, FLUSH_DENORMALS)? };
        }
    }
    result
}

fn link_once(
    compiler: Compiler<'_>,
    programs: &[api::Program],
    options: &[&str],
) -> Result<Output> {
    let (devices, options) = (compiler.driver.raw_devices(), options.join(" "));
    let link =
        |callback| api::link_program(&compiler.driver.raw, &devices, &options, programs, callback);
    let mut result = compiler.output(link(None));
    if let Err(Error::Build { log, .. }) = &mut result
        && log.is_empty()
        && compiler.policy().links_again_for_log
    {
        let reported = Arc::new(OnceLock::<String>::new());
        let (slot, device) = (reported.clone(), devices[0].clone());
        let report = move |program: Option<&api::Program>| {
            let read_log = |program| {
                api::get_program_build_info(program, &device, info::PROGRAM_BUILD_LOG).ok()
            };
            let _ = slot.set(program.and_then(read_log).unwrap_or_default());
        };
        let _ = link(Some(Box::new(report)));
        *log = reported.get().map_or("", |log| log.trim()).into();
    }
    result
}
