//! How a queue works with C code and OpenGL.

use super::{Context, GlGuard, LendArgs, Memory, Queue, lend};
use crate::alloc::MemObject;
use crate::device::Device;
use crate::error::{During, Error, Result, non_null};
use crate::sys::api::info;
use crate::sys::{self, api};

impl Queue {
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
    /// - The closure's commands go to the lent queue, or that queue is made to wait for them. They have
    ///   no undefined behaviour, and leave nothing mapped or uninitialised.
    /// - Of the runtime's memory they use only what is lent, and write only what is lent by `&mut`.
    /// - The handles are not released, and the memory is not used after the closure by anything but
    ///   those commands. An SVM address is for commands, not for the host.
    /// - On a driver that is not thread-safe, such as Oclgrind, no other thread uses OpenCL during a
    ///   raw call; those of the slice form take turns by themselves. On NVIDIA's, in a context with
    ///   sub-buffers, no other thread uses this queue, or memory that it has used, meanwhile. Lending
    ///   itself makes a sub-buffer of a buffer that the pool gave more memory than it asked for.
    pub unsafe fn lend<A: LendArgs, R>(
        &self,
        memory: A,
        body: impl FnOnce(sys::cl_command_queue, A::Raw) -> R,
    ) -> Result<R> {
        // The loan waits for the staged transfers that concern it, so unlike `as_raw` it stops none.
        let body = || body(self.timeline.raw.as_raw(), memory.__raw());
        crate::submit::lend(&self.timeline, &mut lend::accesses(&memory)?, body)
    }

    /// The C handle, valid while this queue or a clone lives. The runtime does not know which
    /// memory the commands enqueued through it use; [`lend`](Self::lend) tells it.
    ///
    /// Those commands must find all earlier ones in the driver's queue. So this waits for transfers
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

    /// Takes a shared buffer or image from OpenGL, all of it, until the guard is dropped. Without
    /// a guard, commands on it fail with [`Error::InUse`].
    #[doc(alias = "clEnqueueAcquireGLObjects")]
    pub fn acquire_gl(&self, memory: &impl Memory) -> Result<GlGuard> {
        GlGuard::acquire(self, MemObject::whole(memory.region().storage.clone()))
    }
}
