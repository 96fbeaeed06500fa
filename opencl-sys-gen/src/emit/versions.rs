//! One module for each OpenCL version, with exactly its core.
//!
//! A module takes over all of the one before it, and lists only what its version adds. It names the
//! module that defines each item, since rustc is slow to find a thousand names through the root's globs.
//!
//! A re-export cannot shed `#[deprecated]`, so an item that is deprecated later has a twin without
//! it. The version that deprecates it lists the original, which hides the twin.

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Emitter;
use super::docs::{doc, item_docs};
use super::functions::SAFETY;
use super::items::constant_summary;
use super::tokens::{ident, render, signature};
use crate::error::Result;
use crate::ir::{Item, Origin, TypeKind, Version};

/// The private module of the twins, at the crate root and in `api`.
pub(crate) const UNDEPRECATED: &str = "undeprecated";

/// A public name that belongs to core OpenCL.
pub(crate) struct CoreName {
    name: String,
    /// The path of the module that holds it, below the crate root.
    home: String,
    since: Version,
    deprecated: Option<Version>,
}

impl CoreName {
    /// Nothing if what has this origin is outside the core.
    pub fn new(home: &str, name: &str, origin: &Origin) -> Option<Self> {
        is_core(origin).then(|| Self {
            since: origin.since,
            deprecated: origin.deprecated,
            ..Self::in_every_version(home, name)
        })
    }

    pub fn in_every_version(home: &str, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            home: home.to_owned(),
            since: Version::default(),
            deprecated: None,
        }
    }

    /// For a type, which is never marked as deprecated.
    fn never_deprecated(self) -> Self {
        let deprecated = None;
        Self { deprecated, ..self }
    }
}

fn is_core(origin: &Origin) -> bool {
    origin.extension.is_none() && !origin.foreign && !origin.provisional
}

/// Whether a function or a constant is deprecated in a crate for `version`, but not in the modules
/// of some earlier versions.
pub(crate) fn needs_twin(origin: &Origin, version: Version) -> bool {
    is_core(origin) && is_deprecated_later(origin.since, origin.deprecated, version)
}

fn is_deprecated_later(since: Version, deprecated: Option<Version>, newest: Version) -> bool {
    deprecated.is_some_and(|deprecated| since < deprecated && deprecated <= newest)
}

pub(super) fn module_name(version: Version) -> Ident {
    ident(&format!("v{}_{}", version.major, version.minor))
}

