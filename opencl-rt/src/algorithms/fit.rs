//! Builds each program for a size of work-group that fits the context's devices.

use crate::device::DeviceKind;
use crate::error::{Error, Result};
use crate::objects::{Context, Program};
use crate::sys::api::info;

/// The most work-items of a work-group.
const MAX_GROUP: usize = 256;

/// One of the programs here, and the size of the work-groups that it was built for.
/// Each `WIDTH`, which the source sees as a macro, is a program of its own.
#[derive(Clone)]
pub(super) struct Built<K, const WIDTH: u32 = 1> {
    pub(super) kernels: K,
    pub(super) group: u32,
}

/// The work-groups that suit a program.
#[derive(PartialEq)]
pub(super) enum Groups {
    Largest,
    /// A CPU runs a group's work-items in turn. One alone reads a long span in order, and counts
    /// without atomics.
    OneOnCpu,
}

/// The context's own [`Built`] kernels of this type, which are built on first use.
macro_rules! built {
    ($queue:expr, $kernels:ty, $groups:expr) => {
        built!($queue, $kernels, $groups, 1)
    };
    ($queue:expr, $kernels:ty, $groups:expr, $width:tt) => {
        $queue.context().kept(|context| {
            // SAFETY: each source here is written for any power of two as `GROUP`.
            let load = |group| unsafe {
                <$kernels>::with_options(context, |program| {
                    program.define("GROUP", group).define("WIDTH", $width)
                })
            };
            super::fit::fit::<_, $width>(context, $groups, load, <$kernels>::program)
        })
    };
}
pub(super) use built;

/// Halves the work-group until the program builds, and its kernels fit every device. Only the built
/// kernels tell: one can have a lower limit than its device, or more local memory than it declares.
pub(super) fn fit<K, const WIDTH: u32>(
    context: &Context,
    groups: Groups,
    load: impl Fn(u32) -> Result<K>,
    program: fn(&K) -> &Program,
) -> Result<Built<K, WIDTH>> {
    let mut group = first_group(context, groups)?;
    loop {
        match load(group) {
            Ok(kernels) if group == 1 || fits(context, program(&kernels), group)? => {
                return Ok(Built { kernels, group });
            }
            // Some compilers refuse a kernel with too much local memory.
            Ok(_) | Err(Error::Build { .. }) if group > 1 => group /= 2,
            failed => return failed.map(|kernels| Built { kernels, group }),
        }
    }
}

/// The largest power of two that every device takes as the size of a work-group, if that suits.
fn first_group(context: &Context, groups: Groups) -> Result<u32> {
    let (mut most, mut wants_one) = (MAX_GROUP, groups == Groups::OneOnCpu);
    wants_one &= !context.driver().policy.keeps_loops_short;
    for device in context.devices() {
        let sides = device.info(info::DEVICE_MAX_WORK_GROUP_SIZES)?;
        most = most
            .min(device.info(info::DEVICE_MAX_WORK_GROUP_SIZE)?)
            .min(sides.first().copied().unwrap_or(1));
        wants_one &= device.kind()? == DeviceKind::Cpu;
    }
    Ok(if wants_one {
        1
    } else {
        1 << most.max(1).ilog2()
    })
}

fn fits(context: &Context, program: &Program, group: u32) -> Result<bool> {
    for name in program.kernel_names()? {
        let kernel = program.kernel(&name)?;
        for device in context.devices() {
            let limits = kernel.work_group_info(device)?;
            if limits.max_size < group as usize || limits.local_memory > device.local_memory()? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
