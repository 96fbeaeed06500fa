//! The handles that an overlay names and no Rust defines. Entries with `counts` say how they count.

use super::input::Input;
use super::schema::Located;
use crate::error::Result;
use crate::ir::{Function, Type, Types, is_identifier};
use crate::rust::is_reserved;

pub(crate) struct Handle {
    pub release: Counter,
    pub retain: Option<Counter>,
}

/// A C function that changes a count of references.
pub(crate) struct Counter {
    pub name: String,
    /// The function is an extension's, and is found through the handle's platform.
    pub in_table: bool,
    pub has_status: bool,
    /// The function is a library's, and so may be missing.
    pub in_library: bool,
}

/// Whether a function with `counts` adds a reference.
pub(super) fn is_retain(function: &str) -> bool {
    function.to_lowercase().contains("retain")
}

/// The handle `name` for the C type `c_name`.
pub(super) fn declare(c_name: &str, name: &Located<String>, input: &Input) -> Result<Handle> {
    let (annotations, types) = (&input.annotations, Types::new(&input.ir.types));
    let c_type = Type::named(c_name);
    let refuse = |cause: String| Err(name.error(format!("the handle `{}` {cause}", **name)));
    if !is_identifier(name) || is_reserved(name) {
        return refuse("needs a name that a Rust type can have".into());
    } else if !matches!(types.resolve(&c_type), Type::MutPointer(_)) {
        return refuse(format!(
            "is for `{c_name}`, which is no pointer to an object"
        ));
    }
    let (mut retains, mut releases) = (Vec::new(), Vec::new());
    for function in &input.ir.functions {
        let entry = annotations.functions.get(&function.name);
        let Some(entry) = entry.filter(|entry| entry.counts.as_ref() == Some(name)) else {
            continue;
        };
        let Function { name, root, .. } = function;
        let (params, returns) = (&function.signature.params, &function.signature.returns);
        let takes_it =
            matches!(&params[..], [only] if types.resolve(&only.ty) == types.resolve(&c_type));
        if !takes_it || !(types.is_32_bits(returns) || *root && *returns == Type::Void) {
            return refuse(format!(
                "cannot use `{name}`, which must take only a `{c_name}` and return a status"
            ));
        }
        let counter = Counter {
            name: name.clone(),
            in_table: !root,
            in_library: *root && function.origin.added,
            has_status: *returns != Type::Void && entry.returns.is_none(),
        };
        if !is_retain(name) {
            releases.push(counter);
        } else if *root && counter.has_status && !annotations.is_status(returns, &types) {
            // To take a failure for a count would free the object twice.
            return refuse(format!(
                "cannot tell whether `{name}` returns a status. If zero means success, add `{returns}` to \
                 `status_types`. If it cannot fail, give it `returns = \"{returns}\"`"
            ));
        } else {
            retains.push(counter);
        }
    }
    match releases.pop() {
        Some(release) if releases.is_empty() && retains.len() < 2 => Ok(Handle {
            release,
            retain: retains.pop(),
        }),
        _ => refuse(format!(
            "needs `counts = \"{}\"` in the entry of the one function that releases it, and in that \
             of the one with \"retain\" in its name, if there is one",
            **name
        )),
    }
}
