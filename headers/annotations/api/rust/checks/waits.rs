//! Guards around waiting. Behind a failed event, drivers hang, or report success and do nothing.

use super::objects::same_context;
use crate::api::{CommandQueue, Error, Event, Result, Status, finish};
use crate::guards::probe::query::Object;
use crate::{
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, cl_int,
};

/// Checks that a command can wait for these events.
#[inline]
pub(crate) fn waitable(queue: &CommandQueue, events: &[Event]) -> Result<()> {
    if events.is_empty() {
        return Ok(());
    }
    same_context(queue, events)?;
    none_failed(events)
}

pub(crate) fn none_failed(events: &[Event]) -> Result<()> {
    for (index, event) in events.iter().enumerate() {
        // SAFETY: the query returns a number.
        let status: cl_int = unsafe { event.ask(CL_EVENT_COMMAND_EXECUTION_STATUS) }?;
        if status < 0 {
            let detail = format!(
                "event {index} of the list failed with {:?}",
                Status::from_raw(status)
            );
            return Err(Error::new(
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                detail,
            ));
        }
    }
    Ok(())
}

/// A blocking transfer can fail with its command still queued, and the slice is about to go back
/// to its owner.
pub(crate) fn finish_after_error(error: Error, queue: &CommandQueue) -> Error {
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
