//! A driver's queue, with what the runtime knows of its progress: whether it has failed, what it
//! depends on, and how far the host has run ahead of it.

mod bad_access;
mod completion;
mod dependency;
pub(crate) mod exit;
mod staged;
mod turns;

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bad_access::Record;
pub use bad_access::{Checked, Proof};
pub(crate) use completion::Completion;
pub(crate) use dependency::{Dependency, set_user_event};
use exit::Work;
use staged::Restrictions;
use turns::Turns;

use crate::command::Command;
use crate::device::Device;
use crate::driver::{Driver, Limits};
use crate::error::{During, Failure, Result};
use crate::sys::api;
use crate::trace::Track;
use crate::util::lock;
use crate::wait;

/// The host waits rather than run more than two windows of commands ahead of the device. Without
/// that, a loop of launches grows the driver's memory without bound.
const WINDOW: usize = 2048;

/// Released memory stays allocated until its commands have run, so this much counts as a command.
const BYTES_PER_COMMAND: usize = 128 << 10;

pub(crate) struct Timeline {
    pub(crate) raw: api::CommandQueue,
    /// Set while this queue has failed, has a dependency that may yet fail, or the process exits.
    /// When clear, commands skip locking `state`.
    needs_check: AtomicBool,
    /// The commands in the current window; 0 if the last thing done here was to wait for them all.
    /// Threads may lose each other's counts, so only speed and memory may depend on it.
    backlog: AtomicUsize,
    /// The observer of this queue's commands, if the context is traced.
    pub(crate) track: Option<Box<Track>>,
    /// Whether the driver's queue has profiling only for the trace.
    pub(crate) hides_times: bool,
    /// The index of the queue's device in the context.
    pub(crate) device: usize,
    pub(crate) driver: Arc<Driver>,
    /// How many commands could not take a short path. `Queue`'s `Debug` form shows it.
    pub(crate) scheduled: AtomicUsize,
    restrictions: Restrictions,
    record: Record,
    state: Mutex<State>,
    turns: Turns,
    waits_in_drop: bool,
}

#[derive(Default)]
struct State {
    /// What later commands wait for, and is not yet known to have succeeded.
    dependencies: Vec<Arc<Dependency>>,
    failure: Option<Failure>,
    /// A marker at the end of the previous window.
    window_end: Option<Completion>,
}

impl Timeline {
    pub(crate) fn new(
        driver: &Arc<Driver>,
        device: usize,
        raw: api::CommandQueue,
        hides_times: bool,
    ) -> Arc<Self> {
        driver.count_queue();
        let this = Arc::new(Self {
            raw,
            needs_check: AtomicBool::new(false),
            backlog: AtomicUsize::new(0),
            track: (driver.tracer.as_ref())
                .map(|tracer| tracer.track(device, &driver.devices[device])),
            hides_times,
            device,
            driver: driver.clone(),
            scheduled: AtomicUsize::new(0),
            restrictions: Restrictions::default(),
            record: Record::default(),
            state: Mutex::default(),
            turns: Turns::default(),
            waits_in_drop: true,
        });
        exit::cover(Work::Queue(Arc::downgrade(&this)));
        this
    }

    pub(crate) fn device(&self) -> &Device {
        &self.driver.devices[self.device]
    }

    #[inline]
    pub(crate) fn limits(&self) -> &Limits {
        &self.driver.limits[self.device]
    }

    /// Enqueues a command as it is. One that uses memory goes through `submit` first.
    ///
    /// # Safety
    ///
    /// As for [`Command::send`].
    #[inline(always)]
    pub(crate) unsafe fn send(&self, command: Command<'_>) -> api::Result<()> {
        self.count(1);
        let blocks = matches!(command, Command::BlockingTransfer(_));
        let may_report = command.may_report();
        let _turn = self.take_turn().filter(|_| !blocks);
        // SAFETY: the caller's promise is the same.
        let sent = unsafe {
            match &self.track {
                None => command.send(&self.raw, None),
                Some(track) => command.send_observed(&self.raw, track).map(drop),
            }
        };
        if may_report {
            self.count_checked_launch();
        }
        sent
    }

    /// # Safety
    ///
    /// As for [`Command::send`].
    pub(crate) unsafe fn send_with_event(&self, command: Command<'_>) -> api::Result<Completion> {
        self.count(1);
        // A checked launch's event depends on a read that follows it. No barrier may come between.
        let record = match command.may_report() {
            true => Some(self.lock_record()),
            false => self.cover_launches().map(|()| None)?,
        };
        let turn = self.take_turn();
        // SAFETY: the caller's promise is the same.
        let event = unsafe {
            match &self.track {
                None => command.send_with_event(&self.raw)?,
                Some(track) => command.send_observed(&self.raw, track)?,
            }
        };
        drop(turn);
        if let Some(record) = record {
            self.count_checked_launch();
            // The launch runs, but nothing could tell whether it has failed.
            let fail = |cause: &api::Error| self.fail(Failure::new(cause.to_string()));
            self.read_record(&record).inspect_err(fail)?;
        }
        Ok(self.completion(event))
    }

