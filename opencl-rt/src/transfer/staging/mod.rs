//! Large transfers of ordinary memory, through pinned chunks.
//!
//! A driver stages pageable memory on one thread, whose `memcpy` is several times slower than the
//! bus. Here a transfer is cut into pieces. Each has two steps, a copy on several threads and a
//! command, and while some pieces are copied others are on the bus. One thread makes all the
//! driver's calls, since threads that wait in it slow each other down.
//!
//! The commands go to a queue of their own once the caller's has caught up. So nothing can hold up
//! a transfer that has chunks, and all of a context's transfers can share them.

mod background;
mod copy;
#[cfg(target_arch = "x86_64")]
mod for_device;
mod huge_pages;

use std::collections::VecDeque;
use std::ptr;
use std::time::Instant;

use super::Transfers;
use super::plan::{HostRegion, Route};
use crate::alloc::{CHUNK, Chunk, Grid, Region, is_pinned};
use crate::command::Direction;
use crate::error::{During, Error, Failure, Result};
use crate::sys::api;
use crate::timeline::Completion;
use copy::{ChunkCopy, Copying};

/// Even a small transfer has this many pieces, so that copying and the bus overlap.
const MIN_PIECES: usize = 8;
/// What a thread copies at a time. A small size, so that all threads work on the oldest piece.
const SHARE: usize = 128 << 10;
/// Even a small piece has work for every thread.
const MIN_SHARES: usize = 16;

impl Transfers<'_> {
    /// Whether to stage a transfer that is not empty.
    pub(super) fn should_stage(self, Route { region, host, .. }: &Route<'_>) -> bool {
        let (chunks, bytes) = (&self.allocator.chunks, region.grid.byte_len());
        bytes >= chunks.threshold
            && self.timeline.limits().stages_transfers
            && grid_to_cut(*region).element <= CHUNK
            && !is_pinned(host.bytes.addr())
            && chunks.pay_off(bytes)
    }

    /// Makes a transfer once `marker` has ended. Even after an error, nothing uses its memory.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`]. The transfer is host work, and `marker` follows what it has to wait for.
    /// The queue has been flushed since.
    pub(super) unsafe fn stage(self, marker: &Completion, route: &Route<'_>) -> Result<()> {
        let Self { call, timeline, .. } = self;
        let outcome = marker.wait(call, None).and_then(|()| {
            let (start, transfers) = (Instant::now(), self);
            let run = &mut |queue: &api::CommandQueue| {
                Staging {
                    transfers,
                    queue,
                    route,
                }
                .run()
            };
            let outcome = (self.allocator).with_staging_queue(call, timeline.device, run);
            if let Some(track) = &timeline.track {
                let label = route.direction.label(route.region.grid.byte_len());
                track.record_transfer(label, start, outcome.as_ref().err());
            }
            outcome
        });
        if let Err(Error::CommandFailed { reason, .. }) = &outcome {
            timeline.fail(Failure::new(reason.clone()));
        }
        outcome
    }
}

/// An image is cut between pixels. Anything else without gaps is cut between any two bytes.
fn grid_to_cut(region: Region<'_>) -> Grid {
    match region.storage.image() {
        Some(_) => region.grid,
        None => region.grid.joined(),
    }
}

/// A transfer whose memory and order are as [`Transfers::stage`] asks.
struct Staging<'a> {
    transfers: Transfers<'a>,
    queue: &'a api::CommandQueue,
    route: &'a Route<'a>,
}

struct Piece<'a> {
    /// Declared first, because dropping it waits until the chunk is idle.
    step: Step,
    chunk: Chunk<'a>,
    grid: Grid,
    /// Where it starts in the packed order.
    position: usize,
}

/// What runs on a piece: a copy or a command. Dropping it waits for that.
#[derive(Default)]
struct Step {
    copy: Option<Copying>,
    command: Option<Completion>,
}

impl<'a> Staging<'a> {
    fn run(&self) -> Result<()> {
        let (whole, allocator) = (grid_to_cut(self.route.region), self.transfers.allocator);
        let (bytes, mut position) = (whole.byte_len(), 0);
        let piece_bytes = (bytes / MIN_PIECES).next_multiple_of(64).clamp(64, CHUNK);
        let copies_first = self.route.direction == Direction::ToDevice;
        // The pieces in their first step, and those in their second. Oldest first.
        let (mut first, mut second) = (VecDeque::new(), VecDeque::new());
        loop {
            while position < bytes
                && let Some(chunk) = allocator.take_chunk(first.len() + second.len() == 0)
            {
                let grid = whole.piece(position, piece_bytes);
                let piece = Piece {
                    step: Step::default(),
                    chunk,
                    grid,
                    position,
                };
                first.push_back(self.begin(piece, copies_first)?);
                position += grid.byte_len();
            }
            // About half the chunks stay in each step, and the slower copy gets the rest.
            let moves_on = match copies_first {
                true => first.len() > second.len(),
                false => first.len() >= second.len(),
            } || position == bytes;
            if moves_on && let Some(mut piece) = first.pop_front() {
                self.end(&mut piece.step)?;
                second.push_back(self.begin(piece, !copies_first)?);
            } else if let Some(mut piece) = second.pop_front() {
                self.end(&mut piece.step)?;
            } else if position < bytes {
                // No memory can be pinned, so the driver does it all, from the start.
                return self.end(&mut self.send(self.route)?);
            } else {
                return Ok(());
            }
        }
    }

    /// Begins a step of a piece that has none running.
    fn begin(&self, mut piece: Piece<'a>, copies: bool) -> Result<Piece<'a>> {
        let chunk = ptr::slice_from_raw_parts_mut(piece.chunk.start(), piece.grid.byte_len());
        if copies {
            let copy = ChunkCopy {
                direction: self.route.direction,
                host: self.route.host,
                position: piece.position,
                chunk,
                share: SHARE
                    .min(chunk.len().div_ceil(MIN_SHARES))
                    .next_multiple_of(64),
            };
            // SAFETY: these bytes of the host and the chunk are this piece's alone, and dropping the
            // step waits for the copy.
            piece.step.copy = Some(unsafe { copy.start(self.transfers.allocator.driver.cores) });
        } else {
            let part = self.route.region.with(piece.grid);
            piece.step = self.send(&Route::new(self.route.direction, part, chunk))?;
        }
        Ok(piece)
    }

    /// The host memory of `part` is the transfer's own, or an idle chunk.
    fn send(&self, part: &Route<'_>) -> Result<Step> {
        let (call, object) = (self.transfers.call, part.region.storage);
        let enqueue = |part: &Route<'_>| {
            // SAFETY: the host work keeps conflicting commands away, and the command is waited for.
            let event = unsafe { part.command().send_with_event(self.queue) };
            event.map(Completion::foreign).during(call, object)
        };
        if self.transfers.needs_copy() {
            // A flush fails only if the device is lost, which the wait reports.
            let send = |copy: &Route<'_>| enqueue(copy).inspect(|_| _ = api::flush(self.queue));
            // SAFETY: nothing else uses the host memory at present.
            unsafe { self.transfers.on_copy(part, None, send)? };
            return Ok(Step::default());
        }
        let step = Step {
            copy: None,
            command: Some(enqueue(part)?),
        };
        api::flush(self.queue).during(call, object)?;
        Ok(step)
    }

    fn end(&self, step: &mut Step) -> Result<()> {
        step.copy = None;
        (step.command.take()).map_or(Ok(()), |command| command.wait(self.transfers.call, None))
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        if let Some(command) = &self.command {
            let _ = command.wait("drop", None);
        }
    }
}
