//! Events: waiting, awaiting and timing.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use super::Context;
use crate::error::{During, Error, Result, non_null};
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::timeline::{Completion, Timeline};
use crate::util::debug_as;
use crate::wait::{self, Watch};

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
    pub(super) completion: Completion,
    /// The queue, unless the event was made outside the runtime's queues.
    pub(super) timeline: Option<Arc<Timeline>>,
    context: Context,
    /// Present while the event is awaited.
    watch: Option<Watch>,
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
    pub(super) fn new(
        context: &Context,
        completion: Completion,
        timeline: Option<Arc<Timeline>>,
    ) -> Self {
        Self {
            completion,
            timeline,
            context: context.clone(),
            watch: None,
        }
    }

    /// Waits for the command. Fails if it, or anything that it waited for, failed.
    #[doc(alias = "clWaitForEvents")]
    pub fn wait(&self) -> Result<()> {
        const CALL: &str = "Event::wait";
        // The wait for a queue's command traces itself.
        let _wait = (self.timeline.is_none()).then(|| self.context.driver().trace_wait(CALL));
        self.completion.wait(CALL, self.timeline.as_deref())
    }

    /// Whether the command is done, without waiting for it. Fails as [`wait`](Self::wait) does.
    pub fn is_complete(&self) -> Result<bool> {
        const CALL: &str = "Event::is_complete";
        if self.completion.is_behind_user_event() || self.completion.is_behind_staging() {
            return Ok(false);
        }
        if let Some(timeline) = &self.timeline {
            timeline.flush().during(CALL, &"a queue")?;
        }
        if wait::status(&self.completion.event).during(CALL, &"an event")? > sys::CL_COMPLETE {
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
        const NO_TIMES: &str = "the event's queue was not built with `profiling(true)`";
        self.wait()?;
        if self
            .timeline
            .as_ref()
            .is_some_and(|timeline| timeline.hides_times)
        {
            return Err(Error::invalid(CALL, NO_TIMES));
        }
        let has_clock = self.context.driver().policy.has_clock;
        let Completion {
            event: last, start, ..
        } = &self.completion;
        let first = start.as_ref().unwrap_or(last);
        let time = |event, key| match api::get_event_profiling_info(event, key) {
            Err(cause) if cause.code() == sys::CL_PROFILING_INFO_NOT_AVAILABLE && has_clock => {
                Err(Error::invalid(CALL, NO_TIMES))
            }
            other => other.map(Duration::from_nanos).during(CALL, &"an event"),
        };
        Ok(Profile {
            queued: time(first, info::PROFILING_COMMAND_QUEUED)?,
            submitted: time(first, info::PROFILING_COMMAND_SUBMIT)?,
            started: time(first, info::PROFILING_COMMAND_START)?,
            ended: time(last, info::PROFILING_COMMAND_END)?,
        })
    }

    /// The context that this belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The C handle, valid while this event or a clone lives. It cannot show a transfer that is
    /// [staged](crate::FastPath::Staging) in the background, so this waits for those.
    pub fn as_raw(&self) -> sys::cl_event {
        (self.completion).wait_for_staging("Event::as_raw", self.context.driver());
        self.completion.event.as_raw()
    }

    /// Takes over one reference to a C handle of `context`.
    ///
    /// # Safety
    ///
    /// `raw` is null, which is an error, or a valid event whose reference the caller gives up. A
    /// command's queue has been flushed. For a user event, the rule of
    /// [`UserEvent::new`](crate::UserEvent::new) holds.
    pub unsafe fn from_raw(context: &Context, raw: sys::cl_event) -> Result<Self> {
        const CALL: &str = "Event::from_raw";
        // SAFETY: the caller vouches for the handle.
        let raw = unsafe { api::Event::from_raw(non_null(CALL, raw)?) };
        let owner = api::get_event_info(&raw, info::EVENT_CONTEXT).during(CALL, &"an event")?;
        context.driver().owns(CALL, &"the event", owner)?;
        Ok(Self::new(context, Completion::foreign(raw), None))
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<()>> {
        if !self.is_complete()? {
            let Self {
                completion, watch, ..
            } = &mut *self;
            let watch = watch.get_or_insert_with(|| Watch::on_event(&completion.event));
            if !watch.register(task.waker()) {
                task.waker().wake_by_ref();
            }
            // The callback may have come before the waker was in place.
            if !self.is_complete()? {
                return Poll::Pending;
            }
        }
        self.watch = None;
        Poll::Ready(Ok(()))
    }
}

impl Clone for Event {
    fn clone(&self) -> Self {
        Self::new(
            &self.context,
            self.completion.clone(),
            self.timeline.clone(),
        )
    }
}

debug_as!(|event: Event| (event.completion.event.as_raw()));
