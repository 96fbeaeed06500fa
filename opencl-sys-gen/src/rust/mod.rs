//! Rust's syntax, for the stages that read it in annotations or write it. Nothing here knows OpenCL.

mod depth;
mod exports;
mod items;
mod modules;
mod public_items;
mod spelling;
mod surface;
mod tokens;

pub(crate) use depth::{on_large_stack, punct};
pub(crate) use exports::{Definition, Exports};
pub(crate) use items::{defined_name, exported_names, head, leaves};
pub(crate) use modules::{Module, module_of, modules};
pub(crate) use spelling::{
    Prefix, ident, is_reserved, rust_type, signature, spell, spell_float, spell_integer,
    spell_signature,
};
pub(crate) use surface::surface;
pub(crate) use tokens::{Edit, apply, error_at, identifiers, parse_file, tokens};
