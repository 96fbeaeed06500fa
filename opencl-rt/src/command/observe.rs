//! Sending a command while a trace observes its queue.

use std::time::Instant;

use super::{Command, Direction, Launch, Pixels};
use crate::sys::api::{self, CommandQueue, Event, info};
use crate::trace::{Label, Track};

impl Command<'_> {
    /// As [`Self::send_with_event`], and records the command on the queue's track.
    ///
    /// # Safety
    ///
    /// As for [`Self::send`].
    #[cold]
    #[inline(never)]
    pub(crate) unsafe fn send_observed(
        self,
        queue: &CommandQueue,
        track: &Track,
    ) -> api::Result<Event> {
        let label = self.label();
        let blocks = matches!(self, Self::BlockingTransfer(_));
        let _wait = (label.as_ref().filter(|_| blocks)).map(|label| track.wait_for(label));
        let before = Instant::now();
        // SAFETY: the caller's promise is the same.
        let event = unsafe { self.send_with_event(queue)? };
        if let Some(label) = label {
            track.record_command(label, before, event.clone());
        }
        Ok(event)
    }

    /// What a trace shows of the command. One that only orders others is left out.
    fn label(&self) -> Option<Label> {
        let volume = |region: &[usize; 3]| region[0] * region[1] * region[2];
        Some(match self {
            Self::Marker | Self::Barrier(_) => return None,
            Self::Launch(launch) => launch.label(),
            Self::Native { .. } => Label::new("kernel", "native kernel".into()),

            Self::Transfer(transfer) | Self::BlockingTransfer(transfer) => {
                transfer.direction.label(transfer.host.len())
            }
            Self::TransferImage {
                direction, host, ..
            } => direction.label(host.len()),
            Self::TransferRect {
                direction, rect, ..
            } => direction.label(volume(&rect.region)),

            Self::CopyBuffer { from: span, .. }
            | Self::CopyBufferToImage { from: span, .. }
            | Self::CopyImageToBuffer { to: span, .. } => of_bytes("memory", "copy", span.size),
            Self::CopyRect { from, .. } => of_bytes("memory", "copy", volume(&from.1.region)),
            Self::CopyImage { from, .. } => of_pixels("copy", from),
            Self::CopySvm { from, .. } => of_bytes("transfer", "SVM copy", from.len()),
            Self::FillBuffer(span, _) => of_bytes("memory", "fill", span.size),
            Self::FillSvm(bytes, _) => of_bytes("memory", "fill", bytes.len()),

            Self::MapBuffer { span, .. } => of_bytes("memory", "map", span.size),
            Self::MapImage { pixels, .. } => of_pixels("map", pixels),
            Self::MapSvm(bytes, _) => of_bytes("memory", "map", bytes.len()),
            Self::Unmap(..) => Label::new("memory", "unmap".into()),
            Self::AcquireGl(_) => Label::new("memory", "acquire from OpenGL".into()),
            Self::ReleaseGl(_) => Label::new("memory", "release to OpenGL".into()),
        })
    }
}

impl Launch<'_> {
    fn label(&self) -> Label {
        let name = api::get_kernel_info(self.kernel, info::KERNEL_FUNCTION_NAME);
        let mut label = Label::new("kernel", name.unwrap_or_else(|_| "kernel".into()));
        label.value("global", &self.global);
        if let Some(local) = self.local {
            label.value("local", &local);
        }
        if let Some(offset) = self.offset {
            label.value("offset", &offset);
        }
        label
    }
}

impl Direction {
    /// What a trace shows of a transfer in this direction.
    pub(crate) fn label(self, bytes: usize) -> Label {
        match self {
            Self::ToDevice => of_bytes("transfer", "write", bytes),
            Self::ToHost => of_bytes("transfer", "read", bytes),
        }
    }
}

fn of_bytes(category: &'static str, name: &str, bytes: usize) -> Label {
    let mut label = Label::new(category, name.into());
    label.value("bytes", &bytes);
    label
}

fn of_pixels(name: &str, pixels: &Pixels<'_>) -> Label {
    let mut label = Label::new("memory", name.into());
    label.value("pixels", &pixels.region);
    label
}
