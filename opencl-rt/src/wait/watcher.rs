//! The background thread that wakes those who wait for an event without blocking.
//!
//! A driver's callback only signals this thread: a waker is arbitrary code, which must not run
//! where blocking calls are undefined. Callbacks also get lost (PoCL's for a failed command,
//! Oclgrind's after completion), so the thread wakes every waiter at each tick. The thread ends when
//! nobody waits.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::sys::api;
use crate::util::lock;

const TICK: Duration = Duration::from_millis(20);

struct Waiters {
    /// The waiters to wake at the next tick, by the number of their [`Watch`].
    waiting: HashMap<u64, Waker, BuildHasherDefault<DefaultHasher>>,
    /// The waiters whose callback has come, to wake at once.
    due: Vec<Waker>,
    thread_runs: bool,
}

static WAITERS: Mutex<Waiters> = Mutex::new(Waiters {
    waiting: HashMap::with_hasher(BuildHasherDefault::new()),
    due: Vec::new(),
    thread_runs: false,
});
static SIGNAL: Condvar = Condvar::new();

/// One waiter's registration with the thread. Dropping it cancels the wake-up.
pub(crate) struct Watch(u64);

impl Watch {
    /// A watch that fires at the next tick.
    pub(crate) fn on_tick() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// A watch that fires when `event` ends, or at the next tick if that comes first.
    pub(crate) fn on_event(event: &api::Event) -> Self {
        let watch = Self::on_tick();
        let id = watch.0;
        let signal = move |_: &api::Event, _| {
            let mut waiters = lock(&WAITERS);
            let waker = waiters.waiting.remove(&id);
            waiters.due.extend(waker);
            SIGNAL.notify_one();
        };
        // SAFETY: the callback makes no OpenCL call, and nobody blocks while holding its lock.
        // If it cannot be set, the ticks remain.
        let _ = unsafe { api::set_event_callback(event, api::ExecutionStatus::COMPLETE, signal) };
        watch
    }

    /// Fires every watch now, for an end that no event of the driver shows.
    pub(crate) fn fire_all() {
        let mut waiters = lock(&WAITERS);
        let all = mem::take(&mut waiters.waiting);
        waiters.due.extend(all.into_values());
        SIGNAL.notify_one();
    }

    /// Has `waker` woken once, when the watch fires. Returns false if no thread could be started.
    pub(crate) fn register(&self, waker: &Waker) -> bool {
        // Cloning or dropping a waker runs arbitrary code, so both happen outside the lock.
        let waker = waker.clone();
        let _replaced;
        let mut waiters = lock(&WAITERS);
        _replaced = waiters.waiting.insert(self.0, waker);
        if !waiters.thread_runs {
            let thread = std::thread::Builder::new().name("opencl-rt watcher".into());
            waiters.thread_runs = thread.spawn(run).is_ok();
        }
        waiters.thread_runs
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _waker = lock(&WAITERS).waiting.remove(&self.0);
    }
}

fn run() {
    let mut tick = Instant::now() + TICK;
    loop {
        let left = tick.saturating_duration_since(Instant::now());
        let woken = SIGNAL.wait_timeout_while(lock(&WAITERS), left, |all| all.due.is_empty());
        let (mut waiters, _) = woken.unwrap_or_else(PoisonError::into_inner);
        let mut due = mem::take(&mut waiters.due);
        if Instant::now() >= tick {
            due.extend(mem::take(&mut waiters.waiting).into_values());
            if due.is_empty() {
                waiters.thread_runs = false;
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
