//! Refuses kernel names that are too long for a driver.

use opencl_rt_core::marshal::info::Query;

use super::faults::Fault;
use crate::api::{Error, Program, Result};
use crate::guards::probe::builds::program_binaries;
use crate::guards::probe::query::Object;
use crate::guards::probe::support::has_fault;
use crate::{
    CL_INVALID_OPERATION, CL_INVALID_PROGRAM_EXECUTABLE, CL_PROGRAM_BINARIES,
    CL_PROGRAM_KERNEL_NAMES, clGetProgramInfo,
};

/// To make a binary, PoCL writes each kernel to a file of its name, and aborts if that is too long.
pub(crate) fn names_fit_files(program: &Program) -> Result<()> {
    if !has_fault(program, Fault::AbortsOnLongKernelName)? {
        return Ok(());
    }
    // SAFETY: the query returns text.
    match unsafe { program.ask::<String>(CL_PROGRAM_KERNEL_NAMES) } {
        Ok(names) if names.split(';').any(|name| name.len() > 240) => {
            let detail = "PoCL makes no binary with a kernel whose name has more than 240 bytes";
            Err(Error::new(CL_INVALID_OPERATION, detail))
        }
        // A program that is not linked has no kernels yet.
        Err(error) if error.code() != CL_INVALID_PROGRAM_EXECUTABLE => Err(error),
        _ => Ok(()),
    }
}

/// NVIDIA's driver damages the heap when it lists a kernel whose name has more than 255 bytes. Its
/// binaries are PTX text, which shows the names without that.
///
/// # Safety
/// The program must not be built meanwhile.
pub(crate) unsafe fn names_fit_list(program: &Program) -> Result<()> {
    if !has_fault(program, Fault::CorruptsHeapOnLongKernelName)? {
        return Ok(());
    }
    // SAFETY: the program is live, and the caller keeps it still.
    let binaries = unsafe {
        let ask = &mut |name, size, value, found| {
            clGetProgramInfo(program.as_raw(), name, size, value, found)
        };
        program_binaries(Query::new(CL_PROGRAM_BINARIES, ask))
    }?;
    let is_long = |entry: &str| {
        entry
            .trim_start()
            .find(['(', ' ', '\n'])
            .is_none_or(|len| len > 255)
    };
    if binaries.iter().any(|text| {
        String::from_utf8_lossy(text)
            .split(".entry ")
            .skip(1)
            .any(is_long)
    }) {
        let detail = "NVIDIA's driver cannot list a kernel whose name has more than 255 bytes";
        return Err(Error::new(CL_INVALID_OPERATION, detail));
    }
    Ok(())
}
