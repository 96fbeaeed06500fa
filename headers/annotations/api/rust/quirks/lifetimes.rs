//! Keeps alive what some drivers free while it is in use.

use std::sync::{Mutex, PoisonError};

use super::faults::{Fault, has_fault};
use crate::api::{Context, Device, Result};
use crate::guards::probe::query::parent;

/// PoCL's contexts, queues and sub-devices do not retain a sub-device that they use, so each that
/// gets used there keeps one reference for good.
pub(crate) fn keep_sub_devices<'a>(devices: impl IntoIterator<Item = &'a Device>) -> Result<()> {
    static KEPT: Mutex<Vec<Device>> = Mutex::new(Vec::new());
    for device in devices {
        if has_fault(device, Fault::FreesSubDeviceInUse)? && parent(device)?.is_some() {
            let device = device.clone();
            let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
            if !kept.contains(&device) {
                kept.push(device);
            }
        }
    }
    Ok(())
}

/// Oclgrind's events and samplers use their context without retaining it, so there a context keeps
/// one reference for good.
pub(crate) fn keep_context(context: &Context) -> Result<()> {
    if has_fault(context, Fault::FreesContextInUse)? {
        std::mem::forget(context.clone());
    }
    Ok(())
}
