//! Transfers that a background thread stages, as their queue sees them.
//!
//! No event of the driver stands for one, since a user event would make it undefined to release any
//! object meanwhile. It is a [`Dependency`] instead: whatever waits for the queue or for a later
//! event waits for it too, and its failure fails the queue. Code that sees only the driver's queue
//! and events would miss it, so it is waited for before either is lent.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::exit::{self, Work};
use super::{Completion, Dependency, Timeline};
use crate::driver::Fault;

/// Each has a thread, so a queue with this many waits for the oldest.
const MAX_STAGING: usize = 16;

impl Timeline {
    /// From now on, every command is in the driver's queue when its call returns.
    pub(crate) fn show_to_c(&self) {
        self.is_shown_to_c.store(true, Relaxed);
        wait_for_staging(&self.dependencies());
    }

    pub(crate) fn is_shown_to_c(&self) -> bool {
        self.is_shown_to_c.load(Relaxed)
    }

    pub(crate) fn allows_background_staging(&self) -> bool {
        !self.is_shown_to_c() && !self.driver.has(Fault::NotThreadSafe)
    }

    /// Waits until the queue has room for another such transfer.
    pub(crate) fn limit_staging(&self) {
        let mut staging = self.dependencies();
        staging.retain(|own| own.is_staging());
        wait_for_staging(&staging[..staging.len().saturating_sub(MAX_STAGING - 1)]);
    }

    /// Begins a transfer that follows `marker`. Returns what its thread must end, and its completion.
    pub(crate) fn begin_staging(&self, marker: &Completion) -> (Arc<Dependency>, Completion) {
        let staging = Dependency::on_staging(marker.event.clone());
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
        self.dependencies.iter().any(|own| own.is_staging())
    }

    pub(crate) fn is_behind_foreign_event(&self) -> bool {
        self.dependencies.iter().any(|own| own.is_foreign())
    }

    pub(crate) fn wait_for_staging(&self) {
        wait_for_staging(&self.dependencies);
    }
}

/// A failure is reported by the queue's next call.
fn wait_for_staging(dependencies: &[Arc<Dependency>]) {
    for staging in dependencies.iter().filter(|own| own.is_staging()) {
        let _ = staging.wait();
    }
}
