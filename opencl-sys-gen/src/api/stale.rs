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

    annotations
        .functions
        .iter()
        .try_for_each(|(name, at)| functions.has(name, at))?;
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
    for (name, newtype) in annotations.flags.iter().chain(&annotations.enumerations) {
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
