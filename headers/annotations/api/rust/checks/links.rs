//! Keeps a linked program from being built or compiled.
//!
//! The specification allows neither, but drivers report success and then crash on its binaries. No
//! query tells a linked program from one that came as a binary, so we remember their addresses.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::builds::program_in_callback;
use crate::api::{BuildStatus, Error, Program, Result};
use crate::guards::probe::builds::{build_info, build_statuses, has_source};
use crate::{
    CL_INVALID_OPERATION, CL_PROGRAM_BINARY_TYPE, CL_PROGRAM_BINARY_TYPE_EXECUTABLE, cl_program,
    cl_uint,
};

/// An address stays after its program is freed, until another program without source gets it.
fn linked() -> MutexGuard<'static, BTreeSet<usize>> {
    static LINKED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    LINKED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn mark_linked(program: &Program) -> Result<()> {
    linked().insert(program.as_raw().addr());
    Ok(())
}

pub(crate) fn mark_not_linked(program: &Program) -> Result<()> {
    linked().remove(&program.as_raw().addr());
    Ok(())
}

/// Like [`program_in_callback`]. A link's callback can get the program before the call returns it.
///
/// # Safety
/// `raw` must be null or live.
pub(crate) unsafe fn linked_in_callback(raw: &cl_program) -> Option<&Program> {
    linked().insert(raw.addr());
    // SAFETY: the caller's promise is the same.
    unsafe { program_in_callback(raw) }
}

fn is_linked(program: &Program) -> Result<bool> {
    if !linked().contains(&program.as_raw().addr()) || has_source(program)? {
        return Ok(false);
    }
    // A program that the raw form made may have the address of a freed one, but is not built yet.
    let statuses = build_statuses(program, &[])?;
    Ok(statuses.iter().any(|status| *status != BuildStatus::NONE))
}

pub(crate) fn not_linked(program: &Program) -> Result<()> {
    if is_linked(program)? {
        let detail = "the program came from a link, so it has no source to compile";
        return Err(Error::new(CL_INVALID_OPERATION, detail));
    }
    Ok(())
}

/// Whether a link has already made this program an executable. Programs that build such a one get
/// right results from drivers until they ask for its binary, so that is no error. Building any other
/// result of a link is.
pub(crate) fn built_by_link(program: &Program) -> Result<bool> {
    if !is_linked(program)? {
        return Ok(false);
    }
    // SAFETY: the query returns a number.
    let kinds: Vec<cl_uint> = unsafe { build_info(program, &[], CL_PROGRAM_BINARY_TYPE) }?;
    let failed = build_statuses(program, &[])?.contains(&BuildStatus::ERROR);
    if failed || !kinds.contains(&CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
        let detail =
            "the program is a library or a failed link; only a link makes an executable of it";
        return Err(Error::new(CL_INVALID_OPERATION, detail));
    }
    Ok(true)
}

/// Ends a build that has nothing to do, as the driver would.
pub(crate) fn skip_build(
    program: &Program,
    notify: Option<impl FnOnce(Option<&Program>)>,
) -> Result<()> {
    if let Some(notify) = notify {
        let raw = program.as_raw();
        // SAFETY: the program is live.
        let program = unsafe { program_in_callback(&raw) };
        // A panic stops at a callback.
        _ = catch_unwind(AssertUnwindSafe(|| notify(program)));
    }
    Ok(())
}
