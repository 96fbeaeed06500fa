//! The constants, structs, unions, enums and aliases that kernels share with the host.

use std::fmt::Write;

use super::comments::doc;
use crate::annotate::kernels::{RustConstant, RustRecord, RustType, Shape};

pub(super) const SKIP: &str = "#[rustfmt::skip]\n";
/// The names and comments are C's, and a program need not use every type.
const ALLOW: &str =
    "#[allow(dead_code, missing_docs, nonstandard_style, clippy::all, rustdoc::all)]\n";

pub(super) fn constant(
    RustConstant {
        name,
        ty,
        value,
        comment,
    }: &RustConstant,
) -> String {
    format!(
        "{}{SKIP}{ALLOW}pub const {name}: {ty} = {value};\n",
        doc(comment, "")
    )
}

pub(super) fn items(ty: &RustType) -> Vec<String> {
    let Some(name) = &ty.name else {
        return Vec::new();
    };
    let head = format!("{}{SKIP}{ALLOW}", doc(ty.comment, ""));
    match &ty.shape {
        Shape::Alias(target) => vec![format!("{head}pub type {name} = {target};\n")],
        Shape::Enum(integer, constants) => {
            let derives = "Clone, Copy, Debug, Default, PartialEq, Eq, Hash, opencl_rt::ClType";
            let mut body = String::new();
            for (name, (label, value)) in constants {
                body += &doc(&label.comment, "    ");
                _ = writeln!(body, "    pub const {name}: Self = Self({value});");
            }
            vec![
                format!(
                    "{head}#[derive({derives})]\n#[repr(transparent)]\npub struct {name}(pub {integer});\n"
                ),
                format!("{SKIP}{ALLOW}impl {name} {{\n{body}}}\n"),
            ]
        }
        Shape::Record(record) => record_items(record, name, &head),
    }
}

fn record_items(record: &RustRecord, name: &str, head: &str) -> Vec<String> {
    let (RustRecord { size, repr, .. }, mut fields) = (record, String::new());
    for field in &record.fields {
        fields += &doc(field.comment, "    ");
        fields.extend(
            field
                .attribute
                .iter()
                .map(|word| format!("    #[{word}]\n")),
        );
        _ = writeln!(fields, "    pub {}: {},", field.name, field.ty);
    }
    let (members, body) = match record.is_union {
        true => (
            format!("#[members(\n{fields})]\n"),
            format!("    pub bytes: [u8; {size}],\n"),
        ),
        false => (String::new(), fields),
    };
    let default = if record.derives_default {
        "Default, "
    } else {
        ""
    };
    let derive = format!("#[derive(Clone, Copy, Debug, {default}PartialEq, opencl_rt::ClType)]");
    let mut items = vec![format!(
        "{head}{derive}\n#[repr({repr})]\n{members}pub struct {name} {{\n{body}}}\n"
    )];
    if !record.derives_default {
        items.push(format!("{SKIP}impl Default for {name} {{\n    fn default() -> Self {{\n        opencl_rt::Zeroable::zeroed()\n    }}\n}}\n"));
    }
    // The derive asserts that there is no other gap, and so each offset.
    items.push(format!(
        "{SKIP}const _: () = assert!(size_of::<{name}>() == {size});\n"
    ));
    items
}
