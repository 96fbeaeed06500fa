//! What the words of a typed kernel do at each launch: fill in counts, compute sizes, and refuse.
//!
//! Only the output of `#[cl_kernels]` calls these. `call` is the method's name.
#![allow(missing_docs, missing_debug_implementations)]

use std::any::type_name;
use std::ops::{Add, Div, Mul, Range, Rem, Shl, Shr, Sub};
use std::ptr;

use super::sizes::ROUND_UP;
use super::{Extent, NdRange};
use crate::alloc::Storage;
use crate::error::{Error, Result};
use crate::util::overlap;

#[diagnostic::on_unimplemented(
    message = "a kernel's words count with integers, and `{Self}` is none",
    label = "not an integer"
)]
pub trait Integer: Copy + TryFrom<usize> + TryInto<usize> {}

macro_rules! integers {
    ($($type:ty)*) => {$(#[diagnostic::do_not_recommend] impl Integer for $type {})*};
}
integers!(i8 u8 i16 u16 i32 u32 i64 u64 usize);

/// The value of a formula. `None` once a part of it is negative, overflows or divides by zero.
#[derive(Clone, Copy)]
pub struct Whole(Option<usize>);

impl Whole {
    #[inline]
    pub fn of(value: impl Integer) -> Self {
        Self(value.try_into().ok())
    }

    #[inline]
    pub fn div_ceil(self, divisor: Self) -> Self {
        self.combine(divisor, |a, b| (b > 0).then(|| a.div_ceil(b)))
    }

    #[inline]
    pub fn min(self, other: Self) -> Self {
        self.combine(other, |a, b| Some(a.min(b)))
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        self.combine(other, |a, b| Some(a.max(b)))
    }

    /// `values` ends the message, with the value of each name in the formula.
    #[inline]
    pub fn get(
        self,
        call: &'static str,
        formula: &str,
        values: impl FnOnce() -> String,
    ) -> Result<usize> {
        self.0.ok_or_else(|| no_value(call, formula, values()))
    }

    #[inline]
    fn combine(self, other: Self, operator: impl Fn(usize, usize) -> Option<usize>) -> Self {
        Self(self.0.zip(other.0).and_then(|(a, b)| operator(a, b)))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $checked:expr,)*) => {$(
        impl $trait for Whole {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                self.combine(other, $checked)
            }
        }
    )*};
}
operators!(
    Add add usize::checked_add,
    Sub sub usize::checked_sub,
    Mul mul usize::checked_mul,
    Div div usize::checked_div,
    Rem rem usize::checked_rem,
    Shl shl |a, bits| a.checked_mul(2usize.checked_pow(bits.try_into().ok()?)?),
    Shr shr |a, bits| a.checked_shr(bits.try_into().ok()?),
);

#[cold]
fn no_value(call: &'static str, formula: &str, values: String) -> Error {
    Error::invalid(
        call,
        format!("a part of `{formula}` is negative, overflows or divides by zero{values}"),
    )
}

/// The value of the parameter `name`, which each of `sizes` must equal. There is at least one.
#[inline]
pub fn count<T: Integer>(call: &'static str, name: &str, sizes: &[(&str, usize)]) -> Result<T> {
    let size = sizes[0].1;
    let count = T::try_from(size)
        .ok()
        .filter(|_| sizes.iter().all(|other| other.1 == size));
    count.ok_or_else(|| bad_count(call, name, type_name::<T>(), sizes))
}

#[cold]
fn bad_count(call: &'static str, name: &str, ty: &str, sizes: &[(&str, usize)]) -> Error {
    let (first, size) = sizes[0];
    let reason = match sizes.iter().find(|other| other.1 != size) {
        Some((other, its)) => {
            format!("`{first}` is {size} and `{other}` is {its}, but `{name}` counts both")
        }
        None => format!("`{first}` is {size}, which `{name}: {ty}` cannot hold"),
    };
    Error::invalid(call, reason)
}

#[inline]
pub fn check(
    call: &'static str,
    text: &str,
    [left, right]: [usize; 2],
    holds: impl Fn(usize, usize) -> bool,
    values: impl FnOnce() -> String,
) -> Result<()> {
    #[cold]
    fn refuse(call: &'static str, text: &str, left: usize, right: usize, values: String) -> Error {
        Error::invalid(
            call,
            format!("the kernel needs `{text}`, but the sides are {left} and {right}{values}"),
        )
    }
    holds(left, right)
        .then_some(())
        .ok_or_else(|| refuse(call, text, left, right, values()))
}

/// OpenCL 2.0 would run a last work-group that is smaller than the words state, so that is refused.
#[inline]
pub fn range<const N: usize>(
    call: &'static str,
    global: [usize; N],
    group: Option<[usize; N]>,
) -> Result<NdRange>
where
    [usize; N]: Extent,
{
    let Some(group) = group else {
        return Ok(NdRange::new(global));
    };
    if global
        .iter()
        .zip(group)
        .any(|(side, part)| side.checked_rem(part) != Some(0))
    {
        let reason = format!("the work-group {group:?} does not divide the range {global:?}");
        return Err(Error::invalid(call, reason));
    }
    Ok(NdRange::new(global).local(group))
}

/// A launch's error, for a method whose caller gives no `NdRange` and so cannot round one up.
#[cold]
pub fn for_stated_range(mut error: Error) -> Error {
    if let Error::WorkSize { reason, .. } = &mut error {
        *reason = reason.replace(ROUND_UP, "; the `range` word can round up with `div_ceil`");
    }
    error
}

/// Memory that a safe kernel is given.
pub struct Operand<'a> {
    pub(crate) name: &'static str,
    pub(crate) memory: Option<(&'a Storage, Range<usize>)>,
    pub(crate) is_written: bool,
    /// Whether the kernel is safe if another such operand is the very same memory.
    pub(crate) may_be_shared: bool,
}

/// A cast or a sub-buffer is a second owner of the same memory, so the borrow checker cannot do this.
#[inline]
pub fn check_overlaps<const N: usize>(
    call: &'static str,
    operands: [Operand<'_>; N],
) -> Result<()> {
    #[cold]
    fn refuse(call: &'static str, first: &str, second: &str) -> Error {
        Error::invalid(
            call,
            format!("`{first}` and `{second}` share memory, and the kernel may write one of them"),
        )
    }
    for (index, second) in operands.iter().enumerate() {
        for first in &operands[..index] {
            if let (true, Some(a), Some(b)) = (
                first.is_written || second.is_written,
                &first.memory,
                &second.memory,
            ) && ptr::eq(a.0, b.0)
                && !a.1.is_empty()
                && !b.1.is_empty()
                && overlap(&a.1, &b.1)
                && !(first.may_be_shared && second.may_be_shared && a.1 == b.1)
            {
                return Err(refuse(call, first.name, second.name));
            }
        }
    }
    Ok(())
}
