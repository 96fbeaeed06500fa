//! Keeps threads from enqueuing on one queue and flushing it at the same time, for a driver that
//! damages its sub-buffers then.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use crate::util::lock;

#[derive(Default)]
pub(super) struct Turns {
    /// The thread that had the last turn.
    last: Mutex<Option<ThreadId>>,
    is_shared: AtomicBool,
}

impl Turns {
    /// The guard must not be held during a call that waits.
    #[cold]
    pub(super) fn take(&self) -> MutexGuard<'_, Option<ThreadId>> {
        let (mut last, this) = (lock(&self.last), thread::current().id());
        if last.replace(this).is_some_and(|other| other != this) {
            self.is_shared.store(true, Relaxed);
        }
        last
    }

    /// Whether more than one thread has taken a turn, this one included.
    pub(super) fn is_shared(&self) -> bool {
        drop(self.take());
        self.is_shared.load(Relaxed)
    }
}
