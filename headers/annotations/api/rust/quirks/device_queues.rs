//! Keeps the default device queue alive between the query that returns it and our retain.
//!
//! Every other query returns an object that the queried one keeps alive. Nothing keeps this one: its
//! last handle can be dropped on another thread at any moment, on any driver. So whatever makes,
//! replaces, releases or returns a device queue takes a lock.

use std::sync::atomic::{AtomicBool, Ordering};

use opencl_rt_core::marshal::info::Query;
use opencl_rt_core::marshal::turn::{Turn, TurnLock};

use super::replies::maybe_short_zero;
use crate::api::{CommandQueue, Result};
use crate::guards::probe::query::Object;
use crate::{CL_QUEUE_ON_DEVICE, CL_QUEUE_PROPERTIES, cl_bitfield, cl_ulong};

static LOCK: TurnLock = TurnLock::new();

/// Set once a device queue may exist. Until then, releasing a queue asks the driver nothing.
static IN_USE: AtomicBool = AtomicBool::new(false);

pub(crate) fn lock_device_queues() -> Result<Turn> {
    IN_USE.store(true, Ordering::SeqCst);
    Ok(LOCK.take())
}

/// Takes the lock if a list of properties asks for a device queue.
pub(crate) fn lock_to_create_queue(properties: &[cl_ulong]) -> Result<Option<Turn>> {
    let on_device = |pair: &[cl_ulong]| {
        pair[0] == CL_QUEUE_PROPERTIES.into() && pair[1] & CL_QUEUE_ON_DEVICE != 0
    };
    let needed = properties.chunks_exact(2).any(on_device);
    needed.then(lock_device_queues).transpose()
}

/// Takes the lock unless this is a host queue, whose release can wait for its commands.
pub(crate) fn lock_to_release_queue(queue: &CommandQueue) -> Option<Turn> {
    if !IN_USE.load(Ordering::SeqCst) {
        return None;
    }
    // SAFETY: the query returns flags.
    let flags = unsafe { queue.ask::<cl_bitfield>(CL_QUEUE_PROPERTIES) };
    let on_host = flags.is_ok_and(|flags| flags & CL_QUEUE_ON_DEVICE == 0);
    (!on_host).then(|| LOCK.take())
}

/// # Safety
/// `query` must ask for `CL_QUEUE_DEVICE_DEFAULT`.
pub(crate) unsafe fn default_device_queue(query: Query<'_>) -> Result<Option<CommandQueue>> {
    let _lock = LOCK.take();
    // SAFETY: the reply is null or a queue, which the lock keeps alive until it is retained.
    unsafe { maybe_short_zero(query) }
}
