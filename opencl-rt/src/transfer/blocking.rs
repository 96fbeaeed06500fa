//! Transfers that borrow host memory, and return once they are done with it.

use super::Transfers;
use super::plan::{self, HostRegion};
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
        assert_eq!(data.len(), region.grid.byte_len());
        let (access, host) = (Access::to_region(region, true), HostRegion::packed(data));
        // SAFETY: the lengths are equal, and the memory is borrowed for the call and only read.
        unsafe { self.run(Direction::ToDevice, access, region, host) }
    }

    /// `data` has as many bytes as the region's elements.
    #[inline]
    pub(crate) fn read(self, region: Region<'_>, data: &mut [u8]) -> Result<()> {
        self.read_as(Access::to_region(region, false), region, data)
    }

    #[inline]
    pub(super) fn read_as(
        self,
        access: Access<'_>,
        region: Region<'_>,
        data: &mut [u8],
    ) -> Result<()> {
        assert_eq!(data.len(), region.grid.byte_len());
        // SAFETY: the lengths are equal, and the memory is borrowed exclusively for the call.
        unsafe {
            self.run(
                Direction::ToHost,
                access,
                region,
                HostRegion::packed(&raw mut *data),
            )
        }
    }

    /// Writes the box `grid` of `data`.
    pub(crate) fn write_box(self, region: Region<'_>, data: &[u8], grid: Grid) -> Result<()> {
        Error::same_len(self.call, grid.len(), region.len())?;
        if grid.is_contiguous() {
            return self.write(region, &data[grid.span()]);
        }
        if let Some((region, grid)) = self.rect_sides(region, grid) {
            let host = HostRegion {
                grid: Some(grid),
                ..HostRegion::packed(&data[grid.span()])
            };
            let access = Access::to_region(region, true);
            // SAFETY: the boxes agree, and the memory is borrowed for the call and only read.
            return unsafe { self.run(Direction::ToDevice, access, region, host) };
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
        if grid.is_contiguous() {
            return self.read(region, &mut data[grid.span()]);
        }
        if let Some((region, grid)) = self.rect_sides(region, grid) {
            let host = HostRegion {
                grid: Some(grid),
                bytes: &mut data[grid.span()],
            };
            let access = Access::to_region(region, false);
            // SAFETY: the boxes agree, and the memory is borrowed exclusively for the call.
            return unsafe { self.run(Direction::ToHost, access, region, host) };
        }
        let mut packed = zeroed_vec(self.call, grid.byte_len())?;
        self.read(region, &mut packed)?;
        for (row, packed) in grid.rows().zip(packed.chunks(grid.size[0] * grid.element)) {
            data[row].copy_from_slice(packed);
        }
        Ok(())
    }

    /// The two sides of a rect transfer, if the driver can make one with the gaps of `host`.
    fn rect_sides<'r>(self, region: Region<'r>, host: Grid) -> Option<(Region<'r>, Grid)> {
        plan::same_sides(region, host).filter(|_| !self.timeline.driver.policy.packs_host_memory)
    }

    /// # Safety
    ///
    /// `access` is to `region`. `host` has as many elements, and a grid only if the region is in a
    /// buffer. It is valid during the call, and for `ToHost` nothing else refers to it.
    #[inline]
    pub(super) unsafe fn run(
        self,
        direction: Direction,
        access: Access<'_>,
        region: Region<'_>,
        host: HostRegion,
    ) -> Result<()> {
        let plain = plan::plain_transfer(direction, region, host);
        // SAFETY: the caller's promise is the same.
        unsafe {
            match self.try_repeat(&access, plain) {
                Some(result) => result,
                None => self.run_scheduled(direction, access, region, host),
            }
        }
    }

    /// The short path, for a small transfer on a buffer that this queue used last. The full path
    /// would add a twentieth to its time. Returns `None` if nothing was done.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`].
    #[inline]
    unsafe fn try_repeat(
        self,
        access: &Access<'_>,
        plain: Option<Transfer<'_>>,
    ) -> Option<Result<()>> {
        let small = 1..self.allocator.chunks.threshold;
        match plain {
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
    unsafe fn run_scheduled(
        self,
        direction: Direction,
        access: Access<'_>,
        region: Region<'_>,
        host: HostRegion,
    ) -> Result<()> {
        if self.is_empty(region)? {
            return Ok(());
        }
        let Self { call, timeline, .. } = self;
        let stages = self.should_stage(region, host);
        let accesses = &mut [access.clone()];
        let mut submission = Submission::order(call, timeline, accesses)?;
        if stages && submission.allows_host_work() {
            let marker = timeline.marker().during(call, &"a queue")?;
            let work = submission.into_host_work(Some(&marker));
            let _wait = timeline.driver.trace_wait(call);
            timeline.flush().during(call, &"a queue")?;
            // SAFETY: the caller's promise is the same.
            exit::cover_long_call(|| unsafe { self.stage(&marker, direction, region, host) })?;
            drop(work);
            timeline.set_idle();
            return timeline.check(call);
        }
        // Only an event would wait for the transfers that are staged in the background.
        if let Some(transfer) = plan::plain_transfer(direction, region, host)
            && self.prefers_blocking_call()
            && !timeline.needs_check()
            && submission.allows_host_work()
        {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.run_on_host(submission.into_host_work(None), &access, transfer) };
        }
        let send = |host| {
            // SAFETY: the command uses just this region, and its memory is kept until it has ended.
            let sent =
                unsafe { submission.send_with_event(plan::transfer(direction, region, host)) };
            drop(submission);
            sent.during(call, region.storage)
        };
        if self.needs_copy() {
            // SAFETY: the caller's promise is the same.
            unsafe { self.on_copy(direction, host, Some(timeline), send)? };
            timeline.set_idle();
            return timeline.check(call);
        }
        self.wait(&send(host)?)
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
        self.timeline.check(self.call)
    }
}
