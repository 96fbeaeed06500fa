//! The Rust types that have a counterpart in OpenCL C.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use crate::sys;
use crate::typed::declarations::{Layout, Shape};

/// A type that a [typed kernel](crate::cl_kernels) can take: a number, a `sys::cl_*` vector, an
/// array, or a struct that [derives](macro@crate::ClType) this.
///
/// # Safety
///
/// Only the derive implements it. What it needs is private, and may change.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel argument, or a part of one",
    label = "OpenCL C has no such type",
    note = "a kernel takes numbers, `sys::cl_*` vectors, arrays, and structs with `#[derive(ClType)]`"
)]
pub unsafe trait ClType: Pod {
    #[doc(hidden)]
    const LAYOUT: &'static Layout;
}

/// An integer of 8 to 64 bits, `f32` or `f64`: what a generic kernel's type or a typed define can
/// be. The trait is sealed.
pub trait Scalar: ClType + fmt::Debug + Send + Sync + Sealed {
    /// The type's name in OpenCL C, such as `uint` for `u32`.
    const NAME: &'static str;
}

/// `f32` or `f64`. The trait is sealed.
pub trait Float: Scalar {}

pub trait Sealed {
    /// The value as a constant of this very type in OpenCL C.
    #[doc(hidden)]
    fn literal(self) -> String;
}

macro_rules! literals {
    ($($type:ty: |$value:ident| $text:expr;)*) => {$(
        impl Sealed for $type {
            fn literal(self) -> String {
                let $value = self;
                $text
            }
        }
    )*};
}

literals! {
    i8: |value| format!("((char){value})");
    u8: |value| format!("((uchar){value})");
    i16: |value| format!("((short){value})");
    u16: |value| format!("((ushort){value})");
    i32: |value| signed_literal(value.into(), "");
    u32: |value| format!("{value}u");
    i64: |value| signed_literal(value, "L");
    u64: |value| format!("{value}UL");
    f32: |value| float_literal(value.into(), format!("{value:?}f"), "float");
    f64: |value| float_literal(value, format!("{value:?}"), "double");
}

/// What `value` displays, as a constant of the named Rust type if that is a float or a 64-bit
/// integer. `Display` covers types that are not `'static`, so the name is all there is.
pub(super) fn as_constant(rust_type: &str, value: &dyn std::fmt::Display) -> String {
    let text = value.to_string();
    // A reference or a wrapper such as `NonZero<u64>` counts as what it holds.
    let innermost = rust_type
        .trim_end_matches('>')
        .rsplit(['<', '&', ' ', ':'])
        .next();
    let constant = match innermost {
        Some("f16" | "f32") => text.parse().map(f32::literal).ok(),
        Some("f64") => text.parse().map(f64::literal).ok(),
        // Behind a trait object, a whole float gives itself away by taking a precision.
        _ if format!("{value:.1}") == format!("{text}.0") => text.parse().map(f64::literal).ok(),
        Some("i64") => text.parse().map(i64::literal).ok(),
        Some("u64") => text.parse().map(u64::literal).ok(),
        _ => None,
    };
    constant.unwrap_or(text)
}

/// C has no negative literals, and the least number's magnitude does not fit its type.
fn signed_literal(value: i64, suffix: &str) -> String {
    match value {
        0.. => format!("{value}{suffix}"),
        _ => format!("(-{}{suffix} - 1)", -(value + 1)),
    }
}

fn float_literal(value: f64, finite: String, name: &str) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match value {
        _ if value.is_nan() => format!("({sign}({name})NAN)"),
        _ if value.is_infinite() => format!("({sign}({name})INFINITY)"),
        _ if value.is_sign_negative() => format!("({finite})"),
        _ => finite,
    }
}

impl Float for f32 {}
impl Float for f64 {}

macro_rules! built_in {
    ($type:ty, $name:expr, $($c:expr),*) => {
        // SAFETY: each of these C types has the size of the Rust type.
        #[diagnostic::do_not_recommend]
        unsafe impl ClType for $type {
            const LAYOUT: &'static Layout = &Layout::of::<Self>($name, Shape::BuiltIn(&[$($c),*]));
        }
    };
}

