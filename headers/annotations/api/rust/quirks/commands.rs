//! Replaces commands that a driver gets wrong with ones that do the same job.

use super::faults::{Fault, has_fault};
use crate::api::{CommandQueue, Event, Mem, Result};
use crate::guards::probe::query::Object;
use crate::{CL_MEM_ASSOCIATED_MEMOBJECT, CL_MEM_OFFSET};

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
    if has_fault(queue, Fault::AbortsOnWaitForEvents)? {
        let detail =
            "PoCL does not implement it, and these bindings have no barrier with a wait list";
        return Err(crate::api::Error::new(crate::CL_INVALID_OPERATION, detail));
    }
    Ok(false)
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
