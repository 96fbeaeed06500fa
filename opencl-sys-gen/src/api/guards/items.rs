//! What a Rust item is called, and what it imports.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Item, ItemUse};

use crate::exports::{Leaf, leaves};

const DEFINING_KEYWORDS: [&str; 8] = [
    "fn", "struct", "enum", "union", "trait", "type", "const", "static",
];

/// The names that an item makes visible outside its module.
pub(super) fn exported_names(item: &Item) -> Vec<String> {
    let head = head(item);
    match item {
        _ if !head.iter().any(|word| word == "pub") => Vec::new(),
        Item::Use(import) => {
            let names = leaves(&import.tree).into_iter().map(|leaf| leaf.name);
            names.filter(|name| name != "*" && name != "_").collect()
        }
        _ => Vec::from_iter(defined_name(item)),
    }
}

/// The name that an item defines. For a macro's invocation it is the first item among the
/// arguments, as in `handle! { pub struct Mem(cl_mem); .. }`.
pub(super) fn defined_name(item: &Item) -> Option<String> {
    if matches!(item, Item::Impl(_) | Item::Mod(_) | Item::Use(_)) {
        return None;
    }
    let mut words = head(item).into_iter();
    words.find(|word| DEFINING_KEYWORDS.contains(&word.as_str()))?;
    words.find(|word| !matches!(word.as_str(), "unsafe" | "extern" | "fn" | "mut"))
}

/// The words of an item, or of a macro's arguments, that stand outside any brackets.
pub(super) fn head(item: &Item) -> Vec<String> {
    let tokens = match item {
        Item::Macro(invocation) => invocation.mac.tokens.clone(),
        _ => item.to_token_stream(),
    };
    let word = |token| match token {
        TokenTree::Ident(word) => Some(word.to_string()),
        _ => None,
    };
    tokens.into_iter().filter_map(word).collect()
}

/// The names that a `use` takes from `crate` or `crate::api`, and whether it takes all of them.
pub(super) fn imports_from_crate(import: &ItemUse) -> (Vec<String>, bool) {
    let (mut names, mut all) = (Vec::new(), false);
    for Leaf { path, .. } in leaves(&import.tree) {
        match Vec::from_iter(path.iter().map(String::as_str))[..] {
            ["crate", "*"] => all = true,
            ["crate", name] | ["crate", "api", name] | ["crate", "api", "info", name] => {
                names.push(name.to_owned());
            }
            _ => {}
        }
    }
    (names, all)
}
