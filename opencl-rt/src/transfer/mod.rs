//! Moving elements between the host and device memory, and within the device.
//!
//! `plan` chooses the commands. The other files submit them.

mod blocking;
mod gl;
mod map;
mod on_copy;
mod plan;
mod staging;

use std::sync::Arc;

pub(crate) use gl::lend_to_gl;
pub(crate) use map::Mapping;
pub(crate) use plan::Route;
use plan::{CopyPlan, FillPlan};

use crate::alloc::{Allocator, MemObject, Region, byte_len};
use crate::command::{Command, Direction};
use crate::error::{During, Result};
use crate::submit::{Access, Submission};
use crate::timeline::{Completion, Timeline};

/// The transfers of one call on one queue.
#[derive(Clone, Copy)]
pub(crate) struct Transfers<'a> {
    /// The public method, for errors.
    pub(crate) call: &'static str,
    pub(crate) timeline: &'a Arc<Timeline>,
    pub(crate) allocator: &'a Arc<Allocator>,
}

/// Writes every byte of new memory.
pub(crate) type Initialise<'a> = &'a dyn Fn(Region<'_>) -> Result<()>;

impl Transfers<'_> {
    /// Allocates an array of `shape` and initialises it. If memory runs out in either step, both are
    /// tried again after a trim.
    pub(crate) fn create(
        self,
        allocate: &dyn Fn() -> Result<MemObject>,
        element: usize,
        shape: [usize; 3],
        initialise: Initialise<'_>,
    ) -> Result<MemObject> {
        self.allocator.trim_on_failure(|| {
            let object = allocate()?;
            initialise(object.region(element, shape))?;
            Ok(object)
        })
    }

    pub(crate) fn create_buffer(
        self,
        element: usize,
        len: usize,
        initialise: Initialise<'_>,
    ) -> Result<MemObject> {
        let bytes = byte_len(self.call, len, element)?;
        let allocate = || self.allocator.buffer(self.call, self.timeline, bytes);
        self.create(&allocate, element, [len, 1, 1], initialise)
    }

    /// Copies between equally long regions, which may overlap.
    pub(crate) fn copy(self, from: Region<'_>, to: Region<'_>) -> Result<()> {
        if self.is_empty(from)? | self.is_empty(to)? {
            return Ok(());
        }
        let no_1d_arrays = self.timeline.driver.policy.copies_image_arrays_on_host;
        match plan::copy(from, to, no_1d_arrays) {
            CopyPlan::Direct(command, from, to) => {
                let accesses = &mut [Access::to_region(from, false), Access::to_region(to, true)];
                // SAFETY: the command uses just these regions. Dropping SVM waits for its commands.
                unsafe { self.submit(accesses, command) }
            }
            CopyPlan::ThroughBuffer => self.through_buffer(&|between| self.copy(from, between), to),
            CopyPlan::ThroughHost => {
                let between = self.read_into_new(from, from.grid.byte_len())?;
                self.write(to, &between)
            }
        }
    }

    /// Sets every element. `value` is one element, or one byte to repeat.
    pub(crate) fn fill(self, region: Region<'_>, value: &[u8]) -> Result<()> {
        if self.is_empty(region)? {
            return Ok(());
        }
        match plan::fill(region, value, &[value[0]; 4]) {
            FillPlan::Direct(command) => {
                let accesses = &mut [Access::to_region(region, true)];
                // SAFETY: the command uses just this region, and the driver copies the pattern.
                unsafe { self.submit(accesses, command) }
            }
            FillPlan::ThroughBuffer => self.through_buffer(&|line| self.fill(line, value), region),
            FillPlan::Doubling => self.fill_by_doubling(region, value),
        }
    }

    pub(crate) fn fill_with_zeros(self, region: Region<'_>) -> Result<()> {
        self.fill(region, &[0])
    }

    fn fill_by_doubling(self, region: Region<'_>, value: &[u8]) -> Result<()> {
        let size = value.len();
        let mut value = value.to_vec();
        let host = std::ptr::slice_from_raw_parts_mut(value.as_mut_ptr(), size);
        // SAFETY: the context keeps the vector until the command ends.
        let written =
            unsafe { self.start(&Route::new(Direction::ToDevice, region.part(0..1), host))? };
        abandon(self.timeline, &written, Box::new(value), size);
        let mut done = 1;
        while done < region.len() {
            let more = done.min(region.len() - done);
            self.copy(region.part(0..more), region.part(done..done + more))?;
            done += more;
        }
        Ok(())
    }

    /// Lets `initialise` fill a new plain buffer, and copies that to `to`.
    fn through_buffer(self, initialise: Initialise<'_>, to: Region<'_>) -> Result<()> {
        let (element, len) = (to.grid.element, to.len());
        let between = self.create_buffer(element, len, initialise)?;
        self.copy(between.region(element, [len, 1, 1]), to)
    }

    /// Starts a transfer, and returns without waiting.
    ///
    /// # Safety
    ///
    /// On success the host memory is left to the command, until that has ended.
    pub(crate) unsafe fn start(self, route: &Route<'_>) -> Result<Completion> {
        let Self { call, timeline, .. } = self;
        // SAFETY: the transfer uses just this region, and the caller keeps the host memory.
        let completion = unsafe {
            if self.is_empty(route.region)? {
                timeline.admit(call)?;
                timeline.marker().during(call, &"a queue")?
            } else if let Some(staged) = self.stage_in_background(route)? {
                staged
            } else {
                self.submit_with_event(route.access(), route.command())?
            }
        };
        // An error must not escape now that the transfer has the memory. A wait flushes again.
        let _ = timeline.flush();
        Ok(completion)
    }

    /// Enqueues one command in order. An error names the memory of the last access.
    ///
    /// # Safety
    ///
    /// As for [`Submission::send`].
    unsafe fn submit(self, accesses: &mut [Access<'_>], command: Command<'_>) -> Result<()> {
        let object = accesses[accesses.len() - 1].storage;
        let mut submission = Submission::order(self.call, self.timeline, accesses)?;
        // SAFETY: the caller's promise is the same.
        unsafe { submission.send(command) }.during(self.call, object)
    }

    /// As [`Self::submit`], for a command whose end someone will wait for.
    ///
    /// # Safety
    ///
    /// As for [`Submission::send`].
    unsafe fn submit_with_event(
        self,
        access: Access<'_>,
        command: Command<'_>,
    ) -> Result<Completion> {
        let (object, accesses) = (access.storage, &mut [access]);
        let mut submission = Submission::order(self.call, self.timeline, accesses)?;
        // SAFETY: the caller's promise is the same.
        unsafe { submission.send_with_event(command) }.during(self.call, object)
    }

    /// Whether a command on `region` has nothing to do. If so, it still gets a command's checks.
    fn is_empty(self, region: Region<'_>) -> Result<bool> {
        let Region { storage, grid, .. } = region;
        (self.timeline.driver).owns(self.call, storage, storage.context())?;
        if grid.byte_len() > 0 {
            return Ok(false);
        }
        self.timeline.check(self.call).map(|()| true)
    }

    /// Waits for the command that this call has just submitted.
    fn wait(self, command: &Completion) -> Result<()> {
        command.wait(self.call, Some(self.timeline))?;
        self.timeline.set_idle();
        self.timeline.check(self.call)
    }
}

/// The command that copies between equally long lines of two buffers, or of two SVM arrays.
pub(crate) fn copy_between<'a>(from: Region<'a>, to: Region<'a>) -> Command<'a> {
    match plan::copy(from, to, false) {
        CopyPlan::Direct(command, ..) => command,
        _ => unreachable!("two allocations of one kind have a direct copy"),
    }
}

/// Gives up `memory`, of this many bytes, which a started transfer may still use. It is freed soon
/// after the transfer has ended.
pub(crate) fn abandon(
    timeline: &Timeline,
    transfer: &Completion,
    memory: Box<dyn Send>,
    bytes: usize,
) {
    timeline.count_released(bytes);
    if let Some(staging) = transfer.own_staging() {
        return staging.drop_after_staging(Some(memory));
    }
    let cleanup = &timeline.driver.cleanup;
    cleanup.drop_after(transfer.event.clone(), memory);
    cleanup.sweep_oldest();
}
