//! Follows `mod` declarations through a set of files, as rustc will.

use std::path::Path;

use super::tokens::{error_at, parse_file};
use crate::error::{Error, Result};
use crate::ir::is_identifier;

/// A file, or an inline module of one.
pub(crate) struct Module {
    /// Below the root.
    pub path: Vec<String>,
    /// The name of the file that has its text.
    pub file: String,
    pub is_inline: bool,
    pub syntax: syn::File,
}

/// For the name of a file that exists, the path that messages give, and the text.
type Open<'a> = &'a dyn Fn(&str) -> Option<(&'a str, &'a str)>;

/// The file `root`, which must exist, and all modules below it. Each comes before its children.
pub(crate) fn modules(root: &str, open: Open) -> Result<Vec<Module>> {
    let folder = root.rfind('/').map_or("", |slash| &root[..=slash]);
    let read = |file: &str| open(file).map(|(shown, text)| parse_file(shown, text));
    let mut pending = vec![Module {
        path: Vec::new(),
        file: root.to_owned(),
        is_inline: false,
        syntax: read(root).expect("the caller has the root")?,
    }];
    let mut found = Vec::new();
    while let Some(parent) = pending.pop() {
        for item in parent.syntax.items.iter().rev() {
            let syn::Item::Mod(child) = item else {
                continue;
            };
            let path = [&parent.path[..], &[child.ident.to_string()]].concat();
            let stem = format!("{folder}{}", path.join("/"));
            let (file, syntax) = if let Some((_, items)) = &child.content {
                (parent.file.clone(), syn::parse_quote!(#(#items)*))
            } else {
                let mut files = [format!("{stem}.rs"), format!("{stem}/mod.rs")].into_iter();
                let Some((syntax, file)) = files.find_map(|file| Some((read(&file)?, file))) else {
                    let shown = open(&parent.file).unwrap_or_default().0;
                    let cause = format!("there is no file `{stem}.rs` for this module");
                    return Err(error_at(shown, child.ident.span(), cause));
                };
                (file, syntax?)
            };
            pending.push(Module {
                path,
                file,
                is_inline: child.content.is_some(),
                syntax,
            });
        }
        found.push(parent);
    }
    Ok(found)
}

/// The module that an annotation file's items go into.
pub(crate) fn module_of(file: &str) -> Result<String> {
    let stem = Path::new(file).file_stem().and_then(|stem| stem.to_str());
    stem.filter(|stem| is_identifier(stem) && syn::parse_str::<syn::Ident>(stem).is_ok())
        .map(str::to_owned)
        .ok_or_else(|| Error::at(file, "needs a name that a Rust module can have"))
}
