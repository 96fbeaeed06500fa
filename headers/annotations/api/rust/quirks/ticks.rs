//! Turns the times that Apple's driver counts in ticks into nanoseconds.

use std::ffi::c_void;
use std::ptr;

use opencl_rt_core::marshal::info::query;

use super::faults::Fault;
use crate::api::info::ProfilingInfo;
use crate::api::{Event, Result};
use crate::guards::probe::support::has_fault;
use crate::{CL_SUCCESS, clGetEventProfilingInfo};

/// One tick lasts `nanoseconds / ticks`. The layout is that of `mach_timebase_info_data_t`.
#[repr(C)]
struct Timebase {
    nanoseconds: u32,
    ticks: u32,
}

/// The 24 MHz clock of Apple Silicon.
const APPLE_SILICON: Timebase = Timebase {
    nanoseconds: 125,
    ticks: 3,
};

/// Answers a profiling query in nanoseconds, or gives `None` if the driver does so itself.
pub(crate) fn time_from_ticks<T>(event: &Event, key: ProfilingInfo<T>) -> Result<Option<T>> {
    if !has_fault(event, Fault::CountsTimeInTicks)? {
        return Ok(None);
    }
    let Timebase { nanoseconds, ticks } = timebase()?;
    let ask = &mut |name, size, value: *mut c_void, found| {
        // SAFETY: the event is live, and the key's reader passes buffers of the sizes that it states.
        let status = unsafe { clGetEventProfilingInfo(event.as_raw(), name, size, value, found) };
        if status == CL_SUCCESS && size == size_of::<u64>() && !value.is_null() {
            let time = value.cast::<u64>();
            // SAFETY: the buffer has that size, and the reader initialised it.
            unsafe {
                let scaled = u128::from(time.read_unaligned()) * u128::from(nanoseconds);
                time.write_unaligned((scaled / u128::from(ticks)) as u64);
            }
        }
        status
    };
    // SAFETY: `ask` is the function of such a key, on a live event.
    unsafe { query(key, ptr::null_mut(), ask) }.map(Some)
}

#[cfg(target_vendor = "apple")]
fn timebase() -> Result<Timebase> {
    unsafe extern "C" {
        fn mach_timebase_info(timebase: *mut Timebase) -> i32;
        fn sysctlbyname(
            name: *const std::ffi::c_char,
            value: *mut c_void,
            size: *mut usize,
            new_value: *mut c_void,
            new_size: usize,
        ) -> i32;
    }
    let (mut timebase, mut is_translated, mut size) = (APPLE_SILICON, 0i32, size_of::<i32>());
    let (name, answer) = (c"sysctl.proc_translated", &raw mut is_translated);
    // SAFETY: each call writes one value of the size that it is given. A call that fails writes none,
    // as the second does on a system without Rosetta.
    unsafe {
        mach_timebase_info(&mut timebase);
        sysctlbyname(name.as_ptr(), answer.cast(), &mut size, ptr::null_mut(), 0);
    }
    // Rosetta shows a program an Intel Mac's clock, which need not be the one that the GPU's times use.
    if is_translated == 1 {
        let detail = "the unit of this driver's times is unknown under Rosetta; build for Arm";
        return Err(crate::api::Error::new(
            crate::CL_PROFILING_INFO_NOT_AVAILABLE,
            detail,
        ));
    }
    Ok(timebase)
}

/// Other systems have the fault only when a test forces it.
#[cfg(not(target_vendor = "apple"))]
fn timebase() -> Result<Timebase> {
    Ok(APPLE_SILICON)
}
