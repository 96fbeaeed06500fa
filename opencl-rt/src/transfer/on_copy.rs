//! Blocking transfers in a context whose device may be lost. A lost device's command keeps its host
//! memory for good, so it gets a copy, and the caller can have its own memory back.

use std::ptr;

use super::plan::Route;
use super::{Transfers, abandon};
use crate::alloc::zeroed_vec;
use crate::command::Direction;
use crate::error::Result;
use crate::timeline::{Completion, Timeline};

impl Transfers<'_> {
    /// Whether a command must not be given memory that is only borrowed.
    #[inline]
    pub(super) fn needs_copy(self) -> bool {
        self.timeline.driver.connection.is_some()
    }

    /// Has `send` enqueue a transfer with a copy of the host memory, and waits for it. `timeline` is as for
    /// [`Completion::wait`].
    ///
    /// # Safety
    ///
    /// As for [`Self::run`]. If `send` fails, it has enqueued nothing.
    #[cold]
    pub(super) unsafe fn on_copy(
        self,
        route: &Route<'_>,
        timeline: Option<&Timeline>,
        send: impl FnOnce(&Route<'_>) -> Result<Completion>,
    ) -> Result<()> {
        let (mut route, direction, host) = (*route, route.direction, route.host);
        let (original, len) = (host.bytes.cast::<u8>(), host.bytes.len());
        let mut copy = zeroed_vec::<u8>(self.call, len)?;
        // A read into a box leaves the gaps between its rows as they are.
        if direction == Direction::ToDevice || host.grid.is_some() {
            // SAFETY: both have `len` bytes.
            unsafe { original.copy_to_nonoverlapping(copy.as_mut_ptr(), len) };
        }
        route.host.bytes = ptr::slice_from_raw_parts_mut(copy.as_mut_ptr(), len);
        let sent = send(&route)?;
        if let Err(error) = sent.wait(self.call, timeline) {
            abandon(self.timeline, &sent, Box::new(copy), len);
            return Err(error);
        }
        if direction == Direction::ToHost {
            // SAFETY: both have `len` bytes, and nothing else refers to the caller's.
            unsafe { original.copy_from_nonoverlapping(copy.as_ptr(), len) };
        }
        Ok(())
    }
}
