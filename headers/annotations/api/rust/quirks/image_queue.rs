//! Runs an image command for a sub-device on its root device, where a driver would end the process.

#![allow(deprecated, reason = "every version has these functions")]

use super::faults::Fault;
use crate::api::{
    CommandQueue, Context, Device, Result, create_command_queue, enqueue_marker,
    enqueue_wait_for_events, finish, flush,
};
use crate::guards::probe::query::{Object, parent};
use crate::guards::probe::support::has_fault;
use crate::{
    CL_CONTEXT_DEVICES, CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_PROPERTIES, cl_device_id,
};

/// The queue that takes an image command in place of the caller's. The command keeps its place in
/// the caller's queue: it waits for the earlier ones, and once this is dropped, later ones wait for it.
pub(crate) struct ImageQueue<'a> {
    callers: &'a CommandQueue,
    on_root: Option<CommandQueue>,
}

impl<'a> ImageQueue<'a> {
    pub fn new(callers: &'a CommandQueue) -> Result<Self> {
        let on_root = match has_fault(callers, Fault::AbortsOnImageOfSubDevice)? {
            true => queue_on_root(callers)?,
            false => None,
        };
        if let Some(on_root) = &on_root {
            follow(on_root, callers)?;
        }
        Ok(Self { callers, on_root })
    }

    pub fn queue(&self) -> &CommandQueue {
        self.on_root.as_ref().unwrap_or(self.callers)
    }
}

impl Drop for ImageQueue<'_> {
    fn drop(&mut self) {
        if let Some(on_root) = &self.on_root
            && follow(self.callers, on_root).is_err()
        {
            // Waiting here keeps the order too. The command itself has already been reported.
            _ = finish(on_root);
        }
    }
}

/// Makes the later commands of `queue` wait for all that `other` has now.
fn follow(queue: &CommandQueue, other: &CommandQueue) -> Result<()> {
    let marker = enqueue_marker(other)?;
    flush(other)?;
    enqueue_wait_for_events(queue, &[marker])
}

/// A new queue on the ancestor that the context lists in place of the queue's device, if it does.
fn queue_on_root(queue: &CommandQueue) -> Result<Option<CommandQueue>> {
    // SAFETY: the query returns a device.
    let device: Device = unsafe { queue.ask(CL_QUEUE_DEVICE) }?;
    let Some(mut root) = parent(&device)? else {
        return Ok(None);
    };
    while let Some(next) = parent(&root)? {
        root = next;
    }
    // SAFETY: the queries return a context, flags and pointers.
    let (context, flags, listed) = unsafe {
        let context: Context = queue.ask(CL_QUEUE_CONTEXT)?;
        let listed: Vec<cl_device_id> = context.ask(CL_CONTEXT_DEVICES)?;
        (context, queue.ask(CL_QUEUE_PROPERTIES)?, listed)
    };
    let replaced = listed.contains(&root.as_raw()) && !listed.contains(&device.as_raw());
    let create = || create_command_queue(&context, &root, flags);
    replaced.then(create).transpose()
}
