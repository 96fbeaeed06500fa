//! Plain calls on a driver's program, for all the devices of its context.

use super::options::ARG_INFO;
use crate::driver::{Builds, Driver};
use crate::error::{During, Error, Result};
use crate::sys::api::{Program, info};
use crate::sys::{self, api};
use crate::trace::{HostSpan, Label};

/// A context's compiler, during one of the user's calls.
#[derive(Clone, Copy)]
pub(crate) struct Compiler<'a> {
    /// For errors.
    pub(crate) call: &'static str,
    pub(crate) driver: &'a Driver,
}

/// A compiled or linked program, and the compiler's messages.
#[derive(Clone)]
pub(crate) struct Output {
    pub(crate) raw: Program,
    pub(crate) log: String,
}

impl<'a> Compiler<'a> {
    pub(crate) fn policy(self) -> &'a Builds {
        &self.driver.policy.builds
    }

    /// A trace shows this thread as doing `what` until the result is dropped.
    pub(crate) fn trace(self, what: &str, source: Option<String>) -> Option<HostSpan<'a>> {
        let tracer = self.driver.tracer.as_ref()?;
        let name = source.map_or(what.into(), |source| format!("{what} {source}"));
        Some(tracer.span(Label::new("build", name)))
    }

    pub(super) fn build(self, raw: Program, options: &str) -> Result<Output> {
        let status = api::build_program(&raw, &self.driver.raw_devices(), options, None);
        self.output(status.map(|()| raw))
    }

    pub(super) fn compile(self, raw: Program, options: &str) -> Result<Output> {
        let status =
            api::compile_program(&raw, &self.driver.raw_devices(), options, &[], &[], None);
        self.output(status.map(|()| raw))
    }

    /// # Safety
    ///
    /// Each binary is whole and unchanged.
    pub(super) unsafe fn load(self, binaries: &[Vec<u8>]) -> Result<Program> {
        let devices = self.driver.raw_devices();
        if binaries.len() != devices.len() {
            let reason = format!("{} binaries for {} devices", binaries.len(), devices.len());
            return Err(Error::invalid(self.call, reason));
        }
        let binaries = Vec::from_iter(binaries.iter().map(Vec::as_slice));
        // SAFETY: the caller's promise is the same.
        unsafe { api::create_program_with_binary(&self.driver.raw, &devices, &binaries, None) }
            .during(self.call, &"a new program")
    }

    /// # Safety
    ///
    /// As for [`Self::load`].
    pub(crate) unsafe fn build_binaries(
        self,
        binaries: &[Vec<u8>],
        options: &str,
    ) -> Result<Program> {
        // SAFETY: the caller's promise is the same.
        let raw = unsafe { self.load(binaries)? };
        Ok(self.build(raw, &format!("{ARG_INFO} {options}"))?.raw)
    }

    /// Adds the log to the outcome of a build, a compile or a link.
    pub(super) fn output(self, outcome: api::Result<Program>) -> Result<Output> {
        let cause = match outcome.and_then(|raw| Output::of(self.driver, raw)) {
            Ok(output) => return Ok(output),
            Err(cause) => cause,
        };
        Err(match cause.code() {
            sys::CL_BUILD_PROGRAM_FAILURE
            | sys::CL_COMPILE_PROGRAM_FAILURE
            | sys::CL_LINK_PROGRAM_FAILURE
            | sys::CL_INVALID_BUILD_OPTIONS
            | sys::CL_INVALID_COMPILER_OPTIONS
            | sys::CL_INVALID_LINKER_OPTIONS => {
                let detail = cause.detail().unwrap_or_default();
                let log = detail.strip_prefix("build log:\n").unwrap_or(detail).into();
                Error::Build { log, cause }
            }
            _ => Error::driver(self.call, &"a program", cause),
        })
    }
}

impl Output {
    pub(crate) fn of(driver: &Driver, raw: Program) -> api::Result<Self> {
        let mut logs = Vec::new();
        for device in &driver.devices {
            match api::get_program_build_info(&raw, &device.0, info::PROGRAM_BUILD_LOG) {
                // An adopted program need not be built for every device.
                Err(error)
                    if matches!(
                        error.code(),
                        sys::CL_INVALID_DEVICE | sys::CL_INVALID_PROGRAM
                    ) => {}
                log => logs.push(log?.trim().to_owned()),
            }
        }
        logs.dedup();
        let log = logs.join("\n");
        Ok(Self { raw, log })
    }
}

/// Sorted.
pub(super) fn query_kernel_names(program: &Program) -> api::Result<Vec<String>> {
    let list = api::get_program_info(program, info::PROGRAM_KERNEL_NAMES)?;
    let names = list.split(';').filter(|name| !name.is_empty());
    let mut names = Vec::from_iter(names.map(String::from));
    names.sort_unstable();
    Ok(names)
}

/// One per device.
pub(crate) fn query_binaries(driver: &Driver, program: &Program) -> api::Result<Vec<Vec<u8>>> {
    let binaries = api::get_program_info(program, info::PROGRAM_BINARIES)?;
    if binaries.len() == driver.devices.len() {
        return Ok(binaries);
    }
    // PoCL lists a root device once for all of its sub-devices.
    let roots = api::get_program_info(program, info::PROGRAM_DEVICES)?;
    let mut found = Vec::new();
    for mut device in driver.raw_devices() {
        while let Some(parent) = api::get_device_info(&device, info::DEVICE_PARENT_DEVICE)? {
            device = parent;
        }
        let position = roots.iter().position(|root| *root == device);
        let binary = position.and_then(|position| binaries.get(position));
        found.push(binary.cloned().unwrap_or_default());
    }
    Ok(found)
}
