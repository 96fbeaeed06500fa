//! A kernel's parameters, and which arguments fit them.
//!
//! Drivers show a typedef or a struct by its name alone. Such a type accepts whatever could be right.

use std::any::TypeId;

use super::args::{Kind, RustType, Value};
use crate::info;
use crate::sys::api::KernelArgTypeQualifier as Qualifier;
use crate::sys::api::{KernelArgAccessQualifier as Access, KernelArgAddressQualifier as Address};
use crate::sys::{self, api};

/// One parameter, as the driver describes it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) type_name: String,
    pub(crate) address: Address,
    pub(crate) access: Access,
    pub(crate) qualifier: Qualifier,
}

/// `None` stands for a parameter that the driver says nothing about.
pub(crate) type Signature = Vec<Option<Parameter>>;

pub(crate) fn query(kernel: &api::Kernel) -> api::Result<Signature> {
    let describe = |index| -> api::Result<_> {
        Ok(Parameter {
            name: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_NAME)?,
            type_name: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_TYPE_NAME)?,
            address: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_ADDRESS_QUALIFIER)?,
            access: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_ACCESS_QUALIFIER)?,
            qualifier: api::get_kernel_arg_info(kernel, index, info::KERNEL_ARG_TYPE_QUALIFIER)?,
        })
    };
    let mut signature = Vec::new();
    for index in 0..api::get_kernel_info(kernel, info::KERNEL_NUM_ARGS)? {
        signature.push(match describe(index) {
            Err(error) if error.code() == sys::CL_KERNEL_ARG_INFO_NOT_AVAILABLE => None,
            other => Some(other?),
        });
    }
    Ok(signature)
}

/// A built-in scalar or vector type.
#[derive(Clone, Copy)]
struct Number {
    scalar: &'static str,
    /// The size of the scalar.
    width: usize,
    lanes: usize,
}

const SCALARS: [(&str, usize); 11] = [
    ("char", 1),
    ("uchar", 1),
    ("short", 2),
    ("ushort", 2),
    ("int", 4),
    ("uint", 4),
    ("long", 8),
    ("ulong", 8),
    ("half", 2),
    ("float", 4),
    ("double", 8),
];

impl Number {
    fn parse(name: &str) -> Option<Self> {
        let name = name.trim();
        let name = name
            .strip_prefix("signed ")
            .unwrap_or(name)
            .replace("unsigned ", "u");
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = match &name[stem.len()..] {
            "" => 1,
            lanes @ ("2" | "3" | "4" | "8" | "16") => lanes.parse().ok()?,
            _ => return None,
        };
        let &(scalar, width) = SCALARS.iter().find(|(own, _)| *own == stem)?;
        Some(Self {
            scalar,
            width,
            lanes,
        })
    }

    /// A vector of three takes the room of four.
    fn size(self) -> usize {
        self.width * self.lanes.next_power_of_two()
    }

    /// Whether a Rust type is made of this scalar, or of parts that cannot be known.
    fn has_scalar_of(self, ty: &RustType) -> bool {
        match scalar_of((ty.id)()) {
            // Bytes of text are `u8`, and Rust has no stable `f16`.
            Some(own) => {
                own == self.scalar
                    || [("uchar", "char"), ("ushort", "half")].contains(&(own, self.scalar))
            }
            None => ty.size.is_multiple_of(self.width),
        }
    }
}

/// The OpenCL C scalar of a Rust number, array of numbers or vector.
fn scalar_of(id: TypeId) -> Option<&'static str> {
    macro_rules! table {
        ($($name:expr, $scalar:ty: $($vector:ident)*;)*) => {
            [$(($name, &[
                TypeId::of::<$scalar>(), TypeId::of::<[$scalar; 1]>(), TypeId::of::<[$scalar; 2]>(),
                TypeId::of::<[$scalar; 3]>(), TypeId::of::<[$scalar; 4]>(), TypeId::of::<[$scalar; 8]>(),
                TypeId::of::<[$scalar; 16]>(), $(TypeId::of::<sys::$vector>()),*
            ] as &[TypeId])),*]
        };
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
}

/// What a parameter takes, as far as the qualifiers tell.
#[derive(PartialEq)]
enum Class {
    Value,
    Pointer,
    Local,
    Image,
    Pipe,
}

impl Parameter {
    fn class(&self) -> Class {
        let pointer = self.type_name.ends_with('*');
        if self.qualifier.contains(Qualifier::PIPE) {
            Class::Pipe
        } else if self.address == Address::LOCAL {
            Class::Local
        } else if !pointer && self.type_name != "sampler_t" && self.access != Access::NONE {
            Class::Image
        } else if self.type_name != "sampler_t" && (pointer || self.address != Address::PRIVATE) {
            Class::Pointer
        } else {
            Class::Value
        }
    }

    /// Whether the kernel may write the memory that it gets here.
    pub(super) fn writes(&self) -> bool {
        match self.class() {
            Class::Image => self.access != Access::READ_ONLY,
            Class::Pointer => {
                self.address != Address::CONSTANT && !self.qualifier.contains(Qualifier::CONST)
            }
            _ => true,
        }
    }

    pub(super) fn accepts(&self, value: &Value<'_>) -> bool {
        let (name, ty) = (self.type_name.as_str(), value.ty);
        let by_value =
            || Number::parse(name).is_none_or(|own| own.has_scalar_of(ty) && own.size() == ty.size);
        let by_pointer = || {
            name.strip_suffix('*')
                .and_then(Number::parse)
                .is_none_or(|own| {
                    // Packed triples look right, but the kernel would step four at a time.
                    own.has_scalar_of(ty) && !(own.lanes == 3 && ty.size == 3 * own.width)
                })
        };
        match (self.class(), value.kind) {
            (Class::Value, Kind::Plain(bytes)) => {
                !bytes.is_empty() && name != "sampler_t" && by_value()
            }
            (Class::Value, Kind::Sampler(_)) => {
                Number::parse(name).is_none()
                    && !["struct ", "union ", "enum "]
                        .iter()
                        .any(|tag| name.starts_with(tag))
            }
            (Class::Pointer, Kind::Buffer(_) | Kind::Svm(_)) | (Class::Local, Kind::Local(_)) => {
                by_pointer()
            }
            (Class::Pipe, Kind::Pipe(_)) => by_value(),
            (Class::Image, Kind::Image(_, shape)) => {
                let built_in = name.ends_with("_t")
                    && ["image1d_", "image2d_", "image3d_"]
                        .iter()
                        .any(|stem| name.starts_with(stem));
                !built_in || matches!(name.strip_prefix(shape.type_stem()), Some("t" | "depth_t"))
            }
            _ => false,
        }
    }

    /// The declaration, for messages.
    pub(super) fn declaration(&self) -> String {
        let space = match (self.class(), self.address) {
            (Class::Pipe, _) => "pipe ",
            (Class::Local, _) => "local ",
            (Class::Pointer, Address::CONSTANT) => "constant ",
            (Class::Pointer, _) if !self.writes() => "global const ",
            (Class::Pointer, _) => "global ",
            _ => "",
        };
        format!("{space}{} {}", self.type_name, self.name)
    }
}
