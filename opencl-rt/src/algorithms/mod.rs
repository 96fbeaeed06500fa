//! Sums, scans and sorts of device memory. This module needs the feature `algorithms`.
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
//! Each takes a buffer, an SVM array or a slice of one, of any length. The functions that return a
//! number wait for it; the others only enqueue. Integers wrap. Floats are added as a tree whose
//! shape depends only on the length and the device, so a result has the same bits on every run.
//!
//! The kernels need OpenCL 1.2. They are built on first use, and kept until the context is dropped.

mod number;
mod reduce;
mod scan;
mod sort;

pub use number::Number;
pub use reduce::{dot, max, min, sum};
pub use scan::{exclusive_scan, inclusive_scan};
pub use sort::{sort, sort_by_key};

use crate::alloc::Region;
use crate::error::{Error, Result};
use crate::objects::{Context, ProgramBuilder, Queue, View, ViewMut};
use crate::sys::api::info;

/// The most work-items of a work-group.
const MAX_GROUP: usize = 256;

/// One of the programs here, and the size of the work-groups that it was built for.
#[derive(Clone)]
struct Built<K> {
    kernels: K,
    group: usize,
}

/// The context's own `K`. On first use, `load` builds it with what its second argument adds.
fn built<K: Clone + Send + 'static>(
    queue: &Queue,
    load: impl FnOnce(&Context, &dyn Fn(ProgramBuilder) -> ProgramBuilder) -> Result<K>,
) -> Result<Built<K>> {
    queue.context().kept(|context| {
        let group = largest_group(context)?;
        let kernels = load(context, &|program| program.define("GROUP", group))?;
        Ok(Built { kernels, group })
    })
}

/// The largest power of two that every device takes as the size of a work-group.
fn largest_group(context: &Context) -> Result<usize> {
    let mut most = MAX_GROUP;
    for device in context.devices() {
        let sides = device.info(info::DEVICE_MAX_WORK_GROUP_SIZES)?;
        most = most
            .min(device.info(info::DEVICE_MAX_WORK_GROUP_SIZE)?)
            .min(sides.first().copied().unwrap_or(1));
    }
    Ok(1 << most.max(1).ilog2())
}

/// The caller's elements as `T`, which has their size.
fn view<'a, T>(call: &'static str, queue: &Queue, given: Region<'a>) -> Result<View<'a, T>> {
    assert_eq!(given.grid.element, size_of::<T>());
    (queue.context().driver()).owns(call, given.storage, given.storage.context())?;
    match given.why_no_array() {
        Some(fault) => Err(Error::invalid(call, format!("the memory {fault}"))),
        None => Ok(View::new(given)),
    }
}

/// As [`view`], for elements that the caller has given to be written.
fn view_mut<'a, T>(call: &'static str, queue: &Queue, given: Region<'a>) -> Result<ViewMut<'a, T>> {
    view::<T>(call, queue, given).map(|_| ViewMut::new(given))
}
