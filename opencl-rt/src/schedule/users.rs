//! The queues that last used one segment of an allocation.

use std::sync::Arc;

use smallvec::SmallVec;

/// With this many reading queues, the next one takes over as a writer would. The limit bounds the
/// record of a constant table which many short-lived queues read.
pub(super) const MAX_READERS: usize = 16;

/// An event, and a number that is higher for later events of the same allocation.
#[derive(Clone)]
pub(super) struct Numbered<E> {
    pub(super) number: u64,
    pub(super) event: E,
}

/// One queue's commands on the segment. `Q` is an `Arc`, so a clone asks nothing of the queue.
#[derive(Clone)]
pub(super) struct User<Q, E> {
    pub(super) queue: Q,
    /// An event that follows them all. Without one, another queue has to wait for everything that
    /// this one holds by then.
    pub(super) done: Option<Numbered<E>>,
}

#[derive(Clone)]
pub(super) struct Users<Q, E> {
    pub(super) writer: Option<User<Q, E>>,
    /// The queues that have read since the write. Each is already ordered after the writer.
    readers: SmallVec<[User<Q, E>; 1]>,
}

impl<Q, E> User<Arc<Q>, E> {
    pub(super) fn is(&self, queue: &Arc<Q>) -> bool {
        Arc::ptr_eq(&self.queue, queue)
    }

    /// Whether this entry covers whatever `queue` enqueues next.
    fn is_open_for(&self, queue: &Arc<Q>) -> bool {
        self.is(queue) && self.done.is_none()
    }
}

impl<Q, E> Users<Arc<Q>, E> {
    pub(super) fn written_by(writer: User<Arc<Q>, E>) -> Self {
        Self {
            writer: Some(writer),
            readers: SmallVec::new(),
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &User<Arc<Q>, E>> {
        self.writer.iter().chain(&self.readers)
    }

    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut User<Arc<Q>, E>> {
        self.writer.iter_mut().chain(&mut self.readers)
    }

    pub(super) fn into_queues(self) -> impl Iterator<Item = Arc<Q>> {
        let users = self.writer.into_iter().chain(self.readers);
        users.map(|user| user.queue)
    }

    /// Whether a command of `queue` without an event waits for nobody, and changes nothing here.
    pub(super) fn is_repeat(&self, queue: &Arc<Q>, writes: bool) -> bool {
        let is_open = |user: &User<Arc<Q>, E>| user.is_open_for(queue);
        match writes {
            true => self.readers.is_empty() && self.writer.as_ref().is_some_and(is_open),
            false => self.all().any(is_open),
        }
    }

    /// The other queues that a command of `queue` must wait for.
    pub(super) fn conflicting(
        &mut self,
        queue: &Arc<Q>,
        writes: bool,
    ) -> impl Iterator<Item = &mut User<Arc<Q>, E>> {
        let is_new = !self.all().any(|user| user.is(queue));
        let takes_over = writes || is_new && self.readers.len() >= MAX_READERS;
        let writer = self.writer.as_mut().filter(|_| is_new || takes_over);
        let readers = self.readers.iter_mut().filter(move |_| takes_over);
        let users = writer.into_iter().chain(readers);
        users.filter(|user| !user.is(queue))
    }

    /// Records a read. Returns the users that it replaces, if there were too many readers.
    pub(super) fn add_reader(&mut self, reader: User<Arc<Q>, E>) -> Option<Self> {
        let open_writer = (self.writer.as_mut()).filter(|user| user.is_open_for(&reader.queue));
        let earlier = self.readers.iter_mut().find(|user| user.is(&reader.queue));
        if let Some(user) = open_writer.or(earlier) {
            user.done = reader.done;
        } else if self.readers.len() < MAX_READERS || self.all().any(|user| user.is(&reader.queue))
        {
            self.readers.push(reader);
        } else {
            return Some(std::mem::replace(self, Self::written_by(reader)));
        }
        None
    }
}

// Deriving this would ask `Q` to have a default too.
impl<Q, E> Default for Users<Q, E> {
    fn default() -> Self {
        Self {
            writer: None,
            readers: SmallVec::new(),
        }
    }
}