    /// Wraps the event of the command that has just been sent.
    pub(crate) fn completion(&self, event: api::Event) -> Completion {
        Completion {
            event,
            start: None,
            dependencies: self.dependencies(),
        }
    }

    pub(crate) fn marker(&self) -> api::Result<Completion> {
        // SAFETY: a marker uses no memory.
        unsafe { self.send_with_event(Command::Marker) }
    }

    fn barrier(&self, event: &api::Event) -> api::Result<()> {
        let _record = self.lock_record();
        // SAFETY: a barrier uses no memory.
        unsafe { self.send(Command::Barrier(event)) }
    }

    pub(crate) fn flush(&self) -> api::Result<()> {
        // Such a flush would block. The driver runs these commands when another queue needs them.
        if self.driver.policy.flush_blocks && self.is_behind_user_event() {
            return Ok(());
        }
        let _turn = self.take_turn();
        api::flush(&self.raw)
    }

    #[inline(always)]
    fn take_turn(&self) -> Option<impl Sized> {
        (self.driver.needs_turns()).then(|| self.turns.take())
    }

    /// Whether a call may both enqueue and wait. Such a call cannot take a turn on a shared queue.
    #[inline]
    pub(crate) fn allows_blocking_calls(&self) -> bool {
        !self.driver.needs_turns() || !self.turns.is_shared()
    }

    /// Flushes in turn, if a wait would otherwise flush out of turn or not at all.
    fn prepare_wait(&self) {
        if self.driver.needs_turns() || self.driver.connection.is_some() {
            let _ = self.flush();
        }
    }

    /// Waits until no command is running, whether or not all succeeded.
    pub(crate) fn finish(&self, call: &'static str) -> Result<()> {
        let _wait = self.driver.trace_wait(call);
        for dependency in self.dependencies() {
            let _ = dependency.wait();
        }
        self.finish_commands().during(call, &"a queue")?;
        self.set_idle();
        self.driver.cleanup.sweep_all();
        Ok(())
    }

    /// Waits only for the commands that the driver has.
    pub(crate) fn finish_commands(&self) -> api::Result<()> {
        self.prepare_wait();
        match &self.driver.connection {
            Some(connection) => {
                // SAFETY: a marker uses no memory. It bypasses the trace, which shows only the caller's.
                let end = unsafe { Command::Marker.send_with_event(&self.raw)? };
                api::flush(&self.raw)?;
                connection.wait(&end)
            }
            None => api::finish(&self.raw),
        }
    }

    /// Finishes for a drop, which cannot report an error. A lack of memory may pass, so it tries
    /// twice.
    pub(crate) fn drain(&self) -> bool {
        (0..2).any(|_| self.finish("drop").is_ok())
    }

    /// Drops a reference without waiting. If it was the last, the context keeps the driver's queue
    /// until its commands have ended.
    pub(crate) fn drop_in_background(self: Arc<Self>) {
        if let Some(mut last) = Arc::into_inner(self)
            && !last.is_behind_user_event()
            && let Ok(end) = last.marker()
            && last.flush().is_ok()
        {
            let awaited = Arc::new(end.event.clone());
            if last.driver.policy.waits_at_exit {
                exit::cover(Work::Event(Arc::downgrade(&awaited)));
            }
            (last.driver.cleanup).drop_after(end.event, Box::new((last.raw.clone(), awaited)));
            last.waits_in_drop = false;
        }
    }
}

/// Failure, and waiting for other queues and events.
impl Timeline {
    #[inline]
    pub(crate) fn needs_check(&self) -> bool {
        self.needs_check.load(Ordering::Acquire)
    }

