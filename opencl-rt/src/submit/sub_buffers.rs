//! The moments at which an allocation's kept sub-buffers are released.

use super::{Access, HostWork};
use crate::alloc::{Storage, Usage};
use crate::driver::Release;
use crate::schedule::{Use, Worker};
use crate::util::lock;

/// If the allocation keeps too many that nobody owns, releases them. One driver must first end the
/// allocation's commands, so this may wait.
pub(crate) fn limit_kept_sub_buffers(storage: &Storage) {
    let mut usage = lock(&storage.usage);
    if !storage.sub_buffers.keeps_too_many() || usage.must_wait_for_host(&Use::WRITE_ALL) {
        return;
    }
    if storage.allocator.driver.policy.sub_buffers.release == Release::BetweenCommands {
        return storage.sub_buffers.release_unreferenced();
    }
    let timelines = Vec::from_iter(usage.queues().into_iter().cloned());
    let _work = HostWork::begin(storage, &mut usage, (Worker::Caller, Use::WRITE_ALL));
    drop(usage);
    if timelines
        .iter()
        .all(|timeline| !timeline.is_behind_user_event() && timeline.drain())
    {
        storage.sub_buffers.release_unused();
    }
}

/// With `RacesOnSubBufferList`, a command on the parent holds every sub-buffer, and takes time that
/// grows with the square of their number. So the ones that can go are released before it.
pub(super) fn release_before(access: &Access<'_>, usage: &Usage) {
    // Only that fault requires the full path, and only of an allocation that has had a sub-buffer.
    if usage.requires_full_path()
        && access.sub_buffer.is_none()
        && !usage.must_wait_for_host(&Use::WRITE_ALL)
    {
        access.storage.sub_buffers.release_unreferenced();
    }
}
