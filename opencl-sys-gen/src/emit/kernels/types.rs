//! The structs, unions, enums and aliases that kernels share with the host.

use std::fmt::Write;

use super::SKIP;
use super::comments::doc;
use crate::annotate::kernels::{Annotated, Repr, RustType};
use crate::ir::kernels::{Data, Definition, Field, Kind, Number, Record};

/// The names and comments are C's, and a program need not use every type.
const ALLOW: &str =
    "#[allow(dead_code, missing_docs, nonstandard_style, clippy::all, rustdoc::all)]\n";
/// The longest array that has a `Default`.
const MAX_DEFAULT: u64 = 32;

/// The items of the type with this index.
pub(super) fn items(annotated: &Annotated<'_>, index: usize) -> Vec<String> {
    let (Definition { label, kind }, rust) =
        (&annotated.program.types[index], &annotated.types[index]);
    let Some(name) = &rust.name else {
        return Vec::new();
    };
    let head = format!("{}{SKIP}{ALLOW}", doc(&label.comment, ""));
    match kind {
        Kind::Alias(data) => vec![format!(
            "{head}pub type {name} = {};\n",
            rust_type(annotated, data)
        )],
        Kind::Enum(number, constants) => {
            let derives = "Clone, Copy, Debug, Default, PartialEq, Eq, Hash, opencl_rt::ClType";
            let mut body = String::new();
            for ((label, value), name) in constants.iter().zip(&rust.members) {
                let _ = writeln!(
                    body,
                    "{}    pub const {name}: Self = Self({value});",
                    doc(&label.comment, "    ")
                );
            }
            vec![
                format!(
                    "{head}#[derive({derives})]\n#[repr(transparent)]\npub struct {name}(pub {});\n",
                    scalar(*number)
                ),
                format!("{SKIP}{ALLOW}impl {name} {{\n{body}}}\n"),
            ]
        }
        Kind::Record(record) => record_items(annotated, record, rust, name, &head),
    }
}

fn record_items(
    annotated: &Annotated<'_>,
    record: &Record,
    rust: &RustType,
    name: &str,
    head: &str,
) -> Vec<String> {
    let size = record.size;
    let (members, body, derives_default) = if record.is_union {
        let members = record
            .fields
            .iter()
            .zip(&rust.members)
            .map(|(own, name)| field(annotated, own, name, false));
        let body = format!("    pub bytes: [u8; {size}],\n");
        (
            format!("#[members(\n{})]\n", String::from_iter(members)),
            body,
            size <= MAX_DEFAULT,
        )
    } else {
        let derives_default = record.fields.iter().all(|own| has_default(&own.data));
        (
            String::new(),
            fields(annotated, record, rust),
            derives_default,
        )
    };
    let default = if derives_default { "Default, " } else { "" };
    let derive = format!("#[derive(Clone, Copy, Debug, {default}PartialEq, opencl_rt::ClType)]");
    let repr = match rust.repr {
        Repr::Natural(_) => "C".into(),
        Repr::Aligned(align) => format!("C, align({align})"),
        Repr::Packed => "C, packed".into(),
    };
    let mut items = vec![format!(
        "{head}{derive}\n#[repr({repr})]\n{members}pub struct {name} {{\n{body}}}\n"
    )];
    if !derives_default {
        items.push(format!("{SKIP}impl Default for {name} {{\n    fn default() -> Self {{\n        opencl_rt::Zeroable::zeroed()\n    }}\n}}\n"));
    }
    // The derive asserts that there is no other gap, and so each offset.
    items.push(format!(
        "{SKIP}const _: () = assert!(size_of::<{name}>() == {size});\n"
    ));
    items
}

/// A struct's fields, with one for each gap.
fn fields(annotated: &Annotated<'_>, record: &Record, rust: &RustType) -> String {
    let mut names = (0..)
        .map(|index| format!("_padding{index}"))
        .filter(|own| !rust.members.contains(own));
    let mut padding = |bytes: u64| match (bytes > 0).then(|| names.next()).flatten() {
        Some(name) => format!("    #[doc(hidden)]\n    pub {name}: opencl_rt::Padding<{bytes}>,\n"),
        None => String::new(),
    };
    let (mut text, mut end) = (String::new(), 0);
    for (own, name) in record.fields.iter().zip(&rust.members) {
        text += &padding(own.offset - end);
        text += &field(annotated, own, name, matches!(rust.repr, Repr::Packed));
        end = own.offset + own.size;
    }
    text + &padding(record.size - end)
}

fn field(annotated: &Annotated<'_>, field: &Field, name: &str, is_packed: bool) -> String {
    let word = match field.label.name.as_str() {
        "" => "    #[anonymous]\n".into(),
        own if own != name => format!("    #[c_name({own:?})]\n"),
        _ => String::new(),
    };
    let (doc, mut ty) = (
        doc(&field.label.comment, "    "),
        rust_type(annotated, &field.data),
    );
    if is_packed && may_have_align(&field.data) {
        ty = format!("opencl_rt::InPacked<{ty}>");
    }
    format!("{doc}{word}    pub {name}: {ty},\n")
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

pub(super) fn rust_type(annotated: &Annotated<'_>, data: &Data) -> String {
    match data {
        Data::Number(number) if number.lanes == 1 => scalar(*number).into(),
        Data::Number(number) => format!("opencl_rt::sys::cl_{number}"),
        Data::Address => "usize".into(),
        Data::Array(element, len) => format!("[{}; {len}]", rust_type(annotated, element)),
        Data::Defined(index) => annotated.types[*index].name.clone().unwrap_or_default(),
    }
}

fn scalar(number: Number) -> &'static str {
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
