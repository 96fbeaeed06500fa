//! Choosing a device.

use std::cmp::Reverse;

use super::rank::Rank;
use super::{Device, DeviceKind, Platform};
use crate::error::{Error, Result};

const VARIABLE: &str = "OPENCL_RT_DEVICE";

impl Device {
    /// Every device of every platform. A platform that fails to list its devices is left out,
    /// unless no other has any.
    pub fn all() -> Result<Vec<Self>> {
        devices_of(&Platform::all()?)
    }

    /// The device that is likely to be fastest: a discrete GPU, else any GPU, else an accelerator,
    /// else a CPU; among equals, the one with the most lanes times its clock rate. An emulator, a
    /// device without a compiler and one from before OpenCL 1.2 come last.
    ///
    /// If `OPENCL_RT_DEVICE` is set and not empty, this is [`Device::find`] with its value.
    pub fn best() -> Result<Self> {
        let pattern = pattern_in_environment();
        Self::find(&pattern).map_err(|error| match error {
            Error::NoDevice { reason } if !pattern.is_empty() => Error::NoDevice {
                reason: format!("{reason} ({VARIABLE} is set)"),
            },
            other => other,
        })
    }

    /// The best device that matches `pattern`, in any case: `cpu`, `gpu`, part of a platform's
    /// name or, if no platform matches, part of a device's name.
    ///
    /// Of two identical devices, name one by its PCI address, such as `0000:3b:00.0`, or by its UUID.
    /// Or add its position among the matches, from 0 and in the order of [`Device::all`]: `gpu:1`.
    ///
    /// With no match, fails with [`Error::NoDevice`], which lists the devices that exist.
    pub fn find(pattern: &str) -> Result<Self> {
        match fastest(&candidates(pattern)?)? {
            Some(device) => Ok(device),
            None => Err(no_match(pattern, &Self::all()?)),
        }
    }

    /// Why [`Device::best`] passes this device over, or `None` if it picks this one. The text is
    /// for people, and may change.
    ///
    /// ```
    /// for device in opencl_rt::Device::all()? {
    ///     let verdict = device.why_not_best().unwrap_or("it is the best".into());
    ///     println!("{device:?}: {verdict}");
    /// }
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    pub fn why_not_best(&self) -> Option<String> {
        let reason = || {
            let Some(rank) = Rank::of(self)? else {
                return Ok(Some("its driver reports it as not available".into()));
            };
            if !Self::all()?.contains(self) {
                return Ok(Some("it is a sub-device".into()));
            }
            let pattern = pattern_in_environment();
            if !candidates(&pattern)?.contains(self) {
                return Ok(Some(format!("{VARIABLE}={pattern} does not select it")));
            }
            let best = Self::best()?;
            let best_rank = Rank::of(&best)?.filter(|_| best != *self);
            Ok(best_rank.map(|best_rank| rank.why_below(best_rank, &best.label())))
        };
        reason().unwrap_or_else(|error: Error| Some(format!("its driver fails a query: {error}")))
    }
}

fn pattern_in_environment() -> String {
    let pattern = std::env::var_os(VARIABLE).unwrap_or_default();
    pattern.to_string_lossy().into_owned()
}

/// The devices that a pattern selects.
fn candidates(pattern: &str) -> Result<Vec<Device>> {
    let wanted = pattern.trim().to_lowercase();
    if let Some((pattern, position)) = wanted.rsplit_once(':')
        && let Ok(position) = position.parse()
    {
        return Ok(Vec::from_iter(matches(pattern)?.into_iter().nth(position)));
    }
    matches(&wanted)
}

/// `wanted` is a pattern in lower case, without a position.
fn matches(wanted: &str) -> Result<Vec<Device>> {
    let named = |name: Result<String>| name.map(|name| name.to_lowercase().contains(wanted));
    let kind = match wanted {
        "cpu" => Some(DeviceKind::Cpu),
        "gpu" => Some(DeviceKind::Gpu),
        _ => None,
    };
    let platforms = Platform::all()?;
    // Platforms go first because a CPU's name holds its maker's, whichever driver runs it.
    if kind.is_none() {
        let devices = devices_of(&select(&platforms, |platform| named(platform.name()))?)?;
        if fastest(&devices)?.is_some() {
            return Ok(devices);
        }
    }
    select(&devices_of(&platforms)?, |device| match kind {
        Some(kind) => Ok(device.kind()? == kind),
        None => Ok(device.has_address(wanted) || named(device.name())?),
    })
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

/// The first of those with the highest rank.
fn fastest(devices: &[Device]) -> Result<Option<Device>> {
    let ranked = gather(devices, |device| {
        let rank = Rank::of(device)?;
        Ok(Vec::from_iter(rank.map(|rank| (rank, device.clone()))))
    })?;
    let first = ranked.into_iter().min_by_key(|(rank, _)| Reverse(*rank));
    Ok(first.map(|(_, device)| device))
}

fn no_match(pattern: &str, devices: &[Device]) -> Error {
    let describe = |device: &Device| {
        let platform = device.platform().and_then(|platform| platform.name());
        let (name, addresses) = (device.label(), device.describe_addresses());
        format!("`{name}` on `{}`{addresses}", platform.unwrap_or_default())
    };
    let reason = if devices.is_empty() {
        "no platform has a device; install your GPU's OpenCL driver, or PoCL for the CPU".into()
    } else {
        let list = devices.iter().map(describe).collect::<Vec<_>>().join("; ");
        format!("no available device matches `{pattern}`; the devices are {list}")
    };
    Error::NoDevice { reason }
}
