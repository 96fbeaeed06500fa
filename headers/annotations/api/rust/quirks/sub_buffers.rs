//! Refuses a sub-buffer as a kernel's argument, where the kernel would get other memory.

use std::sync::atomic::{AtomicBool, Ordering};

use opencl_rt_core::marshal::require;

use super::faults::Fault;
use crate::api::{Mem, Result};
use crate::guards::probe::query::Object;
use crate::guards::probe::support::has_fault;
use crate::{CL_INVALID_ARG_VALUE, CL_MEM_OFFSET};

const FAULT: Fault = Fault::IgnoresOffsetOfArgument;

/// Whether a sub-buffer has been made on a driver with the fault. Until then, setting an argument
/// asks the driver nothing.
static ANY_IS_AT_RISK: AtomicBool = AtomicBool::new(false);

pub(crate) fn note_sub_buffer(parent: &Mem) -> Result<()> {
    if has_fault(parent, FAULT)? {
        ANY_IS_AT_RISK.store(true, Ordering::Relaxed);
    }
    Ok(())
}

#[inline]
pub(crate) fn keeps_offset(argument: Option<&Mem>) -> Result<()> {
    match argument {
        Some(memory) if ANY_IS_AT_RISK.load(Ordering::Relaxed) => refuse_offset(memory),
        _ => Ok(()),
    }
}

#[cold]
fn refuse_offset(memory: &Mem) -> Result<()> {
    // SAFETY: the query returns a size.
    if unsafe { memory.ask::<usize>(CL_MEM_OFFSET) }? == 0 {
        return Ok(());
    }
    let detail = "this driver gives a kernel the start of a sub-buffer's parent; pass the parent and an offset";
    require(!has_fault(memory, FAULT)?, CL_INVALID_ARG_VALUE, || detail)
}
