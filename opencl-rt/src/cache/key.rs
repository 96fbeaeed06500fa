//! The key of a cache entry: everything that a program's binaries depend on.

use std::fmt::Debug;

use crate::build::options::Options;
use crate::build::{Compiler, Unit};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::sys::api::info;

/// How the names of the drivers' environment variables begin.
const DRIVER_VARIABLES: [&str; 22] = [
    "POCL_",
    "OCLGRIND_",
    "CL_",
    "OCL_",
    "OPENCL_",
    "INTEL",
    "VOLCANO_",
    "IGC_",
    "NEO",
    "Override",
    "CUDA_",
    "NV_",
    "__NV",
    "AMD_",
    "GPU_",
    "HSA_",
    "ROC",
    "RUSTICL_",
    "CLOVER_",
    "MESA_",
    "CLVK_",
    "CLC_",
];

/// A driver's variable with one of these in its name holds compiler options.
const OPTION_VARIABLES: [&str; 4] = ["FLAGS", "OPTIONS", "Options", "PCH"];

/// The error says why the program can have no key.
pub(super) fn key(compiler: Compiler<'_>, unit: &Unit, make_key: &str) -> Result<Vec<u8>, String> {
    let (text, Options { defines, words, .. }) = (&unit.whole_source()?.text, &unit.options);
    let devices = Result::<Vec<_>>::from_iter(compiler.driver.devices.iter().map(describe));
    let devices = devices.map_err(|error| error.to_string())?;
    // The `Debug` form quotes each text and has no line break, so no two keys run together.
    let settings = (defines, words, make_key, devices, variables(compiler.call)?);
    Ok(format!("{settings:?}\n{text}").into_bytes())
}

fn describe(device: &Device) -> Result<impl Debug> {
    let platform = device.platform()?;
    Ok((
        platform.name()?,
        platform.info(info::PLATFORM_VERSION)?,
        device.name()?,
        device.info(info::DEVICE_VERSION)?,
        device.info(info::DRIVER_VERSION)?,
        device.info(info::DEVICE_EXTENSIONS)?,
        device.info(info::DEVICE_VENDOR_ID)?,
        device.info(info::DEVICE_ADDRESS_BITS)?,
        device.compute_units()?,
    ))
}

/// The drivers' environment variables with their values, sorted.
fn variables(call: &'static str) -> Result<Vec<String>, String> {
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let is_drivers = DRIVER_VARIABLES.iter().any(|start| name.starts_with(start));
        if !is_drivers || name.starts_with("OPENCL_RT_") {
            continue;
        }
        if OPTION_VARIABLES.iter().any(|part| name.contains(part)) {
            let options = Options::new(call, &[], &[value.to_string_lossy().into()]);
            let invalid = |error: Error| Some(error.to_string());
            if let Some(reason) = options.map_or_else(invalid, |options| options.why_unsure()) {
                return Err(format!("in {name}, {reason}"));
            }
        }
        variables.push(format!("{name}={value:?}"));
    }
    variables.sort_unstable();
    Ok(variables)
}
