//! Programs from SPIR-V, which a platform from before OpenCL 2.1 takes through an extension.

use std::ffi::c_void;

use super::calls::Compiler;
use crate::device::Capability;
use crate::error::{During, Result};
use crate::sys::api::{self, Context, Program, Version, cl_api};
use crate::sys::{cl_context, cl_int, cl_program};

// The slice form has this table too, but behind a feature that would slow every user's build.
#[cl_api(sys = crate::sys, table = IlProgram, extension = "cl_khr_il_program")]
unsafe extern "system" {
    /// Creates a program from an intermediate language.
    ///
    /// # Safety
    /// The module is valid, and the context's devices have the extension.
    #[name(create_program)]
    #[returns(Program)]
    unsafe fn clCreateProgramWithILKHR(
        #[from(&Context)] context: cl_context,
        #[host(len = length)] il: *const c_void,
        length: usize,
        #[errcode] errcode_ret: *mut cl_int,
    ) -> cl_program;
}

/// # Safety
///
/// The module is valid.
pub(super) unsafe fn create_program(
    Compiler { call, driver }: Compiler<'_>,
    module: &[u8],
) -> Result<Program> {
    driver.require(call, Capability::SpirV)?;
    let mut is_core = true;
    for device in &driver.devices {
        is_core &= device.version()? >= Version::new(2, 1, 0);
    }
    let platform = driver.devices[0].platform()?;
    // SAFETY: the caller vouches for the module, and every device takes SPIR-V.
    unsafe {
        match is_core {
            true => api::create_program_with_il(&driver.raw, module),
            false => IlProgram::load(&platform.0)
                .and_then(|table| table.create_program(&driver.raw, module)),
        }
    }
    .during(call, &"a new program")
}
