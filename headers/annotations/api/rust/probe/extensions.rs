//! Finding an extension on a platform and its devices. An address alone does not prove that it is supported.

use std::ffi::{CStr, CString, c_void};
use std::mem::{offset_of, transmute};
use std::sync::atomic::{AtomicBool, Ordering};

use opencl_rt_core::library::extension_function;
use opencl_rt_core::marshal::convert::{FromRaw, Owner};
use opencl_rt_core::marshal::{Address, StatusText, call, entry};

use super::platform::OnPlatform;
use super::query::{Object, all_devices};
use super::support::has_slot;
use crate::api::{
    Device, DeviceType, Error, NameVersion, Platform, Result, STATUS_MEANINGS, Status, Version,
    get_device_ids, get_device_info, get_platform_info, info,
};
use crate::guards::quirks::turns::{take_turn, take_turn_for_handle};
use crate::{
    CL_DEVICE_EXTENSIONS, CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_TYPE_CUSTOM,
    CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_PLATFORM_EXTENSIONS,
    CL_PLATFORM_EXTENSIONS_WITH_VERSION, cl_icd_dispatch, cl_int, cl_uint,
};

/// The two queries for an object's extensions: their names, and their names with versions.
const OF_PLATFORM: [cl_uint; 2] = [CL_PLATFORM_EXTENSIONS, CL_PLATFORM_EXTENSIONS_WITH_VERSION];
const OF_DEVICE: [cl_uint; 2] = [CL_DEVICE_EXTENSIONS, CL_DEVICE_EXTENSIONS_WITH_VERSION];

/// Set once a table is loaded whose extension only some of its platform's devices have. Until then,
/// [`devices_have`] asks the driver nothing.
static SOME_DEVICE_LACKS: AtomicBool = AtomicBool::new(false);

/// Checks that each device of an argument has the extension of a loaded table. The generator makes
/// this guard the second check of every method of a table.
pub fn devices_have(object: &dyn OnPlatform, extension: &str) -> Result<()> {
    if !SOME_DEVICE_LACKS.load(Ordering::SeqCst) {
        return Ok(());
    }
    for device in object.devices()? {
        let platform = get_device_info(&device, info::DEVICE_PLATFORM)?;
        if !on_device(&device, extension, None)? && !on_platform(&platform, extension, None)? {
            let name = get_device_info(&device, info::DEVICE_NAME)?;
            let detail = format!("the device {name:?} does not have {extension}");
            return Err(Error::new(CL_INVALID_OPERATION, detail));
        }
    }
    Ok(())
}

fn on_device(device: &Device, extension: &str, versions: Option<[Version; 2]>) -> Result<bool> {
    // SAFETY: these are a device's queries.
    unsafe { lists_extension(device, OF_DEVICE, extension, versions) }
}

/// A platform lists only what all of its devices have.
fn on_platform(platform: &Platform, name: &str, versions: Option<[Version; 2]>) -> Result<bool> {
    // SAFETY: these are a platform's queries.
    unsafe { lists_extension(platform, OF_PLATFORM, name, versions) }
}

/// Checks that the platform or one of its devices reports the extension, and that none reports it
/// in a version outside `versions`.
pub(crate) fn extension_supported(
    platform: &Platform,
    extension: &str,
    versions: Option<[Version; 2]>,
) -> Result<()> {
    let mut devices = all_devices(platform)?;
    // "All" leaves out custom devices. A driver from before OpenCL 1.2 refuses that type.
    let custom = DeviceType::from_raw(CL_DEVICE_TYPE_CUSTOM);
    devices.extend(get_device_ids(platform, custom).unwrap_or_default());
    let everywhere = on_platform(platform, extension, versions)?;
    let mut having = 0;
    for device in &devices {
        having += usize::from(on_device(device, extension, versions)?);
    }
    if !everywhere && (1..devices.len()).contains(&having) {
        SOME_DEVICE_LACKS.store(true, Ordering::SeqCst);
    }
    if everywhere || having > 0 {
        return Ok(());
    }
    let name = get_platform_info(platform, info::PLATFORM_NAME)?;
    Err(Error::new(
        CL_INVALID_OPERATION,
        format!("the platform {name:?} does not have this extension"),
    ))
}

