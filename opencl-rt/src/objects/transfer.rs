//! Transfers that own their host memory while they run.
//!
//! Ownership is what makes them sound: forgetting a transfer leaks the memory with it.

use std::pin::Pin;
use std::ptr;
use std::task::{self, Poll, ready};

use bytemuck::Pod;

use super::{Event, Pinned, Queue};
use crate::alloc::Region;
use crate::command::Direction;
use crate::error::{Error, Result};
use crate::transfer::{Route, abandon};
use crate::util::debug_as;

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

/// A transfer in flight, which gives its host memory back when it is waited for or awaited.
///
/// Dropping it does not cancel, and blocks only if it is the last object of its context. Its
/// memory is freed soon after the command has ended.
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
    /// The region's elements have the type of `data`'s.
    pub(super) fn start(
        queue: &Queue,
        direction: Direction,
        region: Region<'_>,
        mut data: H,
    ) -> Result<Self> {
        let (len, bytes) = data.parts();
        let (call, source, destination) = match direction {
            Direction::ToDevice => ("Queue::write_async", len, region.len()),
            Direction::ToHost => ("Queue::read_async", region.len(), len),
        };
        Error::same_len(call, source, destination)?;
        let route = Route::new(direction, region, bytes);
        // SAFETY: `self` keeps the elements until the command has ended.
        let event = queue.event(unsafe { queue.transfers(call).start(&route)? });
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
        if let (Some(mut data), Some(timeline)) = (self.data.take(), self.event.timeline.take()) {
            let bytes = data.parts().1.len();
            abandon(&timeline, &self.event.completion, Box::new(data), bytes);
            timeline.drop_in_background();
        }
    }
}

debug_as!(impl<H: HostMemory> |transfer: Transfer| { event: transfer.event });
