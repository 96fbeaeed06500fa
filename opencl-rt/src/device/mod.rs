//! Platforms and devices.

mod address;
mod capability;
mod platform;
mod rank;
mod select;
mod stack;
mod svm_kind;

pub use capability::Capability;
pub use platform::Platform;
pub(crate) use stack::{on_large_stack, workers_have_large_stacks};
pub use svm_kind::SvmKind;

use crate::error::{During, Error, Result, non_null};
use crate::sys::api::{Version, info};
use crate::sys::{self, api};
use crate::util::debug_as;

/// A GPU, a CPU or other hardware that runs kernels. Clones refer to the same device.
///
/// ```
/// use opencl_rt::{Capability, Device, info};
///
/// let device = Device::best()?;
/// println!("{} at {} MHz", device.name()?, device.info(info::DEVICE_MAX_CLOCK_FREQUENCY)?);
/// let real = if device.supports(Capability::Double)? { "double" } else { "float" };
/// # Ok::<(), opencl_rt::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Device(pub(crate) api::Device);

/// What sort of hardware a [`Device`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processor.
    Cpu,
    /// A graphics processor.
    Gpu,
    /// A dedicated accelerator, such as an FPGA.
    Accelerator,
    /// A custom device, or a simulator that claims to be several kinds at once.
    Other,
}

/// How [`Device::partition`] divides a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Partition<'a> {
    /// As many sub-devices as fit, each with this many compute units.
    Equally(u32),
    /// One sub-device per entry, with that many compute units.
    ByCounts(&'a [u32]),
    /// One sub-device per NUMA node or shared cache.
    ByAffinity(api::DeviceAffinityDomain),
}

impl Device {
    /// Any property, by its key in [`info`].
    #[doc(alias = "clGetDeviceInfo")]
    pub fn info<T: api::InfoValue>(&self, key: info::DeviceInfo<T>) -> Result<T> {
        api::get_device_info(&self.0, key).during("Device::info", &"a device")
    }

    /// The device's name.
    pub fn name(&self) -> Result<String> {
        self.info(info::DEVICE_NAME)
    }

    /// Who makes the device.
    pub fn vendor(&self) -> Result<String> {
        self.info(info::DEVICE_VENDOR)
    }

    /// The OpenCL version that the device implements.
    pub fn version(&self) -> Result<Version> {
        parse_version("Device::version", &self.info(info::DEVICE_VERSION)?)
    }

    /// The driver that the device belongs to.
    pub fn platform(&self) -> Result<Platform> {
        self.info(info::DEVICE_PLATFORM).map(Platform)
    }

    /// What sort of hardware it is.
    pub fn kind(&self) -> Result<DeviceKind> {
        use api::DeviceType as Type;
        let kinds = self.info(info::DEVICE_TYPE)?;
        Ok(
            match [Type::CPU, Type::GPU, Type::ACCELERATOR].map(|kind| kinds.contains(kind)) {
                [true, false, false] => DeviceKind::Cpu,
                [false, true, _] => DeviceKind::Gpu,
                [false, false, true] => DeviceKind::Accelerator,
                _ => DeviceKind::Other,
            },
        )
    }

    /// The number of cores or multiprocessors.
    pub fn compute_units(&self) -> Result<u32> {
        self.info(info::DEVICE_MAX_COMPUTE_UNITS)
    }

    /// The size of global memory, in bytes.
    pub fn global_memory(&self) -> Result<u64> {
        self.info(info::DEVICE_GLOBAL_MEM_SIZE)
    }

    /// The local memory that one work-group can use, in bytes.
    pub fn local_memory(&self) -> Result<u64> {
        self.info(info::DEVICE_LOCAL_MEM_SIZE)
    }

    /// The names of the device's extensions.
    pub fn extensions(&self) -> Result<Vec<String>> {
        Ok(self
            .info(info::DEVICE_EXTENSIONS)?
            .split_whitespace()
            .map(String::from)
            .collect())
    }

    /// Divides the device into sub-devices. Needs [`Capability::SubDevices`].
    #[doc(alias = "clCreateSubDevices")]
    pub fn partition(&self, partition: Partition<'_>) -> Result<Vec<Self>> {
        const CALL: &str = "Device::partition";
        self.require(CALL, Capability::SubDevices)?;
        let units = u64::from(self.compute_units()?);
        let check = |counts: &[u32]| {
            let total: u64 = counts.iter().copied().map(u64::from).sum();
            if counts.contains(&0) || !(1..=units).contains(&total) {
                let reason = format!("{partition:?} does not divide {units} compute units");
                return Err(Error::invalid(CALL, reason));
            }
            Ok(())
        };
        let list = api::DevicePartitionProperties::new();
        let list = match partition {
            Partition::Equally(count) => check(&[count]).map(|()| list.equally(count))?,
            Partition::ByCounts(counts) => check(counts).map(|()| list.by_counts(counts))?,
            Partition::ByAffinity(domain) => list.by_affinity_domain(domain),
        };
        let parts = api::create_sub_devices(&self.0, &list).during(CALL, &self.label())?;
        Ok(parts.into_iter().map(Self).collect())
    }

    /// The C handle, valid while this device or a clone lives.
    pub fn as_raw(&self) -> sys::cl_device_id {
        self.0.as_raw()
    }

    /// Takes over one reference to a C handle.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid device whose reference the caller gives up.
    pub unsafe fn from_raw(raw: sys::cl_device_id) -> Result<Self> {
        let raw = non_null("Device::from_raw", raw)?;
        // SAFETY: the caller vouches for the handle.
        Ok(Self(unsafe { api::Device::from_raw(raw) }))
    }

    /// The name, for messages.
    pub(crate) fn label(&self) -> String {
        self.name().unwrap_or_else(|_| "unnamed device".into())
    }

    /// Whether this is a GPU with memory of its own.
    pub(crate) fn is_discrete(&self) -> bool {
        matches!(self.kind(), Ok(DeviceKind::Gpu)) && !self.shares_host_memory()
    }

    /// True unless the driver says otherwise.
    pub(crate) fn shares_host_memory(&self) -> bool {
        #[allow(
            deprecated,
            reason = "nothing replaces this query, and drivers still answer it"
        )]
        let unified = self.info(info::DEVICE_HOST_UNIFIED_MEMORY);
        unified.unwrap_or(true)
    }
}

debug_as!(|device: Device| (device.label()));

/// Reads `OpenCL <major>.<minor> <anything>`.
fn parse_version(call: &'static str, text: &str) -> Result<Version> {
    let parse = || {
        let mut numbers = text.split_whitespace().nth(1)?.split('.');
        let mut next = || numbers.next()?.parse::<u8>().ok().map(u32::from);
        Some(Version::new(next()?, next()?, 0))
    };
    parse().ok_or_else(|| Error::invalid(call, format!("the driver's version reads `{text}`")))
}
