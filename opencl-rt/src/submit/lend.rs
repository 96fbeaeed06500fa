//! Commands that someone else's code enqueues, ordered as one command of the runtime.
//!
//! The caller's closure runs with no lock held. The lent memory is host work meanwhile, so a
//! conflicting command waits on the host until all of the closure's commands are in the queue.

use std::cell::Cell;
use std::sync::Arc;

use super::{Access, HostWork, Obstacle, Submission, by_allocation, follow_users};
use crate::alloc::Storage;
use crate::error::{Error, Result};
use crate::schedule::{Use, Worker};
use crate::timeline::{Completion, Timeline};
use crate::util::lock;

const CALL: &str = "Queue::lend";

thread_local! {
    /// How many closures this thread is inside.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Orders `timeline` for the accesses, runs `body`, and records whatever that has enqueued.
pub(crate) fn lend<R>(
    timeline: &Arc<Timeline>,
    accesses: &mut [Access<'_>],
    body: impl FnOnce() -> R,
) -> Result<R> {
    let _loan = Loan::begin(timeline, accesses)?;
    Ok(body())
}

/// Fails where a closure would wait for a closure: its own, or one that may be waiting for it.
pub(super) fn refuse_deadlock(call: &'static str, storage: &Storage, command: &Use) -> Result<()> {
    let is_loan = |worker| worker == Worker::Loan;
    if DEPTH.get() == 0 || !lock(&storage.usage).workers_against(command).any(is_loan) {
        return Ok(());
    }
    let reason = format!("{storage} is lent until the closure of `{CALL}` returns");
    Err(Error::InUse { call, reason })
}

/// Ends in its drop, since a closure that panics may have enqueued commands too.
struct Loan<'a, 'm> {
    timeline: &'a Arc<Timeline>,
    parts: Vec<HostWork<'m>>,
}

impl<'a, 'm> Loan<'a, 'm> {
    fn begin(timeline: &'a Arc<Timeline>, accesses: &mut [Access<'m>]) -> Result<Self> {
        let mut parts = Vec::with_capacity(accesses.len());
        let mut submission = Submission::order(CALL, timeline, accesses)?;
        submission.record(None);
        for (accesses, usage) in by_allocation(submission.accesses).zip(&mut submission.locks) {
            for access in accesses {
                let work = access.to_use(|| submission.tells_parts_apart);
                parts.push(HostWork::begin(access.storage, usage, (Worker::Loan, work)));
            }
        }
        DEPTH.set(DEPTH.get() + 1);
        Ok(Self { timeline, parts })
    }

    /// Records one part once more. A reader on another queue may have come by meanwhile, and ended the
    /// first record with a marker that the closure's later commands are not in front of.
    fn record(&self, storage: &Storage, work: &Use, end: Option<&Completion>) {
        let mut dismissed = Vec::new();
        let mut usage = lock(&storage.usage);
        // An error here is another queue's failure, which the next use of the memory reports.
        while let Ok(Some(Obstacle::Command(source, command))) =
            follow_users(CALL, self.timeline, &mut usage, work)
        {
            drop(usage);
            let failed = command.wait(CALL, Some(&source)).is_err();
            dismissed.push(source);
            usage = lock(&storage.usage);
            if failed {
                break;
            }
        }
        usage.record(self.timeline, work, end, &mut dismissed);
        drop(usage);
        dismissed.into_iter().for_each(Timeline::drop_in_background);
    }
}

impl Drop for Loan<'_, '_> {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        // The marker also tells the timeline that it is not idle. Without one, another queue waits
        // for all that this one holds by then.
        let end = self.timeline.marker().ok();
        for part in &self.parts {
            let (_, work) = &part.work;
            // A read may follow more queues now, and an event from before that would not cover them.
            self.record(part.storage, work, end.as_ref().filter(|_| work.writes));
        }
    }
}