    /// Fails if anything on this timeline is known to have failed. Never blocks.
    #[inline]
    pub(crate) fn check(&self, call: &'static str) -> Result<()> {
        if self.needs_check() {
            self.poll_dependencies(call)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn poll_dependencies(&self, call: &'static str) -> Result<()> {
        exit::stop_if_exiting();
        let dependencies = self.dependencies();
        let decided = Vec::from_iter((dependencies.iter()).filter_map(|d| Some((d, d.poll()?))));
        let mut state = lock(&self.state);
        for (dependency, outcome) in decided {
            match outcome {
                Ok(()) => (state.dependencies).retain(|listed| !Arc::ptr_eq(listed, dependency)),
                // A failed dependency stays in the list, for an event or a queue that is about to
                // inherit it.
                Err(reason) => _ = state.failure.get_or_insert(reason),
            }
        }
        if let Some(failure) = &state.failure {
            return Err(failure.to_error(call, "the queue failed: "));
        }
        let needs_check = !state.dependencies.is_empty() || exit::has_begun();
        self.needs_check.store(needs_check, Ordering::Release);
        Ok(())
    }

    /// Makes every later check fail.
    pub(crate) fn fail(&self, reason: Failure) {
        let mut state = lock(&self.state);
        state.failure.get_or_insert(reason);
        self.needs_check.store(true, Ordering::Release);
    }

    fn dependencies(&self) -> Vec<Arc<Dependency>> {
        if self.needs_check() {
            lock(&self.state).dependencies.clone()
        } else {
            Vec::new()
        }
    }

    pub(crate) fn depend_on(&self, dependency: &Arc<Dependency>) {
        let mut state = lock(&self.state);
        if !(state.dependencies.iter()).any(|listed| listed.covers(dependency)) {
            state
                .dependencies
                .retain(|listed| !dependency.covers(listed));
            state.dependencies.push(dependency.clone());
            self.needs_check.store(true, Ordering::Release);
        }
    }

    /// Whether commands wait for a user event. The caller may set it only after the current call
    /// has returned, so waiting for this queue could deadlock.
    pub(crate) fn is_behind_user_event(&self) -> bool {
        (self.dependencies().iter()).any(|dependency| dependency.is_unset_user_event())
    }

    /// Makes later commands wait for a command of `source`. Never blocks: it returns false if this
    /// driver needs the host to wait for the command, which has not ended yet.
    pub(crate) fn try_follow(
        &self,
        call: &'static str,
        source: &Self,
        command: &Completion,
    ) -> Result<bool> {
        source.flush().during(call, &"another queue")?;
        self.inherit_restrictions(source);
        (command.dependencies.iter()).for_each(|dependency| self.depend_on(dependency));
        if !self.driver.policy.orders_on_host || self.is_behind_user_event() {
            (self.barrier(&command.event)).during(call, &"another queue's command")?;
        } else if wait::has_ended(&command.event) {
            command.wait(call, Some(source))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Makes later commands wait for an event that none of the runtime's queues made.
    pub(crate) fn follow_foreign(&self, call: &'static str, event: &api::Event) -> Result<()> {
        let known = self.dependencies().into_iter();
        let dependency = match known.rev().find(|listed| listed.event == *event) {
            Some(dependency) => dependency,
            None => Dependency::on_foreign_event(&self.driver, event).during(call, &"an event")?,
        };
        self.depend_on(&dependency);
        self.check(call)?;
        (self.barrier(dependency.barrier_event())).during(call, &"an event")
    }
}

/// The limit on running ahead.
impl Timeline {
    /// What every call does before it enqueues, with no lock held: it fails if the queue has, and
    /// at the end of a window it waits for the window before.
    #[inline]
    pub(crate) fn admit(&self, call: &'static str) -> Result<()> {
        self.check(call)?;
        if self.is_window_full() {
            self.start_window(call)?;
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn is_window_full(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) >= WINDOW
    }

    #[cold]
    fn start_window(&self, call: &'static str) -> Result<()> {
        self.backlog.store(1, Ordering::Relaxed);
        if self.is_behind_user_event() {
            return Ok(());
        }
        let marker = self.marker().during(call, &"a queue")?;
        let previous = lock(&self.state).window_end.replace(marker);
        self.flush().during(call, &"a queue")?;
        previous.map_or(Ok(()), |end| end.wait(call, Some(self)))
    }

    #[inline(always)]
    fn count(&self, commands: usize) {
        let backlog = self.backlog.load(Ordering::Relaxed);
        (self.backlog).store(backlog.saturating_add(commands), Ordering::Relaxed);
    }

    /// Counts memory that has been given up while commands here may still use it.
    pub(crate) fn count_released(&self, bytes: usize) {
        self.count(bytes / BYTES_PER_COMMAND);
    }

    /// Whether the queue is probably empty, so that a new command would start at once.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) == 0
    }

    /// Notes that the caller has just waited for its last command.
    #[inline]
    pub(crate) fn set_idle(&self) {
        self.backlog.store(0, Ordering::Relaxed);
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        if self.is_behind_user_event() {
            if self.driver.policy.flush_blocks {
                // A release flushes, and would block.
                mem::forget(self.raw.clone());
            }
        } else if self.waits_in_drop {
            // Drivers crash when the process exits under their running commands.
            self.drain();
        }
    }
}
