//! One module for each OpenCL version, with exactly its core.
//!
//! A module takes over all of the one before it, and lists only what its version adds. The list
//! names the module that defines each item, since rustc is slow to find a thousand names through the root's globs.
//!
//! A re-export cannot shed `#[deprecated]`, so an item that is deprecated later has a twin without
//! it. The version that deprecates it lists the original, which hides the twin.

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::docs::{doc, inner_doc};
use super::emitter::{Emitter, render};
use crate::annotate::Kind;
use crate::error::Result;
use crate::ir::{Origin, TypeKind, Version};
use crate::rust::ident;

/// Public names, each with the path of its module below the crate root, and its origin.
type Names = Vec<(String, String, Origin)>;

pub(super) fn module_name(version: Version) -> Ident {
    ident(&format!("v{}_{}", version.major, version.minor))
}

impl Emitter<'_> {
    /// The files of the versions' modules, and that of the raw form's twins.
    pub(super) fn version_modules(&self) -> Result<Vec<(String, String)>> {
        let (raw, [api, info]) = (self.raw_names(), self.slice_names());
        let mut files = vec![("undeprecated.rs".into(), render(self.twins())?)];
        let mut previous = None;
        for &version in &self.ir.versions {
            let exports = |names, path: TokenStream, twins: TokenStream| {
                let inherited = previous.iter();
                let added = self.additions(names, version, twins);
                quote!(#(#[doc(no_inline)] pub use crate::#inherited #path::*;)* #added)
            };
            let raw = exports(&raw, quote!(), quote!(crate));
            let api = exports(&api, quote!(::api), quote!(crate::api));
            let info = exports(&info, quote!(::api::info), quote!(crate::api));
            let overview = inner_doc(&format!(
                "The core of OpenCL {version}, with nothing from later versions or extensions.\n\n\
                 Only what this version deprecates warns. The types are those of the crate root."
            ));
            let api_docs = doc(&format!("The slice form of the core of OpenCL {version}."));
            let info_docs = doc(&format!("The keys of OpenCL {version}'s info queries."));
            let module = quote! {
                #overview
                #![allow(deprecated, unused_imports, reason = "a version has what it deprecates, and may add nothing")]
                #raw
                #api_docs
                #[cfg(feature = "api")]
                pub mod api {
                    #api
                    #info_docs
                    pub mod info { #info }
                }
            };
            let name = module_name(version);
            files.push((format!("{name}.rs"), render(module)?));
            previous = Some(name);
        }
        Ok(files)
    }

    /// The `use` items for the core names that `version` adds or deprecates. `twins` is the parent of
    /// the module that holds their twins.
    fn additions(&self, names: &Names, version: Version, twins: TokenStream) -> TokenStream {
        let mut originals: BTreeMap<&str, Vec<Ident>> = BTreeMap::new();
        let mut undeprecated = Vec::new();
        for (name, home, origin) in names.iter().filter(|(.., origin)| origin.is_core()) {
            let has_twin = origin.is_deprecated_later(self.ir.version());
            let is_new = origin.since.max(self.ir.versions[0]) == version;
            if is_new && has_twin {
                undeprecated.push(ident(name));
            } else if is_new || has_twin && origin.deprecated == Some(version) {
                originals.entry(home).or_default().push(ident(name));
            }
        }
        let originals = originals.iter().map(|(home, names)| {
            let home = home.split("::").map(ident);
            quote!(#[doc(no_inline)] pub use crate #(::#home)*::{#(#names),*};)
        });
        let undeprecated = (!undeprecated.is_empty())
            .then(|| quote!(pub use #twins::undeprecated::{#(#undeprecated),*};));
        quote!(#(#originals)* #undeprecated)
    }

    /// The raw form's names. The dispatch table is left out, since it has every version's functions.
    fn raw_names(&self) -> Names {
        let (ir, mut names) = (self.ir, Names::new());
        let mut add = |name: &str, topic, origin: Origin| {
            names.push((name.to_owned(), self.module(&origin, topic), origin));
        };
        // Only functions and constants are ever marked as deprecated.
        let unmarked = |origin: &Origin| Origin {
            deprecated: None,
            ..origin.clone()
        };
        for definition in ir.types.iter().filter(|t| t.kind != TypeKind::Table) {
            add(&definition.name, "types", unmarked(&definition.origin));
        }
        for constant in &ir.constants {
            add(&constant.name, "constants", constant.origin.clone());
        }
        for item in &ir.macros {
            // C can expand a macro only where it has the macro's constants.
            let used =
                (ir.constants.iter()).filter(|c| item.body.split(' ').any(|word| word == c.name));
            let mut origin = unmarked(&item.origin);
            origin.since = used.fold(origin.since, |since, c| since.max(c.origin.since));
            add(&item.name, "constants", origin);
        }
        for function in &ir.functions {
            let pointer = format!("{}_fn", function.name);
            if self.types.get(&pointer).is_none() {
                add(&pointer, "function_types", unmarked(&function.origin));
            }
            if function.root {
                add(&function.name, "functions", function.origin.clone());
            }
        }
        names
    }

    /// The names in `api`, and those in `api::info`.
    fn slice_names(&self) -> [Names; 2] {
        let (bindings, [mut api, mut info]) = (self.bindings, [Names::new(), Names::new()]);
        for (name, origin) in &bindings.public_guards {
            api.push((name.clone(), "guards".into(), origin.clone()));
        }
        for form in bindings.forms.iter().filter(|form| !form.is_provisional) {
            let home = format!("api::{}", form.module);
            api.push((form.name.clone(), home, form.function.origin.clone()));
        }
        for value in bindings.values.iter().filter(|v| !v.is_provisional) {
            let (names, home) = match value.kind {
                Kind::Newtype { .. } => (&mut api, "api::types"),
                Kind::KeyType | Kind::Key { .. } => (&mut info, "api::info"),
                _ => continue,
            };
            names.push((value.name.clone(), home.into(), value.origin.clone()));
        }
        [api, info]
    }

    fn twins(&self) -> TokenStream {
        let has_twin = |origin: &Origin| origin.is_deprecated_later(self.ir.version());
        let constants = self.ir.constants.iter().filter(|c| has_twin(&c.origin));
        let constants = constants.map(|constant| self.constant(constant, constant.origin.since));
        let functions = (self.ir.functions.iter()).filter(|f| f.root && has_twin(&f.origin));
        let functions = functions.map(|function| self.twin_function(function));
        quote! {
            #![doc = " What is deprecated, once more for the modules of the versions in which it is not."]
            #![allow(deprecated, unused_imports, reason = "each twin calls its original, if there are any")]
            use crate::*;
            #(#constants)*
            #(#functions)*
        }
    }
}
