//! Which of two devices is likely to be faster.

use super::{Device, DeviceKind};
use crate::error::Result;
use crate::sys::api::{Version, info};

/// The greater is the better. An earlier field outweighs all later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// False before OpenCL 1.2.
    is_usable: bool,
    class: Class,
    compute_units: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Other,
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
        let class = match device.kind()? {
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
            class,
            compute_units: device.compute_units()?,
        }))
    }

    /// Why a device of this rank loses to the device `winner`, whose rank is `higher` or the same.
    pub(super) fn why_below(self, higher: Self, winner: &str) -> String {
        if !self.is_usable {
            "it is older than OpenCL 1.2, which the runtime needs".into()
        } else if self.class < higher.class {
            let (class, other) = (self.class.in_words(), higher.class.in_words());
            format!("it is {class}, and `{winner}` is {other}")
        } else if self.compute_units < higher.compute_units {
            format!("`{winner}` has more compute units")
        } else {
            format!("`{winner}` ranks the same, and is listed first")
        }
    }
}

impl Class {
    fn in_words(self) -> &'static str {
        match self {
            Self::Other => "a simulator or a custom device",
            Self::Cpu => "a CPU",
            Self::Accelerator => "an accelerator",
            Self::IntegratedGpu => "an integrated GPU",
            Self::DiscreteGpu => "a discrete GPU",
        }
    }
}
