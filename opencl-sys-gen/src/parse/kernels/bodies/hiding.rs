//! Finds names that would mean something else in the checked source. That has the names of types in places
//! where the source has none, and has only renamed copies of the source's functions.

use std::collections::{BTreeMap, HashSet};

use clang_sys::*;

use crate::ir::code::{Code, Obstacle, Span};
use crate::parse::cursor::Cursor;
use crate::parse::kernels::types::scalar_named;
use crate::parse::kernels::words::{words_in, words_of};

/// The name that `cursor` brings into a scope. A tag has its keyword in front.
fn declared_name(cursor: Cursor<'_>) -> Option<String> {
    match (cursor.keyword(), cursor.kind()) {
        (Some(keyword), _) => Some(format!("{keyword} {}", cursor.name())),
        (_, CXCursor_FieldDecl) => None,
        _ => cursor.is_declaration().then(|| cursor.name()),
    }
}

/// The program's types, enumerators and variables, and all that is in them.
pub(super) fn outer_declarations<'c>(top: &[Cursor<'c>]) -> impl Iterator<Item = Cursor<'c>> {
    let items = top
        .iter()
        .filter(|cursor| cursor.kind() != CXCursor_FunctionDecl);
    let all = items.flat_map(|item| item.descendants().into_iter().chain([*item]));
    all.filter(|cursor| cursor.is_declaration())
}

pub(super) fn outer_names(top: &[Cursor<'_>]) -> HashSet<String> {
    outer_declarations(top).filter_map(declared_name).collect()
}

/// A call of one of the source's `functions` in text that is kept as it is, such as an enumerator's value.
/// It could find a built-in of that name. `read` has the offsets of the other calls, in order.
pub(super) fn kept_call(
    code: &Code,
    outline: &str,
    span: Span,
    functions: &HashSet<String>,
    read: &[usize],
) -> Option<Obstacle> {
    let is_call = |at: usize, name: &str| outline[at + name.len()..].trim_start().starts_with('(');
    let (at, name) = words_in(outline, span).find(|(at, name)| {
        functions.contains(*name) && is_call(*at, name) && read.binary_search(at).is_err()
    })?;
    Some(code.obstacle(
        at,
        format!("a type or a constant is made from a call of `{name}`"),
    ))
}

/// Whether clang may have a type of this name, with no declaration in any text.
fn is_of_clang(name: &str) -> bool {
    matches!(name, "event_t" | "sampler_t") || name.starts_with("atomic_") || name.contains("__")
}

/// A declaration in `function` that gives a second meaning to a built-in type, or to a word of `types`.
pub(super) fn find<'c>(
    function: Cursor<'c>,
    outer: &HashSet<String>,
    types: &HashSet<String>,
) -> Option<Cursor<'c>> {
    let mut needed = HashSet::new();
    for mut words in types.iter().map(|name| words_of(name)) {
        while let Some(word) = words.next() {
            needed.insert(match word {
                "struct" | "union" | "enum" => format!("{word} {}", words.next().unwrap_or("")),
                _ => word.into(),
            });
        }
    }
    let declarations = function.descendants().into_iter();
    let declarations = BTreeMap::from_iter(
        declarations
            .filter_map(|cursor| Some((declared_name(cursor)?, cursor)))
            .map(|(name, cursor)| (cursor.location().offset, (name, cursor))),
    );
    let mut seen = HashSet::new();
    let hides = |(name, cursor): &(String, Cursor<'c>)| {
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let is_second = !seen.insert(name.clone()) || outer.contains(name);
        cursor.kind() == CXCursor_FunctionDecl
            || scalar_named(stem).is_some()
            || stem == "size_t"
            || needed.contains(name) && (is_second || is_of_clang(name))
    };
    let (_, cursor) = declarations.into_values().find(hides)?;
    Some(cursor)
}
