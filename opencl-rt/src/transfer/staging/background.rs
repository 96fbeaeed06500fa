//! Staging for a call that returns at once: a thread does what a blocking caller would.

use std::sync::Arc;

use super::{Route, Transfers};
use crate::error::{During, Failure, Result};
use crate::schedule::Worker;
use crate::submit::Submission;
use crate::timeline::Completion;

/// The host memory of a transfer, on its way to the thread.
struct HostBytes(*mut [u8]);

// SAFETY: the memory is left to the thread until its transfer has ended.
unsafe impl Send for HostBytes {}

impl Transfers<'_> {
    /// Starts a transfer that is not empty, or returns `None` if it has to be a plain command.
    ///
    /// # Safety
    ///
    /// As for [`Self::start`].
    pub(crate) unsafe fn stage_in_background(
        self,
        route: &Route<'_>,
    ) -> Result<Option<Completion>> {
        let (mut access, region) = (route.access(), route.region);
        let Self { call, timeline, .. } = self;
        // Whoever has the handle could reach the memory in the queue's order, unknown to its record.
        let is_hidden = timeline.allows_background_staging() && !region.storage.is_shown_to_c();
        if !is_hidden || !self.should_stage(route) {
            return Ok(None);
        }
        timeline.limit_staging(call);
        access.follows = Some(Worker::background(timeline));
        let accesses = &mut [access];
        let submission = Submission::order(call, timeline, accesses)?;
        let marker = timeline.marker().during(call, &"a queue")?;
        // Later calls may wait for a staged transfer, so it must not depend on one of them.
        if !submission.allows_host_work() || timeline.may_wait_for_caller(&marker) {
            return Ok(None);
        }
        let (staging, completion) = timeline.begin_staging(&marker);
        let work = submission.into_background_work(&completion);
        // If this fails, the thread's wait flushes.
        let _ = timeline.flush();

        // The thread owns all that it needs, since the caller may drop its objects meanwhile.
        let (timeline, allocator) = (timeline.clone(), self.allocator.clone());
        let (object, grid) = (region.owner(), region.grid);
        let (direction, host) = (route.direction, HostBytes(route.host.bytes));
        self.timeline.driver.threads.spawn(Box::new(move || {
            let (host, region) = (host, object.region_of(grid));
            let transfers = Transfers {
                call,
                timeline: &timeline,
                allocator: &allocator,
            };
            // A transfer that starts in the background has no gaps on the host.
            let route = Route::new(direction, region, host.0);
            // SAFETY: this is host work, and the caller of `stage_in_background` vouched for the rest.
            let outcome = unsafe { transfers.stage(&marker, &route) }.map_err(Failure::from);
            // A command that waits for the work must find the queue failed.
            if let Err(reason) = &outcome {
                timeline.fail(reason.clone());
            }
            object.storage.end_host_work(&work);
            // After a wait, the caller's own drop should free the memory. But if this reference is the
            // last, its drop can wait for the queue, and so for this transfer.
            drop(object.sub_buffer);
            let last = Arc::into_inner(object.storage);
            staging.end_staging(outcome);
            drop(last);
            timeline.drop_in_background();
        }));
        Ok(Some(completion))
    }
}
