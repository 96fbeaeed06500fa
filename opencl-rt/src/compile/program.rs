//! Plain calls on a driver's program, for all the devices of its context.

use super::options::ARG_INFO;
use crate::driver::Driver;
use crate::error::{During, Error, Result};
use crate::sys::api::{Program, info};
use crate::sys::{self, api};

/// A linked program, and the messages of its build.
pub(super) struct Executable {
    pub(super) raw: Program,
    pub(super) log: String,
}

/// Sorted.
pub(super) fn query_kernel_names(program: &Program) -> api::Result<Vec<String>> {
    let list = api::get_program_info(program, info::PROGRAM_KERNEL_NAMES)?;
    let mut names = Vec::from_iter(
        list.split(';')
            .filter(|own| !own.is_empty())
            .map(String::from),
    );
    names.sort();
    Ok(names)
}

pub(super) fn query_log(driver: &Driver, program: &Program) -> api::Result<String> {
    let mut logs = Vec::new();
    for device in &driver.devices {
        match api::get_program_build_info(program, &device.0, info::PROGRAM_BUILD_LOG) {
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
    Ok(logs.join("\n"))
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
        let own = roots
            .iter()
            .zip(&binaries)
            .find(|(root, _)| **root == device);
        found.push(own.map(|(_, binary)| binary.clone()).unwrap_or_default());
    }
    Ok(found)
}

/// # Safety
///
/// Each binary is whole and unchanged.
pub(super) unsafe fn from_binaries(
    call: &'static str,
    driver: &Driver,
    binaries: &[Vec<u8>],
) -> Result<Program> {
    let devices = driver.raw_devices();
    if binaries.len() != devices.len() {
        let reason = format!("{} binaries for {} devices", binaries.len(), devices.len());
        return Err(Error::invalid(call, reason));
    }
    let binaries = Vec::from_iter(binaries.iter().map(Vec::as_slice));
    // SAFETY: the caller's promise is the same.
    unsafe { api::create_program_with_binary(&driver.raw, &devices, &binaries, None) }
        .during(call, &"a new program")
}

/// # Safety
///
/// As for [`from_binaries`].
pub(super) unsafe fn build_binaries(
    call: &'static str,
    driver: &Driver,
    binaries: &[Vec<u8>],
    options: &str,
) -> Result<Program> {
    // SAFETY: the caller's promise is the same.
    let program = unsafe { from_binaries(call, driver, binaries)? };
    api::build_program(
        &program,
        &driver.raw_devices(),
        &format!("{ARG_INFO} {options}"),
        None,
    )
    .map_err(|cause| build_error(call, cause, &str::to_owned))?;
    Ok(program)
}

/// The error of a build, compile or link. `edit_log` may change the driver's log.
pub(super) fn build_error(
    call: &'static str,
    cause: api::Error,
    edit_log: &dyn Fn(&str) -> String,
) -> Error {
    match cause.code() {
        sys::CL_BUILD_PROGRAM_FAILURE
        | sys::CL_COMPILE_PROGRAM_FAILURE
        | sys::CL_LINK_PROGRAM_FAILURE
        | sys::CL_INVALID_BUILD_OPTIONS
        | sys::CL_INVALID_COMPILER_OPTIONS
        | sys::CL_INVALID_LINKER_OPTIONS => {
            let detail = cause.detail().unwrap_or_default();
            let log = edit_log(detail.strip_prefix("build log:\n").unwrap_or(detail));
            Error::Build { log, cause }
        }
        _ => Error::driver(call, &"a program", cause),
    }
}
