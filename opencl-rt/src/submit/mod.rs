//! The way of every command that uses memory: lock, order, enqueue, record, unlock.
//!
//! Nothing here waits while it holds a lock. Whatever has to be waited for first makes it unlock
//! and start again, and whoever wants a command's result waits after the unlock.

mod access;
mod host_work;
mod lend;
mod sub_buffers;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};

use smallvec::SmallVec;

pub(crate) use access::Access;
pub(crate) use host_work::HostWork;
pub(crate) use lend::lend;
pub(crate) use sub_buffers::limit_kept_sub_buffers;

use crate::alloc::{Storage, Usage};
use crate::command::Command;
use crate::error::{During, Result};
use crate::schedule::{Use, Worker};
use crate::sys::api;
use crate::timeline::{Completion, Timeline};
use crate::util::{lock, take_slow_path};

/// A command with this many accesses, which is the most that a tuple holds, allocates nothing.
pub(crate) const INLINE_ACCESSES: usize = 32;

/// The short path. Locks the allocation if the command can be enqueued as it is, and without an
/// event. Success also shows that the allocation is of the queue's context.
///
/// The lock is only tried, which cannot deadlock, so a launch may take its locks in any order.
#[inline(always)]
pub(crate) fn try_lock_repeat<'a>(
    timeline: &Arc<Timeline>,
    access: &Access<'a>,
) -> Option<MutexGuard<'a, Usage>> {
    let Ok(mut usage) = access.storage.usage.try_lock() else {
        return take_slow_path();
    };
    let command = access.to_use(|| timeline.driver.has_several_queues());
    if usage.is_repeat(timeline, &command) {
        return Some(usage);
    }
    take_slow_path()
}

/// A queue whose next command is in order, with the command's allocations locked until the drop.
pub(crate) struct Submission<'a, 'm> {
    timeline: &'a Arc<Timeline>,
    /// Sorted by allocation.
    accesses: &'a [Access<'m>],
    /// One per allocation.
    locks: SmallVec<[MutexGuard<'m, Usage>; INLINE_ACCESSES]>,
    tells_parts_apart: bool,
    /// Queues that the records have let go of. This may be their last reference.
    dismissed: Vec<Arc<Timeline>>,
}

/// What the host has to wait for before a command can be ordered.
enum Obstacle<'m> {
    HostWork(&'m Storage, Use),
    Command(Arc<Timeline>, Completion),
}

