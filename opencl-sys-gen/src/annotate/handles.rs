//! The handles that an overlay names and no Rust defines. Entries with `counts` say how they count.

use super::context::Context;
use super::schema::Located;
use crate::error::Result;
use crate::ir::{Function, Type, is_identifier};
use crate::rust::is_reserved;

pub(crate) struct Handle {
    /// What C passes around.
    pub raw: Type,
    pub release: Counter,
    pub retain: Option<Counter>,
}

/// A C function that changes a count of references.
pub(crate) struct Counter {
    pub name: String,
    /// The function is an extension's, and is found through the handle's platform.
    pub in_table: bool,
    pub has_status: bool,
    /// The function takes the handle's address.
    pub by_pointer: bool,
    /// The function is a library's, and so may be missing.
    pub in_library: bool,
}

/// Whether a function with `counts` adds a reference.
pub(super) fn is_retain(function: &str) -> bool {
    function.to_lowercase().contains("retain")
}

/// The handle `name` for the C type `c_name`.
pub(super) fn declare(c_name: &str, name: &Located<String>, context: &Context) -> Result<Handle> {
    let (annotations, types) = (context.annotations, &context.types);
    let raw = context.raw_handle(c_name);
    let is_pointer = matches!(types.resolve(&raw), Type::MutPointer(_));
    let refuse = |cause: String| Err(name.error(format!("the handle `{}` {cause}", **name)));
    if !is_identifier(name) || is_reserved(name) {
        return refuse("needs a name that a Rust type can have".into());
    } else if !types.is_integer(&raw) && types.resolve(&raw).pointee().is_none() {
        return refuse(format!(
            "is for `{c_name}`, which is no pointer, struct or integer"
        ));
    }
    let (handle, mut retains, mut releases) = (name, Vec::new(), Vec::new());
    for function in &context.input.ir.functions {
        let entry = annotations.functions.get(&function.name);
        let Some(entry) = entry.filter(|entry| entry.counts.as_ref() == Some(name)) else {
            continue;
        };
        let Function { name, root, .. } = function;
        let (params, returns) = (&function.signature.params, &function.signature.returns);
        let is_it = |ty: &Type| {
            let mut names = (types.chain(ty)).filter_map(|ty| context.handle_of(ty));
            types.resolve(ty) == types.resolve(&raw) || names.any(|other| **other == **handle)
        };
        let only = params.first().filter(|_| params.len() == 1);
        let pointee = only.and_then(|only| types.resolve(&only.ty).pointee());
        let by_pointer = pointee.is_some_and(is_it);
        // A table's function is called as one that takes a pointer, in the usual way.
        let is_callable = *root || (by_pointer || is_pointer) && !function.signature.ms_abi;
        let takes_it = is_callable && (by_pointer || only.is_some_and(|only| is_it(&only.ty)));
        if !takes_it || !(types.is_32_bits(returns) || *root && *returns == Type::Void) {
            return refuse(format!(
                "cannot use `{name}`, which must take only a `{raw}` or its address, and return a \
                 status. An extension's function cannot take an integer"
            ));
        }
        let counter = Counter {
            name: name.clone(),
            in_table: !root,
            by_pointer,
            in_library: *root && function.origin.added,
            has_status: *returns != Type::Void && entry.returns.is_none(),
        };
        if !is_retain(name) {
            releases.push(counter);
        } else if *root && counter.has_status && !context.is_status(returns) {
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
            raw,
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
