//! The value of a constant that is chosen at load, as OpenCL C.

/// A type that a C literal can have.
#[diagnostic::on_unimplemented(
    message = "a kernel's constant is an `i32`, `u32`, `i64`, `u64`, `f32` or `f64`, and `{Self}` is none"
)]
pub trait Literal: Sync {
    /// An expression of exactly this value and this type.
    fn to_c(&self) -> String;
}

macro_rules! integers {
    ($($type:ty: $suffix:literal),*) => {$(
        impl Literal for $type {
            fn to_c(&self) -> String {
                match i128::from(*self) {
                    // C has no negative literals, and the least value's magnitude has a wider type.
                    value @ ..0 => format!("(-{}{} - 1)", -value - 1, $suffix),
                    value => format!("{value}{}", $suffix),
                }
            }
        }
    )*};
}
integers!(i32: "", u32: "u", i64: "l", u64: "ul");

macro_rules! floats {
    ($($type:ty: $name:literal $suffix:literal),*) => {$(
        impl Literal for $type {
            fn to_c(&self) -> String {
                match *self {
                    value if value.is_finite() => format!("({value:e}{})", $suffix),
                    <$type>::INFINITY => format!("(({})INFINITY)", $name),
                    <$type>::NEG_INFINITY => format!("(-({})INFINITY)", $name),
                    _ => format!("(({})NAN)", $name),
                }
            }
        }
    )*};
}
floats!(f32: "float" "f", f64: "double" "");
