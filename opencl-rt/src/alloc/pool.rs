//! The memory of dropped buffers, kept for new ones.
//!
//! An entry serves only the one queue that last used it. That queue runs in order, so commands
//! still in flight end before the new buffer's first, and no queue comes to depend on another.
//!
//! On a discrete GPU, where allocating is dear, a large entry also serves smaller buffers. Elsewhere
//! it serves only its exact size, so that a tool which checks bounds sees the buffer's own.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::driver::{Driver, FastPath};
use crate::sys::api;
use crate::timeline::Timeline;
use crate::util::lock;

/// Keeps the search short, and bounds the queues that entries keep alive.
const MAX_ENTRIES: usize = 64;
/// Drivers cut smaller buffers out of blocks of their own, which is fast already.
const MIN_INEXACT: usize = 1 << 20;

pub(super) struct Pool {
    limit: usize,
    /// The largest allocation that every device must allow.
    max_capacity: usize,
    /// Whether a buffer may get more capacity than it has bytes.
    pub(super) is_inexact: AtomicBool,
    /// What live buffers have of that. A trim cannot give it back, so it too stays within the limit.
    pub(super) spare: AtomicUsize,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    /// Oldest first.
    list: VecDeque<Entry>,
    bytes: usize,
}

struct Entry {
    mem: api::Mem,
    bytes: usize,
    timeline: Arc<Timeline>,
}

impl Pool {
    pub(super) fn new(driver: &Driver, limit: Option<usize>) -> Self {
        let is_discrete = driver.limits.iter().all(|limits| limits.is_discrete);
        let sizes = driver.limits.iter().map(|limits| limits.global_memory);
        let memory = usize::try_from(sizes.min().unwrap_or(0)).unwrap_or(usize::MAX);
        // Other devices take their memory from the host, which has more uses for it.
        let default_limit = (memory / 16).min(if is_discrete { 2 << 30 } else { 256 << 20 });
        Self {
            limit: match driver.uses(FastPath::Pool) {
                true => limit.unwrap_or(default_limit),
                false => 0,
            },
            max_capacity: (memory / 4).min(1 << 30),
            is_inexact: AtomicBool::new(is_discrete || driver.forces(FastPath::Pool)),
            spare: AtomicUsize::new(0),
            entries: Mutex::default(),
        }
    }

    pub(super) fn accepts(&self, bytes: usize) -> bool {
        bytes <= self.limit
    }

    /// The smallest entry that can hold `bytes`, with its capacity. Without one, the capacity that a
    /// new allocation should have.
    pub(super) fn take(&self, timeline: &Arc<Timeline>, bytes: usize) -> (Option<api::Mem>, usize) {
        let spare = match bytes >= MIN_INEXACT && self.is_inexact.load(Relaxed) {
            true => bytes.min(self.limit.saturating_sub(self.spare.load(Relaxed))),
            false => 0,
        };
        let mut entries = lock(&self.entries);
        let (mut best, mut is_growing) = (None, false);
        let mut most = bytes + spare;
        for (index, entry) in entries.list.iter().enumerate() {
            if Arc::ptr_eq(&entry.timeline, timeline) {
                is_growing |= (bytes / 2..bytes).contains(&entry.bytes);
                if (bytes..=most).contains(&entry.bytes) {
                    (best, most) = (Some(index), entry.bytes);
                }
            }
        }
        if let Some(entry) = best.and_then(|index| entries.list.remove(index)) {
            entries.bytes -= entry.bytes;
            return (Some(entry.mem), entry.bytes);
        }
        // A size that keeps growing would never find an entry, so it gets up to a quarter more.
        let rounded = bytes.next_multiple_of(1 << bytes.ilog2().saturating_sub(2));
        let rounds = is_growing && rounded <= most.min(self.limit).min(self.max_capacity);
        (None, if rounds { rounded } else { bytes })
    }

    pub(super) fn put(&self, timeline: &Arc<Timeline>, mem: api::Mem, bytes: usize) {
        let mut evicted = Vec::new();
        let mut entries = lock(&self.entries);
        entries.list.push_back(Entry {
            mem,
            bytes,
            timeline: timeline.clone(),
        });
        entries.bytes += bytes;
        while (entries.bytes > self.limit || entries.list.len() > MAX_ENTRIES)
            && let Some(oldest) = entries.list.pop_front()
        {
            entries.bytes -= oldest.bytes;
            evicted.push(oldest);
        }
        drop(entries);
        for entry in evicted {
            entry.timeline.count_released(entry.bytes);
            entry.timeline.drop_in_background();
        }
    }

    /// Frees everything, and returns its size.
    pub(super) fn clear(&self) -> usize {
        let Entries { list, bytes } = std::mem::take(&mut *lock(&self.entries));
        for entry in list
            .into_iter()
            .filter(|entry| !entry.timeline.is_behind_user_event())
        {
            // The driver frees the memory only once its commands have run.
            let _ = entry.timeline.finish("Context::trim");
        }
        bytes
    }
}
