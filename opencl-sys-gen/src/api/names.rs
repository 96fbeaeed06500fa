//! Rust names for C names.

use std::path::Path;

use heck::{ToSnakeCase, ToUpperCamelCase};

use super::schema::Located;
use crate::error::{Error, Result};
use crate::ir::is_identifier;

/// `clGetDeviceIDs` becomes `get_device_ids`, given that `IDs` is one of `words`.
pub(super) fn function(c_name: &str, words: &[Located<String>]) -> String {
    let stem = c_name.strip_prefix("cl").unwrap_or(c_name).to_owned();
    let spaced = words.iter().fold(stem, |name, word| {
        name.replace(
            &word.replace(' ', ""),
            &format!("_{}_", word.to_lowercase()),
        )
    });
    identifier(spaced.to_snake_case())
}

/// `cl_mem_flags` becomes `MemFlags`.
pub(super) fn of_type(c_name: &str) -> String {
    identifier(
        c_name
            .strip_prefix("cl_")
            .unwrap_or(c_name)
            .to_upper_camel_case(),
    )
}

/// A constant without its group's prefix, or else without `CL_`.
pub(super) fn member(c_name: &str, prefix: &str) -> String {
    let short = [prefix, "CL_"]
        .into_iter()
        .filter_map(|prefix| c_name.strip_prefix(prefix));
    let mut usable = short.filter(|name| name.starts_with(char::is_alphabetic));
    usable.next().unwrap_or(c_name).to_owned()
}

/// The module that an annotation file's items go into.
pub(super) fn module_of(file: &str) -> Result<String> {
    let stem = Path::new(file).file_stem().and_then(|stem| stem.to_str());
    stem.filter(|stem| is_identifier(stem) && syn::parse_str::<syn::Ident>(stem).is_ok())
        .map(str::to_owned)
        .ok_or_else(|| Error::at(file, "needs a name that a Rust module can have"))
}

fn identifier(name: String) -> String {
    if name.starts_with(char::is_alphabetic) {
        name
    } else {
        format!("cl_{name}")
    }
}
