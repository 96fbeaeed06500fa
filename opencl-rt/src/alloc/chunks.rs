//! What staging keeps in a context: pinned chunks, and queues to send them on.

use std::alloc::Layout;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use super::{Allocator, HostBlock};
use crate::error::Result;
use crate::sys::api;
use crate::util::lock;

/// With half of this, the driver's cost for each command takes a fifth of the bus.
pub(crate) const CHUNK: usize = 4 << 20;
/// Three are being copied while three are on the bus. With fewer, each side waits for the other.
const MAX_CHUNKS: usize = 6;
/// Below this, waking the threads takes most of the gain.
const DEFAULT_THRESHOLD: usize = 4 << 20;
/// Pinning the chunks takes about as long as staging saves on this many bytes.
const BREAK_EVEN: usize = 128 << 20;

pub(crate) struct Chunks {
    /// The size from which transfers are staged.
    pub(crate) threshold: usize,
    break_even: usize,
    /// The bytes of such transfers since the last trim, until they reach the break-even point.
    demand: AtomicUsize,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<HostBlock>,
    /// Idle, taken or being pinned.
    count: usize,
    /// Transfers that have no chunk, and wait for one.
    waiting: usize,
    /// Each with the index of its device.
    idle_queues: Vec<(usize, api::CommandQueue)>,
}

/// A chunk that one transfer has taken. Dropping it gives it back, so nothing may use it by then.
pub(crate) struct Chunk<'a> {
    home: &'a Chunks,
    block: Option<HostBlock>,
}

impl Chunks {
    /// With a `threshold` of the user's own, staging begins after eight such transfers.
    pub(super) fn new(threshold: Option<usize>) -> Self {
        Self {
            threshold: threshold.unwrap_or(DEFAULT_THRESHOLD),
            break_even: threshold.map_or(BREAK_EVEN, |bytes| bytes.saturating_mul(8)),
            demand: AtomicUsize::new(0),
            state: Mutex::default(),
            returned: Condvar::new(),
        }
    }

    /// Counts a transfer that could be staged, and returns whether it should be. A program that
    /// moves little never earns back the time of pinning, so its transfers stay plain.
    pub(crate) fn pay_off(&self, bytes: usize) -> bool {
        let enough = self.break_even;
        let add = |sum: usize| (sum < enough).then(|| sum.saturating_add(bytes));
        let _ = self.demand.fetch_update(Relaxed, Relaxed, add);
        self.demand.load(Relaxed) >= enough
    }

    /// Unpins the chunks that no transfer has, and returns their size.
    pub(super) fn trim(&self) -> usize {
        self.demand.store(0, Relaxed);
        let mut state = lock(&self.state);
        let idle = std::mem::take(&mut state.idle);
        state.count -= idle.len();
        drop(state);
        self.returned.notify_all();
        idle.len() * CHUNK
    }
}

impl Allocator {
    /// One more chunk for a transfer. One that `has_none` waits its turn, and gets `None` only if no
    /// memory can be pinned. The others never wait, and leave idle chunks to those that do.
    pub(crate) fn take_chunk(&self, has_none: bool) -> Option<Chunk<'_>> {
        let (home, mut may_pin) = (&self.chunks, true);
        let mut state = lock(&home.state);
        while has_none || state.waiting == 0 {
            if let block @ Some(_) = state.idle.pop() {
                return Some(Chunk { home, block });
            } else if may_pin && state.count < MAX_CHUNKS {
                state.count += 1;
                drop(state);
                let pinned = self.pinned("staging", Layout::new::<[u8; CHUNK]>());
                if let block @ Some(_) = pinned.ok() {
                    return Some(Chunk { home, block });
                }
                state = lock(&home.state);
                state.count -= 1;
                may_pin = false;
                home.returned.notify_all();
            } else if has_none && state.count > 0 {
                state.waiting += 1;
                state = (home.returned.wait(state)).unwrap_or_else(PoisonError::into_inner);
                state.waiting -= 1;
            } else {
                break;
            }
        }
        None
    }

    /// Runs `work` with an empty queue that nothing else uses meanwhile. `work` leaves the queue
    /// empty.
    pub(crate) fn with_staging_queue(
        &self,
        call: &'static str,
        device: usize,
        work: &mut dyn FnMut(&api::CommandQueue) -> Result<()>,
    ) -> Result<()> {
        let mut state = lock(&self.chunks.state);
        let found = state.idle_queues.iter().position(|idle| idle.0 == device);
        let idle = found.map(|index| state.idle_queues.swap_remove(index).1);
        drop(state);
        let queue = match idle {
            Some(queue) => queue,
            None => self.driver.create_queue(call, device, false)?,
        };
        // A queue on which a command has failed may fail the next ones too, so it is not kept.
        work(&queue)?;
        lock(&self.chunks.state).idle_queues.push((device, queue));
        Ok(())
    }
}

impl Chunk<'_> {
    pub(crate) fn start(&self) -> *mut u8 {
        let block = self.block.as_ref();
        block.expect("only the drop takes it").bytes().cast()
    }
}

impl Drop for Chunk<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.home.state);
        state.idle.extend(self.block.take());
        // A signal is a system call even if nobody waits.
        if state.waiting > 0 {
            self.home.returned.notify_one();
        }
    }
}
