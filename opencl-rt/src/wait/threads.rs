//! The threads that run one context's transfers in the background.

use std::sync::{Arc, Mutex};
use std::thread::{Builder, JoinHandle};

use crate::util::lock;

#[derive(Default)]
pub(crate) struct Threads(Mutex<Vec<JoinHandle<()>>>);

impl Threads {
    /// Runs `work`, which ends by itself, on a new thread. If there can be none, it runs on this one.
    pub(crate) fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        let work = Arc::new(Mutex::new(Some(work)));
        let run = move || {
            let work = lock(&work).take();
            work.into_iter().for_each(|work| work());
        };
        let Ok(thread) = (Builder::new().name("opencl-rt transfer".into())).spawn(run.clone())
        else {
            return run();
        };
        let mut threads = lock(&self.0);
        threads.retain(|own| !own.is_finished());
        threads.push(thread);
    }

    /// Waits until the threads so far have ended, and have dropped all that they held.
    pub(crate) fn join(&self) {
        // The lock is kept, so that a second caller waits too.
        for thread in lock(&self.0).drain(..) {
            let _ = thread.join();
        }
    }
}
