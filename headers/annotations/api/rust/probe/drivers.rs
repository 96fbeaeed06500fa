//! What each installed driver is: its version, its faults and the functions that it has.
//!
//! The loader calls through a driver's dispatch table without checking it, and that table can be too
//! short or hold nulls.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::OnceLock;

use super::query::Object;
use crate::api::{Platform, Result, SLOT_VERSIONS, Version, get_platform_ids};
use crate::guards::quirks::faults::{Fault, Faults, parse_version, usual_name};
use crate::{
    CL_ICD2_TAG_KHR, CL_PLATFORM_EXTENSIONS, CL_PLATFORM_NAME, CL_PLATFORM_VENDOR,
    CL_PLATFORM_VERSION,
};

type Slots = [bool; SLOT_VERSIONS.len()];

#[derive(Clone)]
pub(crate) struct Driver {
    platform: Platform,
    /// As in the table of faults, whatever name the platform shows.
    name: String,
    /// The version of OpenCL, and the driver's release if the platform shows it.
    pub version: Version,
    release: Option<Version>,
    /// Found on first use, since that can make the driver set its devices up.
    faults: OnceLock<Faults>,
    pub is_thread_safe: bool,
    /// The address of its dispatch table, if it is an ICD.
    table: Option<usize>,
    pub callable: Slots,
}

impl Driver {
    pub fn faults(&self) -> Result<Faults> {
        if let Some(faults) = self.faults.get() {
            return Ok(*faults);
        }
        let faults = Faults::of_driver(&self.platform, &self.name, self.release)?;
        Ok(*self.faults.get_or_init(|| faults))
    }
}

struct Installed {
    drivers: Vec<Driver>,
    all_are_thread_safe: bool,
    /// The faults that the table has under the platforms' names, in any version.
    suspected: Faults,
    /// The slots that every driver has and lets any thread call. For those, a call need not find out
    /// which driver it goes to.
    unchecked: Slots,
}

static INSTALLED: OnceLock<Installed> = OnceLock::new();

/// Probes the drivers on first use. After a failure, the next call tries again.
#[inline]
fn installed() -> Option<&'static Installed> {
    INSTALLED.get().or_else(probe_drivers)
}

#[cold]
fn probe_drivers() -> Option<&'static Installed> {
    let drivers = get_platform_ids().ok()?.into_iter().map(probe_driver);
    let drivers = drivers.collect::<Result<Vec<_>>>().ok()?;
    let all_are_thread_safe = drivers.iter().all(|driver| driver.is_thread_safe);
    let by_name = drivers
        .iter()
        .map(|driver| Faults::listed(&driver.name, None));
    let suspected = by_name.fold(Faults::default(), Faults::union);
    let all_have = |slot: usize| drivers.iter().all(|driver| driver.callable[slot]);
    let unchecked = std::array::from_fn(|slot| all_are_thread_safe && all_have(slot));
    Some(INSTALLED.get_or_init(|| Installed {
        drivers,
        all_are_thread_safe,
        suspected,
        unchecked,
    }))
}

/// False also if the drivers could not be probed.
#[inline]
pub(crate) fn all_are_thread_safe() -> bool {
    installed().is_some_and(|installed| installed.all_are_thread_safe)
}

/// False if no platform's name has `fault` in the table. A guard on a hot path then returns at once.
#[inline]
pub(crate) fn is_suspected(fault: Fault) -> bool {
    installed().is_none_or(|installed| installed.suspected.has(fault))
}

/// A platform's driver. One that the loader does not list is probed on each call.
pub(crate) fn driver_of(platform: Platform) -> Result<Cow<'static, Driver>> {
    let drivers = installed().map_or(&[][..], |installed| &installed.drivers);
    match drivers.iter().find(|driver| driver.platform == platform) {
        Some(driver) => Ok(Cow::Borrowed(driver)),
        None => probe_driver(platform).map(Cow::Owned),
    }
}

/// Whether every driver is known to have the function in a slot, and lets any thread call it.
#[inline]
pub(crate) fn needs_no_check(slot: usize) -> bool {
    installed().is_some_and(|installed| installed.unchecked[slot])
}

/// Finds an object's driver by its dispatch table, if exactly one driver has that table. A query
/// would go through the object's context and device, and a driver may refuse it once their handles
/// are released.
///
/// # Safety
/// `object` must be a live OpenCL object.
pub(crate) unsafe fn dispatched_driver(object: *mut c_void) -> Option<&'static Driver> {
    let drivers = installed()?.drivers.as_slice();
    if let [only] = drivers {
        return Some(only);
    }
    if drivers.iter().any(|driver| driver.table.is_none()) {
        return None;
    }
    // SAFETY: every driver is an ICD, whose objects start with a pointer to its table.
    let table = Some(unsafe { *object.cast::<usize>() });
    let mut matching = drivers.iter().filter(|driver| driver.table == table);
    matching.next().filter(|_| matching.next().is_none())
}

/// The platform of [`dispatched_driver`].
///
/// # Safety
/// `object` must be a live OpenCL object.
pub(crate) unsafe fn dispatched_to(object: *mut c_void) -> Option<Platform> {
    // SAFETY: the caller's promise is the same.
    unsafe { dispatched_driver(object) }.map(|driver| driver.platform)
}

fn probe_driver(platform: Platform) -> Result<Driver> {
    // SAFETY: the queries below return text.
    let text = |name| unsafe { platform.ask::<String>(name) };
    let version_text = text(CL_PLATFORM_VERSION)?;
    let (version, release) = versions(&version_text);
    let mut callable = SLOT_VERSIONS.map(|since| since <= version);
    let is_icd = text(CL_PLATFORM_EXTENSIONS)?
        .split_whitespace()
        .any(|name| name == "cl_khr_icd");
    // SAFETY: the objects of an ICD start with a pointer to its table.
    let table = is_icd.then(|| unsafe { *platform.as_raw().cast::<*const usize>() });
    // SAFETY: the table has the slots of the platform's version. They are only read, since ICD 2
    // drivers put tags in two. The loader builds those drivers' real tables, with no gaps.
    unsafe {
        if let Some(table) =
            table.filter(|table| !table.is_null() && **table != CL_ICD2_TAG_KHR as usize)
        {
            let slots = callable.iter_mut().enumerate();
            slots.for_each(|(slot, callable)| *callable = *callable && *table.add(slot) != 0);
        }
    }
    let (vendor, shown_name) = (text(CL_PLATFORM_VENDOR)?, text(CL_PLATFORM_NAME)?);
    let name = usual_name(&vendor, &version_text, &shown_name).to_owned();
    Ok(Driver {
        platform,
        is_thread_safe: !Faults::listed(&name, release).has(Fault::NotThreadSafe),
        name,
        version,
        release,
        faults: OnceLock::new(),
        table: table.map(<*const usize>::addr),
        callable,
    })
}

/// Reads `OpenCL 3.0 PoCL 3.1+debian` as the version of OpenCL and the driver's own. A platform whose
/// text starts in any other way is taken for OpenCL 1.0.
fn versions(text: &str) -> (Version, Option<Version>) {
    let oldest = Version::new(1, 0, 0);
    let mut words = text.strip_prefix("OpenCL ").unwrap_or("").split(' ');
    let opencl = words.next().and_then(parse_version).unwrap_or(oldest);
    (opencl.max(oldest), words.find_map(parse_version))
}
