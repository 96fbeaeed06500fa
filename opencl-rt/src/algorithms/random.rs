//! Random numbers that depend only on the seed and the position.

use super::fit::{Built, Groups, built};
use super::{Number, words_mut};
use crate::error::Result;
use crate::objects::{ArrayMut, Queue};

#[opencl_macros::cl_kernels(file = "random.cl", includes = ["common.h"], generic(T), name = Random)]
unsafe extern "C" {
    #[range(div_ceil(count, group * 16) * group)]
    #[group(group)]
    safe fn fill_random(group: u32, #[len(x)] count: u64, x: &mut [T], seed: u64);
}

/// Fills with uniform random numbers: integers of their type's whole range, and floats in [0, 1).
///
/// An element depends only on its type, its position and the seed, so it is the same on every device.
/// The generator is Philox4x32-10, which is not for cryptography.
pub fn fill_random<T: Number>(queue: &Queue, x: &mut impl ArrayMut<T>, seed: u64) -> Result<()> {
    let mut x = words_mut::<T::__Summand>("algorithms::fill_random", queue, x.region())?;
    let Built { kernels, group } = built!(queue, Random<T::__Summand>, Groups::Largest)?;
    kernels.fill_random(queue, group, &mut x, seed)
}
