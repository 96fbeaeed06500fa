//! A command as data. `send.rs` is the one place that hands commands to the driver.

mod observe;
mod send;

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::NonNull;

use crate::sys::api::{CommandQueue, Event, Kernel, MapFlags, Mem};
use crate::sys::{self, api};

/// One `clEnqueue*` call, without its queue and its event. Offsets and sizes count bytes, except in
/// images. Only `BlockingTransfer` and a blocking `MapBuffer` wait.
pub(crate) enum Command<'a> {
    Marker,
    Barrier(&'a Event),
    Launch(Launch<'a>),
    Native {
        body: NativeBody,
        buffers: &'a [Mem],
    },
    Transfer(Transfer<'a>),
    BlockingTransfer(Transfer<'a>),
    TransferRect {
        direction: Direction,
        buffer: &'a Mem,
        rect: Rect,
        /// Starts at the first byte of `host_rect`, whose origin is ignored.
        host: *mut [u8],
        host_rect: Rect,
    },
    TransferImage {
        direction: Direction,
        pixels: Pixels<'a>,
        host: *mut [u8],
    },
    CopyBuffer {
        from: Span<'a>,
        to: Span<'a>,
    },
    CopyRect {
        from: (&'a Mem, Rect),
        to: (&'a Mem, Rect),
    },
    CopyImage {
        from: Pixels<'a>,
        to: Pixels<'a>,
    },
    CopyBufferToImage {
        from: Span<'a>,
        to: Pixels<'a>,
    },
    CopyImageToBuffer {
        from: Pixels<'a>,
        to: Span<'a>,
    },
    /// Either side may be ordinary host memory.
    CopySvm {
        from: *const [u8],
        to: *mut u8,
    },
    FillBuffer(Span<'a>, &'a [u8]),
    FillSvm(*mut [u8], &'a [u8]),
    MapBuffer {
        span: Span<'a>,
        flags: MapFlags,
        blocking: bool,
        result: &'a Cell<Option<Mapped>>,
    },
    MapImage {
        pixels: Pixels<'a>,
        flags: MapFlags,
        result: &'a Cell<Option<Mapped>>,
    },
    MapSvm(*mut [u8], MapFlags),
    /// Ends the mapping at an address: of this object, or with `None` of SVM.
    Unmap(Option<&'a Mem>, *mut c_void),
    AcquireGl(&'a Mem),
    ReleaseGl(&'a Mem),
}

pub(crate) struct Launch<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) offset: Option<&'a [usize]>,
    pub(crate) global: &'a [usize],
    pub(crate) local: Option<&'a [usize]>,
    /// Whether the kernel may write a bad access to the queue's record.
    pub(crate) may_report: bool,
}

/// A native kernel, which gets the address of each of its buffers.
pub(crate) type NativeBody = Box<dyn FnOnce(&[*mut c_void]) + Send>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

/// A transfer between host memory and as many bytes of a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Transfer<'a> {
    pub(crate) direction: Direction,
    pub(crate) buffer: &'a Mem,
    pub(crate) offset: usize,
    pub(crate) host: *mut [u8],
}

/// Consecutive bytes of a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub(crate) buffer: &'a Mem,
    pub(crate) offset: usize,
    pub(crate) size: usize,
}

/// A box as the rect functions of OpenCL take it: the first dimension counts bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rect {
    pub(crate) origin: [usize; 3],
    pub(crate) region: [usize; 3],
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

/// A box of an image, in pixels.
#[derive(Clone, Copy)]
pub(crate) struct Pixels<'a> {
    pub(crate) image: &'a Mem,
    pub(crate) origin: [usize; 3],
    pub(crate) region: [usize; 3],
}

/// Where the driver has mapped something. A buffer's pitches are 0.
#[derive(Clone, Copy)]
pub(crate) struct Mapped {
    pub(crate) address: NonNull<c_void>,
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

impl Command<'_> {
    /// Whether this is a launch that may write a bad access to the queue's record.
    #[inline(always)]
    pub(crate) fn may_report(&self) -> bool {
        matches!(self, Self::Launch(launch) if launch.may_report)
    }

    /// Enqueues the command and returns its event.
    ///
    /// # Safety
    ///
    /// As for [`Self::send`].
    pub(crate) unsafe fn send_with_event(self, queue: &CommandQueue) -> api::Result<Event> {
        let mut event = None;
        // SAFETY: the caller's promise is the same.
        unsafe { self.send(queue, Some(&mut event))? };
        event.ok_or_else(|| {
            // Nothing else can tell when the command has stopped using its host memory.
            let _ = api::finish(queue).or_else(|_| api::finish(queue));
            let detail = "the driver reported success, but made no event";
            api::Error::new(sys::CL_INVALID_EVENT, detail)
        })
    }
}
