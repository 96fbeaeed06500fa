//! Filling memory with one value.

use super::bytes;
use crate::memory::{Backing, Bytes, Grid, Place};
use crate::queue::Mode;
use crate::sys::api;
use crate::{MemoryMut, Queue, Result};

/// The longest pattern that OpenCL takes. Its length must also be a power of two.
const MAX_PATTERN: usize = 128;

impl Queue {
    /// Sets every element of `memory` to `value`, bit for bit. Waits only where
    /// [`copy`](Self::copy) from a buffer would.
    #[doc(
        alias = "clEnqueueFillBuffer",
        alias = "clEnqueueFillImage",
        alias = "clEnqueueSVMMemFill"
    )]
    pub fn fill<M: MemoryMut>(&self, memory: &mut M, value: M::Element) -> Result<()> {
        self.fill_place("Queue::fill", memory.place(), bytes(&[value]))
    }

    /// `value` is one element, or one byte to repeat.
    pub(crate) fn fill_place(
        &self,
        call: &'static str,
        place: Place<'_>,
        value: &[u8],
    ) -> Result<()> {
        if self.is_empty(call, place)? {
            return Ok(());
        }
        let (grid, span) = (place.grid, place.grid.span());
        if !grid.is_contiguous() || matches!(place.storage.backing, Backing::Image(_)) {
            // An image's own fill takes a colour, and converting to one and back loses bits.
            let fill = |line: Place<'_>| self.fill_place(call, line, value);
            let line = Bytes::new(call, self, (grid.len(), grid.element), &fill)?;
            return self.copy_place(call, line.place(grid.element), place);
        }
        let word = [value[0]; 4];
        let pattern = match value.iter().all(|&byte| byte == value[0]) {
            // Drivers are fastest with words.
            true if (span.start | span.end) % 4 == 0 => &word[..],
            true => &word[..1],
            false => value,
        };
        let size = pattern.len();
        if size.is_power_of_two() && size <= MAX_PATTERN && span.start % size == 0 {
            return self.fill_pattern(call, place, pattern);
        }
        // Write one element, then double the filled part.
        let part = |start, len| place.with(Grid::line(size, span.start + start * size, len));
        self.write_detached(call, part(0, 1), value)?;
        let mut done = 1;
        while done < grid.len() {
            let more = done.min(grid.len() - done);
            self.copy_place(call, part(0, more), part(done, more))?;
            done += more;
        }
        Ok(())
    }

    fn fill_pattern(&self, call: &'static str, place: Place<'_>, pattern: &[u8]) -> Result<()> {
        let span = place.grid.span();
        self.command(
            call,
            Mode::Detached,
            &[place.access(true)],
            &mut |raw, event| match &place.storage.backing {
                Backing::Buffer(mem) => {
                    api::enqueue_fill_buffer(raw, mem, pattern, span.start, span.len(), &[], event)
                }
                // SAFETY: the range lies within the allocation, whose drop waits for the command.
                Backing::Svm(pointer, _) => unsafe {
                    api::enqueue_svm_mem_fill(
                        raw,
                        pointer.at(span.start).cast(),
                        pattern,
                        span.len(),
                        &[],
                        event,
                    )
                },
                _ => unreachable!("nothing else is a line of elements"),
            },
        )?;
        Ok(())
    }
}
