//! Guards the build or compile of a linked program.
//!
//! The specification allows neither, but drivers accept a build, and some crash over its binaries.
//! No query tells a linked program from one that came as a binary, so we remember their addresses.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl_rt_core::marshal::require;

use crate::api::{BuildStatus, Error, Program, Result};
use crate::guards::probe::builds::{binary_types, build_statuses, has_source, program_in_callback};
use crate::guards::probe::support::has_fault;
use crate::guards::quirks::faults::Fault;
use crate::{CL_INVALID_OPERATION, CL_PROGRAM_BINARY_TYPE_EXECUTABLE, cl_program};

#[derive(Default)]
struct Linked {
    binary_queried: bool,
}

/// A B-tree would be twice the code to compile.
type ByAddress = HashMap<usize, Linked, BuildHasherDefault<DefaultHasher>>;

/// An address stays after its program is freed, until another program without source gets it.
fn linked() -> MutexGuard<'static, ByAddress> {
    static LINKED: Mutex<ByAddress> = Mutex::new(HashMap::with_hasher(BuildHasherDefault::new()));
    LINKED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn mark_linked(program: &Program, has_callback: bool) -> Result<()> {
    let mut linked = linked();
    let entry = linked.entry(program.as_raw().addr()).or_default();
    // A callback starts the entry afresh itself, and may have asked for the binary since.
    entry.binary_queried &= has_callback;
    Ok(())
}

pub(crate) fn mark_binary_queried(program: &Program) {
    if let Some(entry) = linked().get_mut(&program.as_raw().addr()) {
        entry.binary_queried = true;
    }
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
    linked().insert(raw.addr(), Linked::default());
    // SAFETY: the caller's promise is the same.
    unsafe { program_in_callback(raw) }
}

fn is_linked(program: &Program) -> Result<bool> {
    if !linked().contains_key(&program.as_raw().addr()) || has_source(program)? {
        return Ok(false);
    }
    // A program that the raw form made may have the address of a freed one, but is not built yet.
    let statuses = build_statuses(program, &[])?;
    Ok(statuses.iter().any(|status| *status != BuildStatus::NONE))
}

pub(crate) fn not_linked(program: &Program) -> Result<()> {
    let detail = || "the program came from a link, so it has no source to compile";
    require(!is_linked(program)?, CL_INVALID_OPERATION, detail)
}

/// Whether a link has already made all that a build of this program would. Programs that build such
/// a one get right results from drivers until they ask for its binary, so that is no error. Building
/// a failed link is.
pub(crate) fn built_by_link(program: &Program) -> Result<bool> {
    if !is_linked(program)? {
        return Ok(false);
    }
    if build_statuses(program, &[])?.contains(&BuildStatus::ERROR) {
        let detail = "the program came from a link, and that link or a later build failed";
        return Err(Error::new(CL_INVALID_OPERATION, detail));
    }
    if binary_types(program, &[])?.contains(&CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
        return Ok(true);
    }
    let queried = linked()
        .get(&program.as_raw().addr())
        .is_some_and(|entry| entry.binary_queried);
    if queried && has_fault(program, Fault::AbortsOnBuildOfQueriedLibrary)? {
        let detail = "PoCL cannot build a library whose binary has been asked for; link it instead";
        return Err(Error::new(CL_INVALID_OPERATION, detail));
    }
    has_fault(program, Fault::CrashesOnBinaryOfBuiltLibrary)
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
