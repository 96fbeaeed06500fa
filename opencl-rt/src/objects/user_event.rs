//! Events that the host completes.

use super::{Context, Event};
use crate::error::{During, Result};
use crate::sys::{self, api};
use crate::timeline::{Completion, set_user_event};

/// The status of a user event that was failed or dropped.
const FAILED: i32 = sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

/// An event that the host completes, to hold a queue back with
/// [`Queue::wait_for`](crate::Queue::wait_for). Dropping it fails it, so that no wait hangs.
///
/// ```
/// use opencl_rt::UserEvent;
/// # let context = opencl_rt::Context::new(&opencl_rt::Device::best()?)?;
/// # let queue = context.queue()?;
/// let mut buffer = queue.zeros(4)?;
/// // SAFETY: nothing is dropped until the event is complete.
/// let go = unsafe { UserEvent::new(&context)? };
/// queue.wait_for(go.event())?;
/// queue.fill(&mut buffer, 1u8)?;
/// go.complete()?;
/// assert_eq!(queue.download(&buffer)?, [1; 4]);
/// # Ok::<(), opencl_rt::Error>(())
/// ```
#[derive(Debug)]
pub struct UserEvent {
    event: Event,
    is_set: bool,
}

impl UserEvent {
    /// Makes an event that is not complete yet.
    ///
    /// # Safety
    ///
    /// OpenCL leaves it undefined to release any object but an event while commands wait for an
    /// unset user event. Until this one is set, drop no other object of the context, and enqueue
    /// only launches, non-blocking transfers, and fills and copies of plain buffer ranges: other
    /// commands may use temporary objects.
    #[doc(alias = "clCreateUserEvent")]
    pub unsafe fn new(context: &Context) -> Result<Self> {
        // SAFETY: the caller takes on the rule.
        let raw = unsafe { api::create_user_event(&context.driver().raw) };
        let raw = raw.during("UserEvent::new", &"a user event")?;
        Ok(Self {
            event: Event::new(context, Completion::foreign(raw), None),
            is_set: false,
        })
    }

    /// The event to wait for.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Lets everything that waits for the event go on.
    #[doc(alias = "clSetUserEventStatus")]
    pub fn complete(self) -> Result<()> {
        self.end("UserEvent::complete", sys::CL_COMPLETE)
    }

    /// Fails the event, and with it every queue and wait that depends on it.
    pub fn fail(self) -> Result<()> {
        self.end("UserEvent::fail", FAILED)
    }

    fn end(mut self, call: &'static str, status: i32) -> Result<()> {
        set_user_event(&self.event.completion.event, status).during(call, &"a user event")?;
        self.is_set = true;
        Ok(())
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if !self.is_set {
            let _ = set_user_event(&self.event.completion.event, FAILED);
        }
    }
}
