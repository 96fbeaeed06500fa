//! The names that the Rust inside an annotation needs.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};

use crate::ir::{Primitive, Signature, Type};
use crate::rust::{identifiers, is_reserved, punct};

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

/// What an item that is made from TOML defines and needs.
#[derive(Default)]
pub(super) struct ItemDeps {
    pub defines: Option<String>,
    /// The identifiers that may name an item: all but fields and methods.
    pub needs: BTreeSet<String>,
    /// The names that are misspelled unless something defines them, each with the file that has it.
    /// Path tails, keys and built-in names are not among them.
    pub must_exist: BTreeMap<String, String>,
}

impl ItemDeps {
    /// `pieces` are the Rust in a form's words, each after its file.
    pub fn of_form(signature: &Signature, pieces: Vec<(&str, TokenStream)>) -> Self {
        let (mut deps, mut locals) = (Self::default(), BTreeSet::new());
        for (file, piece) in pieces {
            for pair in Vec::from_iter(piece.clone()).windows(2) {
                if matches!(&pair[0], TokenTree::Ident(word) if word == "let") {
                    locals.extend(identifiers(pair[1].clone().into()));
                }
            }
            deps.add(file, piece);
        }
        let callbacks = signature.params.iter().filter_map(|param| match &param.ty {
            Type::Function(callback) => Some(&callback.params),
            _ => None,
        });
        let params = callbacks.flatten().chain(&signature.params);
        locals.extend(params.map(|param| param.name.clone()));
        deps.needs.retain(|name| !locals.contains(name));
        deps.must_exist.retain(|name, _| !locals.contains(name));
        let types = signature.mentions().into_iter();
        deps.needs.extend(types.map(str::to_owned));
        deps
    }

    /// Adds the names in a piece of Rust from `file`.
    pub fn add(&mut self, file: &str, piece: TokenStream) {
        let tokens = Vec::from_iter(piece);
        for (index, token) in tokens.iter().enumerate() {
            let mark = |offset| punct(tokens.get(index.checked_add_signed(offset)?)?);
            match token {
                TokenTree::Group(group) => self.add(file, group.stream()),
                // Two dots are a range.
                TokenTree::Ident(ident) if mark(-1) != Some('.') || mark(-2) == Some('.') => {
                    let name = ident.to_string();
                    let is_tail_or_key =
                        matches!(mark(-1), Some('.' | ':')) || mark(1) == Some('=');
                    let is_rusts = is_reserved(&name) || Primitive::named(&name).is_some();
                    if !is_tail_or_key && !is_rusts && !BUILT_IN.contains(&name.as_str()) {
                        self.must_exist.insert(name.clone(), file.to_owned());
                    }
                    self.needs.insert(name);
                }
                _ => {}
            }
        }
    }
}
