//! Work that a host thread does on an allocation, in the order of commands but without a lock.
//!
//! A blocking driver call and a staged transfer are such work. No event stands for either while it
//! runs, and a user event would make it undefined to release any object meanwhile. So a command
//! that conflicts with it waits on the host, before it is enqueued.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Access, try_lock_repeat};
use crate::alloc::{Storage, Usage};
use crate::schedule::Use;
use crate::timeline::Timeline;
use crate::util::{lock, take_slow_path};

/// Keeps conflicting commands from being enqueued until it is dropped. By then, the work's own
/// commands must have ended.
pub(crate) struct HostWork<'a> {
    storage: &'a Storage,
    work: Use,
}

impl<'a> HostWork<'a> {
    /// Begins work that the scheduler's record already covers, or returns `None`.
    #[inline(always)]
    pub(crate) fn try_repeat(timeline: &Arc<Timeline>, access: &Access<'a>) -> Option<Self> {
        let mut usage = try_lock_repeat(timeline, access)?;
        if timeline.needs_check() || is_awaited(access.storage) {
            return take_slow_path();
        }
        let work = access.to_use(|| timeline.driver.has_several_queues());
        Some(Self::begin(access.storage, &mut usage, work))
    }

    #[inline]
    pub(super) fn begin(storage: &'a Storage, usage: &mut Usage, work: Use) -> Self {
        usage.begin_host_work(work.clone());
        Self { storage, work }
    }
}

impl Drop for HostWork<'_> {
    #[inline]
    fn drop(&mut self) {
        let mut usage = lock(&self.storage.usage);
        usage.end_host_work(&self.work);
        // A signal is a system call even if nobody waits.
        if is_awaited(self.storage) {
            self.storage.host_work_ended.notify_all();
        }
    }
}

/// Ends what [`Submission::into_background_work`](super::Submission::into_background_work) began.
pub(crate) fn end_background_work(storage: &Storage, timeline: &Arc<Timeline>, work: Use) {
    lock(&storage.usage).end_background_work(timeline, work);
    storage.host_work_ended.notify_all();
}

/// Whether a command waits for host work on `storage`. No more should begin then, or a loop of
/// transfers could starve that command.
#[inline]
pub(super) fn is_awaited(storage: &Storage) -> bool {
    storage.waiting_for_host.load(Relaxed) > 0
}
