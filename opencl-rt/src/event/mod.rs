//! Events: waiting, awaiting and timing.

mod gate;
mod user;
mod watcher;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

pub(crate) use gate::Gate;
pub use user::UserEvent;
use watcher::Ticket;

use crate::error::{During, non_null};
use crate::queue::{EventSlot, Timeline};
use crate::sys::{self, api};
use crate::{Context, Error, Result, info};

/// The progress of one command. Wait for it, or await it on any executor.
///
/// Events cost a few microseconds, so only [`Queue::marker`](crate::Queue::marker),
/// [`Kernel::launch_with_event`](crate::Kernel::launch_with_event) and the non-blocking transfers
/// make one. Dropping an event does not affect its command.
///
/// ```
/// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
/// let mut buffer = queue.zeros(1024)?;
/// queue.fill(&mut buffer, 7u32)?;
/// let filled = queue.marker()?;
/// filled.wait()?; // or `filled.await?`
/// assert!(filled.is_complete()?);
/// # Ok::<(), opencl_rt::Error>(())
/// ```
pub struct Event {
    pub(crate) raw: api::Event,
    /// The queue, unless the event was made outside the runtime's queues. It is dropped, and so
    /// finished, before the context, which holds what its commands use.
    pub(crate) timeline: Option<Arc<Timeline>>,
    pub(crate) context: Context,
    /// What the command depends on. Drivers do not pass on the failure of these.
    pub(crate) gates: Vec<Arc<Gate>>,
    ticket: Option<Ticket>,
}

/// When a command passed each stage, on the device's clock. Only differences have a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Profile {
    /// When the host enqueued it.
    pub queued: Duration,
    /// When the driver sent it to the device.
    pub submitted: Duration,
    /// When it began to run.
    pub started: Duration,
    /// When it was done.
    pub ended: Duration,
}

impl Profile {
    /// How long the command ran.
    pub fn duration(&self) -> Duration {
        self.ended.saturating_sub(self.started)
    }
}

impl Event {
    pub(crate) fn new(context: &Context, raw: api::Event, timeline: Option<Arc<Timeline>>) -> Self {
        let gates = timeline
            .as_ref()
            .map_or_else(Vec::new, |timeline| timeline.gates());
        Self {
            raw,
            context: context.clone(),
            timeline,
            gates,
            ticket: None,
        }
    }

    /// Waits for the command. Fails if it, or anything that it waited for, failed.
    #[doc(alias = "clWaitForEvents")]
    pub fn wait(&self) -> Result<()> {
        const CALL: &str = "Event::wait";
        let verdicts = Vec::from_iter(self.gates.iter().map(|gate| gate.wait()));
        match &self.timeline {
            Some(timeline) => timeline.wait(CALL, &self.raw)?,
            None => settle(CALL, &self.raw)?,
        }
        let verdict: Result<(), String> = verdicts.into_iter().collect();
        verdict.map_err(|reason| Error::CommandFailed { call: CALL, reason })
    }

    /// Whether the command is done, without waiting for it. Fails as [`wait`](Self::wait) does.
    pub fn is_complete(&self) -> Result<bool> {
        const CALL: &str = "Event::is_complete";
        if self.gates.iter().any(|gate| gate.holds()) {
            return Ok(false);
        }
        if let Some(timeline) = &self.timeline {
            timeline.flush().during(CALL, &"a queue")?;
        }
        if status(&self.raw).during(CALL, &"an event")? > sys::CL_COMPLETE {
            return Ok(false);
        }
        // Only a wait makes the command's writes visible to the host.
        self.wait().map(|()| true)
    }