impl Emitter<'_> {
    /// The files of the versions' modules, and that of the raw form's twins.
    pub(super) fn version_modules(&self) -> Result<Vec<(String, String)>> {
        let raw = self.core_names();
        let twins = ident(UNDEPRECATED);
        let mut files = vec![(format!("{UNDEPRECATED}.rs"), render(self.twins())?)];
        let mut previous = None;
        for &version in &self.ir.versions {
            let exports = |names, path: TokenStream, twins: TokenStream| {
                let inherited = previous.iter();
                let added = self.additions(names, version, twins);
                quote!(#(#[doc(no_inline)] pub use crate::#inherited #path::*;)* #added)
            };
            let raw = exports(&raw, quote!(), quote!(crate::#twins));
            let in_api = quote!(crate::api::#twins);
            let api = exports(&self.slice_form.core, quote!(::api), in_api.clone());
            let info = exports(&self.slice_form.core_info, quote!(::api::info), in_api);
            let overview = [
                format!(
                    " The core of OpenCL {version}, with nothing from later versions or extensions."
                ),
                String::new(),
                " Only what this version deprecates warns. The types are those of the crate root."
                    .into(),
            ];
            let api_docs = doc(&format!("The slice form of the core of OpenCL {version}."));
            let info_docs = doc(&format!("The keys of OpenCL {version}'s info queries."));
            let module = quote! {
                #(#![doc = #overview])*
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

    /// The `use` items for those of `names` that `version` adds or deprecates. `twins` is the path
    /// of the module that holds their twins.
    fn additions(&self, names: &[CoreName], version: Version, twins: TokenStream) -> TokenStream {
        let first = self.ir.versions.first().copied().unwrap_or_default();
        let mut originals: BTreeMap<&str, Vec<Ident>> = BTreeMap::new();
        let mut undeprecated = Vec::new();
        for item in names {
            let has_twin = is_deprecated_later(item.since, item.deprecated, self.ir.version());
            let is_new = item.since.max(first) == version;
            if is_new && has_twin {
                undeprecated.push(ident(&item.name));
            } else if is_new || has_twin && item.deprecated == Some(version) {
                originals
                    .entry(&item.home)
                    .or_default()
                    .push(ident(&item.name));
            }
        }
        let originals = originals.iter().map(|(home, names)| {
            let home = home.split("::").map(ident);
            quote!(#[doc(no_inline)] pub use crate #(::#home)*::{#(#names),*};)
        });
        let undeprecated =
            (!undeprecated.is_empty()).then(|| quote!(pub use #twins::{#(#undeprecated),*};));
        quote!(#(#originals)* #undeprecated)
    }

    /// The raw form's names. The dispatch table is left out, since it has every version's functions.
    fn core_names(&self) -> Vec<CoreName> {
        let ir = self.ir;
        let name =
            |topic, name: &str, origin| CoreName::new(&self.module(origin, topic), name, origin);
        let mut names = Vec::new();
        for definition in ir.types.iter().filter(|t| t.kind != TypeKind::Table) {
            let found = name("types", &definition.name, &definition.origin);
            names.extend(found.map(CoreName::never_deprecated));
        }
        for constant in &ir.constants {
            names.extend(name("constants", &constant.name, &constant.origin));
        }
        for item in ir
            .macros
            .iter()
            .filter(|item| self.const_fn(item).is_some())
        {
            // C can expand a macro only where it has the macro's constants.
            let constants = item.body.split(' ').filter_map(|w| self.constants.get(w));
            let since = constants.map(|constant| constant.origin.since);
            let since = since.fold(item.origin.since, Ord::max);
            let found = name("constants", &item.name, &item.origin);
            names.extend(found.map(|found| CoreName { since, ..found }.never_deprecated()));
        }
        for function in &ir.functions {
            let pointer = format!("{}_fn", function.name);
            if self.types.get(&pointer).is_none() {
                let found = name("function_types", &pointer, &function.origin);
                names.extend(found.map(CoreName::never_deprecated));
            }
            if function.root {
                names.extend(CoreName::new("functions", &function.name, &function.origin));
            }
        }
        names
    }

    fn twins(&self) -> TokenStream {
        let has_twin = |origin| needs_twin(origin, self.ir.version());
        let head = |item: &dyn Item, summary: &str| {
            let (summary, origin) = (doc(summary), item.origin());
            let docs = item_docs(item.name(), item.name(), origin, origin.since);
            quote!(#summary #docs)
        };
        let constants = self.ir.constants.iter().filter(|c| has_twin(&c.origin));
        let constants = constants.map(|c| self.constant_with(c, &head(c, &constant_summary(c))));
        let functions = self.ir.functions.iter();
        let functions = functions.filter(|function| function.root && has_twin(&function.origin));
        let functions = functions.map(|function| {
            let (head, safety) = (head(function, &self.summary(function)), doc(SAFETY));
            let (name, signature) = (ident(&function.name), signature(&function.signature));
            let args = function.signature.params.iter().map(|p| ident(&p.name));
            quote! {
                #head
                #safety
                #[inline]
                pub unsafe extern "system" fn #name #signature {
                    unsafe { crate::#name(#(#args),*) }
                }
            }
        });
        quote! {
            #![doc = " What is deprecated, once more for the modules of the versions in which it is not."]
            #![allow(deprecated, unused_imports, reason = "each twin calls its original, if there are any")]
            use crate::*;
            #(#constants)*
            #(#functions)*
        }
    }
}
