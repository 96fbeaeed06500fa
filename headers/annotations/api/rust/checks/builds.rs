//! Keeps a build apart from the calls that read a program, since it frees what the last build made.

use opencl_rt_core::marshal::{claim::Claim, require};

use super::devices::devices_among;
use super::links::mark_binary_queried;
use super::objects::distinct;
use super::options::check_header_name;
use crate::api::{BuildStatus, Device, Error, Program, Result, create_kernel};
use crate::guards::probe::builds::{
    binary_types, build_statuses, has_binary, has_source, program_devices, with_log,
};
use crate::guards::probe::query::Object;
use crate::guards::probe::support::has_fault;
use crate::guards::quirks::faults::Fault;
use crate::guards::quirks::kernel_names::{names_fit_files, names_fit_list};
use crate::{
    CL_INVALID_OPERATION, CL_INVALID_PROGRAM_EXECUTABLE, CL_INVALID_VALUE, CL_PROGRAM_BINARIES,
    CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_KERNEL_NAMES,
    CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_REFERENCE_COUNT, CL_PROGRAM_SOURCE, cl_int, cl_uint,
};

fn invalid_operation(detail: impl Into<String>) -> Error {
    Error::new(CL_INVALID_OPERATION, detail)
}

fn is_unlinked(binary_type: &cl_uint) -> bool {
    [
        CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        CL_PROGRAM_BINARY_TYPE_LIBRARY,
    ]
    .contains(binary_type)
}

const BUSY: &str = "the program is being built, or used during a build";

/// Claims a program, alone or shared with other readers. The status is checked too, because a build
/// with a callback can still run after its call has returned and dropped its claim.
fn claim(program: &Program, exclusive: bool) -> Result<Claim> {
    let claim =
        Claim::new(program.as_raw().addr(), exclusive).ok_or_else(|| invalid_operation(BUSY))?;
    let is_busy = build_statuses(program, &[])?.contains(&BuildStatus::IN_PROGRESS);
    require(!is_busy, CL_INVALID_OPERATION, || BUSY).map(|()| claim)
}

/// Keeps other calls away during a build. Some drivers rebuild a program that has kernels, and free
/// their code. Kernels show only in the reference count, so a built program must have just one
/// reference.
pub(crate) fn claim_for_build(program: &Program, devices: &[Device]) -> Result<Claim> {
    devices_among(&program_devices(program)?, devices)?;
    let claim = claim(program, true)?;
    // SAFETY: the query returns a number.
    let references: cl_uint = unsafe { program.ask(CL_PROGRAM_REFERENCE_COUNT) }?;
    if references > 1 && build_statuses(program, devices)?.contains(&BuildStatus::SUCCESS) {
        return Err(invalid_operation(
            "a built program cannot be built again while it has kernels or clones",
        ));
    }
    Ok(claim)
}

/// Keeps builds away while a call reads what the last one made.
pub(crate) fn claim_for_reading(program: &Program) -> Result<Claim> {
    claim(program, false)
}

/// Like [`claim_for_reading`], unless the query asks for something that can be read during a build.
pub(crate) fn claim_for_query(program: &Program, name: cl_uint) -> Result<Option<Claim>> {
    if matches!(
        name,
        CL_PROGRAM_REFERENCE_COUNT..=CL_PROGRAM_SOURCE | CL_PROGRAM_BUILD_STATUS
    ) {
        return Ok(None);
    }
    let claim = claim_for_reading(program)?;
    match name {
        CL_PROGRAM_BINARY_SIZES | CL_PROGRAM_BINARIES => {
            names_fit_files(program)?;
            mark_binary_queried(program);
        }
        // SAFETY: the claim keeps builds away.
        CL_PROGRAM_NUM_KERNELS | CL_PROGRAM_KERNEL_NAMES => unsafe { names_fit_list(program) }?,
        _ => {}
    }
    Ok(Some(claim))
}

/// Checks that all of a program's kernels can be made. Intel's runtime crashes on a program that is
/// not linked, and Oclgrind hands out a kernel that it could not make.
pub(crate) fn claim_for_kernels(program: &Program) -> Result<Option<Claim>> {
    let claim = claim_for_query(program, CL_PROGRAM_KERNEL_NAMES)?;
    let is_unlinked = binary_types(program, &[])?.iter().any(is_unlinked);
    let detail = || "the program is compiled, but not linked";
    require(!is_unlinked, CL_INVALID_PROGRAM_EXECUTABLE, detail)?;
    if has_fault(program, Fault::ListsBrokenKernels)? {
        // SAFETY: the query returns text.
        let names: String = unsafe { program.ask(CL_PROGRAM_KERNEL_NAMES) }?;
        names
            .split_terminator(';')
            .try_for_each(|name| create_kernel(program, name).map(drop))?;
    }
    Ok(claim)
}

/// Keeps builds away from the inputs of a link. Drivers crash on one that was never compiled.
pub(crate) fn claim_for_link(programs: &[Program], devices: &[Device]) -> Result<Vec<Claim>> {
    distinct("input_programs", programs)?;
    let claims = programs
        .iter()
        .map(claim_for_reading)
        .collect::<Result<_>>()?;
    for (index, program) in programs.iter().enumerate() {
        let statuses = build_statuses(program, devices)?;
        // A program that came as a binary is compiled without ever having been built.
        let compiled = statuses.contains(&BuildStatus::SUCCESS)
            || !has_source(program)? && has_binary(program);
        if !compiled || statuses.contains(&BuildStatus::ERROR) {
            return Err(invalid_operation(format!("input {index} is not compiled")));
        }
        if has_fault(program, Fault::AbortsOnLinkOfExecutable)? {
            let is_input = binary_types(program, devices)?.iter().all(is_unlinked);
            let detail = || format!("input {index} is linked already");
            require(is_input, CL_INVALID_OPERATION, detail)?;
        }
    }
    Ok(claims)
}

/// Checks the headers of a compile.
pub(crate) fn includable(headers: &[Program], names: &[&str]) -> Result<()> {
    for (header, name) in headers.iter().zip(names) {
        check_header_name(name)?;
        let detail = || format!("the header {name:?} is a program without source");
        require(has_source(header)?, CL_INVALID_VALUE, detail)?;
    }
    Ok(())
}

/// Some drivers report success when a build with a callback has already failed.
pub(crate) fn not_failed(program: &Program, devices: &[Device], code: cl_int) -> Result<()> {
    let has_failed = build_statuses(program, devices)?.contains(&BuildStatus::ERROR);
    require(!has_failed, code, || "the build failed")
        .map_err(|error| with_log(error, Some(program)))
}
