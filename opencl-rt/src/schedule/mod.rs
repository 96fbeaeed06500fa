//! Who last used an allocation, and what a new command on it must wait for.
//!
//! The record is plain state that calls no driver, so it is generic over the queue `Q` and the
//! event `E`. The module `submit` turns its answers into barriers.
//!
//! OpenCL lets two commands run at once only if both read, or if the objects that they go through
//! do not overlap. So order goes by objects, a whole buffer or a sub-buffer, and not by the bytes
//! that a command touches.

mod borrows;
mod range_map;
#[cfg(test)]
mod tests;
mod users;

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use borrows::Borrower;
use borrows::Borrows;
use range_map::RangeMap;
use users::{Numbered, User, Users};

use crate::error::Result;
use crate::util::overlap;

/// The range of the object that is the allocation itself.
pub(crate) const WHOLE: Range<usize> = 0..usize::MAX;

/// The most segments that a read leaves as they are.
const MAX_SEGMENTS_READ: usize = 64;

/// What a command does, as far as order goes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Use {
    /// The bytes of the sub-buffer that it goes through, or [`WHOLE`]. Never empty.
    pub(crate) object: Range<usize>,
    pub(crate) writes: bool,
}

impl Use {
    /// Conflicts with every other use.
    pub(crate) const WRITE_ALL: Self = Self {
        object: WHOLE,
        writes: true,
    };

    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && overlap(&self.object, &other.object)
    }
}

/// Who does work on the host, which no event stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Worker {
    /// A thread in a blocking or staged transfer.
    Caller,
    /// A closure of `Queue::lend`.
    Loan,
    /// A thread that stages a transfer for the queue at this address.
    Background(usize),
}

impl Worker {
    pub(crate) fn background<Q>(queue: &Arc<Q>) -> Self {
        Self::Background(Arc::as_ptr(queue).addr())
    }
}

/// Enqueues a marker on a queue, and returns its event.
pub(crate) type MakeMarker<'a, Q, E> = &'a mut dyn FnMut(&Q) -> Result<E>;

/// The record of one allocation, which its sub-buffers share.
pub(crate) struct Usage<Q, E> {
    /// For reading and for writing the whole: the address of a queue for which [`Self::is_repeat`]
    /// was true, with no change since. A launch then need not look at the fields below.
    known_repeat: [usize; 2],
    /// See [`Self::require_full_path`].
    requires_full_path: bool,
    users: RangeMap<Users<Arc<Q>, E>>,
    borrows: Borrows,
    /// Work that host threads are doing now.
    host_work: SmallVec<[(Worker, Use); 1]>,
    events_numbered: u64,
}

impl<Q, E: Clone> Usage<Q, E> {
    pub(crate) fn new() -> Self {
        Self {
            known_repeat: [0; 2],
            requires_full_path: false,
            users: RangeMap::default(),
            borrows: Borrows::default(),
            host_work: SmallVec::new(),
            events_numbered: 0,
        }
    }

    /// Returns true if `queue` can enqueue this command, without an event, and skip the scheduler:
    /// it has nothing to wait for, and the record already covers it.
    #[inline(always)]
    pub(crate) fn is_repeat(&mut self, queue: &Arc<Q>, command: &Use) -> bool {
        let known = self.known_repeat[usize::from(command.writes)] == Arc::as_ptr(queue).addr();
        known && command.object == WHOLE || self.look_for_repeat(queue, command)
    }

    #[cold]
    fn look_for_repeat(&mut self, queue: &Arc<Q>, command: &Use) -> bool {
        let is_repeat = !self.requires_full_path
            && self.borrows.is_empty()
            && !self.must_wait_for_host(command)
            && (self.users.exactly(&command.object))
                .is_some_and(|users| users.is_repeat(queue, command.writes));
        if is_repeat && command.object == WHOLE {
            self.known_repeat[usize::from(command.writes)] = Arc::as_ptr(queue).addr();
        }
        is_repeat
    }

