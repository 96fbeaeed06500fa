//! Things that nobody wants any more, but that a command still uses: the host memory of a dropped
//! transfer, or a queue that another has taken over from. Each is dropped once its command ends.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use super::{Watch, has_ended, until_ended};
use crate::sys::api;
use crate::util::lock;

/// One context's list. Dropping it waits for the commands that are still on it.
pub(crate) struct Cleanup(Arc<Shared>);

struct Shared {
    /// Oldest first.
    pending: Mutex<VecDeque<Entry>>,
    /// Held while entries are dropped, so that a pause or the end of the context can wait that out.
    sweeping: Mutex<()>,
    pauses: AtomicUsize,
    /// `None` if the background thread may not call this driver.
    watch: Option<Watch>,
}

/// A thing, after the event of the command that uses it.
type Entry = (api::Event, Box<dyn Send>);

/// Nothing is dropped while one of these lives. OpenCL forbids releasing objects while a command
/// waits for a user event.
pub(crate) struct Pause(Arc<Shared>);

impl Cleanup {
    pub(crate) fn new(in_background: bool) -> Self {
        Self(Arc::new(Shared {
            pending: Mutex::default(),
            sweeping: Mutex::default(),
            pauses: AtomicUsize::new(0),
            watch: in_background.then(Watch::on_tick),
        }))
    }

    /// Drops `thing` soon after `event` has ended. Its queue must have been flushed.
    pub(crate) fn drop_after(&self, event: api::Event, thing: Box<dyn Send>) {
        lock(&self.0.pending).push_back((event, thing));
        self.0.sweep_at_next_tick();
    }

    /// Drops the oldest things, up to the first whose command still runs. Such a sweep keeps up
    /// with a loop of transfers between two ticks, at a constant cost for each.
    pub(crate) fn sweep_oldest(&self) {
        self.0.sweep(|pending| {
            let ended = pending.iter().take_while(|(event, _)| has_ended(event));
            pending.drain(..ended.count());
        });
    }

    /// Drops every thing whose command has ended.
    pub(crate) fn sweep_all(&self) {
        self.0.sweep(drop_ended);
    }

    pub(crate) fn pause(&self) -> Pause {
        let _no_sweep = lock(&self.0.sweeping);
        self.0.pauses.fetch_add(1, Ordering::Relaxed);
        Pause(self.0.clone())
    }
}

fn drop_ended(pending: &mut VecDeque<Entry>) {
    pending.retain(|(event, _)| !has_ended(event));
}

impl Shared {
    /// Lets `remove` drop entries, unless there is a pause or another thread is sweeping.
    fn sweep(&self, remove: fn(&mut VecDeque<Entry>)) {
        if lock(&self.pending).is_empty() {
            return;
        }
        if let Ok(_sweeping) = self.sweeping.try_lock()
            && self.pauses.load(Ordering::Relaxed) == 0
        {
            // Freeing can be slow, so the list is taken out, and other threads can go on adding.
            let mut entries = mem::take(&mut *lock(&self.pending));
            remove(&mut entries);
            let mut pending = lock(&self.pending);
            entries.append(&mut pending);
            *pending = entries;
        }
    }

    fn sweep_at_next_tick(self: &Arc<Self>) {
        if let Some(watch) = &self.watch {
            // Without the thread, later calls sweep.
            watch.register(&Waker::from(self.clone()));
        }
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.sweep(drop_ended);
        // The list also looks empty while another thread sweeps it.
        let is_done = (self.sweeping.try_lock()).is_ok_and(|_idle| lock(&self.pending).is_empty());
        if !is_done {
            self.sweep_at_next_tick();
        }
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let pending = {
            let _no_sweep = lock(&self.0.sweeping);
            mem::take(&mut *lock(&self.0.pending))
        };
        let is_paused = self.0.pauses.load(Ordering::Relaxed) > 0;
        for (event, thing) in pending {
            // In a pause, the command may wait for a user event that is never set. On a lost device,
            // it never ends.
            let has_succeeded = !is_paused && until_ended("drop", &event).is_ok();
            if !has_succeeded && !has_ended(&event) {
                mem::forget((event, thing));
            }
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.pauses.fetch_sub(1, Ordering::Relaxed);
    }
}
