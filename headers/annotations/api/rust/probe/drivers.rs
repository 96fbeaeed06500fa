//! What each installed driver is: its version, its faults and the functions that it has.
//!
//! The loader calls through a driver's dispatch table without checking it, and that table can be too
//! short or hold nulls.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::OnceLock;

use opencl_rt_core::marshal::turn::{DRIVER, Turn};

use super::platform::OnPlatform;
use super::query::Object;
use crate::api::{
    DeviceType, Error, Platform, Result, SLOT_VERSIONS, Version, get_device_ids, get_platform_ids,
};
use crate::guards::quirks::faults::{Fault, Faults};
use crate::{
    CL_DEVICE_NOT_FOUND, CL_DEVICE_VERSION, CL_DRIVER_VERSION, CL_ICD2_TAG_KHR,
    CL_INVALID_OPERATION, CL_PLATFORM_EXTENSIONS, CL_PLATFORM_NAME, CL_PLATFORM_VERSION,
    cl_device_info,
};

type Slots = [bool; SLOT_VERSIONS.len()];

#[derive(Clone)]
pub(crate) struct Driver {
    platform: Platform,
    name: String,
    /// The version of OpenCL, and the driver's own if the platform shows it.
    version: Version,
    own_version: Option<Version>,
    /// Found on first use, since that can make the driver set its devices up.
    faults: OnceLock<Faults>,
    pub is_thread_safe: bool,
    /// The address of its dispatch table, if it is an ICD.
    table: Option<usize>,
    callable: Slots,
}

impl Driver {
    pub fn faults(&self) -> Result<Faults> {
        if let Some(faults) = self.faults.get() {
            return Ok(*faults);
        }
        let faults = Faults::of_driver(&self.platform, &self.name, self.own_version)?;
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

/// False if no platform's name has `fault` in the table. It lets a guard on a hot path return at once.
#[inline]
pub(crate) fn is_suspected(fault: Fault) -> bool {
    installed().is_none_or(|installed| installed.suspected.has(fault))
}

/// The driver of an argument, unless that names no platform.
pub(crate) fn driver(object: &dyn OnPlatform) -> Result<Option<Cow<'static, Driver>>> {
    let Some(platform) = object.platform()? else {
        return Ok(None);
    };
    let drivers = installed().map_or(&[][..], |installed| &installed.drivers);
    Ok(Some(
        match drivers.iter().find(|d| d.platform == platform) {
            Some(driver) => Cow::Borrowed(driver),
            None => Cow::Owned(probe_driver(platform)?),
        },
    ))
}

/// Checks that an object's platform has the function in a slot of the dispatch table, and takes the
/// turn if its driver needs that. The generator makes this the first check of every function.
#[inline]
pub(crate) fn provided(object: &impl OnPlatform, slot: usize) -> Result<Option<Turn>> {
    if INSTALLED
        .get()
        .is_some_and(|installed| installed.unchecked[slot])
    {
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
    if installed().is_some_and(|installed| installed.unchecked[slot]) {
        return Ok(true);
    }
    Ok(driver(object)?.is_none_or(|driver| driver.callable[slot]))
}

/// Finds an object's driver by its dispatch table, if exactly one driver has that table. This is
/// better than asking: a query would go through the object's context and device, and a driver may
/// refuse it once their handles are released.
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
    // SAFETY: these queries return text.
    let text = |name| unsafe { platform.ask::<String>(name) };
    let (version, own_version) = versions(&text(CL_PLATFORM_VERSION)?);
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
    let name = text(CL_PLATFORM_NAME)?;
    Ok(Driver {
        platform,
        is_thread_safe: !Faults::listed(&name, own_version).has(Fault::NotThreadSafe),
        name,
        version,
        own_version,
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

/// The major and minor version at the start of a word such as `22.3.6-devel`.
pub(crate) fn parse_version(word: &str) -> Option<Version> {
    let (major, rest) = word.split_once('.')?;
    let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some(Version::new(major.parse().ok()?, minor.parse().ok()?, 0))
}

/// What each device of a platform answers to `CL_DEVICE_VERSION` or `CL_DRIVER_VERSION`.
pub(crate) fn device_texts(platform: &Platform, name: cl_device_info) -> Result<Vec<String>> {
    assert!(matches!(name, CL_DEVICE_VERSION | CL_DRIVER_VERSION));
    let devices = match get_device_ids(platform, DeviceType::ALL) {
        Err(error) if error.code() == CL_DEVICE_NOT_FOUND => Vec::new(),
        other => other?,
    };
    // SAFETY: both queries return text.
    (devices.iter().map(|device| unsafe { device.ask(name) })).collect()
}
