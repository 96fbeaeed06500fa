//! The memory of dropped buffers, kept for new ones.
//!
//! An entry serves only the one queue that last used it. That queue runs in order, so commands
//! still in flight end before the new buffer's first, and no queue comes to depend on another.
//! It also serves only its exact size, so that a tool which checks bounds sees the buffer's own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::sys::api;
use crate::timeline::Timeline;
use crate::util::lock;

/// Keeps the search short, and bounds the queues that entries keep alive.
const MAX_ENTRIES: usize = 64;

pub(super) struct Pool {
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
    pub(super) fn new(limit: usize) -> Self {
        Self {
            limit,
            entries: Mutex::default(),
        }
    }

    pub(super) fn accepts(&self, bytes: usize) -> bool {
        bytes <= self.limit
    }

    pub(super) fn take(&self, timeline: &Arc<Timeline>, bytes: usize) -> Option<api::Mem> {
        let mut entries = lock(&self.entries);
        let fits = |entry: &Entry| entry.bytes == bytes && Arc::ptr_eq(&entry.timeline, timeline);
        let index = entries.list.iter().rposition(fits)?;
        entries.bytes -= bytes;
        entries.list.remove(index).map(|entry| entry.mem)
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