unsafe fn lists_extension(
    object: &impl Object,
    [names, with_versions]: [cl_uint; 2],
    extension: &str,
    versions: Option<[Version; 2]>,
) -> Result<bool> {
    // The headers split this extension by graphics API, and drivers report it as one.
    let whole = Some("cl_intel_sharing_format_query").filter(|name| extension.starts_with(name));
    let extension = whole.unwrap_or(extension);
    // SAFETY: the caller vouches for the query.
    if !unsafe { object.ask::<String>(names) }?
        .split_whitespace()
        .any(|name| name == extension)
    {
        return Ok(false);
    }
    let Some([oldest, newest]) = versions else {
        return Ok(true);
    };
    // SAFETY: the caller vouches for the query.
    let listed = match unsafe { object.ask::<Vec<NameVersion>>(with_versions) } {
        Err(error) if error.code() == CL_INVALID_VALUE => Vec::new(),
        listed => listed?,
    };
    let found = match listed.iter().find(|entry| entry.name == extension) {
        Some(entry) if (oldest..=newest).contains(&entry.version) => return Ok(true),
        Some(entry) => format!("version {}", entry.version),
        None => "no version".to_owned(),
    };
    let detail =
        format!("the driver reports {found}, and these functions fit {oldest} to {newest}");
    Err(Error::new(CL_INVALID_OPERATION, detail))
}

pub(crate) fn extension_address(platform: &Platform, name: &CStr) -> Result<Address> {
    let slot =
        offset_of!(cl_icd_dispatch, clGetExtensionFunctionAddressForPlatform) / size_of::<usize>();
    // Without a platform, the loader finds it by the suffix of the name.
    let platform = match has_slot(platform, slot)? {
        true => platform.as_raw().cast(),
        false => std::ptr::null_mut(),
    };
    // SAFETY: the platform is null or has OpenCL 1.2, and an address is null or a function.
    Ok(unsafe { transmute::<*mut c_void, Address>(extension_function(platform, name)) })
}

/// Calls an extension's retain or release function on one of `platform`'s objects.
///
/// # Safety
/// Both must be live, and the caller must own the reference that it releases.
pub unsafe fn count_by_name(platform: Owner, name: &CStr, object: *mut c_void) -> cl_int {
    type Count = unsafe extern "system" fn(*mut c_void) -> cl_int;
    // SAFETY: the caller vouches for the platform and the object, and every retain and release
    // function has this signature.
    unsafe {
        let _turn = take_turn_for_handle(platform);
        let platform = Platform::adopt(platform.cast(), platform);
        match platform.and_then(|platform| entry(extension_address(&platform, name)?)) {
            Ok(count) => transmute::<unsafe extern "system" fn(), Count>(count)(object),
            Err(error) => error.code(),
        }
    }
}

/// Checks that a platform has an extension in one of `versions`, and looks up its functions.
pub fn load_table<const N: usize>(
    platform: &Platform,
    extension: &'static str,
    versions: Option<[Version; 2]>,
    names: [&str; N],
) -> Result<[Address; N]> {
    call(extension, status_text, || {
        let _turn = take_turn(platform)?;
        extension_supported(platform, extension, versions)?;
        let mut table = [None; N];
        for (entry, name) in table.iter_mut().zip(names) {
            let name = CString::new(name).unwrap_or_default();
            *entry = extension_address(platform, &name)?;
        }
        Ok(table)
    })
}

/// The C name of a status code, and what it usually means.
pub fn status_text(code: cl_int) -> StatusText {
    let meaning = STATUS_MEANINGS.iter().find(|(known, _)| *known == code);
    StatusText::new(Status::from_raw(code).name(), meaning.map(|known| known.1))
}