macro_rules! numbers {
    ($($type:ident: $c:literal $(| $other:literal)*, [$($stem:literal)*] $two:ident $four:ident $eight:ident $sixteen:ident;)*) => {$(
        impl Scalar for $type {
            const NAME: &'static str = $c;
        }
        built_in!($type, stringify!($type), $c $(, $other)*);
        numbers!(@vectors [$($stem)*] $two $four $eight $sixteen);
    )*};
    (@vectors [$($stem:literal)*] $two:ident $four:ident $eight:ident $sixteen:ident) => {
        built_in!(sys::$two, stringify!($two), $(concat!($stem, 2)),*);
        built_in!(sys::$four, stringify!($four), $(concat!($stem, 4), concat!($stem, 3)),*);
        built_in!(sys::$eight, stringify!($eight), $(concat!($stem, 8)),*);
        built_in!(sys::$sixteen, stringify!($sixteen), $(concat!($stem, 16)),*);
    };
}

numbers! {
    i8: "char" | "signed char", ["char"] cl_char2 cl_char4 cl_char8 cl_char16;
    u8: "uchar" | "void", ["uchar"] cl_uchar2 cl_uchar4 cl_uchar8 cl_uchar16;
    i16: "short", ["short"] cl_short2 cl_short4 cl_short8 cl_short16;
    u16: "ushort" | "half", ["ushort"] cl_ushort2 cl_ushort4 cl_ushort8 cl_ushort16;
    i32: "int" | "atomic_int", ["int"] cl_int2 cl_int4 cl_int8 cl_int16;
    u32: "uint" | "atomic_uint", ["uint"] cl_uint2 cl_uint4 cl_uint8 cl_uint16;
    i64: "long" | "atomic_long", ["long"] cl_long2 cl_long4 cl_long8 cl_long16;
    u64: "ulong" | "atomic_ulong", ["ulong"] cl_ulong2 cl_ulong4 cl_ulong8 cl_ulong16;
    f32: "float" | "atomic_float", ["float"] cl_float2 cl_float4 cl_float8 cl_float16;
    f64: "double" | "atomic_double", ["double"] cl_double2 cl_double4 cl_double8 cl_double16;
}
#[cfg(feature = "half")]
built_in!(half::f16, "f16", "half");
numbers!(@vectors ["half"] cl_half2 cl_half4 cl_half8 cl_half16);

// SAFETY: the device's compiler is asked whether its pointer has this size.
#[diagnostic::do_not_recommend]
unsafe impl ClType for usize {
    const LAYOUT: &'static Layout = &Layout::of::<Self>("usize", Shape::Address);
}

// SAFETY: C lays out an array as Rust does.
unsafe impl<T: ClType, const N: usize> ClType for [T; N] {
    const LAYOUT: &'static Layout = &Layout::of::<Self>("", Shape::Array(T::LAYOUT, N));
}

/// Just `T`, for a field of a `#[repr(C, packed)]` struct. Rust refuses a vector, or another type
/// with an alignment of its own, under its plain name there.
pub type InPacked<T> = <T as Itself>::Type;

pub trait Itself {
    type Type;
}

impl<T> Itself for T {
    type Type = T;
}

/// The bytes of a gap between two fields of a [`ClType`], or after the last. A kernel may write
/// anything here, so all paddings are equal.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Padding<const BYTES: usize>([u8; BYTES]);

// SAFETY: it is an array of bytes.
unsafe impl<const BYTES: usize> Zeroable for Padding<BYTES> {}
// SAFETY: it is an array of bytes.
unsafe impl<const BYTES: usize> Pod for Padding<BYTES> {}
// SAFETY: it claims no counterpart in C.
#[diagnostic::do_not_recommend]
unsafe impl<const BYTES: usize> ClType for Padding<BYTES> {
    const LAYOUT: &'static Layout = &Layout::of::<Self>("Padding", Shape::Padding);
}

impl<const BYTES: usize> Default for Padding<BYTES> {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl<const BYTES: usize> PartialEq for Padding<BYTES> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<const BYTES: usize> Eq for Padding<BYTES> {}

impl<const BYTES: usize> fmt::Debug for Padding<BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
