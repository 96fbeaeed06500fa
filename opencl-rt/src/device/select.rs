//! Choosing a device.

use std::cmp::Reverse;

use super::{Device, DeviceKind, Platform};
use crate::error::{Error, Result};
use crate::sys::api::{Version, info};

const VARIABLE: &str = "OPENCL_RT_DEVICE";

impl Device {
    /// Every device of every platform. A platform that fails to list its devices is left out,
    /// unless no other has any.
    pub fn all() -> Result<Vec<Self>> {
        devices_of(&Platform::all()?)
    }

    /// The device that is likely to be fastest: a discrete GPU, else any GPU, else an accelerator,
    /// else a CPU; among equals, the one with the most compute units. One from before OpenCL 1.2,
    /// which the runtime cannot use, comes last.
    ///
    /// If `OPENCL_RT_DEVICE` is set and not empty, this is [`Device::find`] with its value.
    pub fn best() -> Result<Self> {
        let pattern = std::env::var_os(VARIABLE).unwrap_or_default();
        Self::find(&pattern.to_string_lossy()).map_err(|error| match error {
            Error::NoDevice { reason } if !pattern.is_empty() => Error::NoDevice {
                reason: format!("{reason} ({VARIABLE} is set)"),
            },
            other => other,
        })
    }

    /// The best device that matches `pattern`, in any case: `cpu`, `gpu`, part of a platform's
    /// name or, if no platform matches, part of a device's name.
    ///
    /// With no match, fails with [`Error::NoDevice`], which lists the devices that exist.
    pub fn find(pattern: &str) -> Result<Self> {
        let wanted = pattern.trim().to_lowercase();
        let named = |name: Result<String>| name.map(|name| name.to_lowercase().contains(&wanted));
        let kind = match wanted.as_str() {
            "cpu" => Some(DeviceKind::Cpu),
            "gpu" => Some(DeviceKind::Gpu),
            _ => None,
        };
        let platforms = Platform::all()?;
        // Platforms go first because a CPU's name holds its maker's, whichever driver runs it.
        if kind.is_none() {
            let matching = select(&platforms, |platform| named(platform.name()))?;
            if let Some(device) = fastest(&devices_of(&matching)?)? {
                return Ok(device);
            }
        }
        let devices = devices_of(&platforms)?;
        let matching = select(&devices, |device| match kind {
            Some(kind) => Ok(device.kind()? == kind),
            None => named(device.name()),
        })?;
        fastest(&matching)?.ok_or_else(|| no_match(pattern, &devices))
    }
}

/// Joins what each item gives. One broken driver must not hide the others, so an error counts
/// only if nothing else was found.
fn gather<A, B>(items: &[A], each: impl Fn(&A) -> Result<Vec<B>>) -> Result<Vec<B>> {
    let (mut found, mut failure) = (Vec::new(), None);
    for item in items {
        match each(item) {
            Ok(more) => found.extend(more),
            Err(error) => failure = Some(error),
        }
    }
    failure.filter(|_| found.is_empty()).map_or(Ok(found), Err)
}

fn select<A: Clone>(items: &[A], keep: impl Fn(&A) -> Result<bool>) -> Result<Vec<A>> {
    gather(items, |item| {
        Ok(Vec::from_iter(keep(item)?.then(|| item.clone())))
    })
}

fn devices_of(platforms: &[Platform]) -> Result<Vec<Device>> {
    gather(platforms, Platform::devices)
}

fn fastest(devices: &[Device]) -> Result<Option<Device>> {
    let ranked = gather(devices, |device| {
        if !device.info(info::DEVICE_AVAILABLE)? {
            return Ok(Vec::new());
        }
        let class = match device.kind()? {
            DeviceKind::Gpu if device.is_discrete() => 4,
            DeviceKind::Gpu => 3,
            DeviceKind::Accelerator => 2,
            DeviceKind::Cpu => 1,
            DeviceKind::Other => 0,
        };
        // A version that cannot be read is no reason to pass a device over.
        let is_old =
            |version: Result<Version>| version.is_ok_and(|own| own < Version::new(1, 2, 0));
        let is_usable = !is_old(device.version()) && !is_old(device.platform()?.version());
        Ok(vec![(
            Reverse((is_usable, class, device.compute_units()?)),
            device.clone(),
        )])
    })?;
    Ok(ranked
        .into_iter()
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, device)| device))
}

fn no_match(pattern: &str, devices: &[Device]) -> Error {
    let describe = |device: &Device| {
        let platform = device.platform().and_then(|platform| platform.name());
        format!("`{}` on `{}`", device.label(), platform.unwrap_or_default())
    };
    let reason = if devices.is_empty() {
        "no platform has a device; install your GPU's OpenCL driver, or PoCL for the CPU".into()
    } else {
        let list = devices.iter().map(describe).collect::<Vec<_>>().join(", ");
        format!("no available device matches `{pattern}`; the devices are {list}")
    };
    Error::NoDevice { reason }
}
