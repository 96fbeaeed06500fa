//! The record of who uses a piece of memory, and the one way to enqueue a command that uses it.

use std::fmt;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, MutexGuard};

use super::{Queue, Timeline};
use crate::error::During;
use crate::memory::Storage;
use crate::sys::api;
use crate::{Error, Result, event, give_up, lock, overlap};

/// Beyond this many reading queues, the next reader takes over as a writer would. That bounds the
/// record of a constant table that short-lived queues read.
const MAX_READERS: usize = 16;

/// The last parameter of an enqueue.
pub(crate) type EventSlot<'a> = Option<&'a mut Option<api::Event>>;

/// What a command does to one piece of memory.
#[derive(Clone)]
pub(crate) struct Access<'a> {
    pub(crate) storage: &'a Storage,
    pub(crate) bytes: Range<usize>,
    pub(crate) writes: bool,
    /// Set for the commands that begin and end a hold, which the hold must not refuse.
    pub(crate) by_holder: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// The command is enqueued without an event.
    Detached,
    /// The command is enqueued with an event.
    Tracked,
    /// The enqueue blocks until the command is done.
    Blocking,
}

/// Who keeps commands away from a range.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder {
    ReadMap,
    WriteMap,
    Gl,
}

/// A queue's commands on one piece of memory.
struct User {
    timeline: Arc<Timeline>,
    /// The last of them, if it has an event. Waiting for that, not for a new marker, lets the
    /// queue's unrelated later commands overlap.
    last: Option<api::Event>,
}

/// The record of one allocation, shared by its sub-buffers.
#[derive(Default)]
pub(crate) struct Usage {
    writer: Option<User>,
    /// Other queues that have read since; each is already ordered after the write.
    readers: Vec<User>,
    holds: Vec<(Holder, Range<usize>)>,
    /// The driver's live mappings, by exposed address, so that a forgotten guard's can be ended.
    pub(crate) mapped: Vec<(Arc<Timeline>, usize)>,
}

impl Usage {
    pub(crate) fn timelines(&self) -> impl Iterator<Item = &Arc<Timeline>> {
        self.writer
            .iter()
            .chain(&self.readers)
            .map(|user| &user.timeline)
    }

    /// The only queue that can have commands on this memory, if there is just one and no hold.
    pub(crate) fn sole_timeline(&self) -> Option<&Arc<Timeline>> {
        self.timelines()
            .next()
            .filter(|_| self.timelines().count() == 1 && self.holds.is_empty())
    }

    /// Refuses an access that a hold forbids. Otherwise tells whether a read map overlaps it.
    pub(crate) fn admit(&self, call: &'static str, access: &Access<'_>) -> Result<bool> {
        let mut shared = false;
        for (holder, held) in &self.holds {
            if !overlap(held, &access.bytes) {
                continue;
            }
            let storage = access.storage;
            let reason = match holder {
                Holder::ReadMap if !access.writes => {
                    shared = true;
                    continue;
                }
                Holder::Gl => format!("{storage} belongs to OpenGL until `Queue::acquire_gl`"),
                _ => format!("bytes {held:?} of {storage} are mapped until their guard is dropped"),
            };
            return Err(Error::InUse { call, reason });
        }
        Ok(shared)
    }

    pub(crate) fn hold(&mut self, holder: Holder, bytes: Range<usize>) {
        self.holds.push((holder, bytes));
    }

    pub(crate) fn is_held_by(&self, holder: Holder) -> bool {
        self.holds.iter().any(|(own, _)| *own == holder)
    }

    pub(crate) fn release(&mut self, holder: Holder, bytes: &Range<usize>) {
        if let Some(index) = self
            .holds
            .iter()
            .position(|own| (own.0, &own.1) == (holder, bytes))
        {
            self.holds.swap_remove(index);
        }
    }

    /// Whether the next command of `timeline` is in order as it is. Its last one is then forgotten.
    #[inline]
    fn renew(&mut self, timeline: &Arc<Timeline>, writes: bool) -> bool {
        match &self.writer {
            Some(user)
                if Arc::ptr_eq(&user.timeline, timeline)
                    && self.readers.is_empty()
                    && user.last.is_none() =>
            {
                true
            }
            _ => self.renew_shared(timeline, writes),
        }
    }

    #[cold]
    fn renew_shared(&mut self, timeline: &Arc<Timeline>, writes: bool) -> bool {
        let conflicts = writes && !self.readers.is_empty();
        let user = self.user(timeline).filter(|_| !conflicts);
        user.map(|user| user.last = None).is_some()
    }

    fn user(&mut self, timeline: &Arc<Timeline>) -> Option<&mut User> {
        let mut users = self.writer.iter_mut().chain(&mut self.readers);
        users.find(|user| Arc::ptr_eq(&user.timeline, timeline))
    }

    /// Orders the next command of `timeline` after the commands that it conflicts with.
    #[inline]
    fn claim(&mut self, call: &'static str, timeline: &Arc<Timeline>, writes: bool) -> Result<()> {
        if self.renew(timeline, writes) {
            return Ok(());
        }
        self.take_over(call, timeline, writes)
    }

