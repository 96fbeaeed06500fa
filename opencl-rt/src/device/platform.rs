//! Platforms: the installed drivers.

use std::sync::Mutex;

use super::Device;
use super::stack::with_large_default;
use crate::error::{During, Error, Result};
use crate::sys::api::{Version, info};
use crate::sys::{self, api};
use crate::util::{debug_as, lock};

/// Drivers start up inside their first listing. They start their workers there, and some report no
/// devices to a second thread that asks meanwhile.
fn list<T>(listing: impl FnOnce() -> T) -> T {
    static LISTING: Mutex<()> = Mutex::new(());
    let _turn = lock(&LISTING);
    with_large_default(listing)
}

/// One installed OpenCL driver.
///
/// ```
/// for platform in opencl_rt::Platform::all()? {
///     println!("{}: {} devices", platform.name()?, platform.devices()?.len());
/// }
/// # Ok::<(), opencl_rt::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Platform(pub(crate) api::Platform);

impl Platform {
    /// Every platform. With none, fails with [`Error::NoDevice`], which says what to install.
    #[doc(alias = "clGetPlatformIDs")]
    pub fn all() -> Result<Vec<Self>> {
        match list(api::get_platform_ids) {
            Ok(found) if found.is_empty() => Err(Error::NoDevice {
                reason: "no platform; install your GPU's OpenCL driver, or PoCL for the CPU".into(),
            }),
            Ok(found) => Ok(found.into_iter().map(Self).collect()),
            Err(cause) if cause.code() == sys::CL_PLATFORM_NOT_FOUND_KHR => Err(Error::NoDevice {
                reason: cause.to_string(),
            }),
            Err(cause) => Err(Error::driver("Platform::all", &"the OpenCL library", cause)),
        }
    }

    /// The platform's devices, which may be none.
    #[doc(alias = "clGetDeviceIDs")]
    pub fn devices(&self) -> Result<Vec<Device>> {
        match list(|| api::get_device_ids(&self.0, api::DeviceType::ALL)) {
            Ok(found) => Ok(found.into_iter().map(Device).collect()),
            Err(cause) if cause.code() == sys::CL_DEVICE_NOT_FOUND => Ok(Vec::new()),
            // The call names no device, so what this status usually means would mislead.
            Err(cause) if cause.code() == sys::CL_INVALID_DEVICE => Err(Error::NoDevice {
                reason: format!(
                    "{} of {self:?} failed with CL_INVALID_DEVICE: the driver could not start a \
                     device. With PoCL-Remote, one of the daemons does not answer",
                    cause.function()
                ),
            }),
            Err(cause) => Err(Error::driver("Platform::devices", &"a platform", cause)),
        }
    }

    /// Any property, by its key in [`info`].
    #[doc(alias = "clGetPlatformInfo")]
    pub fn info<T: api::InfoValue>(&self, key: info::PlatformInfo<T>) -> Result<T> {
        api::get_platform_info(&self.0, key).during("Platform::info", &"a platform")
    }

    /// The platform's name.
    pub fn name(&self) -> Result<String> {
        self.info(info::PLATFORM_NAME)
    }

    /// Who makes the driver.
    pub fn vendor(&self) -> Result<String> {
        self.info(info::PLATFORM_VENDOR)
    }

    /// The OpenCL version that the platform implements.
    pub fn version(&self) -> Result<Version> {
        super::parse_version("Platform::version", &self.info(info::PLATFORM_VERSION)?)
    }

    /// The C handle.
    pub fn as_raw(&self) -> sys::cl_platform_id {
        self.0.as_raw()
    }

    /// Wraps a C handle.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid platform.
    pub unsafe fn from_raw(raw: sys::cl_platform_id) -> Result<Self> {
        let raw = crate::error::non_null("Platform::from_raw", raw)?;
        // SAFETY: the caller vouches for the handle.
        Ok(Self(unsafe { api::Platform::from_raw(raw) }))
    }
}

debug_as!(|platform: Platform| (platform.name().unwrap_or_default()));
