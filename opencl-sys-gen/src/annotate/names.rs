//! Rust names for C names.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use super::context::Context;
use crate::ir::{Constant, is_identifier};
use crate::rust::is_reserved;

/// What the slice form and its macros take from the prelude, beyond what [`is_reserved`] has.
const RUSTS: &[&str] = &[
    "Clone", "Drop", "Fn", "FnOnce", "Into", "Send", "String", "Sync", "Vec",
];

impl Context<'_> {
    /// `clGetDeviceIDs` becomes `get_device_ids`, given that `IDs` is one of `words`.
    pub fn function_name(&self, c_name: &str) -> String {
        self.convert(c_name, |name| {
            // `clear_cache` starts with those letters too.
            let stem = name
                .strip_prefix("cl")
                .filter(|rest| !rest.starts_with(char::is_lowercase));
            let spaced = (self.annotations.words.iter()).fold(
                stem.unwrap_or(name).to_owned(),
                |name, word| {
                    name.replace(
                        &word.replace(' ', ""),
                        &format!("_{}_", word.to_lowercase()),
                    )
                },
            );
            identifier(spaced.to_snake_case())
        })
    }

    pub fn type_name(&self, c_name: &str) -> String {
        self.convert(c_name, of_type)
    }

    /// Only an added name loses one of the `prefixes`. It keeps that, or else gets a trailing `_`,
    /// where it would hide a guard or one of Rust's.
    fn convert(&self, c_name: &str, convert: impl Fn(&str) -> String) -> String {
        let whole = convert(c_name);
        if !self.added.contains(c_name) {
            return whole;
        }
        let prefixes = self.annotations.prefixes.iter();
        let short = prefixes.filter_map(|prefix| c_name.strip_prefix(prefix.as_str()));
        let short = short.filter(|rest| {
            rest.trim_start_matches('_')
                .starts_with(char::is_alphabetic)
        });
        let mut choices = short.map(&convert).chain([whole.clone()]);
        let is_free = |name: &String| {
            let is_rusts = is_reserved(name) || RUSTS.contains(&name.as_str());
            !is_rusts && !self.guards.definitions.contains_key(name)
        };
        choices.find(is_free).unwrap_or(whole + "_")
    }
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

/// As [`member`]. A library's `RowMajor` becomes `ROW_MAJOR`, while Khronos's `sRGB` stays.
pub(super) fn of_constant(constant: &Constant, prefix: &str) -> String {
    let name = member(&constant.name, prefix);
    let shouted = name.to_shouty_snake_case();
    let is_mixed = constant.origin.added && name.contains(char::is_lowercase);
    if is_mixed && is_identifier(&shouted) {
        shouted
    } else {
        name
    }
}

fn identifier(name: String) -> String {
    if name.starts_with(char::is_alphabetic) {
        name
    } else {
        format!("cl_{name}")
    }
}
