//! Staging for a call that returns at once: a thread does what a blocking caller would.

use std::sync::Arc;

use super::{HostRegion, Route, Transfers};
use crate::alloc::{Allocator, Grid, Region, Storage, SubBuffer};
use crate::command::Direction;
use crate::error::{During, Failure, Result};
use crate::schedule::Use;
use crate::submit::{Submission, end_background_work};
use crate::timeline::{Completion, Dependency, Timeline};

/// All that the thread needs, owned, since the caller may drop its objects meanwhile.
struct Job {
    call: &'static str,
    timeline: Arc<Timeline>,
    allocator: Arc<Allocator>,
    direction: Direction,
    storage: Arc<Storage>,
    sub_buffer: Option<SubBuffer>,
    grid: Grid,
    host: HostRegion,
    marker: Completion,
    work: Use,
    staging: Arc<Dependency>,
}

// SAFETY: the host memory is left to the job until it has ended.
unsafe impl Send for Job {}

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
        let (access, region) = (route.access(), route.region);
        let Self { call, timeline, .. } = self;
        // Whoever has the handle could reach the memory in the queue's order, unknown to its record.
        let is_hidden = timeline.allows_background_staging() && !region.storage.is_shown_to_c();
        if !is_hidden || !self.should_stage(route) {
            return Ok(None);
        }
        timeline.limit_staging(call);
        let accesses = &mut [access.in_background()];
        let submission = Submission::order(call, timeline, accesses)?;
        let marker = timeline.marker().during(call, &"a queue")?;
        // Later calls may wait for a staged transfer, so it must not depend on one of them.
        if !submission.allows_host_work() || timeline.may_wait_for_caller(&marker) {
            return Ok(None);
        }
        let (staging, completion) = self.timeline.begin_staging(&marker);
        let job = Job {
            call: self.call,
            timeline: self.timeline.clone(),
            allocator: self.allocator.clone(),
            direction: route.direction,
            storage: region.storage.clone(),
            sub_buffer: region.sub_buffer.cloned(),
            grid: region.grid,
            host: route.host,
            marker,
            work: submission.into_background_work(&completion),
            staging,
        };
        // If this fails, the thread's wait flushes.
        let _ = self.timeline.flush();
        (self.timeline.driver.threads).spawn(Box::new(move || job.run()));
        Ok(Some(completion))
    }
}

impl Job {
    fn run(self) {
        let outcome = self.stage().map_err(Failure::from);
        // A command that waits for the work must find the queue failed.
        if let Err(reason) = &outcome {
            self.timeline.fail(reason.clone());
        }
        end_background_work(&self.storage, &self.timeline, self.work);
        // After a wait, the caller's own drop should free the memory. But if this reference is the
        // last, its drop can wait for the queue, and so for this transfer.
        drop(self.sub_buffer);
        let last = Arc::into_inner(self.storage);
        self.staging.end_staging(outcome);
        drop(last);
        self.timeline.drop_in_background();
    }

    fn stage(&self) -> Result<()> {
        let transfers = Transfers {
            call: self.call,
            timeline: &self.timeline,
            allocator: &self.allocator,
        };
        let region = Region {
            storage: &self.storage,
            sub_buffer: self.sub_buffer.as_ref(),
            grid: self.grid,
        };
        // A transfer that starts in the background has no gaps on the host.
        let route = Route::new(self.direction, region, self.host.bytes);
        // SAFETY: the job is host work, and the caller of `stage_in_background` vouched for the rest.
        unsafe { transfers.stage(&self.marker, &route) }
    }
}
