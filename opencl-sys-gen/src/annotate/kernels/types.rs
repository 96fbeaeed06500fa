//! The Rust form of each type and constant that kernels share with the host.
//!
//! Every gap becomes a field, so Rust must only add none of its own. Rust would add one where C has
//! packed a field.

use super::names;
use crate::error::Result;
use crate::ir::kernels::{Data, Definition, Field, Kind, Label, Number, Program, Record, Value};

/// The longest array that has a `Default`.
const MAX_DEFAULT: u64 = 32;

pub(crate) struct RustConstant<'a> {
    pub name: String,
    pub label: &'a Label,
    pub ty: &'static str,
    pub value: Value,
}

pub(crate) struct RustType<'a> {
    /// `None` for an alias that would repeat another name of the same type.
    pub name: Option<String>,
    pub comment: &'a str,
    pub shape: Shape<'a>,
    /// On a 64-bit host. No host needs more.
    align: u64,
}

pub(crate) enum Shape<'a> {
    Alias(String),
    /// The integer type, and the name and the value of each constant.
    Enum(&'static str, Vec<(String, &'a (Label, i128))>),
    Record(RustRecord<'a>),
}

pub(crate) struct RustRecord<'a> {
    pub c: &'a Record,
    pub repr: String,
    pub derives_default: bool,
    /// A struct's fields with one for each gap, or a union's members.
    pub fields: Vec<RustField<'a>>,
}

pub(crate) struct RustField<'a> {
    pub name: String,
    pub ty: String,
    /// `None` for a gap.
    pub c: Option<&'a Field>,
}

pub(super) fn rust_types(program: &Program) -> Result<Vec<RustType<'_>>> {
    let mut types = Vec::new();
    for (Definition { label, kind }, name) in program.types.iter().zip(names::of_types(program)?) {
        let (shape, align) = match kind {
            Kind::Alias(data) => (Shape::Alias(rust_type(&types, data)), align(&types, data)),
            Kind::Enum(number, constants) => {
                let named = names::of_constants(constants)?.into_iter().zip(constants);
                (
                    Shape::Enum(scalar(*number), named.collect()),
                    number.scalar_size,
                )
            }
            Kind::Record(record) => rust_record(&types, record)?,
        };
        types.push(RustType {
            name,
            comment: &label.comment,
            shape,
            align,
        });
    }
    Ok(types)
}

/// The record with the `repr` that gives it the device's offsets, and its alignment.
fn rust_record<'a>(types: &[RustType], record: &'a Record) -> Result<(Shape<'a>, u64)> {
    let Record { is_union, size, .. } = *record;
    // A union holds bytes.
    let stored = record.fields.iter().filter(|_| !is_union);
    let mut places = stored.map(|field| (field.offset, align(types, &field.data)));
    let natural = places.clone().map(|(_, align)| align).fold(1, u64::max);
    let is_packed = size % natural != 0 || places.any(|(offset, align)| offset % align != 0);
    let (repr, align) = match record.align {
        _ if is_packed => ("C, packed".into(), 1),
        more if more > natural => (format!("C, align({more})"), more),
        _ => ("C".into(), natural),
    };

    let names = names::of_fields(record)?;
    let mut free = (0..)
        .map(|index| format!("_padding{index}"))
        .filter(|name| !names.contains(name));
    let mut padding = |start: u64, end: u64| {
        (!is_union && start < end).then(|| RustField {
            name: free.next().unwrap_or_default(),
            ty: format!("opencl_rt::Padding<{}>", end - start),
            c: None,
        })
    };
    let (mut fields, mut end) = (Vec::new(), 0);
    for (field, name) in record.fields.iter().zip(&names) {
        fields.extend(padding(end, field.offset));
        fields.push(RustField {
            name: name.clone(),
            ty: match rust_type(types, &field.data) {
                ty if is_packed && may_have_align(&field.data) => {
                    format!("opencl_rt::InPacked<{ty}>")
                }
                ty => ty,
            },
            c: Some(field),
        });
        end = field.offset + field.size;
    }
    fields.extend(padding(end, size));
    let derives_default = match is_union {
        true => size <= MAX_DEFAULT,
        false => record.fields.iter().all(|field| has_default(&field.data)),
    };
    let record = RustRecord {
        c: record,
        repr,
        derives_default,
        fields,
    };
    Ok((Shape::Record(record), align))
}

fn align(types: &[RustType], data: &Data) -> u64 {
    match data {
        Data::Number(number) => number.size(),
        Data::Address => 8,
        Data::Array(element, _) => align(types, element),
        Data::Defined(index) => types[*index].align,
    }
}

/// Whether the Rust type, or one inside it, can have a `repr(align)`.
fn may_have_align(data: &Data) -> bool {
    match data {
        Data::Number(number) => number.lanes > 1,
        Data::Address => false,
        Data::Array(element, _) => may_have_align(element),
        Data::Defined(_) => true,
    }
}

fn has_default(data: &Data) -> bool {
    match data {
        Data::Array(element, len) => *len <= MAX_DEFAULT && has_default(element),
        _ => true,
    }
}

pub(super) fn rust_type(types: &[RustType], data: &Data) -> String {
    match data {
        Data::Number(number) if number.lanes == 1 => scalar(*number).into(),
        Data::Number(number) => format!("opencl_rt::sys::cl_{number}"),
        Data::Address => "usize".into(),
        Data::Array(element, len) => format!("[{}; {len}]", rust_type(types, element)),
        Data::Defined(index) => types[*index].name.clone().unwrap_or_default(),
    }
}

pub(super) fn scalar(number: Number) -> &'static str {
    match number.scalar {
        "char" => "i8",
        "uchar" => "u8",
        "short" => "i16",
        // Both are `u16`. The spelling tells the load which of them to expect.
        "ushort" => "opencl_rt::sys::cl_ushort",
        "half" => "opencl_rt::sys::cl_half",
        "int" => "i32",
        "uint" => "u32",
        "long" => "i64",
        "ulong" => "u64",
        "float" => "f32",
        _ => "f64",
    }
}
