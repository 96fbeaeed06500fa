//! Running sums: sum each tile, scan those sums, then scan each tile from its start.
//!
//! This method reads the elements twice. Reading them once would have a work-group wait for
//! another, which OpenCL does not promise to allow.

use super::fit::{Built, Groups, built};
use super::reduce::tiles;
use super::{Number, words_mut};
use crate::error::Result;
use crate::objects::{ArrayMut, Queue, ViewMut};

#[opencl_macros::cl_kernels(file = "scan.cl", includes = ["common.h", "reduce.h"], generic(T), name = Scan)]
unsafe extern "C" {
    #[range(len(results) * group)]
    #[check(len(results) == div_ceil(count, group * 64))]
    #[group(group)]
    safe fn sum_tiles(group: u32, #[len(x)] count: u64, x: &[T], results: &mut [T]);

    #[range(div_ceil(count, group * 64) * group)]
    #[group(group)]
    safe fn scan_tiles(
        group: u32,
        #[len(x)] count: u64,
        x: &mut [T],
        #[len(starts)] tiles: u64,
        starts: &[T],
        is_exclusive: u32,
    );
}

/// Replaces each element with the sum of itself and those before it.
pub fn inclusive_scan<T: Number>(queue: &Queue, x: &mut impl ArrayMut<T>) -> Result<()> {
    let mut x = words_mut::<T::__Summand>("algorithms::inclusive_scan", queue, x.region())?;
    scan(queue, &mut x, false)
}

/// Replaces each element with the sum of those before it. The first becomes 0.
pub fn exclusive_scan<T: Number>(queue: &Queue, x: &mut impl ArrayMut<T>) -> Result<()> {
    let mut x = words_mut::<T::__Summand>("algorithms::exclusive_scan", queue, x.region())?;
    scan(queue, &mut x, true)
}

pub(super) fn scan<T: Number>(
    queue: &Queue,
    x: &mut ViewMut<'_, T>,
    is_exclusive: bool,
) -> Result<()> {
    let Built { kernels, group } = built!(queue, Scan<T>, Groups::Largest)?;
    let mut starts = queue.zeros(0)?;
    if tiles(x.len(), group) > 1 {
        starts = queue.unwritten(tiles(x.len(), group))?;
        kernels.sum_tiles(queue, group, x, &mut starts)?;
        scan(queue, &mut starts.slice_mut(..)?, true)?;
    }
    kernels.scan_tiles(queue, group, x, &starts, is_exclusive.into())
}
