//! Large transfers of ordinary memory, through pinned chunks.
//!
//! A driver stages pageable memory on one thread, whose `memcpy` is several times slower than the
//! bus. Here each of a few workers has two chunks, and copies one while the other is on the bus.

use std::alloc::Layout;
use std::sync::Mutex;
use std::{mem, ptr, thread};

use super::Transfers;
use crate::alloc::{HostBlock, is_pinned};
use crate::command::{Command, Direction, Transfer};
use crate::driver::{Fault, MIN_STAGING_THREADS};
use crate::error::{During, Result};
use crate::sys::api;
use crate::timeline::Completion;
use crate::util::lock;

/// Below this, starting the threads takes most of the gain.
pub(crate) const DEFAULT_THRESHOLD: usize = 16 << 20;
/// With a quarter of this, the cost of a command limits the speed. Larger chunks are no faster, and
/// take longer to pin.
const CHUNK: usize = 1 << 20;
/// Eight nearly fill a PCIe 5 bus on an idle host. Where memory is slower, twelve gain a third.
const MAX_WORKERS: usize = 12;
/// What it takes to earn back the start of a thread.
const BYTES_PER_WORKER: usize = 4 << 20;

/// The context's pinned blocks, taken for one transfer. Dropping it gives them back.
pub(super) struct Staging<'a> {
    transfers: Transfers<'a>,
    /// Each has one worker's two chunks.
    blocks: Vec<HostBlock>,
    workers: usize,
    /// The bytes that one command moves, at most a chunk.
    step: usize,
}

impl<'a> Staging<'a> {
    /// `None` if staging would not help, or another transfer has the blocks.
    pub(super) fn for_transfer(transfers: Transfers<'a>, transfer: Transfer<'_>) -> Option<Self> {
        let (allocator, bytes) = (transfers.allocator, transfer.host.len());
        let is_wanted = bytes >= allocator.staging_threshold
            && transfers.timeline.limits().stages_transfers
            && !is_pinned(transfer.host.addr());
        let blocks = is_wanted.then(|| lock(&allocator.staging_blocks).take())??;
        let mut this = Self {
            transfers,
            blocks,
            workers: 0,
            step: 0,
        };
        let threads = match allocator.driver.has(Fault::NotThreadSafe) {
            true => 1,
            false => allocator.driver.cores.min(MAX_WORKERS),
        };
        let wanted = (bytes / BYTES_PER_WORKER)
            .max(MIN_STAGING_THREADS)
            .min(threads);
        let layout = Layout::from_size_align(2 * CHUNK, 4096).ok()?;
        // With little pinned memory, fewer workers or none will do.
        while this.blocks.len() < wanted
            && let Ok(block) = allocator.pinned("staging", layout)
        {
            this.blocks.push(block);
        }
        this.workers = wanted.min(this.blocks.len());
        // At least four steps a worker, so that copying and the bus overlap.
        let step = bytes.checked_div(4 * this.workers)?;
        this.step = step.next_multiple_of(64).clamp(64, CHUNK);
        Some(this)
    }

    /// # Safety
    ///
    /// As for sending `Command::BlockingTransfer(transfer)`.
    pub(super) unsafe fn run(self, transfer: Transfer<'_>) -> Result<()> {
        let Transfer {
            buffer,
            offset,
            host,
            ..
        } = transfer;
        // SAFETY: the caller lends the host memory for the call, and exclusively for `ToHost`.
        unsafe {
            match transfer.direction {
                Direction::ToDevice => self.write(buffer, offset, &*host),
                Direction::ToHost => self.read(buffer, offset, &mut *host),
            }
        }
    }

    /// # Safety
    ///
    /// The range lies within the buffer, and commands on it are in order.
    unsafe fn write(&self, buffer: &api::Mem, offset: usize, data: &[u8]) -> Result<()> {
        let pieces = Mutex::new((offset..).step_by(self.step).zip(data.chunks(self.step)));
        let next = || lock(&pieces).next();
        self.on_each_worker(&|worker| {
            while let Some((offset, piece)) = next() {
                let chunk = worker.next_chunk()?;
                // SAFETY: the chunk is idle, this thread's own, and at least a step long.
                unsafe {
                    ptr::copy_nonoverlapping(piece.as_ptr(), chunk, piece.len());
                    worker.start(Direction::ToDevice, buffer, offset, piece.len())?;
                }
            }
            worker.next_chunk()?;
            worker.next_chunk().map(drop)
        })
    }

