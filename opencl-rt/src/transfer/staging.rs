//! Large transfers of ordinary memory, through pinned chunks.
//!
//! A driver stages pageable memory on one thread, whose `memcpy` is several times slower than the
//! bus. Here each of a few threads has a lane of two chunks, and copies one while the other is on
//! the bus.

use std::alloc::Layout;
use std::ptr;
use std::sync::{Mutex, MutexGuard};
use std::thread;

use crate::context::Driver;
use crate::error::During;
use crate::memory::{Block, is_pinned};
use crate::queue::Timeline;
use crate::sys::api;
use crate::{Queue, Result, event, lock};

/// A quarter of this is bound by the cost of a command. Larger chunks are no faster, and take
/// longer to pin.
const CHUNK: usize = 1 << 20;
/// Fewer threads are no faster than the driver's own staging.
const MIN_LANES: usize = 4;
/// Eight nearly fill a PCIe 5 bus on an idle host. Where memory is slower, this many gain a third.
const MAX_LANES: usize = 12;
/// What it takes to earn back the start of a thread.
const BYTES_PER_LANE: usize = 4 << 20;

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

pub(crate) struct Staging {
    threshold: usize,
    max_lanes: usize,
    /// Two chunks each. They are made when first needed, and one transfer has them at a time.
    lanes: Mutex<Vec<Block>>,
}

impl Staging {
    pub(crate) const DEFAULT_THRESHOLD: usize = 16 << 20;

    /// Whether this host has the cores to beat the plain call.
    pub(crate) fn pays() -> bool {
        cores() >= MIN_LANES
    }

    pub(crate) fn new(threshold: usize, driver: Driver) -> Self {
        let max_lanes = if driver == Driver::Oclgrind {
            1
        } else {
            cores().min(MAX_LANES)
        };
        Self {
            threshold,
            max_lanes,
            lanes: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn is_small(&self, bytes: usize) -> bool {
        bytes < self.threshold
    }

    /// The lanes for a transfer of `host`, or `None` if the plain call should do it.
    #[inline]
    pub(super) fn lanes<'a>(&'a self, queue: &'a Queue, host: &[u8]) -> Option<Lanes<'a>> {
        let wanted = !self.is_small(host.len()) && queue.context.0.limits[queue.device].staged;
        if wanted && !is_pinned(host) {
            self.prepare(queue, host.len())
        } else {
            None
        }
    }

    fn prepare<'a>(&'a self, queue: &'a Queue, bytes: usize) -> Option<Lanes<'a>> {
        let mut blocks = self.lanes.try_lock().ok()?;
        let wanted = (bytes / BYTES_PER_LANE).max(MIN_LANES).min(self.max_lanes);
        let layout = Layout::from_size_align(2 * CHUNK, 4096).ok()?;
        // With little pinned memory, fewer lanes or none will do.
        while blocks.len() < wanted
            && let Ok(block) = Block::pinned("staging", &queue.context, layout)
        {
            blocks.push(block);
        }
        let count = wanted.min(blocks.len());
        // At least four steps a lane, so that copying and the bus overlap.
        let step = bytes
            .checked_div(4 * count)?
            .next_multiple_of(64)
            .clamp(64, CHUNK);
        Some(Lanes {
            blocks,
            count,
            step,
            timeline: &queue.timeline,
        })
    }

    /// Frees the lanes unless a transfer has them, and returns their size.
    pub(crate) fn clear(&self) -> usize {
        self.lanes
            .try_lock()
            .map_or(0, |mut lanes| lanes.drain(..).count() * 2 * CHUNK)
    }
}

pub(super) struct Lanes<'a> {
    blocks: MutexGuard<'a, Vec<Block>>,
    count: usize,
    step: usize,
    timeline: &'a Timeline,
}

impl Lanes<'_> {
    pub(super) fn write(
        &mut self,
        call: &'static str,
        mem: &api::Mem,
        offset: usize,
        data: &[u8],
    ) -> Result<()> {
        let pieces = Mutex::new((offset..).step_by(self.step).zip(data.chunks(self.step)));
        let next = || lock(&pieces).next();
        self.run(call, &|lane| {
            while let Some((offset, piece)) = next() {
                let chunk = lane.turn()?;
                // SAFETY: the chunk is idle, this thread's own, and at least a step long. The lane
                // waits for the command before the chunk is used again.
                lane.start(|queue, event| unsafe {
                    ptr::copy_nonoverlapping(piece.as_ptr(), chunk, piece.len());
                    let chunk = ptr::slice_from_raw_parts(chunk, piece.len());
                    api::enqueue_write_buffer_non_blocking(queue, mem, offset, chunk, &[], event)
                })?;
            }
            lane.turn()?;
            lane.turn().map(drop)
        })
    }

