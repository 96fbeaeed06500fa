//! The constants, structs, unions, enums and aliases that kernels share with the host.

use std::fmt::Write;

use super::comments::doc;
use crate::annotate::kernels::{RustConstant, RustField, RustRecord, RustType, Shape};
use crate::ir::kernels::Value;
use crate::rust::spell_float;

pub(super) const SKIP: &str = "#[rustfmt::skip]\n";
/// The names and comments are C's, and a program need not use every type.
const ALLOW: &str =
    "#[allow(dead_code, missing_docs, nonstandard_style, clippy::all, rustdoc::all)]\n";

pub(super) fn constant(constant: &RustConstant) -> String {
    let docs = doc(&constant.label.comment, "");
    format!("{docs}{SKIP}{ALLOW}pub const {};\n", definition(constant))
}

/// `NAME: Type = value`
pub(super) fn definition(constant: &RustConstant) -> String {
    let RustConstant { name, ty, .. } = constant;
    let value = match constant.value {
        Value::Integer(integer) => integer.to_string(),
        Value::Float(float) if *ty == "f32" => spell_float(float as f32, ty),
        Value::Float(float) => spell_float(float, ty),
    };
    format!("{name}: {ty} = {value}")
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
    let (size, repr, mut fields) = (record.c.size, &record.repr, String::new());
    for RustField { name, ty, c } in &record.fields {
        fields.extend(c.map(|c| doc(&c.label.comment, "    ")));
        match c.map(|c| c.label.name.as_str()) {
            None => fields += "    #[doc(hidden)]\n",
            Some("") => fields += "    #[anonymous]\n",
            Some(c_name) if c_name != name => _ = writeln!(fields, "    #[c_name({c_name:?})]"),
            Some(_) => {}
        }
        _ = writeln!(fields, "    pub {name}: {ty},");
    }
    let (members, body) = match record.c.is_union {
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
