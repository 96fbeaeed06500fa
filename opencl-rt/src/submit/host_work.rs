//! Work that a host thread does on an allocation, in the order of commands but without a lock.
//!
//! A blocking driver call and a staged transfer are such work. No event stands for either while it
//! runs, and a user event would make it undefined to release any object meanwhile. So a command
//! that conflicts with it waits on the host, before it is enqueued.

use std::sync::Arc;

use super::{Access, try_lock_repeat};
use crate::alloc::{Storage, Usage};
use crate::schedule::{Use, Worker};
use crate::timeline::Timeline;
use crate::util::take_slow_path;

/// Keeps conflicting commands from being enqueued until it is dropped. By then, the work's own
/// commands must have ended.
pub(crate) struct HostWork<'a> {
    pub(super) storage: &'a Storage,
    pub(super) work: (Worker, Use),
}

impl<'a> HostWork<'a> {
    /// Begins work that the scheduler's record already covers, or returns `None`.
    #[inline(always)]
    pub(crate) fn try_repeat(timeline: &Arc<Timeline>, access: &Access<'a>) -> Option<Self> {
        let mut usage = try_lock_repeat(timeline, access)?;
        if timeline.needs_check() || access.storage.is_awaited() {
            return take_slow_path();
        }
        let work = access.to_use(|| timeline.driver.has_several_queues());
        Some(Self::begin(
            access.storage,
            &mut usage,
            (Worker::Caller, work),
        ))
    }

    #[inline]
    pub(super) fn begin(storage: &'a Storage, usage: &mut Usage, work: (Worker, Use)) -> Self {
        usage.begin_host_work(work.clone());
        Self { storage, work }
    }
}

impl Drop for HostWork<'_> {
    #[inline]
    fn drop(&mut self) {
        self.storage.end_host_work(&self.work);
    }
}
