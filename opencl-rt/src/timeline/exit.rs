//! Lets running commands end before the process exits, for a driver that crashes otherwise.
//!
//! Dropping a queue waits for it. This covers the queues that are never dropped: those in a
//! `static`, and all of them in `process::exit`.
//!
//! `exit` runs its handlers newest first, and the driver's compiler adds the ones that destroy it as
//! it goes. So ours has to be added at the last moment. The exiting thread's own destructors run
//! just before the handlers, and one of those adds it.

use std::cell::Cell;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::Timeline;
use crate::util::lock;
use crate::wait::has_ended;

/// The crash comes from compiling a launched kernel, which takes less than this. A long kernel must
/// not keep the process from exiting.
const PATIENCE: Duration = Duration::from_secs(10);

/// Each with the ID of the process that made it. A forked child has no driver threads to wait for.
static TIMELINES: Mutex<Vec<(u32, Weak<Timeline>)>> = Mutex::new(Vec::new());

struct OnThreadEnd;

thread_local! {
    static ON_THREAD_END: OnThreadEnd = const { OnThreadEnd };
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

/// Makes an exit wait for this queue.
pub(super) fn cover(timeline: &Arc<Timeline>) {
    cover_this_thread();
    let mut all = lock(&TIMELINES);
    if all.len() == all.capacity() {
        all.retain(|(_, own)| own.strong_count() > 0);
        let live = all.len();
        all.reserve(live);
    }
    all.push((std::process::id(), Arc::downgrade(timeline)));
}

impl Drop for OnThreadEnd {
    /// This cannot tell an exit from the end of just this thread, which must not wait.
    fn drop(&mut self) {
        // Windows has ended the driver's threads by the time that a library's handlers run.
        if cfg!(unix) && live_timelines().next().is_some() {
            HAS_ADDED_HANDLER.set(true);
            atexit(wait_for_all);
        }
    }
}

fn live_timelines() -> impl Iterator<Item = Weak<Timeline>> {
    // In a forked child, the lock may be held for good.
    let all = (0..100).find_map(|_| {
        let all = TIMELINES.try_lock().map(|all| all.clone());
        all.inspect_err(|_| std::thread::yield_now()).ok()
    });
    let is_live =
        |(process, own): &(u32, Weak<_>)| own.strong_count() > 0 && *process == std::process::id();
    all.into_iter()
        .flatten()
        .filter(is_live)
        .map(|(_, own)| own)
}

extern "C" fn wait_for_all() {
    if !HAS_ADDED_HANDLER.replace(false) {
        return;
    }
    let deadline = Instant::now() + PATIENCE;
    for timeline in live_timelines().filter_map(|own| own.upgrade()) {
        if !timeline.is_behind_user_event()
            && let Ok(end) = timeline.marker()
            && timeline.flush().is_ok()
        {
            while !has_ended(&end.event) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        // This may have become the last reference, whose drop would wait without a limit.
        std::mem::forget(timeline);
    }
}
