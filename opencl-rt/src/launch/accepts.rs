//! Which arguments fit a parameter.
//!
//! A built-in type takes only its own Rust type, and so does a typedef of it. A struct goes by its
//! size.

use std::any::TypeId;

use super::value::{Kind, RustType, Value};
use crate::alloc::ImageLayout;
use crate::build::signature::{Class, NamedType, Number, Parameter, Scalar, TypeKind};
use crate::sys;
use crate::sys::api::{KernelArgAccessQualifier as Access, MemFlags};

pub(super) fn accepts(parameter: &Parameter, value: &Value<'_>) -> bool {
    let (name, ty) = (parameter.type_name.as_str(), value.ty);
    match (parameter.class(), value.kind) {
        (Class::Value, Kind::Plain(bytes)) => {
            !bytes.is_empty() && name != "sampler_t" && by_value(parameter, ty)
        }
        (Class::Value, Kind::Sampler(..)) => match parameter.named_type {
            Some(named) => named.kind == TypeKind::Sampler,
            None => {
                let is_tagged = ["struct ", "union ", "enum "]
                    .iter()
                    .any(|tag| name.starts_with(tag));
                Number::parse(name).is_none() && !is_tagged
            }
        },
        (Class::Pointer, Kind::Buffer(_) | Kind::Svm(_) | Kind::SvmFrom(..))
        | (Class::Local, Kind::Local(_)) => by_pointer(parameter, ty),
        (Class::Pipe, Kind::Pipe(_)) => by_value(parameter, ty),
        (Class::Image, Kind::Image(object)) => object
            .storage
            .image()
            .is_some_and(|image| fits_image(parameter, image)),
        _ => false,
    }
}

fn by_value(parameter: &Parameter, ty: &RustType) -> bool {
    (parameter.element())
        .is_none_or(|NamedType { kind, size }| size == ty.size && has_parts_of(ty, kind))
}

fn by_pointer(parameter: &Parameter, ty: &RustType) -> bool {
    parameter.element().is_none_or(|NamedType { kind, size }| {
        let steps_alike = match kind {
            TypeKind::Record | TypeKind::Enum => size == ty.size,
            // Numbers may be grouped otherwise, but packed triples are no `float3`, which has four.
            _ => size.is_multiple_of(ty.size) || ty.size.is_multiple_of(size),
        };
        steps_alike && has_parts_of(ty, kind)
    })
}

fn has_parts_of(ty: &RustType, kind: TypeKind) -> bool {
    match kind {
        TypeKind::Number(Number { scalar, .. }) | TypeKind::Array(scalar) => is_made_of(ty, scalar),
        TypeKind::Enum => !scalar_of((ty.id)()).is_some_and(Scalar::is_float),
        TypeKind::Sampler => false,
        TypeKind::Record | TypeKind::Other => true,
    }
}

fn fits_image(parameter: &Parameter, image: &ImageLayout) -> bool {
    let name = &parameter.type_name;
    let stems = ["image1d_", "image2d_", "image3d_"];
    let is_built_in = name.ends_with("_t") && stems.iter().any(|stem| name.starts_with(stem));
    let has_shape = matches!(
        name.strip_prefix(image.shape.type_stem()),
        Some("t" | "depth_t")
    );
    let has_access = match image.kernel_access {
        MemFlags::READ_ONLY => parameter.access == Access::READ_ONLY,
        MemFlags::WRITE_ONLY => parameter.access == Access::WRITE_ONLY,
        _ => true,
    };
    (has_shape || !is_built_in) && has_access
}

/// Whether a Rust type is made of this scalar, or of parts that cannot be known.
fn is_made_of(ty: &RustType, scalar: Scalar) -> bool {
    match scalar_of((ty.id)()) {
        // Bytes of text are `u8`, and `u16` holds the bits of a half.
        Some(given) => {
            given == scalar
                || matches!(
                    (given.name, scalar.name),
                    ("uchar", "char") | ("ushort", "half") | ("half", "ushort")
                )
        }
        None => ty.size.is_multiple_of(scalar.size),
    }
}

/// The OpenCL C scalar of a Rust number, array of numbers or vector.
fn scalar_of(id: TypeId) -> Option<Scalar> {
    macro_rules! table {
        ($($name:expr, $scalar:ty: $($vector:ident)*;)*) => {
            [$(($name, &[
                TypeId::of::<$scalar>(), TypeId::of::<[$scalar; 1]>(), TypeId::of::<[$scalar; 2]>(),
                TypeId::of::<[$scalar; 3]>(), TypeId::of::<[$scalar; 4]>(), TypeId::of::<[$scalar; 8]>(),
                TypeId::of::<[$scalar; 16]>(), $(TypeId::of::<sys::$vector>()),*
            ] as &[TypeId])),*]
        };
    }
    #[cfg(feature = "half")]
    if [
        TypeId::of::<half::f16>(),
        TypeId::of::<[half::f16; 2]>(),
        TypeId::of::<[half::f16; 4]>(),
    ]
    .contains(&id)
    {
        return Scalar::named("half");
    }
    let wide = size_of::<usize>() == 8;
    table! {
        "char", i8: cl_char2 cl_char4 cl_char8 cl_char16;
        "uchar", u8: cl_uchar2 cl_uchar4 cl_uchar8 cl_uchar16;
        "short", i16: cl_short2 cl_short4 cl_short8 cl_short16;
        "ushort", u16: cl_ushort2 cl_ushort4 cl_ushort8 cl_ushort16;
        "int", i32: cl_int2 cl_int4 cl_int8 cl_int16;
        "uint", u32: cl_uint2 cl_uint4 cl_uint8 cl_uint16;
        "long", i64: cl_long2 cl_long4 cl_long8 cl_long16;
        "ulong", u64: cl_ulong2 cl_ulong4 cl_ulong8 cl_ulong16;
        "float", f32: cl_float2 cl_float4 cl_float8 cl_float16;
        "double", f64: cl_double2 cl_double4 cl_double8 cl_double16;
        if wide { "long" } else { "int" }, isize: ;
        if wide { "ulong" } else { "uint" }, usize: ;
    }
    .iter()
    .find_map(|(name, ids)| ids.contains(&id).then_some(*name))
    .and_then(Scalar::named)
}
