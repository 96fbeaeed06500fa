//! Sums, dot products, least and greatest elements.
//!
//! Each pass leaves one result per tile. Once those are few, the host reads and combines them, which
//! takes less time than another launch.

use bytemuck::cast;

use super::number::{Bits, Sealed};
use super::{Built, Number, built, view};
use crate::error::{Error, Result};
use crate::objects::{Array, Buffer, Queue, View};

/// The elements of a tile for each work-item, as in `common.h`.
pub(super) const TILE_PER_ITEM: usize = 64;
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

#[opencl_macros::cl_kernels(file = "least.cl", includes = ["common.h", "reduce.h"], generic(T), name = Least)]
unsafe extern "C" {
    #[range(len(results) * group)]
    #[check(len(results) == div_ceil(count, group * 64))]
    #[group(group)]
    safe fn least_of_tiles(
        group: u32,
        #[len(x)] count: u64,
        x: &[T],
        results: &mut [T],
        flip: T,
        flip_negative: T,
    );
}

/// The sum of the elements; 0 if there are none.
pub fn sum<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<T> {
    let x = view::<T::__Summand>("algorithms::sum", queue, x.region())?;
    add_up(queue, sum_tiles(queue, &x)?).map(cast)
}

/// The sum of the products of two equally long arrays' elements.
pub fn dot<T: Number>(queue: &Queue, x: &impl Array<T>, y: &impl Array<T>) -> Result<T> {
    const CALL: &str = "algorithms::dot";
    let (x, y) = (x.region(), y.region());
    Error::same_len(CALL, x.len(), y.len())?;
    let Built { kernels, group } = sums::<T::__Summand>(queue)?;
    let mut results = results(queue, x.len(), group)?;
    let (x, y) = (view(CALL, queue, x)?, view(CALL, queue, y)?);
    kernels.dot_tiles(queue, group as u32, &x, &y, &mut results)?;
    add_up(queue, results).map(cast)
}

/// The least element, or NaN if any is one; `None` if there are none. -0.0 is less than 0.0.
pub fn min<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<Option<T>> {
    let x = view("algorithms::min", queue, x.region())?;
    Ok(first_key(queue, x, T::__FLIPS)?.map(cast))
}

/// The greatest element, or NaN if any is one; `None` if there are none.
pub fn max<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<Option<T>> {
    let x = view("algorithms::max", queue, x.region())?;
    let [flip, flip_negative] = T::__FLIPS;
    Ok(first_key(queue, x, [!flip, flip_negative])?.map(cast))
}

fn sums<T: Number>(queue: &Queue) -> Result<Built<Sums<T>>> {
    // SAFETY: the source is written for this define.
    built(queue, |context, define_group| unsafe {
        Sums::with_options(context, define_group)
    })
}

/// Room for the result of each tile of `count` elements. The launch must write them all.
fn results<T: Number>(queue: &Queue, count: usize, group: usize) -> Result<Buffer<T>> {
    queue.unwritten(count.div_ceil(group * TILE_PER_ITEM))
}

pub(super) fn sum_tiles<T: Number>(queue: &Queue, x: &impl Array<T>) -> Result<Buffer<T>> {
    let Built { kernels, group } = sums(queue)?;
    let mut results = results(queue, x.__len(), group)?;
    kernels.sum_tiles(queue, group as u32, x, &mut results)?;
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
    Ok(parts.pop().unwrap_or(T::zeroed()))
}

/// The key that is least once these bits are flipped.
fn first_key<B: Bits>(
    queue: &Queue,
    keys: View<'_, B>,
    [flip, flip_negative]: [B; 2],
) -> Result<Option<B>> {
    // SAFETY: the source is written for this define.
    let Built { kernels, group } = built(queue, |context, define_group| unsafe {
        Least::with_options(context, define_group)
    })?;
    // `flip_negative` is 0, or all but the top bit. So a key with that bit is one above it.
    let restore = |ordered: B| match ordered ^ flip {
        key if key > flip_negative => key ^ flip_negative,
        key => key,
    };
    let zero = B::zeroed();
    let mut least = results(queue, keys.len(), group)?;
    kernels.least_of_tiles(queue, group as u32, &keys, &mut least, flip, flip_negative)?;
    while least.len() > MAX_ON_HOST {
        let mut fewer = results(queue, least.len(), group)?;
        kernels.least_of_tiles(queue, group as u32, &least, &mut fewer, zero, zero)?;
        least = fewer;
    }
    Ok(queue.download(&least)?.into_iter().min().map(restore))
}
