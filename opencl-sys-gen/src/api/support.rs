//! The Rust among the annotations: handles, guards and structs, which know OpenCL by name.
//!
//! A file is cut into items at its empty lines and copied as text, so its comments survive. Where
//! two items of a file have one name, the first that the selection can have is used.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::prune::{Draft, Names, State};
use super::words;
use crate::error::{Error, Result};
use crate::ir::is_identifier;

pub(super) struct Support {
    pub module: String,
    items: Vec<(String, Draft)>,
}

pub(super) fn read(files: &[(String, String)]) -> Result<Vec<Support>> {
    let sources = files.iter().filter(|(name, _)| name.ends_with(".rs"));
    sources
        .map(|(name, text)| Support::new(name, text))
        .collect()
}

/// The module that a file's items go into.
pub(super) fn module_of(file: &str) -> Result<String> {
    let stem = Path::new(file).file_stem().and_then(|stem| stem.to_str());
    let module =
        stem.filter(|stem| is_identifier(stem) && syn::parse_str::<syn::Ident>(stem).is_ok());
    module
        .map(str::to_owned)
        .ok_or_else(|| Error::at(file, "needs a name that a Rust module can have"))
}

impl Support {
    fn new(file: &str, text: &str) -> Result<Self> {
        let mut items: Vec<String> = Vec::new();
        let mut after_blank = true;
        for line in text.lines().map(str::trim_end) {
            if items.is_empty() || after_blank && line.starts_with(|c: char| !c.is_whitespace()) {
                items.push(String::new());
            }
            items
                .last_mut()
                .into_iter()
                .for_each(|item| item.extend([line, "\n"]));
            after_blank = line.is_empty();
        }
        let items = items.iter().map(|item| {
            let tokens = words::tokens(file, item)?;
            let mut draft = Draft {
                file: file.to_owned(),
                ..Draft::default()
            };
            words::identifiers(tokens.clone(), &mut draft.mentions);
            draft.defines = defined(tokens, &draft.mentions);
            Ok((item.trim().to_owned(), draft))
        });
        Ok(Self {
            module: module_of(file)?,
            items: items.collect::<Result<_>>()?,
        })
    }

    pub fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.items.iter().map(|(_, draft)| draft)
    }

    pub fn text(&self, names: &Names) -> String {
        let mut seen = HashSet::new();
        let mut items = Vec::new();
        for (text, draft) in &self.items {
            let state = names.of(draft);
            if state != State::Absent
                && (draft.defines.len() != 1 || seen.insert(&draft.defines[0]))
            {
                let gate = if state == State::Provisional {
                    "#[cfg(feature = \"provisional\")]\n"
                } else {
                    ""
                };
                items.push(format!("{gate}{text}\n"));
            }
        }
        let docs = items
            .iter()
            .take_while(|item| item.starts_with("//!"))
            .count();
        items.insert(docs, "use super::*;\n".to_owned());
        items.join("\n")
    }
}

/// The name that an item defines, also through a macro, or all those that imports bring.
fn defined(item: TokenStream, identifiers: &BTreeSet<String>) -> Vec<String> {
    let mut keyword = false;
    for token in item {
        match token {
            TokenTree::Ident(ident) => match ident.to_string().as_str() {
                "impl" | "macro_rules" => break,
                "use" => return identifiers.iter().cloned().collect(),
                "fn" | "struct" | "enum" | "trait" | "type" | "const" | "static" => keyword = true,
                name if keyword => return vec![name.to_owned()],
                _ => {}
            },
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
                return defined(body.stream(), identifiers);
            }
            _ => keyword = false,
        }
    }
    Vec::new()
}
