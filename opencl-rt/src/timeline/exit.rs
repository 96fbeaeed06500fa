//! Keeps other threads out of the driver while the process exits, and lets builds and staged transfers end. For a
//! driver that crashes otherwise, all running commands end first.
//!
//! Dropping a queue waits for it. This file covers the queues that are never dropped: those in a
//! `static`, and all of them in `process::exit`.
//!
//! `exit` runs its handlers newest first, and PoCL's compiler adds the ones that destroy it as it
//! goes. So ours has to be added at the last moment. The exiting thread's own destructors run just
//! before the handlers, and one of those adds it. For a thread that has never used the runtime,
//! such as a Ctrl-C handler's, only a handler that was added early runs.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, Once, Weak};
use std::time::{Duration, Instant};

use super::{Dependency, Timeline};
use crate::driver::Driver;
use crate::sys::{self, api};
use crate::util::lock;
use crate::wait::status;

/// The crash comes from compiling a launched kernel, which takes less than this. A long kernel must
/// not keep the process from exiting.
const PATIENCE: Duration = Duration::from_secs(10);

/// The time that another thread has to leave the driver, once the commands have ended.
const GRACE: Duration = Duration::from_millis(100);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
/// The covered threads that have neither ended nor been stopped.
static THREADS: AtomicUsize = AtomicUsize::new(0);
/// The builds and the staged transfers that callers are in.
static LONG_CALLS: AtomicUsize = AtomicUsize::new(0);

/// Each with the ID of the process that made it. A forked child has no driver threads to wait for.
static COVERED: Mutex<Vec<(u32, Work)>> = Mutex::new(Vec::new());

/// What an exit waits for, as long as it exists.
#[derive(Clone)]
pub(super) enum Work {
    Queue(Weak<Timeline>),
    /// The last event of a queue that was dropped in the background.
    Event(Weak<api::Event>),
    /// A transfer whose thread calls the driver, and copies to memory that the driver has pinned.
    Staging(Weak<Dependency>),
}

impl Work {
    fn exists(&self) -> bool {
        match self {
            Self::Queue(queue) => queue.strong_count() > 0,
            Self::Event(event) => event.strong_count() > 0,
            Self::Staging(transfer) => transfer
                .upgrade()
                .is_some_and(|transfer| transfer.is_staging()),
        }
    }
}

/// Stops the threads that would add to a queue, and returns whether it did. Adds the event that the
/// exit should wait for to `ends`, if there is one and it will come by itself.
fn close(queue: &Weak<Timeline>, is_first_handler: bool, ends: &mut Vec<api::Event>) -> bool {
    // The upgrade may become the last reference, whose drop would wait without a limit.
    let Some(timeline) = queue.upgrade().map(ManuallyDrop::new) else {
        return false;
    };
    // After other handlers, such a compiler may be gone, and must not get time to run.
    if !is_first_handler && timeline.driver.policy.compiles_in_background {
        return false;
    }
    timeline.needs_check.store(true, SeqCst);
    if timeline.driver.policy.waits_at_exit
        && !timeline.is_behind_user_event()
        && let Ok(end) = timeline.marker()
        && timeline.flush().is_ok()
    {
        ends.push(end.event);
    }
    true
}

struct OnThreadEnd;

thread_local! {
    static ON_THREAD_END: OnThreadEnd = {
        THREADS.fetch_add(1, SeqCst);
        OnThreadEnd
    };
    static RUNS_HANDLER: Cell<bool> = const { Cell::new(false) };
    /// Set if this thread has added the handler. On any other, that was too long ago to be first.
    static HAS_ADDED_HANDLER: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

/// The main thread may exit without ever having used OpenCL, so it is covered from the start.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[used]
#[unsafe(link_section = ".init_array")]
static COVER_MAIN_THREAD: extern "C" fn() = cover_this_thread;

/// Makes an exit by the calling thread wait.
pub(crate) extern "C" fn cover_this_thread() {
    let _ = ON_THREAD_END.try_with(|_| ());
}

/// Keeps the calling thread out of the driver if another is ending the process. A later handler may
/// wait for this thread, so it goes on in the end.
pub(super) fn stop_if_exiting() {
    if has_begun() && !RUNS_HANDLER.get() {
        cover_this_thread();
        THREADS.fetch_sub(1, SeqCst);
        std::thread::sleep(2 * PATIENCE);
        THREADS.fetch_add(1, SeqCst);
    }
}

pub(super) fn has_begun() -> bool {
    IS_EXITING.load(SeqCst)
}

/// Makes an exit wait for `call`, which stays in the driver for long.
pub(crate) fn cover_long_call<T>(call: impl FnOnce() -> T) -> T {
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            LONG_CALLS.fetch_sub(1, SeqCst);
            stop_if_exiting();
        }
    }
    add_early_handler();
    stop_if_exiting();
    LONG_CALLS.fetch_add(1, SeqCst);
    let _counted = Counted;
    call()
}

