//! The six ways to call OpenCL that are compared, behind one trait.

mod c;
mod ocl;
mod opencl3;
mod raw;
mod runtime;
mod slices;
mod weigh;

use opencl_rt::sys::{self, api};

pub use self::{
    c::C,
    ocl::Ocl,
    opencl3::Opencl3,
    raw::Raw,
    runtime::{Runtime, Typed},
    slices::Slices,
};
use crate::Result;
use crate::rig::{Rig, Shared};

/// The stacks, in the order of [`each_stack`].
pub const NAMES: [&str; 6] = ["C", "opencl3", "ocl", "raw form", "slice form", "runtime"];

/// An array with one result of the expression per stack, in which `$stack` is the stack's type.
macro_rules! each_stack {
    ($stack:ident => $value:expr) => {
        $crate::stack::each_stack!($stack => $value; C Opencl3 Ocl Raw Slices Runtime)
    };
    ($stack:ident => $value:expr; $($name:ident)*) => {
        [$({
            type $stack = $crate::stack::$name;
            $value
        }),*]
    };
}
pub(crate) use each_stack;

/// The kernel that is launched. Each launch adds to the output, so a lost one shows in the result.
pub const SOURCE: &str = include_str!("weigh.cl");
const KERNEL: &str = "weigh";
const C_KERNEL: &std::ffi::CStr = c"weigh";

/// The work-items of a launch: so few that the call is what is measured.
pub const ITEMS: usize = 64;

/// One library's ordinary calls, on an in-order queue of its own.
pub trait Stack: Sized + 'static {
    type Buffer;
    type Kernel;

    fn new(rig: &Rig) -> Result<Self>;

    /// Another reference to a buffer, so that all stacks work on the same memory.
    fn adopt(&self, shared: &Shared) -> Result<Self::Buffer>;

    /// Makes a buffer, and waits until it is zeroed.
    fn zeros(&self, len: usize) -> Result<Self::Buffer>;

    /// A blocking write to the start of the buffer.
    fn write(&self, buffer: &mut Self::Buffer, data: &[u32]) -> Result;

    /// A blocking read from the start of the buffer.
    fn read(&self, buffer: &Self::Buffer, data: &mut [u32]) -> Result;

    /// Builds [`SOURCE`], and makes its kernel.
    fn build(&self) -> Result<Self::Kernel>;

    /// Sets all six arguments, and enqueues.
    ///
    /// # Safety
    ///
    /// Each buffer has at least [`ITEMS`] elements.
    unsafe fn launch(
        &self,
        kernel: &mut Self::Kernel,
        buffers: &mut [Self::Buffer; 3],
        scalars: [u32; 3],
    ) -> Result;

    /// Enqueues again in the cheapest way that the library offers.
    ///
    /// # Safety
    ///
    /// The arguments are those of the kernel's last [`launch`](Self::launch).
    unsafe fn relaunch(
        &self,
        kernel: &mut Self::Kernel,
        buffers: &mut [Self::Buffer; 3],
        scalars: [u32; 3],
    ) -> Result;

    fn finish(&self) -> Result;
}

#[inline]
fn check(status: sys::cl_int) -> Result {
    match status {
        sys::CL_SUCCESS => Ok(()),
        _ => Err(format!("an OpenCL call failed with the status {status}").into()),
    }
}

/// A new reference, for the caller to release.
fn retained(shared: &Shared) -> Result<sys::cl_mem> {
    let raw = shared.as_core().as_ptr().cast();
    // SAFETY: the buffer is alive.
    check(unsafe { sys::clRetainMemObject(raw) })?;
    Ok(raw)
}

/// C and the raw form use the slice form's handles too, but only to release them.
fn owned(shared: &Shared) -> Result<api::Mem> {
    // SAFETY: the reference is new.
    Ok(unsafe { api::Mem::from_raw(retained(shared)?) })
}
