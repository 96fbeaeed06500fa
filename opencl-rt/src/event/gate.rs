//! Dependencies whose failure the runtime passes on itself.
//!
//! Drivers cannot be trusted with a failed user event. Behind one, PoCL aborts or hangs, while
//! Intel's runtime and Oclgrind report success. So no queue ever waits for a caller's user event.
//! It waits for a stand-in that always completes, and the queue's gate holds the verdict.

use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Wake, Waker};

use super::{Ticket, has_ended, settle};
use crate::context::Driver;
use crate::sys::{self, api};
use crate::{Context, Error, info, lock};

/// Success, or the reason for the failure.
type Verdict = Result<(), String>;

pub(crate) struct Gate {
    event: api::Event,
    stand_in: Option<api::Event>,
    /// Set by a native kernel whose closure panicked, which its event does not show.
    panic: Arc<OnceLock<String>>,
    verdict: OnceLock<Verdict>,
    ticket: Mutex<Option<Ticket>>,
}

impl Gate {
    fn new(
        event: api::Event,
        stand_in: Option<api::Event>,
        panic: Arc<OnceLock<String>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            event,
            stand_in,
            panic,
            verdict: OnceLock::new(),
            ticket: Mutex::new(None),
        })
    }

    /// A gate for an event that none of the runtime's queues made.
    pub(crate) fn outside(context: &Context, event: &api::Event) -> api::Result<Arc<Self>> {
        if api::get_event_info(event, info::EVENT_COMMAND_TYPE)? != api::CommandType::USER {
            return Ok(Self::new(event.clone(), None, Arc::default()));
        }
        // SAFETY: the stand-in is set with the caller's event, whose maker took on the same rule.
        let stand_in = unsafe { api::create_user_event(&context.0.raw)? };
        let gate = Self::new(event.clone(), Some(stand_in), Arc::default());
        // Oclgrind runs nothing until the host waits, and every wait looks at the gates first.
        if context.0.driver != Driver::Oclgrind {
            *lock(&gate.ticket) = Some(Ticket::new(event));
            gate.wake_by_ref();
        }
        Ok(gate)
    }

    pub(crate) fn native(event: api::Event, panic: Arc<OnceLock<String>>) -> Arc<Self> {
        Self::new(event, None, panic)
    }

    /// The event to give the driver.
    pub(crate) fn barrier_event(&self) -> &api::Event {
        self.stand_in.as_ref().unwrap_or(&self.event)
    }

    /// Whether this is a user event that is not set yet.
    pub(crate) fn holds(&self) -> bool {
        self.stand_in.is_some() && self.poll().is_none()
    }

    pub(crate) fn poll(&self) -> Option<Verdict> {
        (self.verdict.get().is_some() || has_ended(&self.event)).then(|| self.wait())
    }

    pub(crate) fn wait(&self) -> Verdict {
        if let Some(verdict) = self.verdict.get() {
            return verdict.clone();
        }
        let ended = settle("Queue::wait_for", &self.event).map_err(|error| match error {
            Error::CommandFailed { reason, .. } => reason,
            other => other.to_string(),
        });
        let decide = || {
            if let Some(stand_in) = &self.stand_in {
                super::user::set(stand_in, sys::CL_COMPLETE).map_err(|error| error.to_string())?;
            }
            self.panic
                .get()
                .map_or(ended, |message| Err(message.clone()))
        };
        self.verdict.get_or_init(decide).clone()
    }
}

/// The watcher opens the gate, so that the device goes on without another call from the host.
impl Wake for Gate {
    fn wake(self: Arc<Self>) {
        let decided = self.poll().is_some();
        let mut ticket = lock(&self.ticket);
        match &*ticket {
            // Without a watcher, the next wait opens the gate.
            Some(ticket) if !decided => _ = ticket.register(&Waker::from(self.clone())),
            _ => *ticket = None,
        }
    }
}
