//! Counts of equal integers.

use super::fit::{Built, Groups, built};
use super::{Integer, MAX_SPANS, check_len, first_fault, spans, words};
use crate::error::{Error, Result};
use crate::objects::{Array, Buffer, Queue};

#[opencl_macros::cl_kernels(file = "histogram.cl", includes = ["common.h"], generic(T), name = Histogram)]
unsafe extern "C" {
    #[range(div_ceil(count, span) * group)]
    #[group(group)]
    #[check(len(fault) == 1, span % 4 == 0)]
    safe fn count_bins(
        group: u32,
        span: u32,
        #[len(x)] count: u32,
        x: &[T],
        #[len(counts)] bins: u32,
        counts: &mut [u32],
        fault: &mut [u32],
    );
}

/// How often each of the integers `0..bins` occurs. Any other element is an error.
pub fn histogram<T: Integer>(queue: &Queue, x: &impl Array<T>, bins: usize) -> Result<Buffer<u32>> {
    const CALL: &str = "algorithms::histogram";
    check_len(CALL, x.len().max(bins))?;
    let x = words::<T>(CALL, queue, x.region())?;
    let Built { kernels, group } = built!(queue, Histogram<T>, Groups::OneOnCpu)?;
    let (mut counts, mut fault) = (queue.zeros(bins)?, queue.zeros(1)?);
    let (span, _) = spans(x.len(), MAX_SPANS);
    kernels.count_bins(queue, group, span, &x, &mut counts, &mut fault)?;
    let Some((at, element)) = first_fault(queue, &fault, &x)? else {
        return Ok(counts);
    };
    let reason = format!("element {at} is {element:?}, but the bins are 0..{bins}");
    Err(Error::invalid(CALL, reason))
}
