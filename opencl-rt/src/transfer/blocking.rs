//! Transfers that borrow host memory, and return once they are done with it.

use super::Transfers;
use super::plan::Route;
use crate::alloc::{Grid, Region, zeroed_vec};
use crate::command::{Command, Direction, Transfer};
use crate::driver::FastPath;
use crate::error::{During, Error, Result};
use crate::submit::{Access, HostWork, Submission};
use crate::timeline::exit;
use crate::util::take_slow_path;

impl Transfers<'_> {
    /// `data` has as many bytes as the region's elements.
    #[inline]
    pub(crate) fn write(self, region: Region<'_>, data: &[u8]) -> Result<()> {
        // SAFETY: the memory is borrowed for the call and only read.
        unsafe { self.run(&Route::new(Direction::ToDevice, region, data)) }
    }

    /// `data` has as many bytes as the region's elements.
    #[inline]
    pub(crate) fn read(self, region: Region<'_>, data: &mut [u8]) -> Result<()> {
        // SAFETY: the memory is borrowed exclusively for the call.
        unsafe { self.run(&Route::new(Direction::ToHost, region, &raw mut *data)) }
    }

    /// Writes the box `grid` of `data`.
    pub(crate) fn write_box(self, region: Region<'_>, data: &[u8], grid: Grid) -> Result<()> {
        Error::same_len(self.call, grid.len(), region.len())?;
        let route = Route::to_box(Direction::ToDevice, region, &data[grid.span()], grid);
        if let Some(route) = route.filter(|route| self.can_take(route)) {
            // SAFETY: the memory is borrowed for the call and only read.
            return unsafe { self.run(&route) };
        }
        let mut packed = zeroed_vec(self.call, grid.byte_len())?;
        for (row, packed) in (grid.rows()).zip(packed.chunks_mut(grid.size[0] * grid.element)) {
            packed.copy_from_slice(&data[row]);
        }
        self.write(region, &packed)
    }

    /// Reads into the box `grid` of `data`.
    pub(crate) fn read_box(self, region: Region<'_>, data: &mut [u8], grid: Grid) -> Result<()> {
        Error::same_len(self.call, region.len(), grid.len())?;
        let route = Route::to_box(Direction::ToHost, region, &raw mut data[grid.span()], grid);
        if let Some(route) = route.filter(|route| self.can_take(route)) {
            // SAFETY: the memory is borrowed exclusively for the call.
            return unsafe { self.run(&route) };
        }
        let mut packed = zeroed_vec(self.call, grid.byte_len())?;
        self.read(region, &mut packed)?;
        for (row, packed) in grid.rows().zip(packed.chunks(grid.size[0] * grid.element)) {
            data[row].copy_from_slice(packed);
        }
        Ok(())
    }

    /// False if the host memory has gaps that the driver would ignore.
    fn can_take(self, route: &Route<'_>) -> bool {
        route.host.grid.is_none() || !self.timeline.driver.policy.packs_host_memory
    }

    /// # Safety
    ///
    /// The host memory is valid during the call, and for `ToHost` nothing else refers to it.
    #[inline]
    pub(super) unsafe fn run(self, route: &Route<'_>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            self.try_repeat(route)
                .unwrap_or_else(|| self.run_scheduled(route))
        }
    }

    /// The short path, for a small transfer on a buffer that this queue used last. The full path
    /// would add a twentieth to its time. Returns `None` if nothing was done.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`].
    #[inline]
    unsafe fn try_repeat(self, route: &Route<'_>) -> Option<Result<()>> {
        let (access, small) = (&route.access(), 1..self.allocator.chunks.threshold);
        match route.plain() {
            Some(transfer)
                if small.contains(&transfer.host.len())
                    && self.timeline.driver.uses(FastPath::Launch)
                    && self.prefers_blocking_call() =>
            {
                let work = HostWork::try_repeat(self.timeline, access)?;
                // SAFETY: the caller's promise is the same.
                Some(unsafe { self.run_on_host(work, access, transfer) })
            }
            _ => take_slow_path(),
        }
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn run_scheduled(self, route: &Route<'_>) -> Result<()> {
        if self.is_empty(route.region)? {
            return Ok(());
        }
        let Self { call, timeline, .. } = self;
        let (access, stages) = (route.access(), self.should_stage(route));
        let accesses = &mut [access.clone()];
        let mut submission = Submission::order(call, timeline, accesses)?;
        if stages && submission.allows_host_work() {
            let marker = timeline.marker().during(call, &"a queue")?;
            let work = submission.into_host_work(Some(&marker));
            let _wait = timeline.driver.trace_wait(call);
            timeline.flush().during(call, &"a queue")?;
            // SAFETY: the caller's promise is the same.
            exit::cover_long_call(|| unsafe { self.stage(&marker, route) })?;
            drop(work);
            timeline.set_idle();
            return timeline.check(call);
        }
        // Only an event would wait for the transfers that are staged in the background.
        if let Some(transfer) = route.plain()
            && self.prefers_blocking_call()
            && !timeline.needs_check()
            && submission.allows_host_work()
        {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.run_on_host(submission.into_host_work(None), &access, transfer) };
        }
        let send = |route: &Route<'_>| {
            // SAFETY: the command uses just this region, and its memory is kept until it has ended.
            let sent = unsafe { submission.send_with_event(route.command()) };
            drop(submission);
            sent.during(call, route.region.storage)
        };
        if self.needs_copy() {
            // SAFETY: the caller's promise is the same.
            unsafe { self.on_copy(route, Some(timeline), send)? };
            timeline.set_idle();
            return timeline.check(call);
        }
        self.wait(&send(route)?)
    }

    /// Whether to use the driver's blocking call, rather than enqueue and then wait for an event.
    ///
    /// Another thread's conflicting command can be enqueued behind an event at once, but has to
    /// wait out a blocking call. That wait is short if the queue is idle. On a discrete GPU the
    /// event is too dear: a launch and a small read take three times as long with it.
    #[inline]
    fn prefers_blocking_call(self) -> bool {
        (self.timeline.is_idle() || self.timeline.limits().is_discrete)
            && self.timeline.allows_blocking_calls()
            && !self.needs_copy()
    }

    /// # Safety
    ///
    /// `work` is that of `transfer`, whose host memory is as [`Self::run`] asks.
    #[inline]
    unsafe fn run_on_host(
        self,
        work: HostWork<'_>,
        access: &Access<'_>,
        transfer: Transfer<'_>,
    ) -> Result<()> {
        let driver = &self.timeline.driver;
        if driver.policy.waits_before_blocking_call
            && driver.has_several_queues()
            && !self.timeline.is_idle()
        {
            self.timeline
                .finish_commands()
                .during(self.call, &"a queue")?;
        }
        // SAFETY: the work keeps conflicting commands away, and the caller keeps the host memory.
        unsafe { self.timeline.send(Command::BlockingTransfer(transfer)) }
            .during(self.call, access.storage)?;
        drop(work);
        self.timeline.set_idle();
        self.timeline.check_after_wait(self.call)
    }
}
