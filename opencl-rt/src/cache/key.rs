//! The key of a cache entry: everything that a program's binaries depend on.

use super::entry::Writer;
use crate::build::options::Options;
use crate::build::{Compiler, Unit};
use crate::device::Device;
use crate::error::Result;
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
    let mut key = Writer::default();
    key.text(&unit.whole_source()?.text);
    key.text(&unit.options.defines);
    key.list(&unit.options.words, |key, word| key.text(word));
    key.text(make_key);
    key.number(compiler.driver.devices.len());
    for device in &compiler.driver.devices {
        add_device(&mut key, device).map_err(|error| error.to_string())?;
    }
    add_variables(&mut key, compiler.call)?;
    Ok(key.0)
}

fn add_device(key: &mut Writer, device: &Device) -> Result<()> {
    let platform = device.platform()?;
    for name in [info::PLATFORM_NAME, info::PLATFORM_VERSION] {
        key.text(&platform.info(name)?);
    }
    for name in [
        info::DEVICE_NAME,
        info::DEVICE_VERSION,
        info::DRIVER_VERSION,
        info::DEVICE_EXTENSIONS,
    ] {
        key.text(&device.info(name)?);
    }
    for number in [
        info::DEVICE_VENDOR_ID,
        info::DEVICE_ADDRESS_BITS,
        info::DEVICE_MAX_COMPUTE_UNITS,
    ] {
        key.number(device.info(number)? as usize);
    }
    Ok(())
}

fn add_variables(key: &mut Writer, call: &'static str) -> Result<(), String> {
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let is_drivers = DRIVER_VARIABLES.iter().any(|start| name.starts_with(start));
        if !is_drivers || name.starts_with("OPENCL_RT_") {
            continue;
        }
        if OPTION_VARIABLES.iter().any(|part| name.contains(part)) {
            let options = Options::new(call, &[], &[value.to_string_lossy().into()]);
            let why_unsure = options.map_or_else(
                |error| Some(error.to_string()),
                |options| options.why_unsure(),
            );
            if let Some(reason) = why_unsure {
                return Err(format!("in {name}, {reason}"));
            }
        }
        variables.push(format!("{name}={value:?}"));
    }
    variables.sort_unstable();
    key.list(&variables, |key, variable| key.text(variable));
    Ok(())
}
