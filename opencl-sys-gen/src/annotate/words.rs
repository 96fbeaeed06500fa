//! The pieces of Rust inside annotations: the words of `#[cl_api]`, guards and types.

use std::collections::BTreeSet;

use opencl_macros_stages as stages;
use proc_macro2::{TokenStream, TokenTree};

use crate::error::{Error, Result};
use crate::ir::Primitive;
use crate::rust::{identifiers, is_reserved, punct, tokens};

/// Marks a parameter as covered, and the same in both forms. The macro never sees this word.
pub(super) const PASS: &str = "pass";

/// The names that the macro, the generated crate and Rust provide, beyond keywords and numbers.
const BUILT_IN: &[&str] = &[
    "error",
    "returned",
    "info",
    "std",
    "core",
    "bytemuck",
    "opencl_rt_core",
    "raw",
    "_",
    "size_of",
    "Vec",
    "String",
    "Fn",
    "FnOnce",
    "c_void",
    "str",
];

/// The identifiers that may name an item: all but fields and methods.
pub(super) fn used_names(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let mut dots = 0;
    for token in tokens {
        match &token {
            TokenTree::Group(group) => used_names(group.stream(), found),
            // Two dots are a range.
            TokenTree::Ident(ident) if dots != 1 => drop(found.insert(ident.to_string())),
            _ => {}
        }
        dots = if punct(&token) == Some('.') {
            dots + 1
        } else {
            0
        };
    }
}

/// The identifiers that something must define: not fields, path tails, keys or built-in names.
pub(super) fn free_names(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let before = index.checked_sub(1).and_then(|index| punct(&tokens[index]));
        let after = tokens.get(index + 1).and_then(punct);
        match token {
            TokenTree::Group(group) => free_names(group.stream(), found),
            TokenTree::Ident(ident) if !matches!(before, Some('.' | ':')) && after != Some('=') => {
                let name = ident.to_string();
                let is_rusts = is_reserved(&name) || Primitive::named(&name).is_some();
                if !is_rusts && !BUILT_IN.contains(&name.as_str()) {
                    found.insert(name);
                }
            }
            _ => {}
        }
    }
}

/// The names that `let` statements bind.
pub(super) fn bound_names(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for pair in tokens.windows(2) {
        if matches!(&pair[0], TokenTree::Ident(word) if word == "let") {
            found.extend(identifiers(pair[1].clone().into()));
        }
    }
}

/// The attribute of one parameter, as the macro's parser reads it.
pub(super) struct Word {
    /// The file that has the word.
    pub file: String,
    /// As the file has it.
    pub text: String,
    /// `None` for [`PASS`].
    pub meaning: Option<stages::Word>,
    /// The other parameters that the word names.
    pub links: Vec<String>,
}

impl Word {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let (meaning, links) = match tokens(file, text)? {
            _ if text.trim() == PASS => (None, Vec::new()),
            word => stages::param_word(word)
                .map(|(word, links)| (Some(word), links))
                .map_err(|cause| Error::at(file, format!("in `{text}`: {cause}")))?,
        };
        Ok(Self {
            file: file.to_owned(),
            text: text.to_owned(),
            meaning,
            links: links.iter().map(ToString::to_string).collect(),
        })
    }

    pub fn is_errcode(&self) -> bool {
        matches!(self.meaning, Some(stages::Word::Errcode))
    }
}
