//! Guards around waiting. Behind a failed event, drivers hang, or report success and do nothing.

use opencl_rt_core::marshal::require;

use super::objects::same_context;
use crate::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
use crate::api::{CommandQueue, Error, Event, Result, Status, finish};
use crate::guards::probe::query::execution_status;
use crate::guards::quirks::user_events::{Recorded, record_wait_list};

/// Checks that a command can wait for these events.
#[inline]
pub fn waitable(queue: &CommandQueue, events: &[Event]) -> Result<Option<Recorded>> {
    if events.is_empty() {
        return Ok(None);
    }
    same_context(queue, events)?;
    none_failed(events)?;
    record_wait_list(queue, events)
}

pub(crate) fn none_failed(events: &[Event]) -> Result<()> {
    for (index, event) in events.iter().enumerate() {
        let status = execution_status(event)?;
        require(
            status >= 0,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            || {
                format!(
                    "event {index} of the list failed with {:?}",
                    Status::from_raw(status)
                )
            },
        )?;
    }
    Ok(())
}

/// Finishes the queue after a blocking transfer has failed. Its command may still be queued, and
/// must not touch the slice once the caller has it back.
pub fn finish_after_error(error: Error, queue: &CommandQueue) -> Error {
    // Finishing can itself run out of resources for a moment.
    match (0..3).find_map(|_| finish(queue).ok()) {
        Some(()) => error,
        None => error.with_detail("the queue could not be finished either"),
    }
}

pub(crate) fn one_context(events: &[Event]) -> Result<()> {
    events
        .split_first()
        .map_or(Ok(()), |(first, others)| same_context(first, others))
}
