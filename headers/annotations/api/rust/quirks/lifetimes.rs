//! Keeps alive what some drivers free while it is in use.

use std::sync::{Mutex, PoisonError};

use super::faults::Fault;
use crate::api::{CommandQueue, Context, Device, Result};
use crate::guards::probe::query::{Object, parent};
use crate::guards::probe::support::has_fault;
use crate::{
    CL_QUEUE_ON_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES, cl_bitfield,
};

/// Gives each sub-device a reference that is never released, where the driver would free it while a
/// context, a queue or another sub-device uses it.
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

/// Gives a context a reference that is never released, where the driver would free it while an event
/// or a sampler uses it.
pub(crate) fn keep_context(context: &Context) -> Result<()> {
    if has_fault(context, Fault::FreesContextInUse)? {
        std::mem::forget(context.clone());
    }
    Ok(())
}

/// Gives an out-of-order queue on the host a reference that is never released, where freeing it can
/// hang the driver.
pub(crate) fn keep_out_of_order_queue(queue: &CommandQueue) -> Result<()> {
    const OUT_OF_ORDER: cl_bitfield = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    if has_fault(queue, Fault::HangsFreeingOutOfOrderQueue)? {
        // SAFETY: the query returns flags.
        let flags: cl_bitfield = unsafe { queue.ask(CL_QUEUE_PROPERTIES) }?;
        if flags & (OUT_OF_ORDER | CL_QUEUE_ON_DEVICE) == OUT_OF_ORDER {
            std::mem::forget(queue.clone());
        }
    }
    Ok(())
}
