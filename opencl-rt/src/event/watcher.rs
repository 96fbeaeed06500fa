//! The thread that wakes futures.
//!
//! A driver's callback only signals this thread: a waker is arbitrary code, which must not run
//! where blocking calls are undefined. Callbacks also get lost (PoCL's for a failed command,
//! Oclgrind's after completion), so the thread wakes every waiter at each tick. It ends when
//! nobody waits.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::lock;
use crate::sys::api;

const TICK: Duration = Duration::from_millis(20);

struct Waiters {
    waiting: Vec<(u64, Waker)>,
    due: Vec<Waker>,
    running: bool,
}

static WAITERS: Mutex<Waiters> = Mutex::new(Waiters {
    waiting: Vec::new(),
    due: Vec::new(),
    running: false,
});
static SIGNAL: Condvar = Condvar::new();

impl Waiters {
    fn remove(&mut self, id: u64) -> Option<Waker> {
        let index = self.waiting.iter().position(|(own, _)| *own == id)?;
        Some(self.waiting.swap_remove(index).1)
    }
}

/// One waiter's place with the watcher.
pub(super) struct Ticket(u64);

impl Ticket {
    pub(super) fn new(event: &api::Event) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        let signal = move |_: &api::Event, _| {
            let mut waiters = lock(&WAITERS);
            let waker = waiters.remove(id);
            waiters.due.extend(waker);
            SIGNAL.notify_one();
        };
        // SAFETY: the callback makes no OpenCL call, and nobody blocks while holding its lock.
        // If it cannot be set, the ticks remain.
        let _ = unsafe { api::set_event_callback(event, api::ExecutionStatus::COMPLETE, signal) };
        Self(id)
    }

    /// Has `waker` woken once, when the event may have ended. False if no thread could be started.
    pub(super) fn register(&self, waker: &Waker) -> bool {
        // Wakers are cloned and dropped outside the lock.
        let waker = waker.clone();
        let _replaced;
        let mut waiters = lock(&WAITERS);
        _replaced = waiters.remove(self.0);
        waiters.waiting.push((self.0, waker));
        if !waiters.running {
            let thread = std::thread::Builder::new().name("opencl-rt watcher".into());
            waiters.running = thread.spawn(watch).is_ok();
        }
        waiters.running
    }

    pub(super) fn wake_later(&self, waker: &Waker) {
        if !self.register(waker) {
            waker.wake_by_ref();
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let _waker = lock(&WAITERS).remove(self.0);
    }
}

fn watch() {
    let mut tick = Instant::now() + TICK;
    loop {
        let left = tick.saturating_duration_since(Instant::now());
        let woken = SIGNAL.wait_timeout_while(lock(&WAITERS), left, |all| all.due.is_empty());
        let (mut waiters, _) = woken.unwrap_or_else(PoisonError::into_inner);
        let mut due = mem::take(&mut waiters.due);
        if Instant::now() >= tick {
            due.extend(waiters.waiting.drain(..).map(|(_, waker)| waker));
            if due.is_empty() {
                waiters.running = false;
                return;
            }
            tick = Instant::now() + TICK;
        }
        drop(waiters);
        for waker in due {
            // One executor's panic must not strand the other futures.
            let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
        }
    }
}
