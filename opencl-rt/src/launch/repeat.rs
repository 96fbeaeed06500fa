//! The short path for a launch that is like the kernel's last one.
//!
//! A GPU driver runs so much code per launch that ours has left the processor's caches and branch
//! predictors by the next, and costs twice what it does in a loop. So this is straight-line code,
//! unrolled for each tuple of arguments. The path decides nothing: if anything needs a check, a
//! barrier or an error message, it returns `None`, and [`Launcher::launch`] starts over.

use std::sync::{Arc, MutexGuard};

use super::groups::FEW_GROUPS;
use super::slices::needs_copy;
use super::{Kind, Launcher, List, NdRange, Slot, Value};
use crate::alloc::Usage;
use crate::error::Result;
use crate::submit::try_lock_repeat;
use crate::sys::api;
use crate::timeline::Timeline;
use crate::util::take_slow_path;

impl Launcher {
    /// The outcome of the enqueue, or `None` if nothing was enqueued.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`](crate::Kernel::launch).
    #[inline]
    pub(crate) unsafe fn try_repeat(
        &mut self,
        timeline: &Arc<Timeline>,
        range: &NdRange,
        args: &impl List,
    ) -> Option<Result<()>> {
        let is_like_last = self.checked_on == Some(timeline.device)
            && *self.trusts_slots.get_mut()
            && Arc::ptr_eq(&self.driver, &timeline.driver)
            && args.count() == self.slots.len();
        let (true, Ok((mut range, items @ 1..=FEW_GROUPS))) =
            (is_like_last, range.checked(&self.required_size))
        else {
            return take_slow_path();
        };
        if self.may_split(&range, items) && self.last_range != Some(range)
            || !self.gets_right_ids(&range)
        {
            return take_slow_path();
        }
        let asked = range;
        if self.wants_small_groups {
            range = self.with_safe_groups(timeline, range).ok()?;
        }
        let locks = args.try_each(
            #[inline(always)]
            // SAFETY: the caller vouches for what the earlier check could not know.
            |index, value, lock| unsafe {
                rebind(
                    &self.raw,
                    index,
                    &mut self.slots[index],
                    value,
                    timeline,
                    self.may_copy_buffers,
                    lock,
                )
                .is_some()
            },
        )?;
        if timeline.needs_check() || timeline.is_window_full() {
            return take_slow_path();
        }
        if let Some(checks) = &mut self.checks {
            let values = args.values();
            if !checks.is_proved(&asked, &self.required_size, values.as_ref()) {
                return take_slow_path();
            }
            // SAFETY: the kernel has accepted arguments of these types.
            unsafe { checks.bind(&self.raw, timeline, &asked, values.as_ref()) }.ok()?;
        }
        let command = range.command(&self.raw, &self.required_size, self.may_report);
        // SAFETY: every argument is set and still borrowed, and the caller vouches for the code.
        let result = unsafe { timeline.send(command) };
        drop(locks);
        Some(result.map_err(|cause| self.explain(timeline, &range, cause)))
    }
}

/// Sets an argument of the type that the slot has accepted, and puts its memory's lock in `lock`.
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
    timeline: &Arc<Timeline>,
    may_copy: bool,
    lock: &mut Option<MutexGuard<'a, Usage>>,
) -> Option<()> {
    let is_slice = matches!(value.kind, Kind::Slice(_));
    if slot.accepted != value.class() || is_slice && !slot.takes_in_place(&value) {
        return take_slow_path();
    }
    if let Some(access) = value.access(slot.writes) {
        *lock = Some(try_lock_repeat(timeline, &access)?);
    }
    let identity = value.identity();
    if identity.is_none() || slot.bound != identity {
        // SAFETY: the caller's promise is the same.
        let result = unsafe {
            match value.kind {
                Kind::Plain(bytes) => api::set_kernel_arg(kernel, index as u32, bytes),
                Kind::Buffer(buffer)
                    if !(slot.is_constant
                        || may_copy && needs_copy(&buffer.storage, buffer.range())) =>
                {
                    // `set_kernel_arg_mem` would look for a sub-buffer that needs a copy once more.
                    let handle = buffer
                        .mem()
                        .map_or(0, |mem| mem.as_raw().expose_provenance());
                    api::set_kernel_arg(kernel, index as u32, &handle.to_ne_bytes())
                }
                Kind::Slice(slice) => {
                    api::set_kernel_arg_mem(kernel, index as u32, slice.region().storage.mem())
                }
                _ => return take_slow_path(),
            }
        };
        if result.is_err() {
            slot.bound = None;
            return take_slow_path();
        }
        slot.bound = identity;
    }
    Some(())
}