impl<'a, 'm> Submission<'a, 'm> {
    /// Checks the accesses, and makes the queue wait for the commands that they conflict with.
    pub(crate) fn order(
        call: &'static str,
        timeline: &'a Arc<Timeline>,
        accesses: &'a mut [Access<'m>],
    ) -> Result<Self> {
        timeline.scheduled.fetch_add(1, Relaxed);
        for Access { storage, .. } in &*accesses {
            timeline.driver.owns(call, storage, storage.context())?;
        }
        // All threads lock in the same order, so they cannot deadlock.
        accesses.sort_unstable_by_key(Access::allocation);
        let mut this = Self {
            timeline,
            accesses,
            locks: SmallVec::new(),
            tells_parts_apart: timeline.driver.has_several_queues(),
            dismissed: Vec::new(),
        };
        loop {
            timeline.admit(call)?;
            let locks =
                by_allocation(this.accesses).map(|accesses| lock(&accesses[0].storage.usage));
            this.locks.extend(locks);
            let Some(obstacle) = this.try_order(call)? else {
                return Ok(this);
            };
            this.locks.clear();
            match obstacle {
                Obstacle::HostWork(storage, command) => {
                    lend::refuse_deadlock(call, storage, &command)?;
                    let _wait = timeline.driver.trace_wait(call);
                    drop(storage.lock_after_host_work(|usage| usage.must_wait_for_host(&command)));
                }
                Obstacle::Command(source, command) => {
                    let outcome = command.wait(call, Some(&source));
                    this.dismissed.push(source);
                    outcome?;
                }
            }
        }
    }

    fn try_order(&mut self, call: &'static str) -> Result<Option<Obstacle<'m>>> {
        let (timeline, tells_parts_apart) = (self.timeline, self.tells_parts_apart);
        // A command that is refused must leave no barrier behind, so all checks come first.
        for (accesses, usage) in by_allocation(self.accesses).zip(&self.locks) {
            for access in accesses {
                if usage.is_borrowed() && !access.is_borrower {
                    access.check_not_borrowed(call, usage)?;
                }
                let command = access.to_use(|| tells_parts_apart);
                let is_obstacle = |worker| Some(worker) != access.follows;
                if usage.workers_against(&command).any(is_obstacle) {
                    return Ok(Some(Obstacle::HostWork(access.storage, command)));
                }
            }
        }
        for (accesses, usage) in by_allocation(self.accesses).zip(&mut self.locks) {
            for access in accesses {
                sub_buffers::release_before(access, usage);
                let mut obstacle = None;
                if usage.is_borrowed() && is_behind_forgotten_map(access) {
                    obstacle =
                        end_forgotten_map(call, timeline, access, usage, &mut self.dismissed)?;
                }
                if obstacle.is_none() {
                    let mut command = access.to_use(|| tells_parts_apart);
                    access.takes_over.set(usage.is_fragmented(&command.object));
                    command.writes |= access.takes_over.get();
                    obstacle = follow_users(call, timeline, usage, &command)?;
                }
                if obstacle.is_some() {
                    return Ok(obstacle);
                }
            }
        }
        Ok(None)
    }

    /// Enqueues and records a command.
    ///
    /// # Safety
    ///
    /// The accesses cover all device memory that the command uses. The rest is as for
    /// [`Command::send`], except for the contexts and the order, which have been seen to.
    pub(crate) unsafe fn send(&mut self, command: Command<'_>) -> api::Result<()> {
        // After a command on a parent, its sub-buffers may go to different queues. An event lets
        // each wait for just this command.
        let is_on_parent = |access: &Access<'_>| {
            access.sub_buffer.is_none() && access.storage.sub_buffers.any_has_owner()
        };
        // SAFETY: the caller's promise is the same.
        unsafe {
            if self.tells_parts_apart && self.accesses.iter().any(is_on_parent) {
                return self.send_with_event(command).map(drop);
            }
            self.timeline.send(command)?;
        }
        self.record(None);
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Self::send`].
    pub(crate) unsafe fn send_with_event(
        &mut self,
        command: Command<'_>,
    ) -> api::Result<Completion> {
        // SAFETY: the caller's promise is the same.
        let completion = unsafe { self.timeline.send_with_event(command)? };
        self.record(Some(&completion));
        Ok(completion)
    }

    /// Records what has been sent through the timeline itself since the order.
    pub(crate) fn record(&mut self, completion: Option<&Completion>) {
        for (accesses, usage) in by_allocation(self.accesses).zip(&mut self.locks) {
            for access in accesses {
                let mut command = access.to_use(|| self.tells_parts_apart);
                command.writes |= access.takes_over.take();
                usage.record(self.timeline, &command, completion, &mut self.dismissed);
            }
        }
    }

    /// Whether this thread may do the work of a submission with one access. Host work keeps
    /// conflicting commands waiting on the host.
    pub(crate) fn allows_host_work(&self) -> bool {
        // The thread that sets the user event may enqueue a conflicting command first.
        matches!(self.accesses, [only] if !only.storage.is_awaited())
            && !self.timeline.is_behind_user_event()
            && !self.locks[0].requires_full_path()
    }

    /// Unlocks, and begins the work that [`Self::allows_host_work`] has allowed.
    pub(crate) fn into_host_work(mut self, completion: Option<&Completion>) -> HostWork<'m> {
        self.record(completion);
        let access = &self.accesses[0];
        let work = access.to_use(|| self.tells_parts_apart);
        HostWork::begin(access.storage, &mut self.locks[0], (Worker::Caller, work))
    }

    /// The same for work that another thread does, and ends with [`Storage::end_host_work`].
    pub(crate) fn into_background_work(mut self, completion: &Completion) -> (Worker, Use) {
        self.record(Some(completion));
        let command = self.accesses[0].to_use(|| self.tells_parts_apart);
        let work = (Worker::background(self.timeline), command);
        self.locks[0].begin_host_work(work.clone());
        work
    }
}

impl Drop for Submission<'_, '_> {
    fn drop(&mut self) {
        self.locks.clear();
        (self.dismissed.drain(..)).for_each(Timeline::drop_in_background);
    }
}

fn by_allocation<'a, 'm>(sorted: &'a [Access<'m>]) -> impl Iterator<Item = &'a [Access<'m>]> {
    sorted.chunk_by(|a, b| a.allocation() == b.allocation())
}

/// Makes `timeline` wait for the other queues' commands that `command` conflicts with.
fn follow_users<'m>(
    call: &'static str,
    timeline: &Arc<Timeline>,
    usage: &mut Usage,
    command: &Use,
) -> Result<Option<Obstacle<'m>>> {
    let marker = &mut |source: &Timeline| source.marker().during(call, &"another queue");
    for (source, last) in usage.predecessors(timeline, command, marker)? {
        source.check(call)?;
        if !timeline.try_follow(call, &source, &last)? {
            return Ok(Some(Obstacle::Command(source, last)));
        }
    }
    Ok(None)
}

/// Whether the driver has a mapping that OpenCL forbids during this access, which no borrow has
/// refused. A map is the driver's only if no such access can be made while its guard lives, so that
/// guard has been forgotten.
fn is_behind_forgotten_map(access: &Access<'_>) -> bool {
    let mapping = lock(&access.storage.mapping);
    (mapping.as_ref()).is_some_and(|mapping| mapping.writes || access.writes)
}

/// Unmaps, so that the rest of the allocation can be used. The mapped bytes stay borrowed.
fn end_forgotten_map<'m>(
    call: &'static str,
    timeline: &Arc<Timeline>,
    Access { storage, .. }: &Access<'m>,
    usage: &mut Usage,
    dismissed: &mut Vec<Arc<Timeline>>,
) -> Result<Option<Obstacle<'m>>> {
    let unmap = Use::WRITE_ALL;
    if usage.must_wait_for_host(&unmap) {
        return Ok(Some(Obstacle::HostWork(storage, unmap)));
    }
    let obstacle = follow_users(call, timeline, usage, &unmap)?;
    if let Some(mapping) = lock(&storage.mapping).take_if(|_| obstacle.is_none()) {
        // SAFETY: the guard is gone, and the command has just been ordered.
        unsafe { timeline.send(storage.unmap_command(&mapping)) }.during(call, storage)?;
        usage.record(timeline, &unmap, None, dismissed);
        dismissed.push(mapping.timeline);
    }
    Ok(obstacle)
}