    /// From now on no command is a repeat, and no transfer becomes host work. So each is ordered
    /// and enqueued under the lock of this record.
    pub(crate) fn require_full_path(&mut self) {
        (self.known_repeat, self.requires_full_path) = ([0; 2], true);
    }

    pub(crate) fn requires_full_path(&self) -> bool {
        self.requires_full_path
    }

    /// Whether a read of `object` should be ordered and recorded as a write, which joins its segments.
    /// Reads that take turns on the whole and on new parts would otherwise cost more each time.
    pub(crate) fn is_fragmented(&self, object: &Range<usize>) -> bool {
        !self.users.is_whole()
            && self
                .users
                .overlapping(object)
                .nth(MAX_SEGMENTS_READ)
                .is_some()
    }

    /// The events that a command of `queue` must wait for, at most one per other queue. Where a
    /// queue's last command has no event, a marker takes its place.
    pub(crate) fn predecessors(
        &mut self,
        queue: &Arc<Q>,
        command: &Use,
        make_marker: MakeMarker<'_, Q, E>,
    ) -> Result<Vec<(Arc<Q>, E)>> {
        self.known_repeat = [0; 2];
        let mut markers = Markers::new(make_marker, &mut self.events_numbered);
        markers.mark_cut_segments(&mut self.users, &command.object)?;
        let mut latest: Vec<(Arc<Q>, Numbered<E>)> = Vec::new();
        for users in self.users.within(&command.object) {
            for user in users.conflicting(queue, command.writes) {
                let done = markers.event_of(user)?;
                match latest.iter_mut().find(|(other, _)| user.is(other)) {
                    Some((_, found)) if found.number < done.number => *found = done,
                    Some(_) => {}
                    None => latest.push((user.queue.clone(), done)),
                }
            }
        }
        let events = latest.into_iter().map(|(queue, done)| (queue, done.event));
        Ok(events.collect())
    }

    /// Records a command that `queue` has enqueued after its predecessors. Adds the queues that
    /// the record no longer needs to `dismissed`, since dropping one can take time.
    pub(crate) fn record(
        &mut self,
        queue: &Arc<Q>,
        command: &Use,
        event: Option<&E>,
        dismissed: &mut Vec<Arc<Q>>,
    ) {
        self.known_repeat = [0; 2];
        self.events_numbered += 1;
        let user = User {
            queue: queue.clone(),
            done: event.map(|event| Numbered {
                number: self.events_numbered,
                event: event.clone(),
            }),
        };
        let mut dismiss = |users: Users<Arc<Q>, E>| {
            dismissed.extend(users.into_queues().filter(|old| !Arc::ptr_eq(old, queue)));
        };
        if command.writes {
            (self.users).replace(&command.object, Users::written_by(user), dismiss);
        } else {
            for users in self.users.within(&command.object) {
                (users.add_reader(user.clone()).into_iter()).for_each(&mut dismiss);
            }
        }
    }

    /// Gives an event to the commands so far on a new sub-buffer's bytes, if they also used bytes
    /// outside it. The sub-buffer's first command then need not wait for what their queues enqueue
    /// meanwhile.
    pub(crate) fn prepare_sub_buffer(
        &mut self,
        object: &Range<usize>,
        make_marker: MakeMarker<'_, Q, E>,
    ) -> Result<()> {
        self.known_repeat = [0; 2];
        let mut markers = Markers::new(make_marker, &mut self.events_numbered);
        // A marker now would come before the commands that host work has yet to enqueue.
        if self.host_work.is_empty() {
            markers.mark_cut_segments(&mut self.users, object)?;
        }
        Ok(())
    }

