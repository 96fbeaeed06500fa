//! Events whose failure the runtime passes on itself.
//!
//! Drivers cannot be trusted with a failed user event. Behind one, PoCL aborts or hangs, while
//! Intel's runtime and Oclgrind report success. So no queue ever waits for a caller's user event.
//! A queue waits for a stand-in that always completes, and a [`Dependency`] holds the real outcome.

use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Wake, Waker};

use super::bad_access::Report;
use crate::driver::Driver;
use crate::error::Failure;
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::util::lock;
use crate::wait::{self, Pause, Watch};

/// Success, or the reason for the failure.
pub(super) type Outcome = Result<(), Failure>;

/// Something that commands wait for, and that may yet fail without the driver failing them.
pub(crate) struct Dependency {
    pub(super) event: api::Event,
    kind: Kind,
    outcome: OnceLock<Outcome>,
    /// Both last until the stand-in is set.
    watch: Mutex<Option<Watch>>,
    pause: Mutex<Option<Pause>>,
}

pub(super) enum Kind {
    /// With the message if the closure panicked, which the event does not show.
    NativeKernel(Arc<OnceLock<String>>),
    ForeignCommand,
    /// A read of a queue's record, which follows this many checked launches.
    Record(Arc<Report>, api::Mem, u64),
    /// With its stand-in.
    UserEvent(api::Event),
    /// A transfer that a thread stages once the event has ended. That thread sets the outcome, with
    /// [`Dependency::end_staging`]. Holds the transfer's host memory, if the caller has given it up.
    Staged(Mutex<Option<Box<dyn Send>>>),
}

impl Dependency {
    /// A dependency on a native kernel, which reports its failure in `panic`.
    pub(crate) fn on_native_kernel(event: api::Event, panic: Arc<OnceLock<String>>) -> Arc<Self> {
        Self::new(event, Kind::NativeKernel(panic))
    }

    /// The record that this is a read of, and how many launches it follows.
    pub(super) fn record(&self) -> Option<(&api::Mem, u64)> {
        match &self.kind {
            Kind::Record(_, record, launches) => Some((record, *launches)),
            _ => None,
        }
    }

    /// Whether this tells all that `other` would. A record keeps its report, so a later read does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let reads = self.record().zip(other.record());
        std::ptr::eq(self, other)
            || reads.is_some_and(|(ours, theirs)| ours.0 == theirs.0 && ours.1 >= theirs.1)
    }

    /// A dependency on an event that none of the runtime's queues made.
    pub(super) fn on_foreign_event(driver: &Driver, event: &api::Event) -> api::Result<Arc<Self>> {
        if api::get_event_info(event, info::EVENT_COMMAND_TYPE)? != api::CommandType::USER {
            return Ok(Self::new(event.clone(), Kind::ForeignCommand));
        }
        if !wait::has_ended(event) {
            // The staging threads may release objects, which is undefined while a command waits for
            // this.
            let _wait = driver.trace_wait("Queue::wait_for");
            driver.threads.join();
        }
        // SAFETY: the stand-in is set with the caller's event, whose maker took on the same rule.
        let stand_in = unsafe { api::create_user_event(&driver.raw)? };
        let this = Self::new(event.clone(), Kind::UserEvent(stand_in));
        *lock(&this.pause) = Some(driver.cleanup.pause());
        // A driver that runs nothing until the host waits needs no watch: each wait polls first.
        if !driver.policy.flush_blocks {
            *lock(&this.watch) = Some(Watch::on_event(event));
            this.wake_by_ref();
        }
        Ok(this)
    }

    pub(super) fn new(event: api::Event, kind: Kind) -> Arc<Self> {
        Arc::new(Self {
            event,
            kind,
            outcome: OnceLock::new(),
            watch: Mutex::new(None),
            pause: Mutex::new(None),
        })
    }

    /// The event to give the driver.
    pub(super) fn barrier_event(&self) -> &api::Event {
        match &self.kind {
            Kind::UserEvent(stand_in) => stand_in,
            _ => &self.event,
        }
    }

    pub(super) fn is_unset_user_event(&self) -> bool {
        matches!(self.kind, Kind::UserEvent(_)) && self.poll().is_none()
    }

    /// Whether its end may depend on something that the caller does later.
    pub(super) fn may_wait_for_caller(&self) -> bool {
        !matches!(self.kind, Kind::Staged(_) | Kind::Record(..))
    }

    /// Whether this is a staged transfer that has not ended.
    pub(super) fn is_staging(&self) -> bool {
        matches!(self.kind, Kind::Staged(_)) && self.outcome.get().is_none()
    }

    /// Drops the host memory of a staged transfer as soon as that has ended.
    pub(crate) fn drop_after_staging(&self, memory: Option<Box<dyn Send>>) {
        if let Kind::Staged(abandoned) = &self.kind {
            let mut abandoned = lock(abandoned);
            *abandoned = memory.filter(|_| self.is_staging());
        }
    }

    /// The transfer has stopped using its memory.
    pub(crate) fn end_staging(&self, outcome: Outcome) {
        let _ = self.outcome.set(outcome);
        Watch::fire_all();
        self.drop_after_staging(None);
    }

    /// The outcome, if there is one yet.
    pub(super) fn poll(&self) -> Option<Outcome> {
        let has_ended = || !self.is_staging() && wait::has_ended(&self.event);
        (self.outcome.get().is_some() || has_ended()).then(|| self.wait())
    }

    /// Waits for the outcome, and lets the commands behind a stand-in go on.
    pub(super) fn wait(&self) -> Outcome {
        if self.is_staging() || self.outcome.get().is_some() {
            return self.outcome.wait().clone();
        }
        let ended = wait::until_ended("Queue::wait_for", &self.event).map_err(Failure::from);
        let decide = || match &self.kind {
            Kind::UserEvent(stand_in) => {
                set_user_event(stand_in, sys::CL_COMPLETE)
                    .map_err(|error| Failure::new(error.to_string()))?;
                *lock(&self.pause) = None;
                ended
            }
            Kind::NativeKernel(panic) => panic
                .get()
                .map_or(ended, |text| Err(Failure::new(text.clone()))),
            Kind::Record(report, ..) => ended.and_then(|()| report.failure().map_or(Ok(()), Err)),
            _ => ended,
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

/// Sets a user event, with a second try, because a failure here leaves its waiters stuck.
pub(crate) fn set_user_event(event: &api::Event, status: i32) -> api::Result<()> {
    let status = api::ExecutionStatus::from_raw(status);
    // SAFETY: commands wait only for stand-ins, and those are never failed.
    let attempt = || unsafe { api::set_user_event_status(event, status) };
    attempt().or_else(|_| attempt())
}