    pub(super) fn read(
        &mut self,
        call: &'static str,
        mem: &api::Mem,
        offset: usize,
        data: &mut [u8],
    ) -> Result<()> {
        let pieces = Mutex::new(
            (offset..)
                .step_by(self.step)
                .zip(data.chunks_mut(self.step)),
        );
        let next = || lock(&pieces).next();
        self.run(call, &|lane| {
            // The piece that each chunk is being filled for, oldest first.
            let mut filling: [Option<&mut [u8]>; 2] = [None, None];
            loop {
                let chunk = lane.turn()?;
                if let Some(piece) = filling[0].take() {
                    // SAFETY: the command that filled this much of the chunk has succeeded.
                    unsafe { ptr::copy_nonoverlapping(chunk, piece.as_mut_ptr(), piece.len()) };
                }
                if let Some((offset, piece)) = next() {
                    let chunk = ptr::slice_from_raw_parts_mut(chunk, piece.len());
                    // SAFETY: as in `write`.
                    lane.start(|queue, event| unsafe {
                        api::enqueue_read_buffer_non_blocking(queue, mem, offset, chunk, &[], event)
                    })?;
                    filling[0] = Some(piece);
                } else if filling[1].is_none() {
                    return Ok(());
                }
                filling.swap(0, 1);
            }
        })
    }

    /// Runs `work` once per lane. The lanes share the pieces, so a thread that cannot be started
    /// only costs time.
    fn run(
        &self,
        call: &'static str,
        work: &(dyn Fn(&mut Lane<'_>) -> Result<()> + Sync),
    ) -> Result<()> {
        let (timeline, failure) = (self.timeline, Mutex::new(None));
        let drive = |block| {
            if let Err(error) = work(&mut Lane {
                call,
                timeline,
                block,
                events: [None, None],
                side: 0,
            }) {
                lock(&failure).get_or_insert(error);
            }
        };
        thread::scope(|scope| {
            for block in &self.blocks[1..self.count] {
                let _ = thread::Builder::new().spawn_scoped(scope, move || drive(block));
            }
            drive(&self.blocks[0]);
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }
}

/// One thread's two chunks.
struct Lane<'a> {
    call: &'static str,
    timeline: &'a Timeline,
    block: &'a Block,
    events: [Option<api::Event>; 2],
    side: usize,
}

impl Lane<'_> {
    /// Turns to the other chunk, and waits until it is idle.
    fn turn(&mut self) -> Result<*mut u8> {
        self.side ^= 1;
        if let Some(event) = self.events[self.side].take() {
            self.timeline.wait(self.call, &event)?;
        }
        Ok(self
            .block
            .bytes()
            .cast::<u8>()
            .wrapping_add(self.side * CHUNK))
    }

    fn start(
        &mut self,
        enqueue: impl FnOnce(&api::CommandQueue, crate::queue::EventSlot<'_>) -> api::Result<()>,
    ) -> Result<()> {
        let queue = &self.timeline.raw;
        let object = &"a staged chunk";
        self.events[self.side] =
            Some(event::made_by(queue, |event| enqueue(queue, event)).during(self.call, object)?);
        api::flush(queue).during(self.call, object)
    }
}

impl Drop for Lane<'_> {
    /// After an error, the next transfer must still find the chunks idle.
    fn drop(&mut self) {
        let _ = (self.turn(), self.turn());
    }
}