    /// Each queue that may still have commands on the allocation, once.
    pub(crate) fn queues(&self) -> SmallVec<[&Arc<Q>; 2]> {
        let users = self.users.values().flat_map(Users::all);
        let mut queues: SmallVec<[&Arc<Q>; 2]> = users.map(|user| &user.queue).collect();
        queues.sort_unstable_by_key(|queue| Arc::as_ptr(*queue));
        queues.dedup_by(|a, b| Arc::ptr_eq(*a, *b));
        queues
    }

    /// Who does host work that conflicts with a command.
    pub(crate) fn workers_against(&self, command: &Use) -> impl Iterator<Item = Worker> {
        let conflicting = (self.host_work.iter()).filter(|(_, work)| work.conflicts_with(command));
        conflicting.map(|(worker, _)| *worker)
    }

    /// Whether a command conflicts with host work. Such a command waits for the work to end.
    pub(crate) fn must_wait_for_host(&self, command: &Use) -> bool {
        self.workers_against(command).next().is_some()
    }

    /// Notes work that has been ordered and recorded as a command, and that a host thread now does.
    #[inline]
    pub(crate) fn begin_host_work(&mut self, work: (Worker, Use)) {
        self.known_repeat = [0; 2];
        self.host_work.push(work);
    }

    #[inline]
    pub(crate) fn end_host_work(&mut self, work: &(Worker, Use)) {
        if let Some(index) = self.host_work.iter().position(|begun| begun == work) {
            self.host_work.swap_remove(index);
        }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        !self.borrows.is_empty()
    }

    /// A borrow that forbids reading or writing `bytes`, with the bytes that it covers.
    pub(crate) fn conflicting_borrow(
        &self,
        bytes: &Range<usize>,
        writes: bool,
    ) -> Option<(Borrower, Range<usize>)> {
        self.borrows.conflict(bytes, writes)
    }

    /// Lends `bytes`, which are not empty and have no conflicting borrow.
    pub(crate) fn begin_borrow(&mut self, borrower: Borrower, bytes: &Range<usize>) {
        self.known_repeat = [0; 2];
        self.borrows.begin(borrower, bytes);
    }

    pub(crate) fn end_borrow(&mut self, borrower: Borrower, bytes: &Range<usize>) {
        self.borrows.end(borrower, bytes);
    }
}

/// Makes at most one marker per queue, however many segments need it.
struct Markers<'a, Q, E> {
    make: MakeMarker<'a, Q, E>,
    events_numbered: &'a mut u64,
    made: Vec<(*const Q, Numbered<E>)>,
}

impl<'a, Q, E: Clone> Markers<'a, Q, E> {
    fn new(make: MakeMarker<'a, Q, E>, events_numbered: &'a mut u64) -> Self {
        Self {
            make,
            events_numbered,
            made: Vec::new(),
        }
    }

    /// The event that follows a user's commands. A user without one is given a marker.
    fn event_of(&mut self, user: &mut User<Arc<Q>, E>) -> Result<Numbered<E>> {
        let queue = Arc::as_ptr(&user.queue);
        let made = self.made.iter().find(|marker| marker.0 == queue);
        let done = match user.done.as_ref().or(made.map(|marker| &marker.1)) {
            Some(done) => done.clone(),
            None => {
                *self.events_numbered += 1;
                let marker = Numbered {
                    number: *self.events_numbered,
                    event: (self.make)(&user.queue)?,
                };
                self.made.push((queue, marker.clone()));
                marker
            }
        };
        Ok(user.done.get_or_insert(done).clone())
    }

    /// Gives events to the users of each segment that an end of `object` cuts in two. Whoever takes
    /// the other part must wait for them, and a marker made only then would also follow the
    /// commands on `object`.
    fn mark_cut_segments(
        &mut self,
        segments: &mut RangeMap<Users<Arc<Q>, E>>,
        object: &Range<usize>,
    ) -> Result<()> {
        for end in [object.start, object.end] {
            if !segments.is_boundary(end) {
                for user in segments.value_at(end).all_mut() {
                    self.event_of(user)?;
                }
            }
        }
        Ok(())
    }
}
