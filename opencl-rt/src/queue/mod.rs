//! Queues, and the order of commands across them.

mod order;
mod timeline;

use std::fmt;
use std::sync::Arc;

pub(crate) use order::{Access, EventSlot, Holder, Mode, Usage};
pub(crate) use timeline::Timeline;

use crate::error::{During, non_null};
use crate::event::Gate;
use crate::sys::{self, api};
use crate::{Context, Device, Error, Event, Result, info};

/// A sequence of commands for one device. Clones refer to the same queue.
///
/// A method that takes a host slice or returns data waits until it is done. The others only
/// enqueue, and wait only when thousands of commands are already outstanding.
///
/// # Order
///
/// A queue runs its commands in order. Memory remembers which queues used it, and a command on
/// another queue waits for them unless both only read. That costs nothing while one queue is used.
///
/// # Failure
///
/// When the runtime learns that a command, or an event that the queue waited for, has failed, the
/// queue fails for good: its later calls give [`Error::CommandFailed`], and so does every use of
/// memory that depends on it. New queues and new memory work.
#[derive(Clone)]
pub struct Queue {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) context: Context,
    /// The position of the device in the context.
    pub(crate) device: usize,
}

impl Context {
    /// A new queue on the context's first device. [`Queue::builder`] has the options.
    #[doc(alias = "clCreateCommandQueue")]
    pub fn queue(&self) -> Result<Queue> {
        Queue::builder(self).build()
    }

    pub(crate) fn raw_queue(
        &self,
        device: &Device,
        profiling: bool,
    ) -> api::Result<api::CommandQueue> {
        use api::CommandQueueProperties as Flags;
        let flags = if profiling {
            Flags::PROFILING_ENABLE
        } else {
            Flags::empty()
        };
        #[allow(deprecated, reason = "the only form that every OpenCL version has")]
        api::create_command_queue(&self.0.raw, &device.0, flags)
    }

    pub(crate) fn position(&self, call: &'static str, device: &Device) -> Result<usize> {
        let position = self.devices().iter().position(|own| own == device);
        position.ok_or_else(|| Error::WrongContext {
            call,
            object: format!("{device:?}"),
        })
    }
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
        &self.context.devices()[self.device]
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
        self.timeline.check("Queue::finish")
    }

    /// An event that completes when all commands so far have.
    #[doc(alias = "clEnqueueMarkerWithWaitList")]
    pub fn marker(&self) -> Result<Event> {
        const CALL: &str = "Queue::marker";
        self.timeline.check(CALL)?;
        Ok(self.event(self.timeline.marker().during(CALL, &"a queue")?))
    }

    /// Makes later commands wait for `event`, without blocking the caller. Commands that share
    /// memory need no such call.
    ///
    /// If the event fails, the queue fails. Commands already behind it may still run.
    #[doc(alias = "clEnqueueBarrierWithWaitList")]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        const CALL: &str = "Queue::wait_for";
        self.context
            .owns(CALL, &"the event", event.context.as_raw())?;
        self.timeline.check(CALL)?;
        if let Some(source) = &event.timeline {
            return self.timeline.follow(CALL, source, &event.raw, &event.gates);
        }
        let gate = Gate::outside(&self.context, &event.raw).during(CALL, &"an event")?;
        self.timeline.add_gates(std::slice::from_ref(&gate));
        self.timeline.check(CALL)?;
        self.timeline
            .barrier(gate.barrier_event())
            .during(CALL, &"an event")
    }

    /// The C handle, valid while this queue or a clone lives. The runtime does not know which
    /// memory the commands enqueued through it use.
    pub fn as_raw(&self) -> sys::cl_command_queue {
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
        context.owns(CALL, &"the queue", owner.as_raw())?;
        if flags.contains(api::CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE) {
            return Err(Error::invalid(
                CALL,
                "the queue runs its commands out of order",
            ));
        }
        Ok(Self::wrap(
            context.clone(),
            context.position(CALL, &Device(device))?,
            raw,
        ))
    }

    fn wrap(context: Context, device: usize, raw: api::CommandQueue) -> Self {
        Self {
            timeline: Arc::new(Timeline::new(raw, &context.0)),
            context,
            device,
        }
    }

    /// Wraps the event of a command that was just enqueued here.
    pub(crate) fn event(&self, raw: api::Event) -> Event {
        Event::new(&self.context, raw, Some(self.timeline.clone()))
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("device", self.device())
            .finish_non_exhaustive()
    }
}

/// The settings of a new [`Queue`].
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct QueueBuilder {
    context: Context,
    device: Option<Device>,
    profiling: bool,
}

impl QueueBuilder {
    /// Which of the context's devices runs the commands. The default is the first.
    pub fn device(mut self, device: &Device) -> Self {
        self.device = Some(device.clone());
        self
    }

    /// Whether events carry times, for [`Event::profile`]. Off by default.
    pub fn profiling(mut self, on: bool) -> Self {
        self.profiling = on;
        self
    }

    /// Makes the queue.
    pub fn build(self) -> Result<Queue> {
        const CALL: &str = "Context::queue";
        let Self {
            context,
            device,
            profiling,
        } = self;
        let device = device.map_or(Ok(0), |device| context.position(CALL, &device))?;
        let raw = context.raw_queue(&context.devices()[device], profiling);
        Ok(Queue::wrap(
            context,
            device,
            raw.during(CALL, &"a new queue")?,
        ))
    }
}
