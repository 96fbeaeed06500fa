//! Work-groups for a launch that states none: where a driver would find no good one, and where its own
//! choice can end the process or give wrong ids.

use super::{CALL, Launcher, NdRange};
use crate::driver::FastPath;
use crate::error::{During, Result};
use crate::sys::api::info;
use crate::timeline::Timeline;

/// Every driver can count this many work-groups.
pub(super) const FEW_GROUPS: usize = i32::MAX as usize;
/// Enough work-items to fill a CPU's vectors. Each may have this share of its worker's stack.
const SMALL_GROUP: usize = 64;

/// The main part of a split launch is a multiple of this, which suits every device.
const WHOLE_GROUP: usize = 256;
/// With fewer work-items in a group, most of a GPU's lanes or a CPU's vectors would be idle.
const GOOD_GROUP: usize = 64;
/// Fewer work-items take less time in the worst of groups than a second launch does.
const MIN_SPLIT: usize = 8192;
/// From here on a second launch costs less than a group that is merely good.
const ALWAYS_SPLIT: usize = 1 << 22;
const VECTOR: usize = 8;

impl Launcher {
    /// False if [`split`](Self::split) is sure to leave `range`, which has this many `items`, whole.
    #[inline]
    pub(super) fn may_split(&self, range: &NdRange, items: usize) -> bool {
        self.ignores_groups
            && items >= MIN_SPLIT
            && range.local.is_none()
            && !range.global.get()[0].is_multiple_of(GOOD_GROUP)
    }

    /// `range` as a part that large work-groups divide, and the rest. A driver's group must divide the
    /// range, so for a prime length it has one work-item.
    pub(super) fn split(
        &self,
        timeline: &Timeline,
        range: NdRange,
        items: usize,
    ) -> (NdRange, Option<NdRange>) {
        let sides = range.global.get();
        let may_split = self.may_split(&range, items)
            && self.required_size.is_none()
            && self.driver.uses(FastPath::Split);
        let Some(axis) = sides
            .iter()
            .position(|side| may_split && *side > WHOLE_GROUP)
        else {
            return (range, None);
        };
        // A CPU's driver takes only a group that is made of whole vectors.
        let step = if timeline.limits().is_host_cpu {
            VECTOR
        } else {
            1
        };
        let least = GOOD_GROUP
            .div_ceil(sides[..axis].iter().product())
            .next_multiple_of(step);
        let has_good_group = (least..=WHOLE_GROUP)
            .step_by(step)
            .any(|part| sides[axis].is_multiple_of(part));
        match sides[axis].is_multiple_of(GOOD_GROUP) || has_good_group && items < ALWAYS_SPLIT {
            true => (range, None),
            false if axis == 0 && self.takes_row(timeline, sides[0]) => {
                let mut in_rows = range;
                in_rows.local = Some(range.global.largest_divisors(sides[0]));
                (in_rows, None)
            }
            false => {
                // The short part comes first if the driver could not take its offset at the end.
                let short = sides[axis] % WHOLE_GROUP;
                let mut splits = [sides[axis] - short, short]
                    .map(|len| range.split_at(axis, len))
                    .into_iter();
                let split =
                    splits.find(|(_, rest)| rest.is_none_or(|rest| self.gets_right_ids(&rest)));
                split.unwrap_or((range, None))
            }
        }
    }

    /// Whether the driver gives the right ids for the offsets of `range`, which has been checked.
    #[inline]
    pub(super) fn gets_right_ids(&self, range: &NdRange) -> bool {
        range.has_small_offsets() || !self.driver.policy.limits_offsets
    }

    /// Whether a row of `len` work-items can be one work-group on a CPU, which then reads memory in order.
    fn takes_row(&self, timeline: &Timeline, len: usize) -> bool {
        timeline.limits().is_host_cpu
            && !self.wants_small_groups
            && self.max_group(timeline).is_ok_and(|most| len <= most)
            && timeline
                .device()
                .info(info::DEVICE_MAX_WORK_GROUP_SIZES)
                .is_ok_and(|sides| sides.first() >= Some(&len))
    }

    /// `range`, which has been checked, with a work-group that the driver survives and can count.
    #[inline(never)]
    pub(super) fn with_safe_groups(
        &self,
        timeline: &Timeline,
        mut range: NdRange,
    ) -> Result<NdRange> {
        let (max_groups, axes) = self.driver.policy.max_groups;
        let items: usize = range.global.get().iter().take(axes).product();
        if items <= max_groups && !self.wants_small_groups || range.global.get().contains(&0) {
            return Ok(range);
        }
        if range.work_group(&self.required_size).is_none() {
            let most = match self.wants_small_groups && items / SMALL_GROUP <= max_groups {
                // Each core should still get work.
                true => (items / self.driver.cores).clamp(1, SMALL_GROUP),
                false => self
                    .max_group(timeline)
                    .during(CALL, &format_args!("kernel `{}`", self.name))?,
            };
            range.local = Some(range.global.largest_divisors(most));
        }
        let group = range.work_group(&self.required_size).unwrap_or_default();
        let sides = range.global.get().iter().zip(group).take(axes);
        let groups: usize = sides.map(|(side, part)| side.div_ceil(*part)).product();
        match groups <= max_groups {
            true => Ok(range),
            false => Err(self.size_error(format!(
                "{} make {groups} work-groups, but this driver counts only up to {max_groups}",
                range.describe()
            ))),
        }
    }
}