    /// # Safety
    ///
    /// As for [`Self::write`].
    unsafe fn read(&self, buffer: &api::Mem, offset: usize, data: &mut [u8]) -> Result<()> {
        let pieces = Mutex::new(
            (offset..)
                .step_by(self.step)
                .zip(data.chunks_mut(self.step)),
        );
        let next = || lock(&pieces).next();
        self.on_each_worker(&|worker| {
            // The piece that each chunk is being filled for, oldest first.
            let mut filling: [Option<&mut [u8]>; 2] = [None, None];
            loop {
                let chunk = worker.next_chunk()?;
                if let Some(piece) = filling[0].take() {
                    // SAFETY: the command that filled this much of the chunk has succeeded.
                    unsafe { ptr::copy_nonoverlapping(chunk, piece.as_mut_ptr(), piece.len()) };
                }
                if let Some((offset, piece)) = next() {
                    // SAFETY: the piece is at most a step long, and part of the caller's range.
                    unsafe { worker.start(Direction::ToHost, buffer, offset, piece.len())? };
                    filling[0] = Some(piece);
                } else if filling[1].is_none() {
                    return Ok(());
                }
                filling.swap(0, 1);
            }
        })
    }

    /// The workers share the pieces, so a thread that cannot be started only costs time.
    fn on_each_worker(&self, work: &(dyn Fn(&mut Worker<'_>) -> Result<()> + Sync)) -> Result<()> {
        let (transfers, failure) = (self.transfers, Mutex::new(None));
        let run = |block| {
            let mut worker = Worker {
                transfers,
                block,
                commands: [None, None],
                current: 0,
            };
            if let Err(error) = work(&mut worker) {
                lock(&failure).get_or_insert(error);
            }
        };
        thread::scope(|scope| {
            for block in &self.blocks[1..self.workers] {
                let _ = thread::Builder::new().spawn_scoped(scope, move || run(block));
            }
            run(&self.blocks[0]);
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        *lock(&self.transfers.allocator.staging_blocks) = Some(mem::take(&mut self.blocks));
    }
}

/// One thread, with its two chunks and the last command on each.
struct Worker<'a> {
    transfers: Transfers<'a>,
    block: &'a HostBlock,
    commands: [Option<Completion>; 2],
    current: usize,
}

impl Worker<'_> {
    /// Turns to the other chunk, and waits until it is idle.
    fn next_chunk(&mut self) -> Result<*mut u8> {
        self.current ^= 1;
        if let Some(command) = self.commands[self.current].take() {
            command.wait(self.transfers.call, Some(self.transfers.timeline))?;
        }
        Ok(self.chunk())
    }

    fn chunk(&self) -> *mut u8 {
        (self.block.bytes().cast::<u8>()).wrapping_add(self.current * CHUNK)
    }

    /// Starts a transfer between the current chunk and the buffer.
    ///
    /// # Safety
    ///
    /// The chunk is idle and has `len` bytes. As many at `offset` lie within the buffer, and
    /// commands on them are in order.
    unsafe fn start(
        &mut self,
        direction: Direction,
        buffer: &api::Mem,
        offset: usize,
        len: usize,
    ) -> Result<()> {
        let Transfers { call, timeline, .. } = self.transfers;
        let transfer = Transfer {
            direction,
            buffer,
            offset,
            host: ptr::slice_from_raw_parts_mut(self.chunk(), len),
        };
        // SAFETY: `next_chunk` waits for the command before the chunk is used again.
        let command = unsafe { timeline.send_with_event(Command::Transfer(transfer)) };
        self.commands[self.current] = Some(command.during(call, &"a staged chunk")?);
        timeline.flush().during(call, &"a staged chunk")
    }
}

impl Drop for Worker<'_> {
    /// After an error, the next transfer must still find the chunks idle.
    fn drop(&mut self) {
        let _ = (self.next_chunk(), self.next_chunk());
    }
}
