//! Linking compiled objects.

use std::sync::mpsc;

use super::options::{self, ARG_INFO, FLUSH_DENORMALS, Options};
use super::program::{Executable, build_binaries, build_error, query_binaries, query_log};
use crate::driver::{Driver, Fault};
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
#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) raw: api::Program,
    pub(crate) log: String,
    /// Which of [`MATH_OPTIONS`] it was compiled with.
    math_options: Vec<&'static str>,
}

impl Object {
    pub(super) fn compiled(raw: api::Program, log: String, options: &Options) -> Self {
        let math_options = MATH_OPTIONS
            .into_iter()
            .filter(|own| options.has(own))
            .collect();
        Self {
            raw,
            log,
            math_options,
        }
    }

    pub(super) fn adopted(raw: api::Program, log: String) -> Self {
        Self {
            raw,
            log,
            math_options: Vec::new(),
        }
    }
}

/// Links with the caller's options, and with the math options that all the objects have.
pub(super) fn link(
    call: &'static str,
    driver: &Driver,
    objects: &[&Object],
    options: &str,
) -> Result<Executable> {
    let (mut math, mut others): (Vec<_>, Vec<_>) =
        (options::split(call, options)?.into_iter()).partition(|word| MATH_OPTIONS.contains(word));
    let is_shared = |option: &&str| objects.iter().all(|own| own.math_options.contains(option));
    math.extend(MATH_OPTIONS.into_iter().filter(is_shared));
    if driver.has(Fault::RefusesDenormsOption) {
        math.retain(|option| *option != FLUSH_DENORMALS);
    }
    if driver.has(Fault::LinkForgetsArgInfo) {
        others.insert(0, ARG_INFO);
    }
    let raws = Vec::from_iter(objects.iter().map(|own| own.raw.clone()));
    let mut result = link_once(call, driver, &raws, &[&others[..], &math].concat());
    // Some linkers refuse the math options. All but one only allow something, and can be left out.
    let is_refused = |error: &Error| error.code() == Some(sys::CL_INVALID_LINKER_OPTIONS);
    if !math.is_empty() && result.as_ref().is_err_and(is_refused) {
        result = link_once(call, driver, &raws, &others);
        if let (Ok(linked), true) = (&mut result, math.contains(&FLUSH_DENORMALS)) {
            let binaries = query_binaries(driver, &linked.raw).during(call, &"a program")?;
            // SAFETY: the driver has just made them.
            linked.raw = unsafe { build_binaries(call, driver, &binaries, FLUSH_DENORMALS)? };
        }
    }
    result
}

fn link_once(
    call: &'static str,
    driver: &Driver,
    objects: &[api::Program],
    options: &[&str],
) -> Result<Executable> {
    let (devices, options) = (driver.raw_devices(), options.join(" "));
    let cause = match api::link_program(&driver.raw, &devices, &options, objects, None) {
        Ok(raw) => {
            let log = query_log(driver, &raw).during(call, &"a program")?;
            return Ok(Executable { raw, log });
        }
        Err(cause) => cause,
    };
    let (sender, late_log) = mpsc::channel();
    if cause.detail().is_none() && driver.has(Fault::LinkReportsOnlyToCallback) {
        let device = devices[0].clone();
        let report = move |program: Option<&api::Program>| {
            let log = program
                .map(|own| api::get_program_build_info(own, &device, info::PROGRAM_BUILD_LOG));
            let _ = sender.send(log.and_then(api::Result::ok).unwrap_or_default());
        };
        let _ = api::link_program(
            &driver.raw,
            &devices,
            &options,
            objects,
            Some(Box::new(report)),
        );
    }
    let late_log = late_log.try_recv().unwrap_or_default();
    Err(build_error(call, cause, &|log| {
        format!("{log}{}", late_log.trim())
    }))
}
