//! What a command does to one object.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use crate::alloc::{MemObject, Region, Storage, SubBuffer, Usage};
use crate::error::{Error, Result};
use crate::schedule::{Borrower, Use, WHOLE, Worker};

#[derive(Clone)]
pub(crate) struct Access<'a> {
    pub(crate) storage: &'a Storage,
    /// The sub-buffer that the command goes through, if any.
    pub(super) sub_buffer: Option<&'a SubBuffer>,
    /// The bytes of the allocation that it touches. Never empty.
    pub(crate) bytes: Range<usize>,
    pub(crate) writes: bool,
    /// True for the map, unmap and OpenGL acquire or release commands themselves, which skip the
    /// `InUse` check.
    pub(crate) is_borrower: bool,
    /// For a transfer that will be staged in the background: the worker of its queue's earlier ones.
    /// It waits for those on its own thread, so the call need not.
    pub(crate) follows: Option<Worker>,
    /// Set from when a read has been ordered as a write until it is recorded as one.
    pub(super) takes_over: Cell<bool>,
}

impl<'a> Access<'a> {
    #[inline]
    pub(crate) fn to_region(region: Region<'a>, writes: bool) -> Self {
        Self {
            storage: region.storage,
            sub_buffer: region.sub_buffer,
            bytes: region.bytes(),
            writes,
            is_borrower: false,
            follows: None,
            takes_over: Cell::new(false),
        }
    }

    #[inline]
    pub(crate) fn to_object(object: &'a MemObject, writes: bool) -> Self {
        Self {
            storage: &object.storage,
            sub_buffer: object.sub_buffer.as_ref(),
            bytes: object.range(),
            writes,
            is_borrower: false,
            follows: None,
            takes_over: Cell::new(false),
        }
    }

    /// The same access, by the one who has borrowed the bytes.
    pub(crate) fn by_borrower(self) -> Self {
        Self {
            is_borrower: true,
            ..self
        }
    }

    /// The access as the scheduler sees it. Unless `tells_parts_apart`, a sub-buffer counts as its
    /// whole allocation, which is slower with several queues, but costs nothing with one.
    #[inline]
    pub(super) fn to_use(&self, tells_parts_apart: impl FnOnce() -> bool) -> Use {
        let part = self.sub_buffer.filter(|_| tells_parts_apart());
        Use {
            object: part.map_or(WHOLE, |part| part.range.clone()),
            writes: self.writes,
        }
    }

    pub(super) fn allocation(&self) -> *const Storage {
        ptr::from_ref(self.storage)
    }

    /// Fails with [`Error::InUse`] if a map or OpenGL has borrowed the bytes.
    pub(crate) fn check_not_borrowed(&self, call: &'static str, usage: &Usage) -> Result<()> {
        let storage = self.storage;
        let reason = match usage.conflicting_borrow(&self.bytes, self.writes) {
            None => return Ok(()),
            Some((Borrower::OpenGl, _)) => {
                format!("{storage} belongs to OpenGL until `Queue::acquire_gl`")
            }
            Some((_, bytes)) => {
                format!("bytes {bytes:?} of {storage} are mapped until their guard is dropped")
            }
        };
        Err(Error::InUse { call, reason })
    }
}
