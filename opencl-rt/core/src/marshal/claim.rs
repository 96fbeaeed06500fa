//! Keeps one thread from changing an object while another relies on it staying as it is.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

struct Entry {
    number: usize,
    object: usize,
    exclusive: bool,
}

fn entries() -> MutexGuard<'static, Vec<Entry>> {
    static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
    ENTRIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The right to read an object, or to change it, until this is dropped.
pub struct Claim(usize);

impl Claim {
    /// Claims the object at this address, unless another claim conflicts. It never waits, because
    /// the holder may be inside a driver that is waiting for this thread.
    pub fn new(object: usize, exclusive: bool) -> Option<Self> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let mut entries = entries();
        if entries
            .iter()
            .any(|old| old.object == object && (exclusive || old.exclusive))
        {
            return None;
        }
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        entries.push(Entry {
            number,
            object,
            exclusive,
        });
        Some(Self(number))
    }

    /// Ends the exclusive claim on an object early: the driver has called back to say that the
    /// change is over, though the call that asked for it may not have returned.
    pub fn end_change(object: usize) {
        entries().retain(|entry| entry.object != object || !entry.exclusive);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        entries().retain(|entry| entry.number != self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn free(object: usize, exclusive: bool) -> bool {
        Claim::new(object, exclusive).is_some()
    }

    #[test]
    fn readers_share_and_a_writer_is_alone() {
        let reader = Claim::new(1, false).unwrap();
        assert!(free(1, false) && !free(1, true) && free(2, true));
        drop(reader);
        let _writer = Claim::new(1, true).unwrap();
        assert!(!free(1, false) && !free(1, true));
    }

    #[test]
    fn a_claim_that_ended_early_leaves_the_next_one_alone() {
        let first = Claim::new(3, true).unwrap();
        Claim::end_change(3);
        let _second = Claim::new(3, true).unwrap();
        drop(first);
        assert!(!free(3, false));
    }
}
