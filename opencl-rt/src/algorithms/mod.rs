//! Sums, scans, sorts and selections of device memory. This module needs the feature `algorithms`.
//!
//! ```
//! use opencl_rt::algorithms::{exclusive_scan, max, sort, sum};
//! # let queue = opencl_rt::Context::new(&opencl_rt::Device::best()?)?.queue()?;
//!
//! let mut numbers = queue.upload(&[3u32, 1, 2])?;
//! assert_eq!((sum(&queue, &numbers)?, max(&queue, &numbers.slice(1..)?)?), (6, Some(2)));
//! sort(&queue, &mut numbers)?;
//! exclusive_scan(&queue, &mut numbers)?;
//! assert_eq!(queue.download(&numbers)?, [0, 1, 3]);
//! # Ok::<(), opencl_rt::Error>(())
//! ```
//!
//! Each takes a buffer, an SVM array or a slice of one. A function that works in
//! place only enqueues, as does [`arg_sort`]; the others wait. Integers wrap. Floats are added as a
//! tree whose shape depends only on the input and the device, so a result has the same bits on every
//! run.
//!
//! The kernels need OpenCL 1.2. They are built on first use, and kept until the context is dropped.

mod fit;
mod histogram;
mod number;
mod random;
mod reduce;
mod scan;
mod select;
mod sort;

use bytemuck::Pod;
pub use histogram::histogram;
pub use number::{Integer, Number};
pub use random::fill_random;
pub use reduce::{arg_max, arg_min, dot, max, min, sum};
pub use scan::{exclusive_scan, inclusive_scan};
pub use select::{compact, gather, sum_by_key};
pub use sort::{arg_sort, sort, sort_by_key, sort_descending};

use crate::alloc::Region;
use crate::device::DeviceKind;
use crate::error::{Error, Result};
use crate::objects::{Buffer, Queue, View, ViewMut};

/// The most work-groups of a kernel in which each takes one span of the elements: enough to fill a
/// GPU, and so few that their results are quick to combine.
const MAX_SPANS: usize = 1024;

/// The length of the spans of `count` elements, and their number, which is about `most`.
fn spans(count: usize, most: usize) -> (u32, usize) {
    let span = count
        .div_ceil(most)
        .clamp(1, 1 << 30)
        .next_multiple_of(4096);
    (span as u32, count.div_ceil(span))
}

/// The caller's memory as an array of `W`, whose size divides that of its elements.
fn words<'a, W>(call: &'static str, queue: &Queue, given: Region<'a>) -> Result<View<'a, W>> {
    (queue.context().driver()).owns(call, given.storage, given.storage.context())?;
    given.cast(call, size_of::<W>()).map(View::new)
}

/// As [`words`], for memory that may be written.
fn words_mut<'a, W>(
    call: &'static str,
    queue: &Queue,
    given: Region<'a>,
) -> Result<ViewMut<'a, W>> {
    words::<W>(call, queue, given)?;
    given.cast(call, size_of::<W>()).map(ViewMut::new)
}

/// Evaluates the body with `$word` as the widest unsigned integer that divides the type, and `$width` as
/// 1 if that is all of it, or else 2. So eight programs can move elements of any type.
macro_rules! by_word {
    ($call:expr, $queue:expr, $type:ty, |$word:ident, $width:ident| $body:expr) => {
        by_word!($call, $queue, $type, $word, $width, $body,
            1 => u8 * 1, 2 => u16 * 1, 4 => u32 * 1, 8 => u64 * 1,
            size if size % 8 == 0 => u64 * 2, size if size % 4 == 0 => u32 * 2,
            size if size % 2 == 0 => u16 * 2, _ => u8 * 2)
    };
    ($call:expr, $queue:expr, $type:ty, $word:ident, $width:ident, $body:expr,
     $($size:pat $(if $guard:expr)? => $integer:ident * $count:literal),*) => {
        match element_size($call, $queue, size_of::<$type>())? {
            $($size $(if $guard)? => {
                type $word = $integer;
                const $width: u32 = $count;
                $body
            })*
        }
    };
}
use by_word;

/// Refuses elements that are empty, or whose words a work-item cannot loop over.
fn element_size(call: &'static str, queue: &Queue, size: usize) -> Result<usize> {
    let is_limited = queue.context().driver().policy.keeps_loops_short
        && queue.device().kind()? == DeviceKind::Cpu;
    let most = if is_limited { 256 } else { u32::MAX as usize };
    if (1..=most).contains(&(size >> size.trailing_zeros().min(3))) {
        return Ok(size);
    }
    let reason = format!("the device cannot move elements of {size} bytes");
    Err(Error::invalid(call, reason))
}

/// For the functions whose indices or counts are `u32`.
fn check_len(call: &'static str, len: usize) -> Result<()> {
    let reason = |_| {
        Error::invalid(
            call,
            format!("{len} elements are more than a `u32` can count"),
        )
    };
    u32::try_from(len).map(drop).map_err(reason)
}

/// The first element of `x` that a kernel has refused, and its position. `fault` holds the complement
/// of that position, or 0.
fn first_fault<T: Pod>(
    queue: &Queue,
    fault: &Buffer<u32>,
    x: &View<'_, T>,
) -> Result<Option<(u32, T)>> {
    match queue.read_at(fault, 0)? {
        0 => Ok(None),
        fault => Ok(Some((!fault, queue.read_at(x, !fault as usize)?))),
    }
}
