//! Staging for a call that returns at once: a thread does what a blocking caller would.

use std::sync::Arc;

use crate::alloc::{Allocator, Grid, Region, Storage, SubBuffer};
use crate::command::Direction;
use crate::error::{Error, Result};
use crate::schedule::Use;
use crate::submit::{HostWork, Submission};
use crate::timeline::{Completion, Dependency, Timeline};
use crate::transfer::Transfers;
use crate::transfer::plan::HostRegion;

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
    /// Starts a transfer that has been ordered as `submission`, which allows host work.
    ///
    /// # Safety
    ///
    /// As for [`Self::start`], and `marker` was sent after the order.
    pub(in crate::transfer) unsafe fn stage_in_background(
        self,
        submission: Submission<'_, '_>,
        marker: Completion,
        direction: Direction,
        region: Region<'_>,
        host: HostRegion,
    ) -> Completion {
        let (staging, completion) = self.timeline.begin_staging(&marker);
        let job = Job {
            call: self.call,
            timeline: self.timeline.clone(),
            allocator: self.allocator.clone(),
            direction,
            storage: region.storage.clone(),
            sub_buffer: region.sub_buffer.cloned(),
            grid: region.grid,
            host,
            marker,
            work: submission.into_host_work(Some(&completion)).hand_over(),
            staging,
        };
        // If this fails, the thread's wait flushes.
        let _ = self.timeline.flush();
        (self.timeline.driver.threads).spawn(Box::new(move || job.run()));
        completion
    }
}

impl Job {
    fn run(self) {
        let work = HostWork::resume(&self.storage, self.work.clone());
        let outcome = self.stage().map_err(Error::into_reason);
        // A command that waits for the work must find the queue failed.
        if let Err(reason) = &outcome {
            self.timeline.fail(reason.clone());
        }
        drop(work);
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
        // SAFETY: the job is host work, and the caller of `stage_in_background` vouched for the rest.
        unsafe { transfers.stage(&self.marker, self.direction, region, self.host) }
    }
}
