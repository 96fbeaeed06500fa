//! Moving elements between the host and device memory, and within the device.

mod blocking;
mod copy;
mod fill;
mod host;
mod non_blocking;
mod staging;

pub use non_blocking::{HostMemory, Transfer};
pub(crate) use staging::Staging;

use crate::memory::Place;
use crate::{Pod, Queue, Result};

/// The bytes of a slice. `bytemuck::cast_slice` has panics that would be compiled for every type.
pub(crate) fn bytes<T: Pod>(slice: &[T]) -> &[u8] {
    // SAFETY: a `Pod` has no padding.
    unsafe { std::slice::from_raw_parts(slice.as_ptr().cast(), size_of_val(slice)) }
}

fn bytes_mut<T: Pod>(slice: &mut [T]) -> &mut [u8] {
    // SAFETY: a `Pod` has no padding, and any bytes are a valid one.
    unsafe { std::slice::from_raw_parts_mut(slice.as_mut_ptr().cast(), size_of_val(slice)) }
}

impl Queue {
    /// Whether a command on `place` has nothing to do. If so, it still gets a command's checks.
    #[inline]
    pub(crate) fn is_empty(&self, call: &'static str, place: Place<'_>) -> Result<bool> {
        self.context
            .owns(call, place.storage, place.storage.context.as_raw())?;
        if place.grid.byte_len() > 0 {
            return Ok(false);
        }
        self.timeline.check(call).map(|()| true)
    }
}
