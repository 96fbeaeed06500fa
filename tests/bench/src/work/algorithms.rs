//! Sum, scan and sort of 32-bit integers, beside a device copy of the same buffer and Boost.Compute.

use std::ffi::c_int;
use std::time::Duration;

use opencl_rt::sys::{cl_command_queue, cl_mem};
use opencl_rt::{Buffer, Queue, algorithms};

use crate::Result;
use crate::race::{race, time};
use crate::report::{Report, Target, seconds, table};
use crate::rig::{Rig, noise};

unsafe extern "C" {
    fn boost_sum(queue: cl_command_queue, buffer: cl_mem, count: usize, total: &mut u32) -> c_int;
    fn boost_scan(queue: cl_command_queue, buffer: cl_mem, count: usize) -> c_int;
    fn boost_sort(queue: cl_command_queue, buffer: cl_mem, count: usize) -> c_int;
}

#[derive(Clone, Copy, Debug)]
enum Work {
    Sum,
    Scan,
    Sort,
}

pub fn run(rig: &Rig, report: &mut Report) -> Result {
    let power = if rig.is_gpu { 26 } else { 22 };
    let (queue, input) = (rig.context.queue()?, noise(1 << power, 1));
    let original = queue.upload(&input)?;
    let (mut buffer, mut copy) = (queue.duplicate(&original)?, queue.duplicate(&original)?);
    let mut lines = Vec::new();
    for (work, limit) in [(Work::Sum, 0.65), (Work::Scan, 1.8), (Work::Sort, 25.0)] {
        let expected = on_host(work, input.clone());
        for contender in [ours, boost] {
            queue.copy(&original, &mut buffer)?;
            let total = contender(work, &queue, &mut buffer)?;
            if total.map_or_else(|| queue.download(&buffer), |sum| Ok(vec![sum]))? != expected {
                return Err(format!("{work:?} gave a wrong result").into());
            }
        }
        let [copied, runtime, peer] = race(Duration::from_secs(2), 1, |contender| {
            queue.copy(&original, &mut buffer)?;
            queue.finish()?;
            time(|| {
                let total = match contender {
                    0 => queue.copy(&buffer, &mut copy).map(|()| None)?,
                    1 => ours(work, &queue, &mut buffer)?,
                    _ => boost(work, &queue, &mut buffer)?,
                };
                // A sum has been waited for already.
                Ok(total.map_or_else(|| queue.finish(), |_| Ok(()))?)
            })
        })?;
        let times = [&copied, &runtime, &peer].map(seconds).join(" | ");
        lines.push(format!(
            "| {work:?} | {times} | {:.2} |",
            peer.over(&copied)
        ));
        let target = rig.is_gpu.then_some(Target::AtMost(limit));
        report.ratio(
            &format!("{work:?} of 2^{power}: time ÷ a device copy's"),
            runtime.over(&copied),
            target,
        );
    }
    table(
        &format!("2^{power} elements | copy | runtime | Boost.Compute | Boost.Compute ÷ copy"),
        &lines,
    );
    Ok(())
}

fn on_host(work: Work, mut numbers: Vec<u32>) -> Vec<u32> {
    match work {
        Work::Sum => return vec![numbers.into_iter().fold(0, u32::wrapping_add)],
        Work::Scan => (1..numbers.len())
            .for_each(|at| numbers[at] = numbers[at].wrapping_add(numbers[at - 1])),
        Work::Sort => numbers.sort_unstable(),
    }
    numbers
}

/// Returns the sum, if that is the work.
fn ours(work: Work, queue: &Queue, buffer: &mut Buffer<u32>) -> Result<Option<u32>> {
    Ok(match work {
        Work::Sum => Some(algorithms::sum(queue, buffer)?),
        Work::Scan => algorithms::inclusive_scan(queue, buffer).map(|()| None)?,
        Work::Sort => algorithms::sort(queue, buffer).map(|()| None)?,
    })
}

fn boost(work: Work, queue: &Queue, buffer: &mut Buffer<u32>) -> Result<Option<u32>> {
    let (queue, count, buffer, mut total) = (queue.as_raw(), buffer.len(), buffer.as_raw(), 0);
    // SAFETY: the handles are live, the buffer has `count` elements, and no other queue uses it.
    let (status, total) = unsafe {
        match work {
            Work::Sum => (boost_sum(queue, buffer, count, &mut total), Some(total)),
            Work::Scan => (boost_scan(queue, buffer, count), None),
            Work::Sort => (boost_sort(queue, buffer, count), None),
        }
    };
    (status == 0)
        .then_some(total)
        .ok_or_else(|| format!("Boost.Compute failed in {work:?}").into())
}
