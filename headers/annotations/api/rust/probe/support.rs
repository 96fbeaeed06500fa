//! What the driver behind an argument supports, and what it gets wrong.

use std::borrow::Cow;

use opencl_rt_core::marshal::require;
use opencl_rt_core::marshal::turn::{DRIVER, Turn};

use super::drivers::{Driver, driver_of, needs_no_check};
use super::platform::OnPlatform;
use crate::CL_INVALID_OPERATION;
use crate::api::{Error, Platform, Result, SLOT_VERSIONS, Version};
use crate::guards::quirks::faults::{Fault, Faults};

/// The driver of an argument, unless that names no platform.
pub(crate) fn driver(object: &dyn OnPlatform) -> Result<Option<Cow<'static, Driver>>> {
    object.platform()?.map(driver_of).transpose()
}

/// Checks that an object's platform has the function in a slot of the dispatch table, and takes the
/// turn if its driver needs that. The generator makes this the first check of every function.
#[inline]
pub(crate) fn provided(object: &impl OnPlatform, slot: usize) -> Result<Option<Turn>> {
    if needs_no_check(slot) {
        return Ok(None);
    }
    provided_by_driver(object, slot)
}

fn provided_by_driver(object: &dyn OnPlatform, slot: usize) -> Result<Option<Turn>> {
    let Some(driver) = driver(object)? else {
        return Ok(None);
    };
    if driver.callable[slot] {
        return Ok((!driver.is_thread_safe).then(|| DRIVER.take()));
    }
    let short = |version: Version| format!("{}.{}", version.major(), version.minor());
    let detail = match SLOT_VERSIONS[slot] {
        since if since > driver.version => format!(
            "it needs OpenCL {}, and the platform is {}",
            short(since),
            short(driver.version)
        ),
        _ => "the platform's driver does not provide it".to_owned(),
    };
    Err(Error::new(CL_INVALID_OPERATION, detail))
}

/// Whether an object's platform has the function in a slot of the dispatch table.
pub(crate) fn has_slot(object: &dyn OnPlatform, slot: usize) -> Result<bool> {
    if needs_no_check(slot) {
        return Ok(true);
    }
    Ok(driver(object)?.is_none_or(|driver| driver.callable[slot]))
}

impl Faults {
    /// The faults of a platform's driver, and those that [`with_fault`] forces at this moment.
    pub fn of(platform: &Platform) -> Result<Self> {
        faults_of(platform)
    }
}

fn faults_of(object: &dyn OnPlatform) -> Result<Faults> {
    let listed = driver(object)?.map_or(Ok(Faults::default()), |driver| driver.faults())?;
    Ok(listed.union(Faults::forced()))
}

/// Whether the driver of an object has a fault.
pub(crate) fn has_fault(object: &impl OnPlatform, fault: Fault) -> Result<bool> {
    Ok(faults_of(object)?.has(fault))
}

/// Fails with `CL_INVALID_OPERATION` and `detail` if the driver of an object has a fault.
pub(crate) fn refuse_with_fault(object: &dyn OnPlatform, fault: Fault, detail: &str) -> Result<()> {
    let is_sound = !faults_of(object)?.has(fault);
    require(is_sound, CL_INVALID_OPERATION, || detail)
}
