//! A driver's queue with what the runtime knows of its progress.
//!
//! Memory and the pool refer to a timeline and not to a `Queue`, so that nothing which a context
//! owns refers back to the context.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::context::{Driver, Shared};
use crate::error::During;
use crate::event::{self, Gate};
use crate::sys::api;
use crate::{Error, Result, lock};

/// The host waits rather than run more than two windows of commands ahead of the device. Without
/// that, a loop of launches grows the driver's memory without bound.
const WINDOW: usize = 2048;

/// Released memory stays allocated until its commands have run, so this much counts as a command.
const BYTES_PER_COMMAND: usize = 128 << 10;

pub(crate) struct Timeline {
    pub(crate) raw: api::CommandQueue,
    /// Whether a flush runs the commands, and so blocks behind a user event.
    flush_blocks: bool,
    follows_on_host: bool,
    /// Whether there are gates or a failure. Lets ordinary commands skip the lock.
    watchful: AtomicBool,
    /// Commands since the checkpoint. Threads may lose each other's counts, which does no harm.
    backlog: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What later commands depend on, and is not yet known to have succeeded.
    gates: Vec<Arc<Gate>>,
    failure: Option<String>,
    checkpoint: Option<api::Event>,
    /// Host memory of dropped transfers, each with the command that still uses it.
    parked: Vec<(api::Event, Box<dyn Send>)>,
}

impl Timeline {
    pub(crate) fn new(raw: api::CommandQueue, context: &Shared) -> Self {
        Self {
            raw,
            flush_blocks: context.driver == Driver::Oclgrind,
            follows_on_host: context.follows_on_host,
            watchful: AtomicBool::new(false),
            backlog: AtomicUsize::new(0),
            state: Mutex::default(),
        }
    }

    #[inline]
    pub(crate) fn is_watchful(&self) -> bool {
        self.watchful.load(Ordering::Acquire)
    }

