//! The types that the algorithms take, and how their kernels see them.

use std::ops::Add;

use crate::objects::Scalar;

/// An integer of 8 to 64 bits, `f32` or `f64`. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "the algorithms take integers of 8 to 64 bits, `f32` and `f64`, not `{Self}`"
)]
pub trait Number: Scalar + Sealed {}

/// A [`Number`] that is no float.
#[diagnostic::on_unimplemented(
    message = "flags and bins are integers of 8 to 64 bits, not `{Self}`"
)]
pub trait Integer: Number {}

/// Generic code sees these items through `Number`. The underscores keep them apart from those of
/// other traits, such as `Add::add`.
pub trait Sealed: Scalar {
    /// What is added: the float itself, or the unsigned integer, which wraps in OpenCL C.
    #[doc(hidden)]
    type __Summand: Number;
    /// What is compared: its bits. So comparing `f64` needs no `double` on the device.
    #[doc(hidden)]
    type __Bits: Number;
    #[doc(hidden)]
    const __FLIPS: Flips;

    #[doc(hidden)]
    fn __add(self, other: Self) -> Self;

    /// The number whose bits are `ordered` after these flips.
    #[doc(hidden)]
    fn __restore(ordered: u64, flips: Flips) -> Self;
}

/// What makes the order of keys that of unsigned integers. Bits beyond a key's size do not count.
#[derive(Clone, Copy)]
pub struct Flips {
    /// The bits to flip in every key.
    pub(super) all: u64,
    /// Those to flip as well if its top bit is set.
    pub(super) negative: u64,
}

impl Flips {
    pub(super) fn reversed(self) -> Self {
        let all = !self.all;
        Self { all, ..self }
    }
}

macro_rules! numbers {
    ($($type:ty $(: $kind:ident)?, $summand:ty, $bits:ty, $all:expr, $negative:expr, $add:expr;)*) => {$(
        $(impl $kind for $type {})?
        impl Number for $type {}
        impl Sealed for $type {
            type __Summand = $summand;
            type __Bits = $bits;
            const __FLIPS: Flips = Flips { all: $all, negative: $negative };

            #[inline]
            fn __add(self, other: Self) -> Self {
                $add(self, other)
            }

            #[inline]
            fn __restore(ordered: u64, flips: Flips) -> Self {
                let key = (ordered ^ flips.all) as $bits;
                let is_negative = key.leading_zeros() == 0;
                bytemuck::cast(if is_negative { key ^ flips.negative as $bits } else { key })
            }
        }
    )*};
}

numbers! {
    u8: Integer, u8, u8, 0, 0, u8::wrapping_add;
    u16: Integer, u16, u16, 0, 0, u16::wrapping_add;
    u32: Integer, u32, u32, 0, 0, u32::wrapping_add;
    u64: Integer, u64, u64, 0, 0, u64::wrapping_add;
    i8: Integer, u8, u8, 1 << 7, 0, i8::wrapping_add;
    i16: Integer, u16, u16, 1 << 15, 0, i16::wrapping_add;
    i32: Integer, u32, u32, 1 << 31, 0, i32::wrapping_add;
    i64: Integer, u64, u64, 1 << 63, 0, i64::wrapping_add;
    f32, f32, u32, 1 << 31, (1 << 31) - 1, Add::add;
    f64, f64, u64, 1 << 63, (1 << 63) - 1, Add::add;
}
