//! Sums, dot products, least and greatest elements.
//!
//! Each pass leaves one result per work-group. Once those are few, the host reads and combines them, which
//! takes less time than another launch.

use bytemuck::cast;

use super::fit::{Built, Groups, built};
use super::number::{Flips, Sealed};
use super::{MAX_SPANS, Number, spans, words};
use crate::alloc::Region;
use crate::error::{Error, Result};
use crate::objects::{Array, Buffer, Queue};

/// The most results that the host combines.
const MAX_ON_HOST: usize = 4096;

#[opencl_macros::cl_kernels(file = "sums.cl", includes = ["common.h", "reduce.h"], generic(T), name = Sums)]
unsafe extern "C" {
    #[range(len(results) * group)]
    #[check(len(results) == div_ceil(count, group * 64))]
    #[group(group)]
    safe fn sum_tiles(group: u32, #[len(x)] count: u64, x: &[T], results: &mut [T]);

    #[range(len(results) * group)]
    #[check(len(results) == div_ceil(count, group * 64))]
    #[group(group)]
    safe fn dot_tiles(group: u32, #[len(x, y)] count: u64, x: &[T], y: &[T], results: &mut [T]);
}

#[opencl_macros::cl_kernels(file = "least.cl", includes = ["common.h"], generic(T), name = Least)]
unsafe extern "C" {
    #[range(len(results) * group)]
    #[check(len(results) == div_ceil(count, span), span % 4 == 0)]
    #[group(group)]
    safe fn least_of_spans(
        group: u32,
        span: u32,
        #[len(x)] count: u64,
        x: &[T],
        results: &mut [[u64; 2]],
        flip: u64,
        flip_negative: u64,
    );
}

/// The sum of the elements; 0 if there are none.
pub fn sum<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<T> {
    let x = words::<T::__Summand>("algorithms::sum", queue, x.region())?;
    add_up(queue, sum_tiles(queue, &x)?).map(cast)
}

/// The sum of the products of two equally long arrays' elements.
pub fn dot<T: Number>(queue: &Queue, x: &impl Array<T>, y: &impl Array<T>) -> Result<T> {
    const CALL: &str = "algorithms::dot";
    Error::same_len(CALL, x.len(), y.len())?;
    let Built { kernels, group } = built!(queue, Sums<T::__Summand>, Groups::Largest)?;
    let mut results = queue.unwritten(tiles(x.len(), group))?;
    let (x, y) = (
        words(CALL, queue, x.region())?,
        words(CALL, queue, y.region())?,
    );
    kernels.dot_tiles(queue, group, &x, &y, &mut results)?;
    add_up(queue, results).map(cast)
}

/// The least element, or NaN if any is one; `None` if there are none. -0.0 is less than 0.0.
pub fn min<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<Option<T>> {
    Ok(first("algorithms::min", queue, x.region(), T::__FLIPS)?
        .unzip()
        .1)
}

/// The greatest element, or NaN if any is one; `None` if there are none.
pub fn max<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<Option<T>> {
    Ok(
        first("algorithms::max", queue, x.region(), T::__FLIPS.reversed())?
            .unzip()
            .1,
    )
}

/// What [`min`] gives, after its first position.
pub fn arg_min<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<Option<(usize, T)>> {
    first("algorithms::arg_min", queue, x.region(), T::__FLIPS)
}

/// What [`max`] gives, after its first position.
pub fn arg_max<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<Option<(usize, T)>> {
    first(
        "algorithms::arg_max",
        queue,
        x.region(),
        T::__FLIPS.reversed(),
    )
}

/// The number of tiles in a sum or a scan, whose size is `TILE` in `common.h`.
pub(super) fn tiles(count: usize, group: u32) -> usize {
    count.div_ceil(64 * group as usize)
}

fn sum_tiles<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<Buffer<T>> {
    let Built { kernels, group } = built!(queue, Sums<T>, Groups::Largest)?;
    let mut results = queue.unwritten(tiles(x.len(), group))?;
    kernels.sum_tiles(queue, group, x, &mut results)?;
    Ok(results)
}

fn add_up<T: Number>(queue: &Queue, mut parts: Buffer<T>) -> Result<T> {
    while parts.len() > MAX_ON_HOST {
        parts = sum_tiles(queue, &parts)?;
    }
    let mut parts = queue.download(&parts)?;
    while parts.len() > 1 {
        let half = parts.len().div_ceil(2);
        let (low, high) = parts.split_at_mut(half);
        low.iter_mut()
            .zip(high)
            .for_each(|(sum, other)| *sum = Sealed::__add(*sum, *other));
        parts.truncate(half);
    }
    // Adding 0 makes -0 into 0, which otherwise only a partial tile would do.
    Ok(parts.into_iter().fold(T::zeroed(), Sealed::__add))
}

/// The first element that is least once these bits are flipped, and its position.
fn first<T: Number>(
    call: &'static str,
    queue: &Queue,
    x: Region<'_>,
    flips: Flips,
) -> Result<Option<(usize, T)>> {
    let x = words::<T::__Bits>(call, queue, x)?;
    let Built { kernels, group } = built!(queue, Least<T::__Bits>, Groups::OneOnCpu)?;
    // The host reads a result for each span, and half as many still fill a GPU.
    let (span, count) = spans(x.len(), MAX_SPANS / 2);
    let mut results = queue.unwritten(count)?;
    kernels.least_of_spans(
        queue,
        group,
        span,
        &x,
        &mut results,
        flips.all,
        flips.negative,
    )?;
    let Some([key, at]) = queue.download(&results)?.into_iter().min() else {
        return Ok(None);
    };
    // Every NaN has the key 0, so its own bits must be read.
    let element = match key == 0 && flips.negative != 0 {
        true => cast(queue.read_at(&x, at as usize)?),
        false => T::__restore(key, flips),
    };
    Ok(Some((at as usize, element)))
}
