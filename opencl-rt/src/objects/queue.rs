//! Queues.

use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};

use super::{Buffer, Context, Event, GlGuard, HostMemory, Map, MapMut, Memory, MemoryMut};
use super::{LendArgs, NativeArgs, QueueBuilder, Transfer, lend, native};
use crate::alloc::{AsRegion, Grid, MemObject, Region};
use crate::command::Direction;
use crate::device::Device;
use crate::error::{During, Error, Result, non_null};
use crate::launch;
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::timeline::{Completion, Timeline};
use crate::transfer::{Initialise, Mapping, Transfers};
use crate::util::{bytes, bytes_mut, debug_as};

/// A sequence of commands for one device. Clones refer to the same queue.
///
/// A method that takes a host slice or returns data waits until it is done. The others only
/// enqueue. They wait only when thousands of commands are already outstanding, or for a
/// [staged](crate::FastPath::Staging) transfer of the same allocation.
///
/// # Order
///
/// A queue runs its commands in order. Memory remembers which queues used it, and a command on
/// another queue waits for them, unless both only read or use sub-buffers that do not overlap. That
/// costs nothing while one queue is used.
///
/// # Failure
///
/// When the runtime learns that a command, or an event that the queue waited for, has failed, the
/// queue fails for good: its later calls give [`Error::CommandFailed`], and so does every use of
/// memory that depends on it. New queues and new memory work.
#[derive(Clone)]
pub struct Queue {
    pub(super) timeline: Arc<Timeline>,
    context: Context,
}

impl Queue {
    /// Starts a queue with profiling, or on another of the context's devices.
    pub fn builder(context: &Context) -> QueueBuilder {
        QueueBuilder {
            context: context.clone(),
            device: None,
            profiling: false,
        }
    }

    /// The context that the queue belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The device that runs the queue's commands.
    pub fn device(&self) -> &Device {
        self.timeline.device()
    }

