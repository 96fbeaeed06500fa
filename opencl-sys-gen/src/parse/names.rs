//! The C names that mean something else in Rust, or in a generated file. They get a trailing `_`.

use std::collections::{HashMap, HashSet};

use super::clang::Token;
use super::cursor::Kind;
use super::declarations::Declarations;
use super::outline::{Outline, is_comment};
use super::survey::Entry;
use super::tree::Tree;
use crate::error::Result;
use crate::ir::{Constant, Function, Type, TypeDef};
use crate::rust::apply;

/// Gives tags their new names in the added headers' copies. bindgen takes a tag and a typedef of one
/// name for one type.
pub(super) fn rename_tags(tree: &Tree, outlines: &[Outline], entries: &[Entry]) -> Result<()> {
    let renamed = (entries.iter()).filter_map(|entry| Some((entry.tag.as_ref()?, &entry.name)));
    let tags: HashMap<&String, &String> = renamed.collect();
    let headers = tree.headers.iter().zip(outlines);
    for (header, outline) in headers.filter(|(header, _)| header.is_added) {
        let (mut edits, mut is_tag) = (Vec::new(), false);
        for Token { text, offset } in outline.tokens.iter().filter(|token| !is_comment(token)) {
            if let Some(new) = tags.get(text).filter(|_| is_tag) {
                edits.push((*offset..offset + text.len(), new.to_string()));
            }
            is_tag = ["struct", "union", "enum"].contains(&text.as_str());
        }
        tree.write_added(header, &apply(&header.text, edits))?;
    }
    Ok(())
}

/// Types and enumerators take the `_` that bindgen gave them. A function keeps its symbol's name.
pub(super) fn match_bindgen(entries: &mut [Entry], declared: &mut Declarations) {
    let in_c: HashSet<String> = entries.iter().map(|entry| entry.name.clone()).collect();
    for entry in entries {
        let renamed = format!("{}_", entry.name);
        match entry.kind {
            _ if in_c.contains(&renamed) => {}
            Kind::Type if declared.types.contains_key(&renamed) => entry.name = renamed,
            Kind::Enumerator if declared.enumerators.contains_key(&renamed) => entry.name = renamed,
            Kind::Function => {
                if let Some(signature) = declared.functions.remove(&renamed) {
                    declared.functions.insert(entry.name.clone(), signature);
                }
                if let Some(cause) = declared.flaws.remove(&renamed) {
                    declared.flaws.insert(entry.name.clone(), cause);
                }
            }
            _ => {}
        }
    }
}

/// In Rust a variable cannot hide a constant, not even from inside a macro.
pub(super) fn avoid_variables(
    constants: &mut [Constant],
    functions: &[Function],
    types: &[TypeDef],
) {
    let functions = Vec::from_iter(functions.iter().filter(|function| function.origin.added));
    let mut signatures = Vec::from_iter(functions.iter().map(|function| &function.signature));
    let types = types.iter().filter(|ty| ty.origin.added);
    let parts = functions
        .iter()
        .flat_map(|function| function.signature.parts());
    for ty in parts.chain(types.flat_map(|ty| ty.kind.parts())) {
        ty.walk(&mut |ty| {
            if let Type::Function(callback) = ty {
                signatures.push(callback);
            }
        });
    }
    let params = signatures
        .into_iter()
        .flat_map(|signature| &signature.params);
    let params: HashSet<&str> = params.map(|param| param.name.as_str()).collect();
    let mut taken: HashSet<String> = constants.iter().map(|c| c.name.clone()).collect();
    taken.extend(functions.iter().map(|function| function.name.clone()));

    for Constant { name, .. } in constants.iter_mut().filter(|c| c.origin.added) {
        if params.contains(name.as_str()) || may_be_local(name, &params) {
            while params.contains(name.as_str()) || taken.contains(name) {
                name.push('_');
            }
            taken.insert(name.clone());
        }
    }
}

/// Whether `#[cl_api]`, a derive or another macro may give one of its variables this name.
fn may_be_local(name: &str, params: &HashSet<&str>) -> bool {
    match name.split_once('_') {
        None | Some(("", "held")) => !name.contains(char::is_uppercase),
        Some(("held", param)) => params.contains(param),
        Some(("result", index)) => index.parse::<u8>().is_ok(),
        Some(_) => false,
    }
}
