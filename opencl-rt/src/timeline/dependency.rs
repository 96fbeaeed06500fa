//! Events whose failure the runtime passes on itself.
//!
//! Drivers cannot be trusted with a failed user event. Behind one, PoCL aborts or hangs, while
//! Intel's runtime and Oclgrind report success. So no queue ever waits for a caller's user event.
//! It waits for a stand-in that always completes, and a [`Dependency`] holds the real outcome.

use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Wake, Waker};

use crate::driver::{Driver, Fault};
use crate::error::Error;
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::util::lock;
use crate::wait::{self, Pause, Watch};

/// Success, or the reason for the failure.
pub(super) type Outcome = Result<(), String>;

/// Something that commands wait for, and that may yet fail without the driver failing them.
pub(crate) struct Dependency {
    pub(super) event: api::Event,
    /// Present for a user event.
    stand_in: Option<api::Event>,
    /// Set by a native kernel whose closure panicked, which its event does not show.
    panic: Arc<OnceLock<String>>,
    outcome: OnceLock<Outcome>,
    /// Both last until the stand-in is set.
    watch: Mutex<Option<Watch>>,
    pause: Mutex<Option<Pause>>,
}

impl Dependency {
    /// A dependency on a native kernel, which reports its failure in `panic`.
    pub(crate) fn on_native_kernel(event: api::Event, panic: Arc<OnceLock<String>>) -> Arc<Self> {
        Self::new(event, None, panic)
    }

    /// A dependency on an event that none of the runtime's queues made.
    pub(super) fn on_foreign_event(driver: &Driver, event: &api::Event) -> api::Result<Arc<Self>> {
        if api::get_event_info(event, info::EVENT_COMMAND_TYPE)? != api::CommandType::USER {
            return Ok(Self::new(event.clone(), None, Arc::default()));
        }
        // SAFETY: the stand-in is set with the caller's event, whose maker took on the same rule.
        let stand_in = unsafe { api::create_user_event(&driver.raw)? };
        let this = Self::new(event.clone(), Some(stand_in), Arc::default());
        *lock(&this.pause) = Some(driver.cleanup.pause());
        // A driver that runs nothing until the host waits needs no watch: each wait polls first.
        if !driver.has(Fault::RunsCommandsInFlush) {
            *lock(&this.watch) = Some(Watch::on_event(event));
            this.wake_by_ref();
        }
        Ok(this)
    }

    fn new(
        event: api::Event,
        stand_in: Option<api::Event>,
        panic: Arc<OnceLock<String>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            event,
            stand_in,
            panic,
            outcome: OnceLock::new(),
            watch: Mutex::new(None),
            pause: Mutex::new(None),
        })
    }

    /// The event to give the driver.
    pub(super) fn barrier_event(&self) -> &api::Event {
        self.stand_in.as_ref().unwrap_or(&self.event)
    }

    pub(super) fn is_unset_user_event(&self) -> bool {
        self.stand_in.is_some() && self.poll().is_none()
    }

    /// The outcome, if there is one yet.
    pub(super) fn poll(&self) -> Option<Outcome> {
        (self.outcome.get().is_some() || wait::has_ended(&self.event)).then(|| self.wait())
    }

    /// Waits for the outcome, and lets the commands behind a stand-in go on.
    pub(super) fn wait(&self) -> Outcome {
        if let Some(outcome) = self.outcome.get() {
            return outcome.clone();
        }
        let ended =
            wait::until_ended("Queue::wait_for", &self.event).map_err(|error| match error {
                Error::CommandFailed { reason, .. } => reason,
                other => other.to_string(),
            });
        let decide = || {
            if let Some(stand_in) = &self.stand_in {
                set_user_event(stand_in, sys::CL_COMPLETE).map_err(|error| error.to_string())?;
                *lock(&self.pause) = None;
            }
            (self.panic.get()).map_or(ended, |message| Err(message.clone()))
        };
        self.outcome.get_or_init(decide).clone()
    }
}

/// The background thread sets the stand-in, so the device goes on without another call from the host.
impl Wake for Dependency {
    fn wake(self: Arc<Self>) {
        let is_decided = self.poll().is_some();
        let mut watch = lock(&self.watch);
        match &*watch {
            // If the thread cannot be started, the next wait sets the stand-in.
            Some(watch) if !is_decided => _ = watch.register(&Waker::from(self.clone())),
            _ => *watch = None,
        }
    }
}

/// Sets a user event. It tries twice, because a failure here leaves its waiters stuck.
pub(crate) fn set_user_event(event: &api::Event, status: i32) -> api::Result<()> {
    let status = api::ExecutionStatus::from_raw(status);
    // SAFETY: commands wait only for stand-ins, and those are never failed.
    let attempt = || unsafe { api::set_user_event_status(event, status) };
    attempt().or_else(|_| attempt())
}
