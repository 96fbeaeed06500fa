//! Which functions each platform has. The loader jumps through a driver's dispatch table without
//! looking, and that table can be too short or hold nulls.

use std::ffi::c_void;
use std::sync::OnceLock;

use super::platform::OnPlatform;
use super::query::Object;
use crate::api::{Error, Platform, Result, SLOT_VERSIONS, Version, get_platform_ids};
use crate::guards::quirks::faults::Faults;
use crate::{
    CL_ICD2_TAG_KHR, CL_INVALID_OPERATION, CL_PLATFORM_EXTENSIONS, CL_PLATFORM_NAME,
    CL_PLATFORM_VERSION,
};

type Slots = [bool; SLOT_VERSIONS.len()];

#[derive(Clone)]
pub(crate) struct Driver {
    platform: Platform,
    pub faults: Faults,
    version: Version,
    /// The address of its dispatch table, if it is an ICD.
    table: Option<usize>,
    callable: Slots,
}

struct Known {
    drivers: Vec<Driver>,
    /// The slots that every platform has, for which no object needs to be asked where it is from.
    everywhere: Slots,
}

static KNOWN: OnceLock<Known> = OnceLock::new();

/// A failure is not remembered, so that it spoils no later call.
fn known() -> Option<&'static Known> {
    if let Some(known) = KNOWN.get() {
        return Some(known);
    }
    let drivers = get_platform_ids().ok()?.into_iter().map(probe_driver);
    let drivers = drivers.collect::<Result<Vec<_>>>().ok()?;
    let everywhere = std::array::from_fn(|slot| drivers.iter().all(|driver| driver.callable[slot]));
    Some(KNOWN.get_or_init(|| Known {
        drivers,
        everywhere,
    }))
}

pub(crate) fn driver(object: &dyn OnPlatform) -> Result<Option<Driver>> {
    let Some(platform) = object.platform()? else {
        return Ok(None);
    };
    let listed = known().and_then(|known| known.drivers.iter().find(|d| d.platform == platform));
    listed
        .map_or_else(|| probe_driver(platform), |driver| Ok(driver.clone()))
        .map(Some)
}

/// Checks that an object's platform has the function in a slot of the dispatch table.
#[inline]
pub(crate) fn provided(object: &impl OnPlatform, slot: usize) -> Result<()> {
    if KNOWN.get().is_some_and(|known| known.everywhere[slot]) {
        return Ok(());
    }
    why_missing(object, slot)?.map_or(Ok(()), |why| Err(Error::new(CL_INVALID_OPERATION, why)))
}

/// Why an object's platform does not have the function in a slot, if it does not.
pub(crate) fn why_missing(object: &dyn OnPlatform, slot: usize) -> Result<Option<String>> {
    if known().is_some_and(|known| known.everywhere[slot]) {
        return Ok(None);
    }
    let since = SLOT_VERSIONS[slot];
    let short = |version: Version| format!("{}.{}", version.major(), version.minor());
    Ok(driver(object)?
        .filter(|driver| !driver.callable[slot])
        .map(|Driver { version, .. }| {
            if since > version {
                format!(
                    "it needs OpenCL {}, and the platform is {}",
                    short(since),
                    short(version)
                )
            } else {
                "the platform's driver does not provide it".to_owned()
            }
        }))
}

/// An object's platform as the loader sees it, where that is plain. Asking the object leads through
/// its context and a device, which a driver may refuse to speak of once their handles are released.
///
/// # Safety
/// `object` must be a live OpenCL object.
pub(crate) unsafe fn dispatched_to(object: *mut c_void) -> Option<Platform> {
    let drivers = known()?.drivers.as_slice();
    if let [only] = drivers {
        return Some(only.platform);
    }
    drivers
        .iter()
        .all(|driver| driver.table.is_some())
        .then_some(())?;
    // SAFETY: every driver is an ICD, whose objects start with a pointer to its table.
    let table = Some(unsafe { *object.cast::<usize>() });
    let mut matching = drivers.iter().filter(|driver| driver.table == table);
    matching
        .next()
        .filter(|_| matching.next().is_none())
        .map(|driver| driver.platform)
}

fn probe_driver(platform: Platform) -> Result<Driver> {
    // SAFETY: these queries return text.
    let text = |name| unsafe { platform.ask::<String>(name) };
    let (version, driver_version) = versions(&text(CL_PLATFORM_VERSION)?);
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
    Ok(Driver {
        platform,
        faults: Faults::listed(&text(CL_PLATFORM_NAME)?, driver_version),
        version,
        table: table.map(<*const usize>::addr),
        callable,
    })
}

/// Reads `OpenCL 3.0 PoCL 3.1+debian` as the version of OpenCL and the driver's own. A platform whose
/// text starts in any other way is taken for OpenCL 1.0.
fn versions(text: &str) -> (Version, Option<Version>) {
    let version = |word: &str| {
        let (major, rest) = word.split_once('.')?;
        let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        Some(Version::new(major.parse().ok()?, minor.parse().ok()?, 0))
    };
    let oldest = Version::new(1, 0, 0);
    let mut words = text.strip_prefix("OpenCL ").unwrap_or("").split(' ');
    let opencl = words.next().and_then(version).unwrap_or(oldest);
    (opencl.max(oldest), words.find_map(version))
}
