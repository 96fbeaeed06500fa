//! Finds annotations that match nothing in the pinned release.

use std::collections::BTreeSet;

use super::declare::matches;
use super::schema::{Annotations, Located};
use crate::error::{Result, nearest};
use crate::ir::{Ir, Item};

struct Known {
    what: &'static str,
    names: BTreeSet<String>,
}

impl Known {
    fn of(what: &'static str, items: &[impl Item]) -> Self {
        Self {
            what,
            names: items.iter().map(|item| item.name().to_owned()).collect(),
        }
    }

    fn has<T>(&self, name: &str, at: &Located<T>) -> Result<()> {
        if self.names.contains(name) {
            return Ok(());
        }
        let hint = nearest(name, self.names.iter().map(String::as_str));
        Err(at.error(format!("the headers have no {} `{name}`{hint}", self.what)))
    }
}

pub(super) fn check(annotations: &Annotations, ir: &Ir) -> Result<()> {
    let (types, constants) = (
        Known::of("type", &ir.types),
        Known::of("constant", &ir.constants),
    );
    let (functions, extensions) = (
        Known::of("function", &ir.functions),
        Known::of("extension", &ir.extensions),
    );
    let params = ir
        .functions
        .iter()
        .flat_map(|function| &function.signature.params);
    let param_types = Known {
        what: "parameter of type",
        names: params.map(|param| param.ty.to_string()).collect(),
    };

    let handles = Known {
        what: "handle",
        names: annotations
            .handles
            .values()
            .map(|name| name.to_string())
            .collect(),
    };
    for (name, entry) in annotations
        .functions
        .iter()
        .filter(|(_, entry)| !entry.later)
    {
        functions.has(name, entry)?;
        entry
            .counts
            .iter()
            .try_for_each(|handle| handles.has(handle, entry))?;
    }
    for word in &annotations.words {
        if !functions
            .names
            .iter()
            .any(|name| name.contains(&word.replace(' ', "")))
        {
            return Err(word.error(format!("no function's name has the word `{}`", **word)));
        }
    }
    annotations
        .extensions
        .iter()
        .try_for_each(|(name, at)| extensions.has(name, at))?;
    annotations
        .handles
        .iter()
        .try_for_each(|(name, at)| types.has(name, at))?;
    annotations
        .by_type
        .iter()
        .try_for_each(|(name, at)| param_types.has(name, at))?;
    annotations
        .numbers
        .iter()
        .try_for_each(|name| param_types.has(name, name))?;
    let newtypes = annotations.flags.iter().chain(&annotations.enumerations);
    for (name, newtype) in newtypes.filter(|(_, newtype)| !newtype.later) {
        let members: Vec<_> = ir
            .constants
            .iter()
            .filter(|c| c.ty.name() == Some(name))
            .collect();
        if !members.is_empty() && !members.iter().any(|c| c.name.starts_with(&newtype.prefix)) {
            return Err(newtype.error(format!(
                "no member of `{name}` starts with `{}`",
                newtype.prefix
            )));
        }
        types.has(newtype.c.as_ref().unwrap_or(name), newtype)?;
        newtype
            .also
            .iter()
            .try_for_each(|member| constants.has(member, newtype))?;
    }
    for (name, queries) in &annotations.info {
        types.has(name, queries)?;
        let mut keys = queries.keys.keys().chain(queries.readers.keys());
        keys.try_for_each(|key| constants.has(key, queries))?;
    }
    let unused = |rule: &&Located<_>| !ir.functions.iter().any(|f| matches(rule, &f.signature));
    match annotations.rules.iter().find(unused) {
        Some(rule) => Err(rule.error(format!("no function matches the rule {:?}", rule.pattern))),
        None => Ok(()),
    }
}
