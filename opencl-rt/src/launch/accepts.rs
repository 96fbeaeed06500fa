//! Which arguments fit a parameter.
//!
//! A built-in type takes only its own Rust type, and so does a typedef of it. A struct goes by its
//! size.

use super::value::{Kind, RustType, Value};
use crate::alloc::ImageLayout;
use crate::build::signature::{Class, NamedType, Number, Parameter, Scalar, TypeKind};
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
        (Class::Pointer, Kind::Buffer(_) | Kind::Svm(_) | Kind::SvmFrom(..) | Kind::Slice(_))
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
        TypeKind::Enum => !scalar_of(ty).is_some_and(Scalar::is_float),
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
    match scalar_of(ty) {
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

/// The OpenCL C scalar of a Rust number or vector, or of arrays of those. Only a type's name tells
/// that for arrays of every length.
fn scalar_of(ty: &RustType) -> Option<Scalar> {
    let element = (ty.name)().trim_start_matches('[').split(';').next()?;
    let is_wide = size_of::<usize>() == 8;
    Scalar::named(match element {
        "i8" => "char",
        "u8" => "uchar",
        "i16" => "short",
        "u16" => "ushort",
        "isize" if is_wide => "long",
        "usize" if is_wide => "ulong",
        "i32" | "isize" => "int",
        "u32" | "usize" => "uint",
        "i64" => "long",
        "u64" => "ulong",
        "f32" => "float",
        "f64" => "double",
        _ if element.starts_with("half::") && element.ends_with("::f16") => "half",
        _ => (element
            .strip_prefix("opencl_rt_sys::")?
            .rsplit_once("::cl_")?
            .1)
            .trim_end_matches(|c: char| c.is_ascii_digit()),
    })
}
