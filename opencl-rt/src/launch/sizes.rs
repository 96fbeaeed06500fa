//! Says which rule a launch's sizes broke, usually after the driver has refused them.

use super::{CALL, Launcher, NdRange};
use crate::error::{Error, Result};
use crate::sys::api::info;
use crate::sys::{self, api};
use crate::timeline::Timeline;

/// Ends the message about a work-group that does not divide the range.
pub(super) const ROUND_UP: &str = "; see `NdRange::round_up`";

impl Launcher {
    /// The error for a refused launch.
    #[cold]
    pub(super) fn explain(&self, timeline: &Timeline, range: &NdRange, cause: api::Error) -> Error {
        let rule = match cause.code() {
            sys::CL_INVALID_WORK_GROUP_SIZE | sys::CL_INVALID_WORK_ITEM_SIZE => {
                self.broken_rule(timeline, range)
            }
            sys::CL_INVALID_GLOBAL_WORK_SIZE => {
                Some("the device cannot count so many work-items".into())
            }
            _ => return Error::driver(CALL, &format_args!("kernel `{}`", self.name), cause),
        };
        // The status's usual meaning lists every rule, so it is shown only where none is known.
        let rule = rule.unwrap_or(cause.to_string());
        self.size_error(format!("{} do not fit: {rule}", range.describe()))
    }

    /// For a driver that would skip the launch, and report success.
    pub(super) fn check_required_size(&self, range: &NdRange) -> Result<()> {
        match self.unmet_requirement(range) {
            Some(rule) => Err(self.size_error(format!("{} do not fit: {rule}", range.describe()))),
            None => Ok(()),
        }
    }

    fn unmet_requirement(&self, range: &NdRange) -> Option<String> {
        let local = range.work_group(&self.required_size)?;
        let padded = std::array::from_fn(|axis| local.get(axis).copied().unwrap_or(1));
        let required = self.required_size.filter(|required| *required != padded)?;
        Some(format!("the kernel requires the work-group {required:?}"))
    }

    /// The most work-items that a work-group of this kernel may have on the queue's device.
    pub(super) fn max_group(&self, timeline: &Timeline) -> api::Result<usize> {
        let device = Some(&timeline.device().0);
        api::get_kernel_work_group_info(&self.raw, device, info::KERNEL_WORK_GROUP_SIZE)
    }

    fn broken_rule(&self, timeline: &Timeline, range: &NdRange) -> Option<String> {
        if let Some(rule) = self.unmet_requirement(range) {
            return Some(rule);
        }
        let (global, local) = (range.global.get(), range.work_group(&self.required_size)?);
        let (device, most) = (timeline.device(), self.max_group(timeline).ok()?);
        let items = local
            .iter()
            .fold(1, |items: usize, &side| items.saturating_mul(side));
        let sides = device.info(info::DEVICE_MAX_WORK_GROUP_SIZES).ok()?;
        if items > most {
            Some(format!(
                "a work-group of this kernel may have {most} work-items, not {items}"
            ))
        } else if local.iter().zip(&sides).any(|(side, most)| side > most) {
            Some(format!("a work-group's sides may be up to {sides:?}"))
        } else {
            let axis = global
                .iter()
                .zip(local)
                .position(|(all, part)| all % part != 0)?;
            let (all, part) = (global[axis], local[axis]);
            let group = match self.required_size {
                Some(required) => format!("the kernel's work-group {required:?}"),
                None => "the work-group".into(),
            };
            Some(format!(
                "{group} must divide the range, and {part} does not divide {all}{ROUND_UP}"
            ))
        }
    }
}
