//! What a Rust item is called, and what it imports.

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Item, UseTree};

const DEFINING_KEYWORDS: [&str; 8] = [
    "fn", "struct", "enum", "union", "trait", "type", "const", "static",
];

/// The names that an item makes visible outside its module.
pub(crate) fn exported_names(item: &Item) -> Vec<String> {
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
pub(crate) fn defined_name(item: &Item) -> Option<String> {
    if matches!(item, Item::Impl(_) | Item::Mod(_) | Item::Use(_)) {
        return None;
    }
    let mut words = head(item).into_iter();
    words.find(|word| DEFINING_KEYWORDS.contains(&word.as_str()))?;
    words.find(|word| !matches!(word.as_str(), "unsafe" | "extern" | "fn" | "mut"))
}

/// The words of an item, or of a macro's arguments, that stand outside any brackets.
pub(crate) fn head(item: &Item) -> Vec<String> {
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

/// One path of a `use`, and the name that it brings into scope.
#[derive(Clone)]
pub(crate) struct Leaf {
    pub path: Vec<String>,
    pub name: String,
}

pub(crate) fn leaves(tree: &UseTree) -> Vec<Leaf> {
    let leaf = |last: String, name: String| {
        let path = vec![last];
        vec![Leaf { path, name }]
    };
    match tree {
        UseTree::Name(only) => leaf(only.ident.to_string(), only.ident.to_string()),
        UseTree::Rename(alias) => leaf(alias.ident.to_string(), alias.rename.to_string()),
        UseTree::Glob(_) => leaf("*".into(), "*".into()),
        UseTree::Group(group) => group.items.iter().flat_map(leaves).collect(),
        UseTree::Path(parent) => {
            let mut leaves = leaves(&parent.tree);
            for leaf in &mut leaves {
                leaf.path.insert(0, parent.ident.to_string());
                if leaf.name == "self" {
                    leaf.name = parent.ident.to_string();
                }
            }
            leaves
        }
    }
}
