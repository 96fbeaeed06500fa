//! Checks lists of devices, and what a call asks of them.

use opencl_rt_core::marshal::require;

use super::objects::distinct;
use crate::api::{Context, Device, Error, Result, get_device_info, info};
use crate::guards::probe::query::{Object, parent};
use crate::guards::probe::support::has_fault;
use crate::guards::quirks::faults::Fault;
use crate::guards::quirks::lifetimes::keep_sub_devices;
use crate::{
    CL_CONTEXT_DEVICES, CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CL_DEVICE_PARTITION_BY_COUNTS,
    CL_DEVICE_PARTITION_EQUALLY, CL_INVALID_DEVICE, CL_INVALID_VALUE, cl_device_id,
};

/// Checks that each of `devices` is in `known`. Where the driver lists a sub-device as its root, an
/// ancestor in `known` counts too.
pub(crate) fn devices_among(known: &[cl_device_id], devices: &[Device]) -> Result<()> {
    distinct("device_list", devices)?;
    for (index, device) in devices.iter().enumerate() {
        let mut next = Some(device.clone());
        while let Some(device) = next.take_if(|device| !known.contains(&device.as_raw())) {
            next = if has_fault(&device, Fault::ListsSubDeviceAsRoot)? {
                parent(&device)?
            } else {
                None
            };
        }
        if next.is_none() {
            let detail =
                format!("device {index} of the list does not belong to the program or its context");
            return Err(Error::new(CL_INVALID_DEVICE, detail));
        }
    }
    keep_sub_devices(devices)
}

/// Checks that the devices belong to the context.
pub fn devices_of(context: &Context, devices: &[Device]) -> Result<()> {
    // SAFETY: the query returns pointers.
    devices_among(
        &unsafe { context.ask::<Vec<_>>(CL_CONTEXT_DEVICES) }?,
        devices,
    )
}

/// Checks that a list holds one way to divide the device, into parts that it has the units for.
/// Drivers add the counts in 32 bits.
pub(crate) fn divides(device: &Device, properties: &[isize]) -> Result<()> {
    let units = i128::from(get_device_info(device, info::DEVICE_MAX_COMPUTE_UNITS)?);
    let fit = |counts: &[isize]| {
        let sum: i128 = counts.iter().map(|&count| count as i128).sum();
        counts.iter().all(|&count| count > 0) && (1..=units).contains(&sum)
    };
    let valid = match properties {
        [CL_DEVICE_PARTITION_EQUALLY, count, 0] => fit(&[*count]),
        [CL_DEVICE_PARTITION_BY_COUNTS, counts @ .., 0, 0] => fit(counts),
        [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain, 0] => *domain > 0,
        []
        | [
            CL_DEVICE_PARTITION_EQUALLY..=CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
            ..,
        ] => false,
        // Another key came through `with_raw`, whose caller vouches for the list.
        _ => true,
    };
    let detail = || format!("{properties:?} is not one way to divide {units} compute units");
    require(valid, CL_INVALID_VALUE, detail)
}

/// Intel's runtime crashes on the name of a built-in kernel that it does not have.
#[cfg(not(lacks = "CL_DEVICE_BUILT_IN_KERNELS"))]
pub(crate) fn built_in(devices: &[Device], names: &str) -> Result<()> {
    let mut known = Vec::new();
    for device in devices {
        let list = get_device_info(device, info::DEVICE_BUILT_IN_KERNELS)?;
        known.extend(list.split_terminator(';').map(str::to_owned));
    }
    names.split(';').try_for_each(|name| {
        let detail = || format!("no device has the built-in kernel {name:?}; they have {known:?}");
        require(known.contains(&name.to_owned()), CL_INVALID_VALUE, detail)
    })
}
