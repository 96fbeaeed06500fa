//! Asks a program about its builds.

use opencl_rt_core::marshal::claim::Claim;
use opencl_rt_core::marshal::info::Query;
use opencl_rt_core::{InfoValue, marshal};

use super::query::{Object, borrow_handle};
use crate::api::{BuildStatus, Device, Error, Program, Result, get_program_info, info};
use crate::{
    CL_INVALID_DEVICE, CL_INVALID_PROGRAM, CL_INVALID_VALUE, CL_PROGRAM_BINARY_SIZES,
    CL_PROGRAM_BINARY_TYPE, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_DEVICES,
    cl_device_id, cl_program, cl_uint, clGetProgramBuildInfo,
};

/// A program's devices, as raw handles. A driver can refuse to retain a sub-device once all its
/// handles are dropped.
pub(crate) fn program_devices(program: &Program) -> Result<Vec<cl_device_id>> {
    // SAFETY: the query returns pointers.
    unsafe { program.ask(CL_PROGRAM_DEVICES) }
}

/// Asks about the builds for `devices`, or with none for all devices, without taking a claim.
///
/// # Safety
/// The query's reply must be a `T`.
pub(crate) unsafe fn build_info<T: InfoValue>(
    program: &Program,
    devices: &[Device],
    name: cl_uint,
) -> Result<Vec<T>> {
    let all = if devices.is_empty() {
        program_devices(program)?
    } else {
        Vec::new()
    };
    let mut replies = Vec::new();
    for device in devices.iter().map(Device::as_raw).chain(all) {
        // SAFETY: both objects are live, and the caller vouches for the reply.
        let reply = unsafe {
            let program = program.as_raw();
            let ask = &mut |name, size, value, found| {
                clGetProgramBuildInfo(program, device, name, size, value, found)
            };
            T::read(Query::new(name, ask))
        };
        match reply {
            Ok(reply) => replies.push(reply),
            // A driver can refuse the query for a device that the program is not yet built for, and
            // an old driver may not know the query.
            Err(error)
                if matches!(
                    error.code(),
                    CL_INVALID_DEVICE | CL_INVALID_PROGRAM | CL_INVALID_VALUE
                ) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(replies)
}

pub(crate) fn build_statuses(program: &Program, devices: &[Device]) -> Result<Vec<BuildStatus>> {
    // SAFETY: the query returns a status.
    unsafe { build_info(program, devices, CL_PROGRAM_BUILD_STATUS) }
}

pub(crate) fn binary_types(program: &Program, devices: &[Device]) -> Result<Vec<cl_uint>> {
    // SAFETY: the query returns a number.
    unsafe { build_info(program, devices, CL_PROGRAM_BINARY_TYPE) }
}

pub(crate) fn has_source(program: &Program) -> Result<bool> {
    Ok(!get_program_info(program, info::PROGRAM_SOURCE)?.is_empty())
}

pub(crate) fn has_binary(program: &Program) -> bool {
    get_program_info(program, info::PROGRAM_BINARY_SIZES)
        .is_ok_and(|sizes| sizes.iter().any(|&size| size > 0))
}

/// # Safety
/// `query` must ask for the binaries of a program that is not being built: the driver fills them
/// without being told their sizes.
pub(crate) unsafe fn program_binaries(query: Query<'_>) -> Result<Vec<Vec<u8>>> {
    // SAFETY: `CL_PROGRAM_BINARY_SIZES` is the query for their sizes, and the caller keeps them still.
    unsafe { marshal::info::blocks(query, CL_PROGRAM_BINARY_SIZES) }
}

/// Adds the build log of each device to an error.
pub(crate) fn with_log(error: Error, program: Option<&Program>) -> Error {
    // SAFETY: the query returns text.
    let logs =
        program.map(|program| unsafe { build_info::<String>(program, &[], CL_PROGRAM_BUILD_LOG) });
    let mut logs = logs.and_then(Result::ok).unwrap_or_default();
    logs.retain(|log| !log.trim().is_empty());
    logs.dedup();
    logs.iter().fold(error, |error, log| {
        error.with_detail(format!("build log:\n{}", log.trim_end()))
    })
}

/// The program that a build callback is given. A failed link can give none.
///
/// # Safety
/// `raw` must be null or live.
pub(crate) unsafe fn program_in_callback(raw: &cl_program) -> Option<&Program> {
    Claim::end_change(raw.addr());
    // SAFETY: the program is live and not null.
    (!raw.is_null()).then(|| unsafe { borrow_handle(raw) })
}
