//! Replaces commands that a driver gets wrong with ones that do the same job.

use super::faults::Fault;
use crate::api::{CommandQueue, Event, Mem, Result, wait_for_events};
use crate::guards::probe::drivers::is_suspected;
use crate::guards::probe::query::{Object, execution_status};
use crate::guards::probe::support::has_fault;
use crate::{
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EVENT_COMMAND_QUEUE, CL_MEM_ASSOCIATED_MEMOBJECT,
    CL_MEM_OFFSET, CL_SUBMITTED, cl_command_queue, cl_event_info,
};

/// Enqueues a barrier, which does the same job, where `clEnqueueWaitForEvents` would end the
/// process. Returns whether it did.
#[cfg(not(lacks = "clEnqueueBarrierWithWaitList"))]
pub(crate) fn wait_with_barrier(queue: &CommandQueue, events: &[Event]) -> Result<bool> {
    let stub = has_fault(queue, Fault::AbortsOnWaitForEvents)?;
    if stub {
        crate::api::enqueue_barrier_with_wait_list(queue, events, None)?;
    }
    Ok(stub)
}

#[cfg(lacks = "clEnqueueBarrierWithWaitList")]
pub(crate) fn wait_with_barrier(queue: &CommandQueue, _: &[Event]) -> Result<bool> {
    let detail = "PoCL does not implement it, and these bindings have no barrier with a wait list";
    crate::guards::probe::support::refuse_with_fault(queue, Fault::AbortsOnWaitForEvents, detail)?;
    Ok(false)
}

/// Waits for all of a queue's commands when it is dropped.
pub struct FinishOnDrop<'a>(&'a CommandQueue);

impl Drop for FinishOnDrop<'_> {
    #[allow(deprecated, reason = "every version has this marker")]
    fn drop(&mut self) {
        // The call that made this has its own result, and a command's failure shows in its event.
        _ = crate::api::enqueue_marker(self.0).and_then(|marker| wait_for_events(&[marker]));
    }
}

/// Completes a `blocking` call on a driver where it can return early.
#[inline]
pub fn finish_afterwards(
    queue: &CommandQueue,
    blocking: impl Into<u32>,
) -> Result<Option<FinishOnDrop<'_>>> {
    const FAULT: Fault = Fault::FinishSkipsFlushedCommands;
    let returns_early = blocking.into() != 0 && is_suspected(FAULT) && has_fault(queue, FAULT)?;
    Ok(returns_early.then(|| FinishOnDrop(queue)))
}

/// Brings an event's status up to date before it is asked for, on a driver where it lags.
#[inline]
pub(crate) fn update_status(event: &Event, key: cl_event_info) -> Result<()> {
    const FAULT: Fault = Fault::LeavesEndedCommandsSubmitted;
    let lags = key == CL_EVENT_COMMAND_EXECUTION_STATUS && is_suspected(FAULT);
    if lags && has_fault(event, FAULT)? && execution_status(event)? == CL_SUBMITTED {
        // SAFETY: the query returns a queue, or null for a user event.
        let queue: cl_command_queue = unsafe { event.ask(CL_EVENT_COMMAND_QUEUE) }?;
        // Such a driver submits a command only when nothing holds it back, so this wait ends. A
        // failure shows in the status.
        if !queue.is_null() {
            _ = wait_for_events(std::slice::from_ref(event));
        }
    }
    Ok(())
}

/// The parent of a sub-buffer and its offset in it, where the driver would crash on the sub-buffer
/// in a rect or image copy.
pub(crate) fn parent_for_copy(buffer: &Mem) -> Result<(Option<Mem>, usize)> {
    if !has_fault(buffer, Fault::CrashesOnSubBufferCopy)? {
        return Ok((None, 0));
    }
    // SAFETY: the queries return a memory object or null, and a size.
    unsafe {
        Ok((
            buffer.ask(CL_MEM_ASSOCIATED_MEMOBJECT)?,
            buffer.ask(CL_MEM_OFFSET)?,
        ))
    }
}

/// Moves a rect's origin forward by some bytes.
pub(crate) fn shifted([x, y, z]: [usize; 3], bytes: usize) -> [usize; 3] {
    [x + bytes, y, z]
}
