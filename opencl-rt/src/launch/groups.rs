//! Choosing the work-group, for a driver whose own choice can end the process.

use super::{CALL, Launcher, NdRange};
use crate::error::{During, Result};
use crate::sys::api::{self, info};
use crate::timeline::Timeline;

/// Such a driver counts work-groups in 32 bits.
pub(super) const MAX_GROUPS: usize = u32::MAX as usize;
/// Enough work-items to fill a CPU's vectors. Each may have this share of its worker's stack.
const SMALL_GROUP: usize = 64;

impl Launcher {
    /// `range`, which has this many `items`, with a work-group that the driver survives.
    #[inline(never)]
    pub(super) fn with_safe_groups(
        &self,
        timeline: &Timeline,
        mut range: NdRange,
        items: usize,
    ) -> Result<NdRange> {
        let may_overflow = items > MAX_GROUPS;
        if !self.driver.policy.limits_work_groups
            || !may_overflow && !self.wants_small_groups
            || items == 0
        {
            return Ok(range);
        }
        if range.work_group(&self.required_size).is_none() {
            let most = match self.wants_small_groups && items / SMALL_GROUP <= MAX_GROUPS {
                // Each core should still get work.
                true => (items / self.driver.cores).clamp(1, SMALL_GROUP),
                false => api::get_kernel_work_group_info(
                    &self.raw,
                    Some(&timeline.device().0),
                    info::KERNEL_WORK_GROUP_SIZE,
                )
                .during(CALL, &format_args!("kernel `{}`", self.name))?,
            };
            range.local = Some(range.global.largest_divisors(most));
        }
        let group = range.work_group(&self.required_size).unwrap_or_default();
        let sides = range.global.get().iter().zip(group);
        let groups: usize = sides.map(|(side, part)| side.div_ceil(*part)).product();
        match groups <= MAX_GROUPS {
            true => Ok(range),
            false => Err(self.size_error(format!(
                "{} make {groups} work-groups, but this driver counts only up to {MAX_GROUPS}",
                range.describe()
            ))),
        }
    }
}
