//! The driver's call for each kind of transfer to or from the host. None of these waits.

use crate::memory::{Backing, Grid, Place};
use crate::queue::EventSlot;
use crate::sys::api;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    ToDevice,
    ToHost,
}

/// Elements in host memory.
#[derive(Clone, Copy)]
pub(super) struct Host {
    /// From the first element to the last.
    pub(super) bytes: *mut [u8],
    /// Their layout, with the sides of the device's box. `None` if they are packed.
    pub(super) grid: Option<Grid>,
}

impl Host {
    pub(super) fn packed(bytes: *mut [u8]) -> Self {
        Self { bytes, grid: None }
    }
}

/// # Safety
///
/// `place` is not empty, and `host` has as many elements; it has a grid only if `place` is in a
/// buffer. Until the command has ended, the host memory stays valid and is left to the command,
/// which writes it only for `ToHost`.
pub(super) unsafe fn enqueue(
    queue: &api::CommandQueue,
    direction: Direction,
    Place { storage, grid }: Place<'_>,
    host: Host,
    event: EventSlot<'_>,
) -> api::Result<()> {
    use Direction::{ToDevice, ToHost};
    let (bytes, offset) = (host.bytes, grid.span().start);
    let linear = grid.is_contiguous() && host.grid.is_none();
    // SAFETY: a grid lies within its object, and the caller vouches for the host memory.
    unsafe {
        match (&storage.backing, direction) {
            (Backing::Buffer(mem), ToHost) if linear => {
                api::enqueue_read_buffer_non_blocking(queue, mem, offset, bytes, &[], event)
            }
            (Backing::Buffer(mem), ToDevice) if linear => {
                api::enqueue_write_buffer_non_blocking(queue, mem, offset, bytes, &[], event)
            }
            (Backing::Buffer(mem), _) => {
                let d = grid.pitched();
                let h = host
                    .grid
                    .unwrap_or(Grid::whole(grid.element, 0, grid.size))
                    .pitched();
                match direction {
                    ToHost => api::enqueue_read_buffer_rect_non_blocking(
                        queue,
                        mem,
                        d.origin,
                        [0; 3],
                        d.region,
                        d.row,
                        d.slice,
                        h.row,
                        h.slice,
                        bytes,
                        &[],
                        event,
                    ),
                    ToDevice => api::enqueue_write_buffer_rect_non_blocking(
                        queue,
                        mem,
                        d.origin,
                        [0; 3],
                        d.region,
                        d.row,
                        d.slice,
                        h.row,
                        h.slice,
                        bytes,
                        &[],
                        event,
                    ),
                }
            }
            (Backing::Image(mem), ToHost) => api::enqueue_read_image_non_blocking(
                queue,
                mem,
                grid.origin,
                grid.size,
                0,
                0,
                bytes,
                &[],
                event,
            ),
            (Backing::Image(mem), ToDevice) => api::enqueue_write_image_non_blocking(
                queue,
                mem,
                grid.origin,
                grid.size,
                0,
                0,
                bytes,
                &[],
                event,
            ),
            (Backing::Svm(pointer, _), _) => {
                let (device, host) = (pointer.at(offset).cast(), bytes.cast());
                let (to, from) = if direction == ToHost {
                    (host, device)
                } else {
                    (device, host)
                };
                api::enqueue_svm_memcpy(queue, false, to, from, bytes.len(), &[], event)
            }
            (Backing::Empty | Backing::Pipe(_), _) => unreachable!("neither has elements"),
        }
    }
}