    /// A new buffer of `len` zeroed elements. Does not wait.
    #[doc(alias = "clCreateBuffer")]
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        const CALL: &str = "Queue::zeros";
        self.new_buffer(CALL, len, &|all| self.transfers(CALL).fill_with_zeros(all))
    }

    /// A new buffer that holds a copy of `data`. Waits as [`write`](Self::write) does.
    #[doc(alias = "clCreateBuffer")]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        const CALL: &str = "Queue::upload";
        let write = |all: Region<'_>| self.transfers(CALL).write(all, bytes(data));
        self.new_buffer(CALL, data.len(), &write)
    }

    /// Copies `data` into `memory`, which must be equally long, and waits until `data` is free.
    #[doc(alias = "clEnqueueWriteBuffer", alias = "clEnqueueWriteImage")]
    pub fn write<M: MemoryMut>(&self, memory: &mut M, data: &[M::Element]) -> Result<()> {
        const CALL: &str = "Queue::write";
        Error::same_len(CALL, data.len(), memory.region().len())?;
        self.transfers(CALL).write(memory.region(), bytes(data))
    }

    /// Waits for earlier commands, and copies `memory` into `data`, which must be equally long.
    #[doc(alias = "clEnqueueReadBuffer", alias = "clEnqueueReadImage")]
    pub fn read<M: Memory>(&self, memory: &M, data: &mut [M::Element]) -> Result<()> {
        const CALL: &str = "Queue::read";
        Error::same_len(CALL, memory.region().len(), data.len())?;
        self.transfers(CALL).read(memory.region(), bytes_mut(data))
    }

    /// As [`read`](Self::read), into a new vector.
    pub fn download<M: Memory>(&self, memory: &M) -> Result<Vec<M::Element>> {
        const CALL: &str = "Queue::download";
        self.transfers(CALL)
            .read_into_new(memory.region(), memory.region().len())
    }

    /// Waits for earlier commands, and returns the element at `index`.
    pub fn read_at<M: Memory>(&self, memory: &M, index: usize) -> Result<M::Element> {
        const CALL: &str = "Queue::read_at";
        let (all, mut value) = (memory.region(), [M::Element::zeroed()]);
        (self.transfers(CALL)).read(all.with(all.grid.at(CALL, index)?), bytes_mut(&mut value))?;
        Ok(value[0])
    }

    /// Sets the element at `index`. Waits only where [`fill`](Self::fill) would.
    pub fn write_at<M: MemoryMut>(
        &self,
        memory: &mut M,
        index: usize,
        value: M::Element,
    ) -> Result<()> {
        const CALL: &str = "Queue::write_at";
        let all = memory.region();
        (self.transfers(CALL)).fill(all.with(all.grid.at(CALL, index)?), bytes(&[value]))
    }

    /// As [`write`](Self::write), from the box `ranges` of `data`, read as an array of `shape`.
    pub fn write_rect<M: MemoryMut, const N: usize>(
        &self,
        memory: &mut M,
        data: &[M::Element],
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<()> {
        const CALL: &str = "Queue::write_rect";
        let grid =
            Grid::line(size_of::<M::Element>(), 0, data.len()).rect(CALL, &shape, &ranges)?;
        self.transfers(CALL)
            .write_box(memory.region(), bytes(data), grid)
    }

    /// As [`read`](Self::read), into the box `ranges` of `data`, read as an array of `shape`.
    ///
    /// ```
    /// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
    /// let column = queue.upload(&[7, 8])?;
    /// let mut matrix = [0; 6];
    /// queue.read_rect(&column, &mut matrix, [3, 2], [1..2, 0..2])?;
    /// assert_eq!(matrix, [0, 7, 0, 0, 8, 0]);
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    pub fn read_rect<M: Memory, const N: usize>(
        &self,
        memory: &M,
        data: &mut [M::Element],
        shape: [usize; N],
        ranges: [Range<usize>; N],
    ) -> Result<()> {
        const CALL: &str = "Queue::read_rect";
        let grid =
            Grid::line(size_of::<M::Element>(), 0, data.len()).rect(CALL, &shape, &ranges)?;
        self.transfers(CALL)
            .read_box(memory.region(), bytes_mut(data), grid)
    }

    /// Starts to copy `data` into `memory`, which must be equally long, and returns at once.
    ///
    /// A large `Vec` may be [staged](crate::FastPath::Staging). The next launch, fill or copy on
    /// the same allocation then waits for it in its call, which it never does for a
    /// [`Pinned`](crate::Pinned).
    pub fn write_async<M, H>(&self, memory: &mut M, data: H) -> Result<Transfer<H>>
    where
        M: MemoryMut,
        H: HostMemory<Element = M::Element>,
    {
        Transfer::start(self, Direction::ToDevice, memory.region(), data)
    }

    /// Starts to copy `memory` into `data`, which must be equally long, and returns at once. It may be
    /// staged as [`write_async`](Self::write_async) is.
    pub fn read_async<M, H>(&self, memory: &M, data: H) -> Result<Transfer<H>>
    where
        M: Memory,
        H: HostMemory<Element = M::Element>,
    {
        Transfer::start(self, Direction::ToHost, memory.region(), data)
    }

    /// Sets every element of `memory` to `value`, bit for bit. Waits only where
    /// [`copy`](Self::copy) from a buffer would.
    #[doc(
        alias = "clEnqueueFillBuffer",
        alias = "clEnqueueFillImage",
        alias = "clEnqueueSVMMemFill"
    )]
    pub fn fill<M: MemoryMut>(&self, memory: &mut M, value: M::Element) -> Result<()> {
        self.transfers("Queue::fill")
            .fill(memory.region(), bytes(&[value]))
    }

    /// Copies `source` into `destination`, which must have as many elements, in any shape.
    ///
    /// The two may overlap, through a [sub-buffer](crate::Buffer::sub_buffer); the result is as if
    /// the source was read first. The call does not wait, except between an [`Svm`](crate::Svm) and
    /// a buffer or image, and for a 1D image array on NVIDIA: there the elements pass through the
    /// host.
    #[doc(alias = "clEnqueueCopyBuffer", alias = "clEnqueueCopyImage")]
    #[doc(
        alias = "clEnqueueCopyBufferToImage",
        alias = "clEnqueueCopyImageToBuffer"
    )]
    pub fn copy<S, D>(&self, source: &S, destination: &mut D) -> Result<()>
    where
        S: Memory,
        D: MemoryMut<Element = S::Element>,
    {
        const CALL: &str = "Queue::copy";
        let (from, to) = (source.region(), destination.region());
        Error::same_len(CALL, from.len(), to.len())?;
        self.transfers(CALL).copy(from, to)
    }

    /// Copies the elements in `source` to those from `destination` on. The two may overlap.
    pub fn copy_within<T: Pod>(
        &self,
        buffer: &mut Buffer<T>,
        source: impl RangeBounds<usize>,
        destination: usize,
    ) -> Result<()> {
        const CALL: &str = "Queue::copy_within";
        let from = buffer.region().slice(CALL, source)?;
        let rest = buffer.region().slice(CALL, destination..)?;
        self.transfers(CALL)
            .copy(from, rest.slice(CALL, ..from.len())?)
    }

    /// A new buffer with the elements of `memory`. Waits only where [`copy`](Self::copy) would.
    pub fn duplicate<M: Memory>(&self, memory: &M) -> Result<Buffer<M::Element>> {
        const CALL: &str = "Queue::duplicate";
        let from = memory.region();
        self.new_buffer(CALL, from.len(), &|all| {
            self.transfers(CALL).copy(from, all)
        })
    }

    /// Cuts the buffer to `len` elements, or extends it with zeros. Does not wait.
    ///
    /// With another length it moves to new memory, and its sub-buffers and casts keep the old. On an
    /// error it is unchanged.
    pub fn resize<T: Pod>(&self, buffer: &mut Buffer<T>, len: usize) -> Result<()> {
        const CALL: &str = "Queue::resize";
        let (transfers, old) = (self.transfers(CALL), buffer.region());
        (self.timeline.driver).owns(CALL, old.storage, old.storage.context())?;
        if len == old.len() {
            return Ok(());
        }
        let kept = len.min(old.len());
        *buffer = self.new_buffer(CALL, len, &|all| {
            transfers.copy(old.part(0..kept), all.part(0..kept))?;
            transfers.fill_with_zeros(all.part(kept..len))
        })?;
        Ok(())
    }

    /// Waits for earlier commands, then shows the memory as a packed slice until the guard is dropped.
    /// Meanwhile, a command that would write those elements fails with [`Error::InUse`]; for good,
    /// if the guard is forgotten. Other elements stay free for commands.
    ///
    /// Where host and device share memory, a map of a whole allocation copies nothing. A part of a
    /// buffer is copied, since OpenCL would forbid writing the rest meanwhile.
    #[doc(
        alias = "clEnqueueMapBuffer",
        alias = "clEnqueueMapImage",
        alias = "clEnqueueSVMMap"
    )]
    pub fn map<'a, M: Memory>(&self, memory: &'a M) -> Result<Map<'a, M::Element>> {
        let (transfers, align) = (self.transfers("Queue::map"), align_of::<M::Element>());
        Ok(Map(
            Mapping::new(transfers, memory.region(), align, false)?,
            PhantomData,
        ))
    }

    /// As [`map`](Self::map), for writing too. Meanwhile no command can use those elements at all.
    /// A part of a buffer is copied only if a sub-buffer or a cast shares its allocation.
    ///
    /// ```
    /// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
    /// let mut buffer = queue.upload(&[3, 1, 2])?;
    /// queue.map_mut(&mut buffer)?.sort();
    /// assert_eq!(*queue.map(&buffer)?, [1, 2, 3]);
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    pub fn map_mut<'a, M: MemoryMut>(&self, memory: &'a mut M) -> Result<MapMut<'a, M::Element>> {
        let (transfers, align) = (self.transfers("Queue::map_mut"), align_of::<M::Element>());
        Ok(MapMut(
            Mapping::new(transfers, (*memory).region(), align, true)?,
            PhantomData,
        ))
    }

    /// Takes a shared buffer or image from OpenGL, all of it, until the guard is dropped. Without
    /// a guard, commands on it fail with [`Error::InUse`].
    #[doc(alias = "clEnqueueAcquireGLObjects")]
    pub fn acquire_gl(&self, memory: &impl Memory) -> Result<GlGuard> {
        GlGuard::acquire(self, MemObject::whole(memory.region().storage.clone()))
    }

    /// Enqueues a closure, which a CPU device runs in the queue's order with the buffers as slices.
    /// Needs [`Capability::NativeKernels`](crate::Capability::NativeKernels).
    /// If the closure panics, the queue fails.
    ///
    /// ```
    /// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
    /// # if !queue.device().supports(opencl_rt::Capability::NativeKernels)? { return Ok(()); }
    /// let (numbers, mut total) = (queue.upload(&[1, 2, 3])?, queue.zeros::<i32>(1)?);
    /// // SAFETY: the closure does not use OpenCL.
    /// unsafe { queue.launch_native((&numbers, &mut total), |(all, total)| total[0] = all.iter().sum())? };
    /// assert_eq!(queue.download(&total)?, [6]);
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The closure runs on a thread of the driver. It makes no OpenCL call, and neither uses nor
    /// drops an object of this crate.
    #[doc(alias = "clEnqueueNativeKernel")]
    pub unsafe fn launch_native<A, F>(&self, args: A, body: F) -> Result<()>
    where
        A: NativeArgs,
        F: for<'a> FnOnce(A::Slices<'a>) + Send + 'static,
    {
        // SAFETY: the slices are those of `args`, and the caller vouches for the closure.
        unsafe {
            launch::native::launch(
                &self.timeline,
                &args.__slices(),
                native::erase::<A, F>(body),
            )
        }
    }

    /// Lends the C handles of this queue and of some memory to a closure, such as a call of a C
    /// library, and orders what that enqueues as one command. Pass by `&` what it reads, and by `&mut`
    /// what it writes. The closure runs at once, on this thread; its commands are not waited for.
    ///
    /// ```
    /// # use opencl_rt::sys;
    /// # use std::ptr::{null, null_mut};
    /// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
    /// let (from, mut to) = (queue.upload(&[1u32, 2])?, queue.zeros::<u32>(2)?);
    /// // SAFETY: the copy reads `from` and writes `to`, within their 8 bytes.
    /// let status = unsafe {
    ///     queue.lend((&from, &mut to), |queue, (from, to)| {
    ///         sys::clEnqueueCopyBuffer(queue, from, to, 0, 0, 8, 0, null(), null_mut())
    ///     })?
    /// };
    /// assert_eq!((status, queue.download(&to)?), (sys::CL_SUCCESS, vec![1, 2]));
    /// # Ok::<(), opencl_rt::Error>(())
    /// ```
    ///
    /// On an error, such as a failed queue or a live map, the closure does not run. If it panics or
    /// returns an error of its own, what it has enqueued stays in order, and the queue works on.
    ///
    /// Until it returns, another thread's conflicting command waits, so the closure must not wait for
    /// such a thread. It may call the runtime, but there a command that conflicts with lent memory
    /// fails with [`Error::InUse`].
    ///
    /// # Safety
    ///
    /// - The closure's commands go to the lent queue, or that queue is made to wait for them. They
    ///   have no undefined behaviour, and leave nothing mapped or uninitialised.
    /// - Of the runtime's memory they use only what is lent, and write only what is lent by `&mut`.
    /// - The handles are not released, and the memory is not used after the closure by anything but
    ///   those commands. An SVM address is for commands, not for the host.
    /// - On a driver that is not thread-safe, such as Oclgrind, no other thread uses OpenCL during a
    ///   raw call; those of the slice form take turns by themselves. On NVIDIA's, in a context with
    ///   sub-buffers, no other thread uses this queue, or memory that it has used, meanwhile. On
    ///   PoCL 7, no other thread makes a sub-buffer of the lent memory meanwhile, as a launch on a
    ///   slice does. Lending itself makes one of a buffer that the pool gave more memory than it asked
    ///   for.
    pub unsafe fn lend<A: LendArgs, R>(
        &self,
        memory: A,
        body: impl FnOnce(sys::cl_command_queue, A::Raw) -> R,
    ) -> Result<R> {
        // The loan waits for the staged transfers that concern it, so unlike `as_raw` it stops none.
        let body = || body(self.timeline.raw.as_raw(), memory.__raw());
        crate::submit::lend(&self.timeline, &mut lend::accesses(&memory)?, body)
    }

    /// Sends the commands so far to the device, without waiting for them.
    #[doc(alias = "clFlush")]
    pub fn flush(&self) -> Result<()> {
        self.timeline.check("Queue::flush")?;
        self.timeline.flush().during("Queue::flush", &"a queue")
    }

    /// Waits for all commands so far.
    #[doc(alias = "clFinish")]
    pub fn finish(&self) -> Result<()> {
        self.timeline.finish("Queue::finish")?;
        self.timeline.check_after_wait("Queue::finish")
    }

    /// An event that completes when all commands so far have.
    #[doc(alias = "clEnqueueMarkerWithWaitList")]
    pub fn marker(&self) -> Result<Event> {
        const CALL: &str = "Queue::marker";
        self.timeline.admit(CALL)?;
        Ok(self.event(self.timeline.marker().during(CALL, &"a queue")?))
    }

    /// Makes later commands wait for `event`. Commands that share memory need no such call. The
    /// caller waits only for transfers that are [staged](crate::FastPath::Staging) in the background,
    /// and only if this is a user event, or the queue profiles or has lent its handle.
    ///
    /// If the event fails, the queue fails. Commands already behind it may still run.
    #[doc(alias = "clEnqueueBarrierWithWaitList")]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        const CALL: &str = "Queue::wait_for";
        let (timeline, command) = (&self.timeline, &event.completion);
        timeline
            .driver
            .owns(CALL, &"the event", event.context().as_raw())?;
        timeline.admit(CALL)?;
        let Some(source) = &event.timeline else {
            return timeline.follow_foreign(CALL, &command.event);
        };
        if timeline.is_observed() {
            command.wait_for_staging(CALL, &timeline.driver);
        }
        if !timeline.try_follow(CALL, source, command)? {
            command.wait(CALL, Some(source))?;
        }
        Ok(())
    }

    /// The C handle, valid while this queue or a clone lives. The runtime does not know which
    /// memory the commands enqueued through it use; [`lend`](Self::lend) tells it.
    ///
    /// C code's commands must find all earlier ones in the driver's queue. So this waits for transfers
    /// that are [staged](crate::FastPath::Staging) in the background, and the queue starts no more.
    pub fn as_raw(&self) -> sys::cl_command_queue {
        self.timeline.show_to_c("Queue::as_raw");
        self.timeline.raw.as_raw()
    }

    /// Takes over one reference to a C handle of `context`. An out-of-order queue is an error.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid host queue whose reference the caller gives up.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_command_queue) -> Result<Self> {
        const CALL: &str = "Queue::from_raw";
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { api::CommandQueue::from_raw(non_null(CALL, raw)?) };
        let ask = || -> api::Result<_> {
            Ok((
                api::get_command_queue_info(&raw, info::QUEUE_CONTEXT)?,
                api::get_command_queue_info(&raw, info::QUEUE_DEVICE)?,
                api::get_command_queue_info(&raw, info::QUEUE_PROPERTIES)?,
            ))
        };
        let (owner, device, flags) = ask().during(CALL, &"a queue")?;
        context.driver().owns(CALL, &"the queue", owner.as_raw())?;
        if flags.contains(api::CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE) {
            return Err(Error::invalid(
                CALL,
                "the queue runs its commands out of order",
            ));
        }
        let device = context.driver().position(CALL, &Device(device))?;
        let queue = Self::wrap(context, device, raw, false);
        queue.timeline.show_to_c(CALL);
        Ok(queue)
    }

    pub(super) fn wrap(
        context: &Context,
        device: usize,
        raw: api::CommandQueue,
        hides_times: bool,
    ) -> Self {
        Self {
            timeline: Timeline::new(context.driver(), device, raw, hides_times),
            context: context.clone(),
        }
    }

    /// A new buffer with arbitrary contents. The next command on it must go to this queue, and write
    /// them all.
    #[cfg(feature = "algorithms")]
    pub(crate) fn unwritten<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.new_buffer("algorithms", len, &|_| Ok(()))
    }

    fn new_buffer<T: Pod>(
        &self,
        call: &'static str,
        len: usize,
        initialise: Initialise<'_>,
    ) -> Result<Buffer<T>> {
        let object = (self.transfers(call)).create_buffer(size_of::<T>(), len, initialise)?;
        Ok(Buffer::new(&self.context, object, len))
    }

    /// Wraps the end of a command of this queue.
    pub(super) fn event(&self, completion: Completion) -> Event {
        Event::new(&self.context, completion, Some(self.timeline.clone()))
    }

    #[inline]
    pub(super) fn transfers(&self, call: &'static str) -> Transfers<'_> {
        Transfers {
            call,
            timeline: &self.timeline,
            allocator: self.context.allocator(),
        }
    }
}

debug_as!(|queue: Queue| {
    device: queue.device(),
    scheduled: queue.timeline.scheduled.load(Relaxed)
});
