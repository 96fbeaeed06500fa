//! Transfers that own their host memory while they run.
//!
//! Ownership is what makes them sound: forgetting a transfer leaks the memory with it.

use std::fmt;
use std::pin::Pin;
use std::ptr;
use std::task::{self, Poll, ready};

use super::host::{self, Direction, Host};
use crate::error::During;
use crate::event;
use crate::memory::Place;
use crate::queue::Mode;
use crate::{Error, Event, Memory, MemoryMut, Pinned, Pod, Queue, Result};

pub trait Sealed: Send + 'static {
    /// The elements' number and bytes. Moving the owner keeps the pointer valid.
    #[doc(hidden)]
    fn parts(&mut self) -> (usize, *mut [u8]);
}

/// Host memory that a [`Transfer`] can own: a `Vec` or a [`Pinned`]. The trait is sealed.
pub trait HostMemory: Sealed {
    /// The type of the elements.
    type Element: Pod;
}

impl<T: Pod + Send> Sealed for Vec<T> {
    fn parts(&mut self) -> (usize, *mut [u8]) {
        let bytes = self.len() * size_of::<T>();
        (
            self.len(),
            ptr::slice_from_raw_parts_mut(self.as_mut_ptr().cast(), bytes),
        )
    }
}

impl<T: Pod + Send> HostMemory for Vec<T> {
    type Element = T;
}

impl<T: Pod + Send> Sealed for Pinned<T> {
    fn parts(&mut self) -> (usize, *mut [u8]) {
        (self.len(), self.block.bytes())
    }
}

impl<T: Pod + Send> HostMemory for Pinned<T> {
    type Element = T;
}

impl Queue {
    /// Starts to copy `data` into `memory`, which must be equally long, and returns at once.
    pub fn write_async<M, H>(&self, memory: &mut M, data: H) -> Result<Transfer<H>>
    where
        M: MemoryMut,
        H: HostMemory<Element = M::Element>,
    {
        Transfer::start(
            "Queue::write_async",
            self,
            Direction::ToDevice,
            memory.place(),
            data,
        )
    }

    /// Starts to copy `memory` into `data`, which must be equally long, and returns at once.
    pub fn read_async<M, H>(&self, memory: &M, data: H) -> Result<Transfer<H>>
    where
        M: Memory,
        H: HostMemory<Element = M::Element>,
    {
        Transfer::start(
            "Queue::read_async",
            self,
            Direction::ToHost,
            memory.place(),
            data,
        )
    }

    /// Writes a copy of `data` without waiting.
    pub(super) fn write_detached(
        &self,
        call: &'static str,
        place: Place<'_>,
        data: &[u8],
    ) -> Result<()> {
        let mut data = data.to_vec();
        let bytes = data.parts().1;
        // SAFETY: the lengths are equal, and the queue keeps the vector until the command ends.
        let event =
            unsafe { self.start(call, Direction::ToDevice, place, (place.grid.len(), bytes))? };
        self.timeline.park(event.raw, Box::new(data), bytes.len());
        Ok(())
    }

    /// # Safety
    ///
    /// `bytes` holds `len` of the place's elements. On success it is left to the command until the
    /// event has ended.
    unsafe fn start(
        &self,
        call: &'static str,
        direction: Direction,
        place: Place<'_>,
        (len, bytes): (usize, *mut [u8]),
    ) -> Result<Event> {
        match direction {
            Direction::ToDevice => Error::same_len(call, len, place.grid.len())?,
            Direction::ToHost => Error::same_len(call, place.grid.len(), len)?,
        }
        if self.is_empty(call, place)? {
            return self.marker();
        }
        let access = place.access(direction == Direction::ToDevice);
        // SAFETY: the lengths are equal, and the caller keeps the memory.
        let event = self.command(call, Mode::Tracked, &[access], &mut |raw, event| unsafe {
            host::enqueue(raw, direction, place, Host::packed(bytes), event)
        })?;
        let event = event.ok_or_else(|| event::missing(&self.timeline.raw));
        let event = event.during(call, place.storage)?;
        // An error must not escape now that the command has the memory. A wait flushes again.
        let _ = self.timeline.flush();
        Ok(self.event(event))
    }
}

/// A transfer in flight, which gives its host memory back when it is waited for or awaited.
///
/// Dropping it neither blocks nor cancels: the queue frees the memory once the command has ended.
/// After an error the memory is not given back.
///
/// ```
/// # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
/// let mut buffer = queue.zeros(3)?;
/// let writing = queue.write_async(&mut buffer, vec![1, 2, 3])?;
/// let reading = queue.read_async(&buffer, vec![0; 3])?;
/// assert_eq!(reading.wait()?, writing.wait()?); // or `.await?`
/// # Ok::<(), opencl_rt::Error>(())
/// ```
#[must_use = "the host memory and any error are lost unless the transfer is waited for"]
pub struct Transfer<H: HostMemory> {
    event: Event,
    data: Option<H>,
}

impl<H: HostMemory> Transfer<H> {
    fn start(
        call: &'static str,
        queue: &Queue,
        direction: Direction,
        place: Place<'_>,
        mut data: H,
    ) -> Result<Self> {
        // SAFETY: the elements have the place's type, and `self` keeps them until the event ends.
        let event = unsafe { queue.start(call, direction, place, data.parts())? };
        Ok(Self {
            event,
            data: Some(data),
        })
    }

    /// The command's event, for its times or for another queue to wait for.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the transfer, and returns the host memory.
    pub fn wait(mut self) -> Result<H> {
        self.event.wait()?;
        self.take()
    }

    fn take(&mut self) -> Result<H> {
        self.data
            .take()
            .ok_or_else(|| Error::invalid("Transfer::poll", "the transfer was awaited already"))
    }
}

/// The elements are on the heap, so nothing is pinned in Rust's sense.
impl<H: HostMemory> Unpin for Transfer<H> {}

impl<H: HostMemory> Future for Transfer<H> {
    type Output = Result<H>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<H>> {
        ready!(Pin::new(&mut self.event).poll(task))?;
        Poll::Ready(self.take())
    }
}

impl<H: HostMemory> Drop for Transfer<H> {
    fn drop(&mut self) {
        if let (Some(mut data), Some(timeline)) = (self.data.take(), &self.event.timeline) {
            let bytes = data.parts().1.len();
            timeline.park(self.event.raw.clone(), Box::new(data), bytes);
        }
    }
}

impl<H: HostMemory> fmt::Debug for Transfer<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer")
            .field("event", &self.event)
            .finish_non_exhaustive()
    }
}
