//! Waits for user events without holding the turn.
//!
//! A driver that takes turns would wait for a user event inside a blocking call, and the thread that
//! is to set the event would never get its turn. So we remember where a queue waits for one, and a
//! blocking call first polls until the driver can run it to its end.
//!
//! The guards here run during the turn, and do nothing for other drivers.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use opencl_rt_core::marshal::status;
use opencl_rt_core::marshal::turn::DRIVER;

use super::faults::Fault;
use crate::api::{CommandQueue, Event, Result};
use crate::guards::probe::platform::OnPlatform;
use crate::guards::probe::query::{Object, execution_status};
use crate::guards::probe::support::has_fault;
use crate::{
    CL_COMPLETE, CL_EVENT_COMMAND_QUEUE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_QUEUE_PROPERTIES, CL_QUEUE_REFERENCE_COUNT, cl_bitfield, cl_command_queue, cl_uint,
    clWaitForEvents,
};

const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// A command that waits for user events, or for commands that may be behind some.
struct Blocked {
    /// The address of its queue.
    queue: usize,
    /// Ends after all earlier commands. An out-of-order queue has none, because there it would not
    /// tell which commands are behind this one.
    marker: Option<Event>,
    /// The address of its own event, or 0 if the caller asked for none. The driver keeps that
    /// event for as long as the command is blocked.
    event: AtomicUsize,
    waits_for: Vec<Event>,
    enqueued: AtomicBool,
}

thread_local! {
    static NEWEST_EVENT: Cell<usize> = const { Cell::new(0) };
}

/// Remembers the event that the driver has just handed over. No guard can see a command's event
/// otherwise, since it goes straight to the caller.
#[inline]
pub(crate) fn note_event(address: usize) {
    if DRIVER.is_held() {
        NEWEST_EVENT.set(address);
    }
}

/// The record of a command during its call. Dropping it removes the record if the call has failed.
pub struct Recorded(Arc<Blocked>);

impl Drop for Recorded {
    fn drop(&mut self) {
        if !self.0.enqueued.load(Ordering::Relaxed) {
            forget(&self.0);
        }
    }
}

/// The blocked commands, oldest first. Do not run commands while it is locked: their callbacks can
/// come back here.
fn blocked() -> MutexGuard<'static, Vec<Arc<Blocked>>> {
    static BLOCKED: Mutex<Vec<Arc<Blocked>>> = Mutex::new(Vec::new());
    BLOCKED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn forget(command: &Arc<Blocked>) {
    blocked().retain(|other| !Arc::ptr_eq(other, command));
}

fn first_blocked(queue: usize) -> Option<Arc<Blocked>> {
    blocked()
        .iter()
        .find(|command| command.queue == queue)
        .cloned()
}

fn blocked_command_of(event: &Event) -> Option<Arc<Blocked>> {
    blocked()
        .iter()
        .rfind(|command| command.event.load(Ordering::Relaxed) == event.as_raw().addr())
        .cloned()
}

#[inline]
fn takes_turns(object: &impl OnPlatform) -> Result<bool> {
    Ok(DRIVER.is_held() && has_fault(object, Fault::NotThreadSafe)?)
}

fn has_ended(event: &Event) -> Result<bool> {
    Ok(execution_status(event)? <= CL_COMPLETE)
}

/// The address of an event's queue. A user event has none.
fn queue_of(event: &Event) -> Result<Option<usize>> {
    // SAFETY: the query returns a pointer.
    let queue: cl_command_queue = unsafe { event.ask(CL_EVENT_COMMAND_QUEUE) }?;
    Ok((!queue.is_null()).then(|| queue.addr()))
}

/// Records a command that is about to be enqueued, if one of its `events` can block it.
#[allow(deprecated, reason = "every version has this marker")]
pub(crate) fn record_wait_list(queue: &CommandQueue, events: &[Event]) -> Result<Option<Recorded>> {
    if !takes_turns(queue)? {
        return Ok(None);
    }
    let mut waits_for = Vec::new();
    for event in events {
        let can_block = queue_of(event)?.is_none_or(|queue| first_blocked(queue).is_some());
        if can_block && !has_ended(event)? {
            waits_for.push(event.clone());
        }
    }
    if waits_for.is_empty() {
        return Ok(None);
    }
    // SAFETY: the query returns flags.
    let flags: cl_bitfield = unsafe { queue.ask(CL_QUEUE_PROPERTIES) }?;
    let in_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
    let marker = in_order.then(|| crate::api::enqueue_marker(queue));
    let command = Arc::new(Blocked {
        queue: queue.as_raw().addr(),
        marker: marker.transpose()?,
        event: AtomicUsize::new(0),
        waits_for,
        enqueued: AtomicBool::new(false),
    });
    blocked().push(command.clone());
    NEWEST_EVENT.set(0);
    Ok(Some(Recorded(command)))
}