    /// Fails if anything on this timeline is known to have failed. Never blocks.
    #[inline]
    pub(crate) fn check(&self, call: &'static str) -> Result<()> {
        if self.is_watchful() {
            self.review(call)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn review(&self, call: &'static str) -> Result<()> {
        let gates = self.gates();
        let decided = Vec::from_iter(gates.iter().filter_map(|gate| Some((gate, gate.poll()?))));
        let mut state = lock(&self.state);
        for (gate, verdict) in decided {
            match verdict {
                Ok(()) => state.gates.retain(|own| !Arc::ptr_eq(own, gate)),
                // The gate stays, for an event or a queue that is about to inherit it.
                Err(reason) => _ = state.failure.get_or_insert(reason),
            }
        }
        if let Some(reason) = &state.failure {
            return Err(Error::CommandFailed {
                call,
                reason: format!("the queue failed: {reason}"),
            });
        }
        self.watchful
            .store(!state.gates.is_empty(), Ordering::Release);
        Ok(())
    }

    pub(crate) fn fail(&self, reason: String) {
        let mut state = lock(&self.state);
        state.failure.get_or_insert(reason);
        self.watchful.store(true, Ordering::Release);
    }

    pub(crate) fn gates(&self) -> Vec<Arc<Gate>> {
        if self.is_watchful() {
            lock(&self.state).gates.clone()
        } else {
            Vec::new()
        }
    }

    pub(crate) fn add_gates(&self, gates: &[Arc<Gate>]) {
        for gate in gates {
            let mut state = lock(&self.state);
            if !state.gates.iter().any(|own| Arc::ptr_eq(own, gate)) {
                state.gates.push(gate.clone());
                self.watchful.store(true, Ordering::Release);
            }
        }
    }

    /// Whether commands wait for a user event, which may be set only after the current call.
    pub(crate) fn is_held(&self) -> bool {
        self.gates().iter().any(|gate| gate.holds())
    }

    /// Waits until every gate is decided. `check` tells how.
    pub(crate) fn pass_gates(&self) {
        for gate in self.gates() {
            let _ = gate.wait();
        }
    }

    pub(crate) fn flush(&self) -> api::Result<()> {
        // Such a driver also runs other queues' commands when they are needed, so nothing is lost.
        if self.flush_blocks && self.is_held() {
            return Ok(());
        }
        api::flush(&self.raw)
    }

    /// Waits until no command is running, whether or not all succeeded.
    pub(crate) fn finish(&self, call: &'static str) -> Result<()> {
        self.pass_gates();
        api::finish(&self.raw).during(call, &"a queue")?;
        self.release_parked();
        Ok(())
    }

    /// Finishes for a drop, which cannot report an error. A lack of memory may pass, so it tries twice.
    pub(crate) fn drain(&self) -> bool {
        (0..2).any(|_| self.finish("drop").is_ok())
    }

    pub(crate) fn marker(&self) -> api::Result<api::Event> {
        event::made_by(&self.raw, |event| {
            api::enqueue_marker_with_wait_list(&self.raw, &[], event)
        })
    }

    pub(crate) fn barrier(&self, event: &api::Event) -> api::Result<()> {
        api::enqueue_barrier_with_wait_list(&self.raw, std::slice::from_ref(event), None)
    }

    /// Makes later commands wait for `event` of `source`, which depends on `gates`.
    pub(crate) fn follow(
        &self,
        call: &'static str,
        source: &Self,
        event: &api::Event,
        gates: &[Arc<Gate>],
    ) -> Result<()> {
        source.flush().during(call, &"another queue")?;
        self.add_gates(gates);
        if self.follows_on_host && !self.is_held() {
            return source.wait(call, event);
        }
        self.barrier(event).during(call, &"another queue's command")
    }

    /// Counts one command, and waits for the previous window at the end of each.
    #[inline]
    pub(crate) fn pace(&self, call: &'static str) -> Result<()> {
        if self.try_pace() {
            return Ok(());
        }
        self.backlog.store(0, Ordering::Relaxed);
        self.end_window(call)
    }

    /// Counts one command, unless the window is at its end.
    #[inline]
    pub(crate) fn try_pace(&self) -> bool {
        let backlog = self.backlog.load(Ordering::Relaxed);
        if backlog < WINDOW {
            self.backlog.store(backlog + 1, Ordering::Relaxed);
        }
        backlog < WINDOW
    }

    #[cold]
    fn end_window(&self, call: &'static str) -> Result<()> {
        if self.is_held() {
            return Ok(());
        }
        let marker = self.marker().during(call, &"a queue")?;
        let previous = lock(&self.state).checkpoint.replace(marker);
        self.flush().during(call, &"a queue")?;
        previous.map_or(Ok(()), |event| self.wait(call, &event))
    }

    /// Waits for one of this timeline's commands, and remembers if it failed.
    pub(crate) fn wait(&self, call: &'static str, event: &api::Event) -> Result<()> {
        event::settle(call, event).inspect_err(|error| {
            if let Error::CommandFailed { reason, .. } = error {
                self.fail(reason.clone());
            }
        })
    }

    /// Counts memory that went back to the driver while commands here may still use it.
    pub(crate) fn charge(&self, bytes: usize) {
        let backlog = self.backlog.load(Ordering::Relaxed).min(WINDOW);
        self.backlog
            .store(backlog + bytes / BYTES_PER_COMMAND, Ordering::Relaxed);
    }

    /// Keeps `memory` until `event` has ended.
    pub(crate) fn park(&self, event: api::Event, memory: Box<dyn Send>, bytes: usize) {
        self.charge(bytes);
        lock(&self.state).parked.push((event, memory));
        self.release_parked();
    }

    fn release_parked(&self) {
        let mut parked = mem::take(&mut lock(&self.state).parked);
        parked.drain(
            ..parked
                .iter()
                .take_while(|(event, _)| event::has_ended(event))
                .count(),
        );
        if !parked.is_empty() {
            let mut state = lock(&self.state);
            parked.append(&mut state.parked);
            state.parked = parked;
        }
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let held = self.is_held();
        // Drivers crash when the process exits under their running commands.
        if !held && self.drain() {
            return;
        }
        if held && self.flush_blocks {
            // A release flushes.
            mem::forget(self.raw.clone());
        }
        // A command may still use this memory.
        mem::forget(mem::take(&mut lock(&self.state).parked));
    }
}