/// Makes an exit wait for `build`.
pub(crate) fn cover_build<T>(driver: &Driver, build: impl FnOnce() -> T) -> T {
    // Each handler takes memory until the exit.
    const MOST_HANDLERS: usize = 64;
    static BUILDS: AtomicUsize = AtomicUsize::new(0);
    // Such a compiler may be gone before our handler runs, and must not get time to run then.
    if driver.policy.compiles_in_background {
        return build();
    }
    cover_long_call(|| {
        let result = build();
        // Our handler goes ahead of those that the compiler has added in its first builds.
        if cfg!(unix) && BUILDS.fetch_add(1, SeqCst) < MOST_HANDLERS {
            atexit(wait_for_all);
        }
        result
    })
}

fn add_early_handler() {
    static ADDED: Once = Once::new();
    // Windows has ended the driver's threads by the time that a library's handlers run.
    if cfg!(unix) {
        ADDED.call_once(|| _ = atexit(wait_for_all));
    }
}

pub(super) fn cover(work: Work) {
    cover_this_thread();
    add_early_handler();
    let mut all = lock(&COVERED);
    if all.len() == all.capacity() {
        all.retain(|(_, work)| work.exists());
        let live = all.len();
        all.reserve(live);
    }
    all.push((std::process::id(), work));
}

impl Drop for OnThreadEnd {
    /// This cannot tell an exit from the end of just this thread, which must not wait.
    fn drop(&mut self) {
        THREADS.fetch_sub(1, SeqCst);
        if cfg!(unix) && covered().next().is_some() {
            HAS_ADDED_HANDLER.set(true);
            atexit(wait_for_all);
        }
    }
}

fn covered() -> impl Iterator<Item = Work> {
    // In a forked child, the lock may be held for good.
    let all = (0..100).find_map(|_| {
        let all = COVERED.try_lock().map(|all| all.clone());
        all.inspect_err(|_| std::thread::yield_now()).ok()
    });
    let is_ours = |(process, work): &(u32, Work)| work.exists() && *process == std::process::id();
    all.into_iter()
        .flatten()
        .filter(is_ours)
        .map(|(_, work)| work)
}

extern "C" fn wait_for_all() {
    if RUNS_HANDLER.replace(true) {
        return;
    }
    IS_EXITING.store(true, SeqCst);
    let (is_first, mut has_closed_any) = (HAS_ADDED_HANDLER.get(), false);
    let (mut ends, mut transfers) = (Vec::new(), Vec::new());
    for work in covered() {
        match work {
            Work::Queue(queue) => has_closed_any |= close(&queue, is_first, &mut ends),
            Work::Event(event) if is_first => ends.extend(event.upgrade().as_deref().cloned()),
            Work::Event(_) => {}
            Work::Staging(_) => transfers.push(work),
        }
    }
    let is_running = |end: &api::Event| status(end).is_ok_and(|status| status > sys::CL_COMPLETE);
    wait_while(PATIENCE, &|| {
        LONG_CALLS.load(SeqCst) > 0
            || transfers.iter().any(Work::exists)
            || ends.iter().any(is_running)
    });
    if has_closed_any {
        wait_while(GRACE, &|| THREADS.load(SeqCst) > 0);
    }
}

fn wait_while(limit: Duration, is_busy: &dyn Fn() -> bool) {
    let deadline = Instant::now() + limit;
    while is_busy() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}
