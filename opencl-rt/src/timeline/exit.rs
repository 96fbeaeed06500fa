//! Lets running commands end before the process exits, for a driver that crashes otherwise.
//! On every driver, it does the same for transfers that are staged in the background.
//!
//! Dropping a queue waits for it. This covers the queues that are never dropped: those in a
//! `static`, and all of them in `process::exit`.
//!
//! `exit` runs its handlers newest first, and the driver's compiler adds the ones that destroy it as
//! it goes. So ours has to be added at the last moment. The exiting thread's own destructors run
//! just before the handlers, and one of those adds it.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, Weak};
use std::time::{Duration, Instant};

use super::{Dependency, Timeline};
use crate::sys::{self, api};
use crate::util::lock;
use crate::wait::status;

/// The crash comes from compiling a launched kernel, which takes less than this. A long kernel must
/// not keep the process from exiting.
const PATIENCE: Duration = Duration::from_secs(10);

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

    /// An event for its end, if that will come by itself.
    fn end(&self) -> Option<api::Event> {
        match self {
            Self::Event(event) => event.upgrade().as_deref().cloned(),
            Self::Staging(_) => None,
            Self::Queue(queue) => {
                // The upgrade may become the last reference, whose drop would wait without a limit.
                let timeline = ManuallyDrop::new(queue.upgrade()?);
                let end = (!timeline.is_behind_user_event()).then(|| timeline.marker().ok())??;
                timeline.flush().ok().map(|()| end.event)
            }
        }
    }
}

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

pub(super) fn cover(work: Work) {
    cover_this_thread();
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
        // Windows has ended the driver's threads by the time that a library's handlers run.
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
    if !HAS_ADDED_HANDLER.replace(false) {
        return;
    }
    let deadline = Instant::now() + PATIENCE;
    for work in covered() {
        let end = work.end();
        let is_running = || match &work {
            Work::Staging(_) => work.exists(),
            _ => end
                .as_ref()
                .is_some_and(|end| status(end).is_ok_and(|status| status > sys::CL_COMPLETE)),
        };
        while is_running() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
