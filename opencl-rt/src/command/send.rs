//! The driver's call for each command.

use std::ffi::c_void;
use std::slice;

use super::Direction::{ToDevice, ToHost};
use super::{Command, Launch, Mapped, Transfer};
use crate::sys::api::{self, CommandQueue, Event};

impl Command<'_> {
    /// Enqueues the command. With `event`, the driver puts an event for it there.
    ///
    /// # Safety
    ///
    /// - The command's objects belong to the queue's context, and its ranges lie within them.
    /// - Host memory and SVM stay valid, and are left to the command, until it has ended. It writes
    ///   host memory only in the direction `ToHost`.
    /// - It is ordered after the commands that it conflicts with, and no conflicting map is live.
    /// - A launch's arguments are set and alive, and its device code has no undefined behaviour.
    ///   A native kernel makes no OpenCL call.
    /// - An unmap's address is that of a live mapping, which is not used again. OpenGL leaves a
    ///   shared object alone from its acquire to its release.
    #[inline(always)]
    pub(crate) unsafe fn send(
        self,
        queue: &CommandQueue,
        event: Option<&mut Option<Event>>,
    ) -> api::Result<()> {
        // The short paths' two commands come first, so that only their call is inlined there.
        // SAFETY: the caller's promise is what each call asks.
        unsafe {
            match self {
                Self::Launch(Launch {
                    kernel,
                    offset,
                    global,
                    local,
                    ..
                }) => {
                    api::enqueue_nd_range_kernel(queue, kernel, offset, global, local, &[], event)
                }
                Self::BlockingTransfer(Transfer {
                    direction,
                    buffer,
                    offset,
                    host,
                }) => match direction {
                    ToDevice => api::enqueue_write_buffer_unchecked(
                        queue,
                        buffer,
                        offset,
                        &*host,
                        &[],
                        event,
                    ),
                    ToHost => api::enqueue_read_buffer_unchecked(
                        queue,
                        buffer,
                        offset,
                        &mut *host,
                        &[],
                        event,
                    ),
                },
                other => other.send_other(queue, event),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::send`].
    #[rustfmt::skip] // One argument a line would hide how alike the calls are.
    unsafe fn send_other(
        self,
        queue: &CommandQueue,
        event: Option<&mut Option<Event>>,
    ) -> api::Result<()> {
        const NONE: &[Event] = &[];
        // SAFETY: the caller's promise is what each call asks.
        unsafe {
            match self {
                Self::Launch(_) | Self::BlockingTransfer(_) => unreachable!("`send` has sent it"),
                Self::Marker => api::enqueue_marker_with_wait_list(queue, NONE, event),
                Self::Barrier(after) => {
                    api::enqueue_barrier_with_wait_list(queue, slice::from_ref(after), event)
                }
                Self::Native { body, buffers } => {
                    api::enqueue_native_kernel(queue, body, buffers, NONE, event)
                }

                Self::Transfer(Transfer { direction: ToDevice, buffer, offset, host }) => {
                    api::enqueue_write_buffer_non_blocking(queue, buffer, offset, host, NONE, event)
                }
                Self::Transfer(Transfer { direction: ToHost, buffer, offset, host }) => {
                    api::enqueue_read_buffer_non_blocking(queue, buffer, offset, host, NONE, event)
                }
                Self::TransferRect { direction: ToDevice, buffer, rect, host, host_rect } => {
                    api::enqueue_write_buffer_rect_non_blocking(
                        queue, buffer, rect.origin, [0; 3], rect.region,
                        rect.row_pitch, rect.slice_pitch,
                        host_rect.row_pitch, host_rect.slice_pitch, host, NONE, event,
                    )
                }
                Self::TransferRect { direction: ToHost, buffer, rect, host, host_rect } => {
                    api::enqueue_read_buffer_rect_non_blocking(
                        queue, buffer, rect.origin, [0; 3], rect.region,
                        rect.row_pitch, rect.slice_pitch,
                        host_rect.row_pitch, host_rect.slice_pitch, host, NONE, event,
                    )
                }
                Self::TransferImage { direction: ToDevice, pixels, host } => {
                    api::enqueue_write_image_non_blocking(
                        queue, pixels.image, pixels.origin, pixels.region, 0, 0, host, NONE, event,
                    )
                }
                Self::TransferImage { direction: ToHost, pixels, host } => {
                    api::enqueue_read_image_non_blocking(
                        queue, pixels.image, pixels.origin, pixels.region, 0, 0, host, NONE, event,
                    )
                }

                Self::CopyBuffer { from, to } => api::enqueue_copy_buffer(
                    queue, from.buffer, to.buffer, from.offset, to.offset, from.size, NONE, event,
                ),
                Self::CopyRect { from: (source, from), to: (target, to) } => {
                    api::enqueue_copy_buffer_rect(
                        queue, source, target, from.origin, to.origin, from.region,
                        from.row_pitch, from.slice_pitch, to.row_pitch, to.slice_pitch, NONE, event,
                    )
                }
                Self::CopyImage { from, to } => api::enqueue_copy_image(
                    queue, from.image, to.image, from.origin, to.origin, from.region, NONE, event,
                ),
                Self::CopyBufferToImage { from, to } => api::enqueue_copy_buffer_to_image(
                    queue, from.buffer, to.image, from.offset, to.origin, to.region, NONE, event,
                ),
                Self::CopyImageToBuffer { from, to } => api::enqueue_copy_image_to_buffer(
                    queue, from.image, to.buffer, from.origin, from.region, to.offset, NONE, event,
                ),
                Self::CopySvm { from, to } => api::enqueue_svm_memcpy(
                    queue, false, to.cast(), from.cast::<c_void>(), from.len(), NONE, event,
                ),

                Self::FillBuffer(span, pattern) => api::enqueue_fill_buffer(
                    queue, span.buffer, pattern, span.offset, span.size, NONE, event,
                ),
                Self::FillSvm(bytes, pattern) => {
                    api::enqueue_svm_mem_fill(queue, bytes.cast(), pattern, bytes.len(), NONE, event)
                }

                Self::MapBuffer { span, flags, blocking, result } => {
                    let address = api::enqueue_map_buffer(
                        queue, span.buffer, blocking, flags, span.offset, span.size, NONE, event,
                    )?;
                    result.set(Some(Mapped { address, row_pitch: 0, slice_pitch: 0 }));
                    Ok(())
                }
                Self::MapImage { pixels, flags, result } => {
                    let (address, row_pitch, slice_pitch) = api::enqueue_map_image(
                        queue, pixels.image, false, flags, pixels.origin, pixels.region, NONE, event,
                    )?;
                    result.set(Some(Mapped { address, row_pitch, slice_pitch }));
                    Ok(())
                }
                Self::MapSvm(bytes, flags) => {
                    api::enqueue_svm_map(queue, false, flags, bytes.cast(), bytes.len(), NONE, event)
                }
                Self::Unmap(Some(object), address) => {
                    api::enqueue_unmap_mem_object(queue, object, address, NONE, event)
                }
                Self::Unmap(None, address) => api::enqueue_svm_unmap(queue, address, NONE, event),

                Self::AcquireGl(object) => {
                    api::enqueue_acquire_gl_objects(queue, slice::from_ref(object), NONE, event)
                }
                Self::ReleaseGl(object) => {
                    api::enqueue_release_gl_objects(queue, slice::from_ref(object), NONE, event)
                }
            }
        }
    }
}
