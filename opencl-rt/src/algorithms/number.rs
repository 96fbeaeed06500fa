//! The types that the algorithms take, and how their kernels see them.

use std::ops::{Add, BitXor, Not};

use crate::objects::Scalar;

/// `i32`, `u32`, `i64`, `u64`, `f32` or `f64`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "the algorithms take integers and floats of 32 or 64 bits, not `{Self}`"
)]
pub trait Number: Scalar + Sealed {}

/// Generic code sees these items through `Number`. The underscores keep them apart from those of
/// other traits, such as `Add::add`.
pub trait Sealed: Scalar {
    /// What is added: the float itself, or the unsigned integer, which wraps in OpenCL C.
    #[doc(hidden)]
    type __Summand: Number;
    /// What is compared: its bits. So comparing `f64` needs no `double` on the device.
    #[doc(hidden)]
    type __Bits: Bits;
    /// The bits to flip in every key, and those to flip as well if its top bit is set, to make the
    /// order that of unsigned integers.
    #[doc(hidden)]
    const __FLIPS: [Self::__Bits; 2];

    #[doc(hidden)]
    fn __add(self, other: Self) -> Self;
}

pub trait Bits: Number + Ord + Not<Output = Self> + BitXor<Output = Self> {}

impl Bits for u32 {}
impl Bits for u64 {}

macro_rules! numbers {
    ($($type:ty: $summand:ty, $bits:ty, $flips:expr, $add:expr;)*) => {$(
        impl Number for $type {}
        impl Sealed for $type {
            type __Summand = $summand;
            type __Bits = $bits;
            const __FLIPS: [$bits; 2] = $flips;

            #[inline]
            fn __add(self, other: Self) -> Self {
                $add(self, other)
            }
        }
    )*};
}

numbers! {
    u32: u32, u32, [0, 0], u32::wrapping_add;
    u64: u64, u64, [0, 0], u64::wrapping_add;
    i32: u32, u32, [1 << 31, 0], i32::wrapping_add;
    i64: u64, u64, [1 << 63, 0], i64::wrapping_add;
    f32: f32, u32, [1 << 31, u32::MAX >> 1], Add::add;
    f64: f64, u64, [1 << 63, u64::MAX >> 1], Add::add;
}
