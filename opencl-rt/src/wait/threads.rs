//! The threads that run one context's transfers in the background.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread::Builder;

use crate::util::lock;

/// Each thread sets its entry as its last step.
#[derive(Default)]
pub(crate) struct Threads(Mutex<Vec<Arc<OnceLock<()>>>>);

impl Threads {
    /// Runs `work`, which ends by itself, on a new thread. If there can be none, it runs on this one.
    pub(crate) fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        let (work, ended) = (Arc::new(Mutex::new(Some(work))), Arc::new(OnceLock::new()));
        let mut threads = lock(&self.0);
        threads.retain(|ended| ended.get().is_none());
        threads.push(ended.clone());
        drop(threads);
        let run = move || {
            lock(&work).take().into_iter().for_each(|work| work());
            let _ = ended.set(());
        };
        if (Builder::new()
            .name("opencl-rt transfer".into())
            .spawn(run.clone()))
        .is_err()
        {
            run();
        }
    }

    /// Waits until the threads so far have ended their work, and have dropped all that it held.
    pub(crate) fn join(&self) {
        let threads = lock(&self.0).clone();
        for ended in threads {
            ended.wait();
        }
    }
}
