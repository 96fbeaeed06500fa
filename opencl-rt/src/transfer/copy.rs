//! Copies within the device.

use std::sync::Arc;

use crate::context::Driver;
use crate::memory::{Backing, Bytes, Place, zeroed_vec};
use crate::queue::{EventSlot, Mode};
use crate::sys::api;
use crate::{Error, Memory, MemoryMut, Queue, Result, overlap};

impl Queue {
    /// Copies `source` into `destination`, which must have as many elements, in any shape.
    ///
    /// The two may overlap, through a [sub-buffer](crate::Buffer::sub_buffer); the result is as if
    /// the source was read first. The call does not wait, except between an [`Svm`](crate::Svm) and
    /// a buffer or image, and for a 1D image array on NVIDIA: there the elements pass through the host.
    #[doc(alias = "clEnqueueCopyBuffer", alias = "clEnqueueCopyImage")]
    #[doc(
        alias = "clEnqueueCopyBufferToImage",
        alias = "clEnqueueCopyImageToBuffer"
    )]
    pub fn copy<S, D>(&self, source: &S, destination: &mut D) -> Result<()>
    where
        S: Memory,
        D: MemoryMut<Element = S::Element>,
    {
        const CALL: &str = "Queue::copy";
        Error::same_len(
            CALL,
            source.place().grid.len(),
            destination.place().grid.len(),
        )?;
        self.copy_place(CALL, source.place(), destination.place())
    }

    pub(super) fn copy_place(
        &self,
        call: &'static str,
        from: Place<'_>,
        to: Place<'_>,
    ) -> Result<()> {
        if self.is_empty(call, from)? | self.is_empty(call, to)? {
            return Ok(());
        }
        let no_buffer = self.context.0.driver == Driver::Nvidia
            && (from.storage.is_line_array(call)? || to.storage.is_line_array(call)?);
        let usable = |route: &Route<'_>| !no_buffer || matches!(route, Route::Images(..));
        if let Some(route) = Route::between(from, to).filter(usable) {
            let accesses = [from.access(false), to.access(true)];
            self.command(call, Mode::Detached, &accesses, &mut |raw, event| {
                route.enqueue(raw, from, to, event)
            })?;
            return Ok(());
        }
        let (len, element) = (from.grid.len(), from.grid.element);
        if !no_buffer && from.storage.mem().is_some() && to.storage.mem().is_some() {
            // A new plain buffer has a route to and from everything but SVM.
            let between = Bytes::new(call, self, (len, element), &|place| {
                self.copy_place(call, from, place)
            })?;
            return self.copy_place(call, between.place(element), to);
        }
        let mut between = zeroed_vec(call, len * element)?;
        self.read_place(call, from, &mut between)?;
        self.write_place(call, to, &between)
    }
}

/// The one driver call that makes a copy.
enum Route<'a> {
    Buffers(&'a api::Mem, &'a api::Mem),
    Rects(&'a api::Mem, &'a api::Mem, [crate::memory::Grid; 2]),
    Images(&'a api::Mem, &'a api::Mem),
    IntoImage(&'a api::Mem, &'a api::Mem),
    OutOfImage(&'a api::Mem, &'a api::Mem),
    Svm(*const u8, *mut u8),
}

impl<'a> Route<'a> {
    fn between(from: Place<'a>, to: Place<'a>) -> Option<Self> {
        let (source, target) = (from.access(false).bytes, to.access(true).bytes);
        let lines = [from, to].map(|place| place.grid.is_contiguous());
        // Within one object, drivers take only plain ranges that lie apart.
        let apart = lines == [true; 2] && !overlap(&source, &target);
        if Arc::ptr_eq(from.storage, to.storage) && !apart {
            return None;
        }
        match (&from.storage.backing, &to.storage.backing, lines) {
            (Backing::Buffer(a), Backing::Buffer(b), [true, true]) => Some(Self::Buffers(a, b)),
            (Backing::Buffer(a), Backing::Buffer(b), _) => from
                .grid
                .conform(to.grid)
                .map(|grids| Self::Rects(a, b, grids.into())),
            (Backing::Buffer(a), Backing::Image(b), [true, _]) => Some(Self::IntoImage(a, b)),
            (Backing::Image(a), Backing::Buffer(b), [_, true]) => Some(Self::OutOfImage(a, b)),
            (Backing::Image(a), Backing::Image(b), _) => {
                let describe = |mem| {
                    let format = api::get_image_info(mem, crate::info::IMAGE_FORMAT).ok()?;
                    Some((
                        format,
                        api::get_mem_object_info(mem, crate::info::MEM_TYPE).ok()?,
                    ))
                };
                let alike = from.grid.size == to.grid.size && describe(a)? == describe(b)?;
                alike.then_some(Self::Images(a, b))
            }
            (Backing::Svm(a, _), Backing::Svm(b, _), _) => {
                Some(Self::Svm(a.at(source.start), b.at(target.start)))
            }
            _ => None,
        }
    }

    fn enqueue(
        &self,
        queue: &api::CommandQueue,
        from: Place<'_>,
        to: Place<'_>,
        event: EventSlot<'_>,
    ) -> api::Result<()> {
        let (from, to) = (from.grid, to.grid);
        let (source, target, bytes) = (from.span().start, to.span().start, from.byte_len());
        match *self {
            Self::Buffers(a, b) => {
                api::enqueue_copy_buffer(queue, a, b, source, target, bytes, &[], event)
            }
            Self::Rects(a, b, grids) => {
                let [s, t] = grids.map(|grid| grid.pitched());
                api::enqueue_copy_buffer_rect(
                    queue,
                    a,
                    b,
                    s.origin,
                    t.origin,
                    s.region,
                    s.row,
                    s.slice,
                    t.row,
                    t.slice,
                    &[],
                    event,
                )
            }
            Self::Images(a, b) => {
                api::enqueue_copy_image(queue, a, b, from.origin, to.origin, from.size, &[], event)
            }
            Self::IntoImage(a, b) => api::enqueue_copy_buffer_to_image(
                queue,
                a,
                b,
                source,
                to.origin,
                to.size,
                &[],
                event,
            ),
            Self::OutOfImage(a, b) => api::enqueue_copy_image_to_buffer(
                queue,
                a,
                b,
                from.origin,
                from.size,
                target,
                &[],
                event,
            ),
            // SAFETY: both ranges lie within allocations, whose drops wait for the command, and apart.
            Self::Svm(a, b) => unsafe {
                api::enqueue_svm_memcpy(queue, false, b.cast(), a.cast(), bytes, &[], event)
            },
        }
    }
}
