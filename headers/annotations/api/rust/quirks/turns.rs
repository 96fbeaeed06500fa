//! Makes threads take turns on a driver that is not thread-safe.

use std::ffi::c_void;

use opencl_rt_core::marshal::turn::{DRIVER, Turn, TurnLock};

use crate::api::{Program, Result};
use crate::guards::probe::drivers::{all_are_thread_safe, dispatched_driver};
use crate::guards::probe::platform::OnPlatform;
use crate::guards::probe::support::driver;

/// Takes the turn if the object's driver needs that. An argument that names no platform, such as an
/// empty list of properties, may lead to any driver.
pub fn take_turn(object: &impl OnPlatform) -> Result<Option<Turn>> {
    if all_are_thread_safe() {
        return Ok(None);
    }
    let needed = driver(object)?.is_none_or(|driver| !driver.is_thread_safe);
    Ok(needed.then(|| DRIVER.take()))
}

/// Like [`take_turn`], for a retain or a release. Neither can report an error, so this asks the
/// driver nothing, and takes the turn when in doubt.
///
/// # Safety
/// `object` must be a live OpenCL object.
#[inline]
pub(crate) unsafe fn take_turn_for_handle(object: *mut c_void) -> Option<Turn> {
    if all_are_thread_safe() {
        return None;
    }
    // SAFETY: the caller's object is live.
    let driver = unsafe { dispatched_driver(object) };
    let needed = driver.is_none_or(|driver| !driver.is_thread_safe);
    needed.then(|| DRIVER.take())
}

type BuildClosure = Box<dyn FnOnce(Option<&Program>) + Send>;

/// Makes the closure of a build, compile or link give up that call's turn, so that it can wait for
/// a thread that uses OpenCL. The driver calls it once its work is done, so others can enter. If the
/// build is itself inside a command's callback, the turn of the call that runs the command stays.
pub(crate) fn outside_turn(
    object: &impl OnPlatform,
    closure: Option<BuildClosure>,
) -> Result<Option<BuildClosure>> {
    let Some(closure) = closure else {
        return Ok(None);
    };
    if driver(object)?.is_none_or(|driver| driver.is_thread_safe) {
        return Ok(Some(closure));
    }
    Ok(Some(Box::new(move |program| {
        // SAFETY: the driver has done its work, and a `Send` closure holds no turn.
        unsafe { DRIVER.without_innermost(|| closure(program)) };
    })))
}

/// Drivers set themselves up when their platforms or devices are first listed, before we can know
/// their faults. Meanwhile PoCL tells other threads that it has no device.
pub(crate) fn take_turn_to_list() -> Result<Turn> {
    static LISTING: TurnLock = TurnLock::new();
    Ok(LISTING.take())
}

/// PoCL takes no lock while it finalizes a command buffer, and two threads may share one.
pub(crate) fn lock_to_finalize() -> Result<Turn> {
    static FINALIZING: TurnLock = TurnLock::new();
    Ok(FINALIZING.take())
}
