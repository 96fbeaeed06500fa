//! An item of an added header that cannot be bound is left out, with all that depends on it.

use std::collections::HashSet;

use super::clang::Token;
use super::cursor::Kind;
use super::declarations::Declarations;
use super::outline::Outline;
use super::survey::Entry;
use super::tree::{Header, Tree};
use crate::ir::{TypeDef, Types, is_identifier};

/// Removes the types that are not valid, and notes each flaw of a type or a function in `declared`.
pub(super) fn remove(entries: &[Entry], types: &mut Vec<TypeDef>, declared: &mut Declarations) {
    loop {
        let by_name = Types::new(types);
        let flaw = |ty: &TypeDef| Some((ty.name.clone(), by_name.check_definition(ty).err()?));
        let flaws = Vec::from_iter(types.iter().filter_map(flaw));
        if flaws.is_empty() {
            break;
        }
        for (name, cause) in flaws {
            declared.leave_out_type(&name, cause);
        }
        types.retain(|ty| declared.types.contains_key(&ty.name));
    }
    let by_name = Types::new(types);
    for entry @ Entry { name, define, .. } in entries {
        let is_renamed = define.is_some_and(|d| d.params.is_none() && d.body != [name.clone()]);
        let cause = match (entry.kind, declared.functions.get(name)) {
            (Kind::Function, Some(signature)) => by_name.check_signature(signature).err(),
            (Kind::Function, None) => Some("it is inline, or no library can export it".into()),
            (Kind::Macro, Some(_)) if is_renamed => Some("a macro hides the function".into()),
            _ => None,
        };
        if let Some(cause) = cause {
            declared.flaws.entry(name.clone()).or_insert(cause);
        }
    }
}

/// One warning for each item of the added headers that the file lacks.
pub(super) fn warnings(
    tree: &Tree,
    outlines: &[Outline],
    entries: &[Entry],
    declared: &Declarations,
) -> Vec<String> {
    let (mut warnings, mut seen) = (Vec::new(), HashSet::new());
    for entry @ Entry { name, .. } in entries.iter().filter(|entry| entry.origin.added) {
        let cause = match entry.kind {
            Kind::Static => Some("it is static"),
            Kind::Variable => Some("it is a variable"),
            _ => (entry.flaw.as_ref().or(declared.flaws.get(name))).map(String::as_str),
        };
        if let Some(cause) = cause.filter(|_| seen.insert(name)) {
            warnings.push(format!("`{name}` is left out: {cause}"));
        }
    }
    let includes_a_macro =
        |t: &[Token]| t[0].text == "#" && t[1].text == "include" && is_identifier(&t[2].text);
    for (Header { name, is_added, .. }, outline) in tree.headers.iter().zip(outlines) {
        if *is_added && outline.tokens.windows(3).any(includes_a_macro) {
            warnings.push(format!(
                "a macro names an include of {name}, so that header is bound only if you name it"
            ));
        }
    }
    warnings
}
