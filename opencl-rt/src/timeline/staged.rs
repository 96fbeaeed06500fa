//! Transfers that a background thread stages, as their queue sees them.
//!
//! No event of the driver stands for one, since a user event would make it undefined to release any
//! object meanwhile. A transfer is a [`Dependency`] instead: whatever waits for the queue or for a
//! later event waits for it too, and its failure fails the queue. Code that sees only the driver's
//! queue and events would miss it, so it is waited for before either is lent.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::dependency::Kind;
use super::exit::{self, Work};
use super::{Completion, Dependency, Timeline};
use crate::driver::Driver;

/// Each has a thread, so a queue with this many waits for the oldest.
const MAX_STAGING: usize = 16;

/// What keeps a queue from staging in the background. Each stays set.
#[derive(Default)]
pub(super) struct Restrictions {
    /// C code or a profile sees the driver's queue, so all commands must be on it.
    is_observed: AtomicBool,
    /// C code can stop this queue, or one that it has waited for, until the caller does something.
    may_wait_for_c: AtomicBool,
}

impl Timeline {
    /// From now on, every command is in the driver's queue when its call returns.
    pub(crate) fn observe(&self, call: &'static str) {
        self.restrictions.is_observed.store(true, Relaxed);
        self.wait_for_staging(call);
    }

    pub(crate) fn show_to_c(&self, call: &'static str) {
        self.restrictions.may_wait_for_c.store(true, Relaxed);
        self.observe(call);
    }

    /// Notes that later commands wait for one of `source`.
    pub(super) fn inherit_restrictions(&self, source: &Self) {
        if source.restrictions.may_wait_for_c.load(Relaxed) {
            self.restrictions.may_wait_for_c.store(true, Relaxed);
        }
    }

    pub(crate) fn is_observed(&self) -> bool {
        self.restrictions.is_observed.load(Relaxed)
    }

    pub(crate) fn allows_background_staging(&self) -> bool {
        !self.is_observed() && self.driver.policy.uses_background_threads
    }

    /// Whether the end of this queue's `command` may depend on something that the caller does later.
    pub(crate) fn may_wait_for_caller(&self, command: &Completion) -> bool {
        self.restrictions.may_wait_for_c.load(Relaxed)
            || (command.dependencies.iter()).any(|dependency| dependency.may_wait_for_caller())
    }

    pub(crate) fn wait_for_staging(&self, call: &'static str) {
        wait_for_staging(call, &self.driver, &self.dependencies());
    }

    /// Waits until the queue has room for another such transfer.
    pub(crate) fn limit_staging(&self, call: &'static str) {
        let mut staging = self.dependencies();
        staging.retain(|dependency| dependency.is_staging());
        staging.truncate(staging.len().saturating_sub(MAX_STAGING - 1));
        wait_for_staging(call, &self.driver, &staging);
    }

    /// Begins a transfer that follows `marker`. Returns what its thread must end, and its completion.
    pub(crate) fn begin_staging(&self, marker: &Completion) -> (Arc<Dependency>, Completion) {
        let staging = Dependency::new(marker.event.clone(), Kind::Staged(Mutex::default()));
        self.depend_on(&staging);
        exit::cover(Work::Staging(Arc::downgrade(&staging)));
        let mut completion = marker.clone();
        completion.dependencies.push(staging.clone());
        (staging, completion)
    }
}

impl Completion {
    /// The staged transfer that this is the completion of, if any.
    pub(crate) fn own_staging(&self) -> Option<&Dependency> {
        let last = self.dependencies.last()?;
        (last.event == self.event && last.is_staging()).then_some(last)
    }

    /// Whether the driver's event can end too early, since a transfer is still being staged.
    pub(crate) fn is_behind_staging(&self) -> bool {
        self.dependencies
            .iter()
            .any(|dependency| dependency.is_staging())
    }

    pub(crate) fn wait_for_staging(&self, call: &'static str, driver: &Driver) {
        wait_for_staging(call, driver, &self.dependencies);
    }
}

/// A failure is reported by the queue's next call.
fn wait_for_staging(call: &'static str, driver: &Driver, dependencies: &[Arc<Dependency>]) {
    for staging in dependencies
        .iter()
        .filter(|dependency| dependency.is_staging())
    {
        let _wait = driver.trace_wait(call);
        let _ = staging.wait();
    }
}
