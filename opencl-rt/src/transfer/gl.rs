//! Handing a shared object from OpenGL to OpenCL, and back.

use super::Transfers;
use crate::alloc::{MemObject, Storage};
use crate::command::Command;
use crate::error::{Error, Result};
use crate::schedule::Borrower;
use crate::submit::Access;
use crate::util::lock;

/// Notes that OpenGL has a newly shared object, so that commands on it are refused.
pub(crate) fn lend_to_gl(storage: &Storage) {
    lock(&storage.usage).begin_borrow(Borrower::OpenGl, &(0..storage.bytes));
}

impl Transfers<'_> {
    /// `object` is a whole allocation.
    pub(crate) fn acquire_gl(self, object: &MemObject) -> Result<()> {
        let (storage, all) = (&object.storage, object.range());
        let swap_borrower = |from, to: Option<Borrower>| {
            let mut usage = lock(&storage.usage);
            let is_lent = usage.conflicting_borrow(&all, true) == Some((from, all.clone()));
            if is_lent {
                usage.end_borrow(from, &all);
                to.inspect(|&to| usage.begin_borrow(to, &all));
            }
            is_lent
        };
        // Until the command is enqueued, a borrow keeps other commands and a second acquire away.
        let mem = object
            .mem()
            .filter(|_| swap_borrower(Borrower::OpenGl, Some(Borrower::WriteMap)));
        let Some(mem) = mem else {
            let reason = format!("{storage} is acquired already, or not shared");
            return Err(Error::invalid(self.call, reason));
        };
        let accesses = &mut [Access::to_object(object, true).by_borrower()];
        // SAFETY: whoever shared the object promised that OpenGL has finished with it by now.
        let result = unsafe { self.submit(accesses, Command::AcquireGl(mem)) };
        swap_borrower(
            Borrower::WriteMap,
            result.is_err().then_some(Borrower::OpenGl),
        );
        result
    }

    /// Hands an acquired object back, and waits until OpenGL may use it.
    pub(crate) fn release_gl(self, object: &MemObject) -> Result<()> {
        let access = Access::to_object(object, true).by_borrower();
        let mem = object.mem().expect("it has been acquired");
        {
            let mut usage = lock(&object.storage.usage);
            access.check_not_borrowed(self.call, &usage)?;
            usage.begin_borrow(Borrower::OpenGl, &access.bytes);
        }
        let command = Command::ReleaseGl(mem);
        // SAFETY: the object is acquired and not mapped, and the borrow refuses later commands.
        self.wait(&unsafe { self.submit_with_event(access, command)? })
    }
}
