//! The memory of dropped buffers, kept for new ones.
//!
//! An entry serves only the one queue that last used it. That queue runs in order, so commands
//! still in flight end before the new buffer's first, and no queue comes to depend on another.
//! It also serves only its exact size, so that tools which check bounds see the true ones.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::lock;
use crate::queue::Timeline;
use crate::sys::api;

/// Keeps the search short, and bounds the queues that entries keep alive.
const MAX_ENTRIES: usize = 64;

pub(crate) struct Pool {
    limit: usize,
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
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            limit,
            entries: Mutex::default(),
        }
    }

    pub(crate) fn accepts(&self, bytes: usize) -> bool {
        bytes <= self.limit
    }

    pub(crate) fn take(&self, timeline: &Arc<Timeline>, bytes: usize) -> Option<api::Mem> {
        let mut entries = lock(&self.entries);
        let fits = |entry: &Entry| entry.bytes == bytes && Arc::ptr_eq(&entry.timeline, timeline);
        let index = entries.list.iter().rposition(fits)?;
        entries.bytes -= bytes;
        entries.list.remove(index).map(|entry| entry.mem)
    }

    pub(crate) fn put(&self, timeline: &Arc<Timeline>, mem: api::Mem, bytes: usize) {
        // Dropping an entry can wait for its queue, so that happens after the lock is released.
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
            oldest.timeline.charge(oldest.bytes);
            evicted.push(oldest);
        }
    }

    /// Frees everything, and returns its size.
    pub(crate) fn clear(&self) -> usize {
        let Entries { list, bytes } = std::mem::take(&mut *lock(&self.entries));
        for entry in list.into_iter().filter(|entry| !entry.timeline.is_held()) {
            // The driver frees the memory only once its commands have run.
            let _ = entry.timeline.finish("Context::trim");
        }
        bytes
    }
}
