//! Which of two devices is likely to be faster.

use super::{Device, DeviceKind};
use crate::error::Result;
use crate::sys::api::{Version, info};

/// The greater is the better. An earlier field outweighs all later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// False before OpenCL 1.2.
    is_usable: bool,
    has_compiler: bool,
    class: Class,
    /// Lanes times megahertz.
    speed: u64,
}

/// Parts of the names, in lower case, of the devices and platforms that only play hardware.
const EMULATORS: [&str; 4] = ["emulat", "simulat", "swiftshader", "basic render"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Other,
    Emulator,
    Cpu,
    Accelerator,
    IntegratedGpu,
    DiscreteGpu,
}

impl Rank {
    /// `None` if the device is not available.
    pub(super) fn of(device: &Device) -> Result<Option<Self>> {
        if !device.info(info::DEVICE_AVAILABLE)? {
            return Ok(None);
        }
        let names = format!("{} {}", device.name()?, device.platform()?.name()?).to_lowercase();
        let class = match device.kind()? {
            _ if EMULATORS.iter().any(|part| names.contains(part)) => Class::Emulator,
            DeviceKind::Gpu if device.is_discrete() => Class::DiscreteGpu,
            DeviceKind::Gpu => Class::IntegratedGpu,
            DeviceKind::Accelerator => Class::Accelerator,
            DeviceKind::Cpu => Class::Cpu,
            DeviceKind::Other => Class::Other,
        };
        // A version that cannot be read is no reason to pass a device over.
        let is_old =
            |version: Result<Version>| version.is_ok_and(|version| version < Version::new(1, 2, 0));
        Ok(Some(Self {
            is_usable: !is_old(device.version()) && !is_old(device.platform()?.version()),
            has_compiler: device.info(info::DEVICE_COMPILER_AVAILABLE)?,
            class,
            speed: speed(device, class)?,
        }))
    }

    /// Why a device of this rank loses to the device `winner`, whose rank is `higher` or the same.
    pub(super) fn why_below(self, higher: Self, winner: &str) -> String {
        if !self.is_usable {
            "it is older than OpenCL 1.2, which the runtime needs".into()
        } else if !self.has_compiler && higher.has_compiler {
            "it has no compiler".into()
        } else if self.class < higher.class {
            let (class, other) = (self.class.in_words(), higher.class.in_words());
            format!("it is {class}, and `{winner}` is {other}")
        } else if self.speed < higher.speed {
            format!("`{winner}` has more lanes times its clock rate")
        } else {
            format!("`{winner}` ranks the same, and is listed first")
        }
    }
}

/// Each maker of GPUs means something else by a compute unit, so the units count by their lanes.
fn speed(device: &Device, class: Class) -> Result<u64> {
    const AMD: u32 = 0x1002;
    const INTEL: u32 = 0x8086;
    const NVIDIA: u32 = 0x10DE;
    let units = u64::from(device.compute_units()?);
    // Drivers for one CPU differ only in how they read its clock rate.
    if class < Class::IntegratedGpu {
        return Ok(units);
    }
    let number = |key| {
        device
            .info::<u32>(key)
            .ok()
            .filter(|number| *number > 0)
            .map(u64::from)
    };
    let amd_lanes = || {
        Some(number(info::DEVICE_SIMD_PER_COMPUTE_UNIT_AMD)? * number(info::DEVICE_SIMD_WIDTH_AMD)?)
    };
    let lanes = match device.info(info::DEVICE_VENDOR_ID)? {
        AMD => amd_lanes().unwrap_or(64),
        INTEL => 8,
        NVIDIA => 128,
        _ => 64,
    };
    let megahertz = number(info::DEVICE_MAX_CLOCK_FREQUENCY).unwrap_or(1000);
    Ok(units.saturating_mul(lanes).saturating_mul(megahertz))
}

impl Class {
    fn in_words(self) -> &'static str {
        match self {
            Self::Other => "a simulator or a custom device",
            Self::Emulator => "an emulator",
            Self::Cpu => "a CPU",
            Self::Accelerator => "an accelerator",
            Self::IntegratedGpu => "an integrated GPU",
            Self::DiscreteGpu => "a discrete GPU",
        }
    }
}
