//! Lists every platform and device, and helps to find out why one is missing.
//!
//! The report covers the OpenCL library, the drivers that the library loads, their platforms, and
//! each platform's devices. The program fails if `Device::best` gives no device that works.

#[path = "devices/drivers.rs"]
mod drivers;
#[path = "devices/gpus.rs"]
mod gpus;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use opencl_rt::{
    Capability, Context, Device, DeviceKind, Platform, Result, SvmKind, Version, info, sys,
};

const CAPABILITIES: [Capability; 8] = [
    Capability::Double,
    Capability::Images,
    Capability::Svm(SvmKind::Coarse),
    Capability::Svm(SvmKind::Fine),
    Capability::Pipes,
    Capability::SpirV,
    Capability::SubDevices,
    Capability::SubGroups,
];

/// The variables that choose or hide a library, a driver or a device.
const VARIABLES: [&str; 12] = [
    "OPENCL_RT_LIBRARY",
    "OPENCL_RT_DEVICE",
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
    "OPENCL_VENDOR_PATH",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ROCR_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "RUSTICL_ENABLE",
    "POCL_DEVICES",
    "LD_PRELOAD",
];

const WHERE_TO_GET_A_GPU_DRIVER: &str = if cfg!(windows) {
    "Install the graphics driver from the GPU's maker: the one from Windows Update may lack OpenCL."
} else if cfg!(target_vendor = "apple") {
    "macOS brings its own OpenCL, with no driver to install. A virtual machine may have no GPU."
} else if cfg!(target_os = "android") {
    "The phone's maker decides whether it has OpenCL. An app must list libOpenCL.so in its \
     manifest, as a `uses-native-library`."
} else {
    "A GPU needs its maker's OpenCL driver, or Mesa's, beside the graphics driver."
};

fn main() -> ExitCode {
    show_variables();
    let installed = drivers::Installed::find();

    let has_library = show_library();
    let platforms = Platform::all().unwrap_or_default();
    installed.show(has_library.then_some(&platforms));
    for platform in &platforms {
        if let Err(error) = show_platform(platform) {
            println!("  The platform fails: {error}");
        }
    }
    show_missing_gpus();

    match try_best() {
        Ok(name) => {
            println!("\nDevice::best() is `{name}`, and it works.");
            ExitCode::SUCCESS
        }
        Err(error) => {
            println!("\nDevice::best() gives no device that works: {error}");
            println!("Try the advice above first, from the top.");
            ExitCode::FAILURE
        }
    }
}

fn show_variables() {
    for name in VARIABLES {
        if let Some(value) = env::var_os(name) {
            println!("Set: {name}={}", value.display());
        }
    }
}

/// Returns whether there is one.
fn show_library() -> bool {
    match (sys::load_error(), opencl_rt_core::library::path()) {
        (Some(error), _) => println!("Library: {error}"),
        (None, Some(path)) => println!("Library: {}", path.display()),
        (None, None) => println!("Library: opened, from an unknown file"),
    }
    sys::load_error().is_none()
}

fn show_platform(platform: &Platform) -> Result<()> {
    println!();
    let name = platform.name()?;
    println!(
        "Platform `{name}`, {}",
        platform.info(info::PLATFORM_VERSION)?
    );
    let devices = platform.devices()?;
    if devices.is_empty() {
        println!("  No device. {}", advice_for_empty_platform(&name));
    }
    for device in devices {
        println!("  Device `{}`", device.name().unwrap_or_default());
        match device.why_not_best() {
            Some(reason) => println!("    Passed over: {reason}"),
            None => println!("    Chosen by Device::best()"),
        }
        if let Err(error) = show_properties(&device) {
            println!("    {error}");
        }
    }
    Ok(())
}

fn advice_for_empty_platform(name: &str) -> &'static str {
    match name {
        "rusticl" => {
            "Set RUSTICL_ENABLE to Mesa's driver for your GPU: radeonsi for AMD, iris for Intel, \
             panfrost for Mali, or llvmpipe for the CPU."
        }
        "Portable Computing Language" => "Unset POCL_DEVICES, or correct it.",
        _ => "The driver is for other hardware, is too old for yours, or may not open it.",
    }
}

fn show_properties(device: &Device) -> Result<()> {
    let (kind, version) = (device.kind()?, device.info(info::DEVICE_VERSION)?);
    let (units, mebibytes) = (device.compute_units()?, device.global_memory()? >> 20);
    println!("    {kind:?}, {units} compute units, {mebibytes} MiB, {version}");
    for capability in CAPABILITIES {
        if device.supports(capability)? {
            println!("    Has {capability}");
        }
    }
    Ok(())
}

fn show_missing_gpus() {
    let mut found = Device::all().unwrap_or_default();
    found.retain(|device| device.kind().is_ok_and(|kind| kind == DeviceKind::Gpu));
    let maker = |device: &Device| device.info(info::DEVICE_VENDOR_ID).ok();
    let makers = Vec::from_iter(found.iter().filter_map(maker));
    let reports = gpus::missing(Path::new("/"), &makers);
    if found.is_empty() && reports.is_empty() {
        println!("\nNo platform has a GPU. {WHERE_TO_GET_A_GPU_DRIVER}");
    }
    for report in reports {
        println!("\n{report}");
    }
}

/// Builds a kernel and runs it on the best device, whose name it returns.
fn try_best() -> Result<String, Box<dyn std::error::Error>> {
    let device = Device::best()?;
    if device.version()? < Version::new(1, 2, 0) {
        let advice = "Install a newer driver; in Mesa, rusticl replaces Clover";
        return Err(format!("{device:?} is older than OpenCL 1.2. {advice}").into());
    }
    let context = Context::new(&device)?;
    let queue = context.queue()?;
    let source = "kernel void increment(global int *v) { v[0] += 1; }";
    let mut increment = context.program(source).build()?.kernel("increment")?;
    let mut number = queue.upload(&[41])?;
    // SAFETY: one work-item touches the one element.
    unsafe { increment.launch(&queue, 1, (&mut number,))? };
    match queue.download(&number)?[..] {
        [42] => Ok(device.name()?),
        ref wrong => Err(format!("{device:?} computed 41 + 1 as {wrong:?}").into()),
    }
}