    /// Waits for the command and returns its times. Its queue needs
    /// [`profiling`](crate::QueueBuilder::profiling).
    #[doc(alias = "clGetEventProfilingInfo")]
    pub fn profile(&self) -> Result<Profile> {
        const CALL: &str = "Event::profile";
        self.wait()?;
        let time = |key| match api::get_event_profiling_info(&self.raw, key) {
            Err(cause) if cause.code() == sys::CL_PROFILING_INFO_NOT_AVAILABLE => {
                Err(Error::invalid(
                    CALL,
                    "the event's queue was not built with `profiling(true)`",
                ))
            }
            other => other.map(Duration::from_nanos).during(CALL, &"an event"),
        };
        Ok(Profile {
            queued: time(info::PROFILING_COMMAND_QUEUED)?,
            submitted: time(info::PROFILING_COMMAND_SUBMIT)?,
            started: time(info::PROFILING_COMMAND_START)?,
            ended: time(info::PROFILING_COMMAND_END)?,
        })
    }

    /// The context that this belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The C handle, valid while this event or a clone lives.
    pub fn as_raw(&self) -> sys::cl_event {
        self.raw.as_raw()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid event whose reference the caller gives up.
    /// A command's queue has been flushed. For a user event, the rule of [`UserEvent::new`] holds.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_event) -> Result<Self> {
        const CALL: &str = "Event::from_raw";
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { api::Event::from_raw(non_null(CALL, raw)?) };
        let owner = api::get_event_info(&raw, info::EVENT_CONTEXT).during(CALL, &"an event")?;
        context.owns(CALL, &"the event", owner)?;
        Ok(Self::new(context, raw, None))
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<()>> {
        if !self.is_complete()? {
            let Self { raw, ticket, .. } = &mut *self;
            ticket
                .get_or_insert_with(|| Ticket::new(raw))
                .wake_later(task.waker());
            // The callback may have come before the waker was in place.
            if !self.is_complete()? {
                return Poll::Pending;
            }
        }
        self.ticket = None;
        Poll::Ready(Ok(()))
    }
}

impl Clone for Event {
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            context: self.context.clone(),
            timeline: self.timeline.clone(),
            gates: self.gates.clone(),
            ticket: None,
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.as_raw()).finish()
    }
}

/// Runs an enqueue and returns its event.
pub(crate) fn made_by(
    queue: &api::CommandQueue,
    enqueue: impl FnOnce(EventSlot<'_>) -> api::Result<()>,
) -> api::Result<api::Event> {
    let mut event = None;
    enqueue(Some(&mut event))?;
    event.ok_or_else(|| missing(queue))
}

/// The error for a command that was enqueued without the event that was asked for. Nothing else
/// can tell when it ends, so the queue is finished before its host memory is given back.
#[cold]
pub(crate) fn missing(queue: &api::CommandQueue) -> api::Error {
    let _ = api::finish(queue).or_else(|_| api::finish(queue));
    api::Error::new(
        sys::CL_INVALID_EVENT,
        "the driver reported success, but made no event",
    )
}

/// Zero when complete, negative when failed, positive before.
fn status(event: &api::Event) -> api::Result<i32> {
    api::get_event_info(event, info::EVENT_COMMAND_EXECUTION_STATUS).map(|status| status.as_raw())
}

/// Whether the command is known to have stopped using its memory.
pub(crate) fn has_ended(event: &api::Event) -> bool {
    status(event).is_ok_and(|status| status <= sys::CL_COMPLETE)
}

/// Waits for a command. Even on an error the command has ended, unless the driver no longer
/// answers at all, so the host memory that it used is free again.
pub(crate) fn settle(call: &'static str, event: &api::Event) -> Result<()> {
    let Err(cause) = api::wait_for_events(std::slice::from_ref(event)) else {
        return Ok(());
    };
    // The wait itself may have failed, for lack of memory say, with the command still running.
    for _ in 0..100 {
        match status(event) {
            Ok(sys::CL_COMPLETE) => break,
            Ok(status) if status < 0 => {
                let reason = format!("a command or event ended with the status {status}");
                return Err(Error::CommandFailed { call, reason });
            }
            _ => {}
        }
        while status(event).is_ok_and(|status| status > sys::CL_COMPLETE) {
            if api::wait_for_events(std::slice::from_ref(event)).is_err() {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
    Err(Error::driver(call, &"an event", cause))
}