/// Keeps the record that `record_wait_list` made in this call, since the driver took the command.
#[inline]
pub fn confirm_wait_list(queue: &CommandQueue, events: &[Event]) -> Result<()> {
    if !events.is_empty() && DRIVER.is_held() {
        let is_ours = |command: &&Arc<Blocked>| {
            command.queue == queue.as_raw().addr()
                && !command.enqueued.load(Ordering::Relaxed)
                && command.waits_for.iter().all(|event| events.contains(event))
        };
        if let Some(command) = blocked().iter().rfind(is_ours) {
            command.event.store(NEWEST_EVENT.get(), Ordering::Relaxed);
            command.enqueued.store(true, Ordering::Relaxed);
        }
    }
    Ok(())
}

/// Forgets the commands whose events have all ended, and so releases those events.
pub(crate) fn forget_unblocked(object: &impl OnPlatform) -> Result<()> {
    if takes_turns(object)? {
        let ended = |event: &Event| has_ended(event).unwrap_or(false);
        blocked().retain(|command| !command.waits_for.iter().all(ended));
    }
    Ok(())
}

/// Whether the driver can end `event` without waiting for a user event. To find out whether it is
/// before or behind a blocked command, this runs the commands before that one.
fn can_end(event: &Event) -> Result<bool> {
    let Some(queue) = queue_of(event)? else {
        return has_ended(event);
    };
    while let Some(command) = first_blocked(queue) {
        let Some(marker) = &command.marker else {
            // Out of order, a command waits only for its own list.
            return blocked_command_of(event).map_or(Ok(true), |command| unblock(&command));
        };
        if !has_ended(event)? {
            // SAFETY: the list holds one live event.
            status(unsafe { clWaitForEvents(1, &marker.as_raw()) })?;
        }
        if has_ended(event)? {
            break;
        }
        if !unblock(&command)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn all_can_end(events: &[Event]) -> Result<bool> {
    events
        .iter()
        .try_fold(true, |all, event| Ok(all && can_end(event)?))
}

/// Forgets a command if nothing blocks it any more, and tells whether it did.
fn unblock(command: &Arc<Blocked>) -> Result<bool> {
    let free = all_can_end(&command.waits_for)?;
    if free {
        forget(command);
    }
    Ok(free)
}

/// Gives up the driver's turn for a moment, so that another thread can set a user event.
fn let_others_call() {
    // SAFETY: the callers poll before their own call enters the driver. They are inside it only in
    // a callback, where OpenCL forbids a blocking call.
    unsafe { DRIVER.pause(POLL_INTERVAL) };
}

/// Returns once a wait for `events` will not have to wait for a user event.
pub(crate) fn poll_before_wait(events: &[Event]) -> Result<()> {
    while takes_turns(&events)? && !all_can_end(events)? {
        let_others_call();
    }
    Ok(())
}

/// If the call is `blocking`, returns once no command of `queue` waits for a user event.
#[inline]
pub fn poll_before_finish(queue: &CommandQueue, blocking: impl Into<u32>) -> Result<()> {
    if blocking.into() != 0 && takes_turns(queue)? {
        while let Some(command) = first_blocked(queue.as_raw().addr()) {
            if !unblock(&command)? {
                let_others_call();
            }
        }
    }
    Ok(())
}

/// The last release of a queue finishes it, so it is a blocking call.
pub(crate) fn poll_before_release(queue: &CommandQueue) -> Result<()> {
    if DRIVER.is_held() && first_blocked(queue.as_raw().addr()).is_some() {
        // SAFETY: the query returns a number.
        let references: cl_uint = unsafe { queue.ask(CL_QUEUE_REFERENCE_COUNT) }?;
        poll_before_finish(queue, references == 1)?;
    }
    Ok(())
}
