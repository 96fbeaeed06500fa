//! The short way through a launch that is like the kernel's last one.
//!
//! A GPU driver runs so much code per launch that ours is out of the processor's caches and branch
//! predictors by the next, and costs twice what it does in a loop. So this is straight-line code,
//! unrolled for each tuple of arguments. It decides nothing: whatever needs a check, a takeover or
//! an error message makes it give up, and the full path in `launch.rs` starts over.

use std::sync::{Arc, MutexGuard};

use super::args::{Kind, Value};
use super::launch::{Slot, class, identity};
use super::{Args, Kernel, NdRange};
use crate::queue::Usage;
use crate::sys::api;
use crate::{Queue, give_up};

impl Kernel {
    /// The driver's answer to the enqueue, or `None` if nothing was enqueued.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`].
    #[inline]
    pub(super) unsafe fn repeat(
        &mut self,
        queue: &Queue,
        range: &NdRange,
        args: &impl Args,
    ) -> Option<api::Result<()>> {
        let is_routine = self.proven_on == Some(queue.device)
            && *self.remembers.get_mut()
            && Arc::ptr_eq(&self.context.0, &queue.context.0)
            && args.count() == self.slots.len()
            && range.check().is_ok_and(|items| items > 0);
        if !is_routine {
            return give_up();
        }
        let _locks = args.try_map(
            #[inline(always)]
            // SAFETY: the caller vouches for what the earlier check could not know.
            |index, value| unsafe {
                rebind(&self.raw, index, &mut self.slots[index], value, queue)
            },
        )?;
        let timeline = &queue.timeline;
        if timeline.is_watchful() || !timeline.try_pace() {
            return give_up();
        }
        // SAFETY: every argument is set and still borrowed, and the caller vouches for the code.
        Some(unsafe { range.enqueue(&timeline.raw, &self.raw, None) })
    }
}

/// Sets an argument of the type that the slot has accepted, and returns the lock on its memory.
///
/// # Safety
///
/// The kernel is borrowed exclusively, and the argument fits in whatever its type does not show.
#[inline(always)]
unsafe fn rebind<'a>(
    kernel: &api::Kernel,
    index: usize,
    slot: &mut Slot,
    value: Value<'a>,
    queue: &Queue,
) -> Option<Option<MutexGuard<'a, Usage>>> {
    if slot.accepted != class(&value) {
        return give_up();
    }
    let lock = match value.storage() {
        Some(storage) => Some(queue.try_keep(storage, slot.writes)?),
        None => None,
    };
    let identity = identity(&value);
    if identity.is_none() || slot.bound != identity {
        // SAFETY: the caller's promise is the same.
        let result = unsafe {
            match value.kind {
                Kind::Plain(bytes) => api::set_kernel_arg(kernel, index as u32, bytes),
                Kind::Buffer(own) => api::set_kernel_arg_mem(kernel, index as u32, own.mem()),
                _ => return give_up(),
            }
        };
        if result.is_err() {
            slot.bound = None;
            return give_up();
        }
        slot.bound = identity;
    }
    Some(lock)
}
