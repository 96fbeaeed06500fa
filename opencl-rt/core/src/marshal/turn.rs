//! A lock for driver calls that must not overlap.
//!
//! The thread that holds it can take it again, since guards and callbacks make calls inside a call.
//! Unlike the usual re-entrant locks, it can be given up for a while from any depth.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// The lock of all drivers that allow only one call at a time. It is here so that several generated
/// crates in one program share it.
pub static DRIVER: TurnLock = TurnLock::new();

const NOBODY: usize = 0;

/// A number that no other running thread has. It still works while thread-locals are destroyed.
#[inline]
fn this_thread() -> usize {
    thread_local!(static ANCHOR: u8 = const { 0 });
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
}

/// Lets threads take turns.
#[derive(Default)]
pub struct TurnLock {
    /// Written only while `depth` is locked. A thread that reads its own number here wrote it.
    holder: AtomicUsize,
    depth: Mutex<usize>,
    freed: Condvar,
}

/// A thread's turn, until it is dropped.
#[must_use]
pub struct Turn(&'static TurnLock, PhantomData<*const ()>);

impl TurnLock {
    /// A lock that nobody holds.
    pub const fn new() -> Self {
        Self {
            holder: AtomicUsize::new(NOBODY),
            depth: Mutex::new(0),
            freed: Condvar::new(),
        }
    }

    /// Waits until no other thread holds the lock, and takes it.
    pub fn take(&'static self) -> Turn {
        self.enter(1);
        Turn(self, PhantomData)
    }

    /// Whether the calling thread holds the lock.
    #[inline]
    pub fn is_held(&self) -> bool {
        let holder = self.holder.load(Ordering::Relaxed);
        holder != NOBODY && holder == this_thread()
    }

    /// Lets other threads take turns for `time`, and then holds the lock as before.
    ///
    /// # Safety
    /// What this thread's turns protect must be fit for another thread to use meanwhile.
    pub unsafe fn pause(&self, time: std::time::Duration) {
        let levels = if self.is_held() { *self.depth() } else { 0 };
        if levels > 0 {
            self.leave(levels);
        }
        std::thread::sleep(time);
        if levels > 0 {
            self.enter(levels);
        }
    }

    /// Runs `work` without the turn that this thread took last, and takes it again even after a
    /// panic. Other threads get a turn only if that was its only one.
    ///
    /// # Safety
    /// As for [`pause`](Self::pause), and `work` must not drop a turn that was taken outside it.
    pub unsafe fn without_innermost(&self, work: impl FnOnce()) {
        struct Reenter<'a>(&'a TurnLock);
        impl Drop for Reenter<'_> {
            fn drop(&mut self) {
                self.0.enter(1);
            }
        }
        let _reenter = self.is_held().then(|| {
            self.leave(1);
            Reenter(self)
        });
        work();
    }

    fn depth(&self) -> MutexGuard<'_, usize> {
        self.depth.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn enter(&self, levels: usize) {
        let taken = |depth: &mut usize| *depth > 0 && !self.is_held();
        let depth = self.freed.wait_while(self.depth(), taken);
        let mut depth = depth.unwrap_or_else(PoisonError::into_inner);
        *depth += levels;
        self.holder.store(this_thread(), Ordering::Relaxed);
    }

    fn leave(&self, levels: usize) {
        let mut depth = self.depth();
        *depth -= levels;
        if *depth == 0 {
            self.holder.store(NOBODY, Ordering::Relaxed);
            self.freed.notify_one();
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.leave(1);
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn threads_never_overlap_and_one_can_nest() {
        static LOCK: TurnLock = TurnLock::new();
        let count = AtomicUsize::new(0);
        let add = || {
            for _ in 0..500 {
                let _outer = LOCK.take();
                let before = count.load(Ordering::Relaxed);
                drop(LOCK.take());
                thread::yield_now();
                count.store(before + 1, Ordering::Relaxed);
            }
            assert!(!LOCK.is_held());
        };
        thread::scope(|scope| drop([(); 4].map(|()| scope.spawn(add))));
        assert_eq!(count.into_inner(), 2000);
    }

    #[test]
    fn only_the_innermost_turn_is_given_up_and_a_panic_restores_it() {
        static LOCK: TurnLock = TurnLock::new();
        let _outer = LOCK.take();
        let inner = LOCK.take();
        // SAFETY: `LOCK` protects nothing, and a function pointer holds no turn.
        let without_innermost = |work: fn()| unsafe { LOCK.without_innermost(work) };
        without_innermost(|| assert!(LOCK.is_held()));
        drop(inner);
        without_innermost(|| assert!(!LOCK.is_held()));
        let panics = || without_innermost(|| std::panic::resume_unwind(Box::new(())));
        assert!(std::panic::catch_unwind(panics).is_err() && LOCK.is_held());
    }

    #[test]
    fn a_pause_frees_every_level_and_restores_them() {
        static LOCK: TurnLock = TurnLock::new();
        let (outer, inner) = (LOCK.take(), LOCK.take());
        let other = thread::spawn(|| drop(LOCK.take()));
        while !other.is_finished() {
            // SAFETY: `LOCK` protects nothing.
            unsafe { LOCK.pause(Duration::from_millis(1)) };
        }
        drop(inner);
        assert!(LOCK.is_held());
        drop(outer);
        assert!(!LOCK.is_held());
    }
}
