//! Waiting for the driver's events: on the calling thread, or in the background.

mod cleanup;
mod connection;
mod threads;
mod watcher;

use std::time::Duration;

pub(crate) use cleanup::{Cleanup, Pause};
pub(crate) use connection::Connection;
pub(crate) use threads::Threads;
pub(crate) use watcher::Watch;

use crate::error::{During, Error, Result};
use crate::sys::api::info;
use crate::sys::{self, api};

/// Zero when complete, negative when failed, positive before. Fails if the command's device was
/// lost before that.
pub(crate) fn status(event: &api::Event) -> api::Result<i32> {
    let status = api::get_event_info(event, info::EVENT_COMMAND_EXECUTION_STATUS)?.as_raw();
    if status > sys::CL_COMPLETE
        && let Some(connection) = Connection::of(event)
    {
        connection.check()?;
    }
    Ok(status)
}

/// Whether the command is known to have stopped using its memory, in success or failure.
pub(crate) fn has_ended(event: &api::Event) -> bool {
    status(event).is_ok_and(|status| status <= sys::CL_COMPLETE)
}

/// Waits for a command. Even on an error the command has ended, unless the driver no longer
/// answers at all, so the host memory that it used is free again. The exception is a context with a
/// [`Connection`], where only [`has_ended`] tells.
pub(crate) fn until_ended(call: &'static str, event: &api::Event) -> Result<()> {
    if let Some(connection) = Connection::of(event) {
        connection.wait(event).during(call, &"an event")?;
    }
    let Err(cause) = api::wait_for_events(std::slice::from_ref(event)) else {
        return Ok(());
    };
    // The wait itself may have failed, for lack of memory say, with the command still running.
    for _ in 0..100 {
        match status(event) {
            Ok(sys::CL_COMPLETE) => break,
            Ok(status) if status < 0 => {
                let reason = format!("a command or event ended with the status {status}");
                return Err(Error::CommandFailed { call, reason });
            }
            _ => {}
        }
        while status(event).is_ok_and(|status| status > sys::CL_COMPLETE) {
            if api::wait_for_events(std::slice::from_ref(event)).is_err() {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
    Err(Error::driver(call, &"an event", cause))
}
