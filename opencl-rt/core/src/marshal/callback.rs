//! Closures that a driver calls.
//!
//! `user_data` is a number, never a pointer. Drivers call back late, twice or never, and a number
//! that is no longer registered is simply ignored.

use std::any::Any;
use std::collections::HashMap;
use std::ffi::c_void;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

struct Registry {
    last: usize,
    closures: HashMap<usize, Box<dyn Any + Send>, BuildHasherDefault<DefaultHasher>>,
}

/// No closure runs or is dropped while this is held.
fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
        last: 0,
        closures: HashMap::with_hasher(BuildHasherDefault::new()),
    });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take(number: usize) -> Option<Box<dyn Any + Send>> {
    registry().closures.remove(&number)
}

/// A registered closure. It is withdrawn on drop, unless the driver has accepted it.
pub struct Ticket(usize);

impl Ticket {
    /// Registers a closure, or nothing.
    pub fn new<F: Any + Send>(closure: Option<F>) -> Self {
        closure.map_or(Self(0), |closure| Self::register(Box::new(closure)))
    }

    fn register(closure: Box<dyn Any + Send>) -> Self {
        let mut registry = registry();
        let mut number = registry.last.wrapping_add(1);
        while number == 0 || registry.closures.contains_key(&number) {
            number = number.wrapping_add(1);
        }
        registry.last = number;
        registry.closures.insert(number, closure);
        Self(number)
    }

    /// Whether there is a closure.
    pub fn is_some(&self) -> bool {
        self.0 != 0
    }

    /// The value for `user_data`: null without a closure.
    pub fn data(&self) -> *mut c_void {
        ptr::without_provenance_mut(self.0)
    }

    /// Leaves the closure registered for the driver to call.
    pub fn keep(self) {
        std::mem::forget(self);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.is_some() {
            drop(take(self.0));
        }
    }
}

/// The panic hook has reported a panic by the time it gets here, and C cannot take it.
fn contain(work: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
        // Dropping the payload can panic too.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

/// Takes the closure out and runs it.
pub fn once<F: Any>(data: *mut c_void, run: impl FnOnce(F)) {
    contain(|| {
        if let Some(Ok(closure)) = take(data.addr()).map(|closure| closure.downcast::<F>()) {
            run(*closure);
        }
    });
}

/// Runs a clone of the closure, which stays registered.
pub fn repeat<F: Any + Clone>(data: *mut c_void, run: impl FnOnce(F)) {
    contain(|| {
        let found = registry()
            .closures
            .get(&data.addr())
            .and_then(|f| f.downcast_ref().cloned());
        if let Some(closure) = found {
            run(closure);
        }
    });
}

type NativeFn = Box<dyn FnOnce(&[*mut c_void]) + Send>;

/// The arguments of a native kernel: its ticket, a count, and one word per memory object, which
/// the driver replaces with that object's address in its own copy of the block.
pub struct Native {
    ticket: Ticket,
    block: Vec<*mut c_void>,
    locations: Vec<*const c_void>,
}

impl Native {
    const HEADER: usize = 2;

    /// Registers the closure and lays out the block.
    pub fn new<Object>(closure: NativeFn, objects: &[*mut Object]) -> Self {
        let ticket = Ticket::new(Some(closure));
        let mut block = vec![ticket.data(), ptr::without_provenance_mut(objects.len())];
        block.extend(objects.iter().map(|object| object.cast()));
        let start = block.as_mut_ptr();
        let locations =
            (Self::HEADER..block.len()).map(|i| start.wrapping_add(i).cast_const().cast());
        Self {
            ticket,
            locations: locations.collect(),
            block,
        }
    }

    /// The block.
    pub fn block(&mut self) -> *mut c_void {
        self.block.as_mut_ptr().cast()
    }

    /// The block's size in bytes.
    pub fn size(&self) -> usize {
        self.block.len() * size_of::<*mut c_void>()
    }

    /// Where in the block the memory objects are.
    pub fn locations(&self) -> *mut *const c_void {
        super::args::start(self.locations.as_slice()).cast_mut()
    }

    /// Leaves the closure registered for the driver to call.
    pub fn keep(self) {
        self.ticket.keep();
    }

    /// The function that the driver runs.
    ///
    /// # Safety
    /// `block` must be a copy of [`block`](Self::block). It need not be aligned.
    pub unsafe extern "system" fn run(block: *mut c_void) {
        // SAFETY: the block has a header, and then as many words as the header says.
        let word = |i: usize| unsafe { block.cast::<*mut c_void>().add(i).read_unaligned() };
        once(word(0), |closure: NativeFn| {
            let addresses: Vec<_> = (0..word(1).addr())
                .map(|i| word(Self::HEADER + i))
                .collect();
            closure(&addresses);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn a_closure_runs_once_however_often_the_driver_calls() {
        let ticket = Ticket::new(Some(5u8));
        let data = ticket.data();
        ticket.keep();
        let mut seen = Vec::new();
        (0..3).for_each(|_| once(data, |value: u8| seen.push(value)));
        assert_eq!(seen, [5]);
    }

    #[test]
    fn a_withdrawn_closure_is_freed_and_never_runs() {
        let shared = Arc::new(());
        let data = Ticket::new(Some(shared.clone())).data();
        let mut ran = false;
        repeat(data, |_: Arc<()>| ran = true);
        assert_eq!((ran, Arc::strong_count(&shared)), (false, 1));
    }

    #[test]
    fn a_panic_stays_inside_and_the_closure_can_run_again() {
        let ticket = Ticket::new(Some(1u8));
        let mut calls = 0;
        for _ in 0..2 {
            repeat(ticket.data(), |_: u8| {
                calls += 1;
                std::panic::resume_unwind(Box::new(()));
            });
        }
        assert_eq!(calls, 2);
    }
}