    fn take_over(
        &mut self,
        call: &'static str,
        timeline: &Arc<Timeline>,
        writes: bool,
    ) -> Result<()> {
        let exclusive = writes || self.readers.len() >= MAX_READERS;
        let readers = if exclusive { &self.readers[..] } else { &[] };
        for User {
            timeline: source,
            last,
        } in self.writer.iter().chain(readers)
        {
            if Arc::ptr_eq(source, timeline) {
                continue;
            }
            let event = match last {
                Some(event) => event.clone(),
                None => source.marker().during(call, &"another queue")?,
            };
            source.check(call)?;
            timeline.follow(call, source, &event, &source.gates())?;
        }
        let user = User {
            timeline: timeline.clone(),
            last: None,
        };
        if exclusive {
            self.readers.clear();
            self.writer = Some(user);
        } else {
            self.readers.push(user);
        }
        Ok(())
    }
}

/// A command on its way to the driver.
struct Submission<'a, I> {
    queue: &'a Queue,
    call: &'static str,
    accesses: I,
    mode: Mode,
    enqueue: &'a mut dyn FnMut(EventSlot<'_>) -> Result<()>,
    event: Option<api::Event>,
}

impl<'a, I: Iterator<Item = Access<'a>> + Clone> Submission<'_, I> {
    /// Locks and claims each allocation whose address is above `floor`, lowest first so that
    /// threads cannot deadlock, and enqueues with all of them held. The recursion keeps the guards
    /// on the stack. Returns false if a blocking command must first wait for a user event.
    fn run(&mut self, floor: usize) -> Result<bool> {
        let address = |storage: &Storage| ptr::from_ref(storage).addr();
        let timeline = &self.queue.timeline;
        let storages = self.accesses.clone().map(|access| access.storage);
        let next = storages
            .filter(|own| address(own) > floor)
            .min_by_key(|own| address(own));
        let Some(storage) = next else {
            if self.mode == Mode::Blocking && timeline.is_held() {
                return Ok(false);
            }
            (self.enqueue)((self.mode == Mode::Tracked).then_some(&mut self.event))?;
            return Ok(true);
        };
        self.queue
            .context
            .owns(self.call, storage, storage.context.as_raw())?;
        let mut usage = lock(&storage.usage);
        let mut writes = false;
        for access in self
            .accesses
            .clone()
            .filter(|access| ptr::eq(access.storage, storage))
        {
            if !usage.holds.is_empty() && !access.by_holder {
                usage.admit(self.call, &access)?;
            }
            writes |= access.writes;
        }
        usage.claim(self.call, timeline, writes)?;
        let done = self.run(address(storage))?;
        if let Some(event) = &self.event
            && let Some(user) = usage.user(timeline)
        {
            user.last = Some(event.clone());
        }
        Ok(done)
    }
}

impl Queue {
    /// Locks and claims memory that this queue has used, and so is of its context, unless a hold,
    /// another queue or another thread is in the way. Trying cannot deadlock, so it needs no order.
    #[inline(always)]
    pub(crate) fn try_keep<'a>(
        &self,
        storage: &'a Storage,
        writes: bool,
    ) -> Option<MutexGuard<'a, Usage>> {
        let Ok(mut usage) = storage.usage.try_lock() else {
            return give_up();
        };
        if usage.holds.is_empty() && usage.renew(&self.timeline, writes) {
            return Some(usage);
        }
        give_up()
    }

    /// Runs `enqueue` once the command is checked, and ordered after those that it conflicts with.
    /// Returns the event of a tracked command.
    pub(crate) fn submit<'a>(
        &self,
        call: &'static str,
        mode: Mode,
        accesses: impl Iterator<Item = Access<'a>> + Clone,
        enqueue: &mut dyn FnMut(EventSlot<'_>) -> Result<()>,
    ) -> Result<Option<api::Event>> {
        self.timeline.check(call)?;
        if mode != Mode::Blocking {
            self.timeline.pace(call)?;
        }
        let mut submission = Submission {
            queue: self,
            call,
            accesses,
            mode,
            enqueue,
            event: None,
        };
        while !submission.run(0)? {
            // No lock is held here, so the thread that will set the event can still enqueue.
            self.timeline.pass_gates();
            self.timeline.check(call)?;
        }
        if mode == Mode::Blocking {
            self.timeline.check(call)?;
        }
        Ok(submission.event)
    }

    /// [`Self::submit`] for one driver call on `object`.
    pub(crate) fn command(
        &self,
        call: &'static str,
        mode: Mode,
        accesses: &[Access<'_>],
        enqueue: &mut dyn FnMut(&api::CommandQueue, EventSlot<'_>) -> api::Result<()>,
    ) -> Result<Option<api::Event>> {
        let object: &dyn fmt::Display = accesses.last().map_or(&"a queue", |last| last.storage);
        self.submit(call, mode, accesses.iter().cloned(), &mut |event| {
            enqueue(&self.timeline.raw, event).during(call, object)
        })
    }

    /// Enqueues a command that uses borrowed host memory, and returns only when it has ended.
    pub(crate) fn command_and_wait(
        &self,
        call: &'static str,
        access: Access<'_>,
        enqueue: &mut dyn FnMut(&api::CommandQueue, EventSlot<'_>) -> api::Result<()>,
    ) -> Result<()> {
        let storage = access.storage;
        self.submit(call, Mode::Blocking, [access].into_iter(), &mut |_| {
            let event = event::made_by(&self.timeline.raw, |event| {
                enqueue(&self.timeline.raw, event)
            });
            self.timeline.wait(call, &event.during(call, storage)?)
        })?;
        Ok(())
    }
}
