//! The files of a crate.

use std::collections::BTreeMap;
use std::path::Path;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::docs::inner_doc;
use super::emitter::{Emitter, FFI, declare_module, render};
use super::manifest::{self, Dependencies};
use super::versions;
use crate::annotate::Bindings;
use crate::error::Result;
use crate::ir::{Item, TypeKind, Version};
use crate::output::{FORMAT, Files, MARKER};
use crate::rust::{ident, identifiers};

/// `place` says where the dependencies are, and the crate's folder. Without it, the manifest names
/// only their versions.
pub(crate) fn package(
    bindings: &Bindings,
    name: &str,
    place: Option<(&Dependencies, &Path)>,
) -> Result<Files> {
    let (emitter, version) = (Emitter::new(bindings, false), bindings.ir.version());
    let manifest = manifest::manifest(name, version, place)?;
    let overview = manifest::overview(version);
    let mut files = Files::from([
        ("Cargo.toml".into(), format!("# {MARKER}\n{manifest}")),
        (
            "README.md".into(),
            format!("<!-- {MARKER} -->\n# {name}\n\n{overview}"),
        ),
    ]);
    let sources = emitter.sources(name, &overview)?.into_iter();
    for (path, text) in sources.chain(emitter.slice_form()?) {
        // prettyplease's layout is not rustfmt's, and `cargo fmt` must leave the crate alone.
        let text = format!("// {MARKER}\n#![cfg_attr(rustfmt, rustfmt_skip)]\n{text}");
        files.insert(format!("src/{path}"), text);
    }
    Ok(files)
}

impl Emitter<'_> {
    fn sources(&self, crate_name: &str, overview: &str) -> Result<Vec<(String, String)>> {
        let (mut topics, mut extensions) = (Vec::new(), Vec::new());
        let mut sources = Vec::new();
        for (path, items) in self.modules() {
            let mut file = path.clone();
            let name = path.strip_prefix("extensions/");
            match name.and_then(|name| self.ir.extension(name)).cloned() {
                Some(mut module) => {
                    // NVIDIA has a type with the name of its extension, which the module would hide.
                    if self.types.get(&module.name).is_some() {
                        module.name.push('_');
                        file.push('_');
                    }
                    extensions.push(module);
                }
                None => topics.push(ident(&path)),
            }
            let library = (path == "functions").then(|| {
                quote! { use core::mem::transmute; use opencl_rt_core::library::{self, Symbol}; }
            });
            let imports = self.imports(&path, &items);
            let mut text =
                render(quote!(#[allow(unused_imports)] use crate::#imports; #library #items))?;
            if path == "dispatch" {
                text += &self.for_each_slot(crate_name);
            }
            sources.push((format!("{file}.rs"), text));
        }
        if !extensions.is_empty() {
            topics.push(ident("extensions"));
            let lines = extensions.iter().map(declare_module);
            sources.push((
                "extensions/mod.rs".into(),
                render(quote!(#![allow(unused_imports)] #(#lines)*))?,
            ));
        }
        sources.push(("ext.rs".into(), render(self.ext())?));
        sources.push(("icd.rs".into(), render(self.icd())?));
        sources.extend(self.version_modules()?);
        let root = root(overview, &topics, &self.ir.versions);
        sources.push(("lib.rs".into(), render(root)?));
        Ok(sources)
    }

    /// What a module takes from the crate root. A glob in each of the many small modules of the
    /// extensions would slow every user's build, so those name their types.
    fn imports(&self, path: &str, items: &TokenStream) -> TokenStream {
        if !path.starts_with("extensions/") {
            return quote!(*);
        }
        let names = identifiers(items.clone());
        let mut types = Vec::from_iter(names.iter().filter_map(|name| self.types.get(name)));
        let needs_more = types.iter().any(|definition| definition.origin.provisional)
            || (self.ir.macros.iter()).any(|item| names.contains(item.name()));
        if needs_more {
            return quote!(*);
        }
        types.retain(|definition| self.module(&definition.origin, "") != path);
        let ffi = names.iter().filter(|name| FFI.contains(&name.as_str()));
        let names = types
            .iter()
            .map(|definition| &definition.name)
            .chain(ffi)
            .map(|name| ident(name));
        quote!({#(#names),*})
    }

    /// The items by the module that holds them.
    fn modules(&self) -> BTreeMap<String, TokenStream> {
        let mut modules: BTreeMap<String, TokenStream> = BTreeMap::new();
        let mut add =
            |path: String, tokens: TokenStream| modules.entry(path).or_default().extend(tokens);
        for mut definition in self.ir.types.iter().cloned() {
            let origin = &mut definition.origin;
            let module = if origin.provisional && self.bindings.in_table.contains(&definition.name)
            {
                origin.provisional = false;
                "types".into()
            } else if definition.kind == TypeKind::Table {
                self.module(origin, "dispatch")
            } else {
                self.module(origin, "types")
            };
            add(module, self.type_def(&definition));
        }
        for constant in &self.ir.constants {
            let module = self.module(&constant.origin, "constants");
            add(module, self.constant(constant, self.ir.version()));
        }
        for item in &self.ir.macros {
            add(self.module(&item.origin, "constants"), self.const_fn(item));
        }
        for function in &self.ir.functions {
            if function.root {
                add("functions".into(), self.root_function(function));
            }
            if let Some(pointer) = self.pointer_type(function) {
                add(self.module(&function.origin, "function_types"), pointer);
            }
        }
        modules
    }

    fn ext(&self) -> TokenStream {
        let modules = self.extension_modules();
        quote! {
            #![doc = " One module per extension: its name, its version and the table of its functions."]
            #![doc = ""]
            #![doc = " The extensions' types and constants are at the crate root."]
            #modules
        }
    }
}

fn root(overview: &str, topics: &[proc_macro2::Ident], versions: &[Version]) -> TokenStream {
    let overview = inner_doc(overview);
    let (ffi, format) = (FFI.map(ident), Literal::u32_unsuffixed(FORMAT));
    let versions = versions.iter().copied().map(versions::module_name);
    quote! {
        #overview
        #![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
        #![allow(
            clippy::approx_constant,
            clippy::excessive_precision,
            clippy::missing_transmute_annotations,
            clippy::single_match,
            clippy::too_many_arguments,
            clippy::type_complexity,
            clippy::upper_case_acronyms,
            reason = "names, values and signatures are C's"
        )]

        opencl_rt_core::check_format!(generate, #format);

        #[allow(unused_imports)]
        use core::ffi::{#(#ffi),*};

        #[cfg(feature = "api")]
        pub mod api;
        #[cfg(feature = "api")]
        #[allow(dead_code, deprecated, unused_imports, reason = "selections differ in what they use")]
        mod guards;
        #[cfg(feature = "api")]
        #[allow(unused_imports, reason = "the guards import the constants that a selection lacks from here")]
        use api::facts::*;
        pub mod ext;
        #[cfg(feature = "icd")]
        pub mod icd;
        #(pub mod #versions;)*
        #(mod #topics;)*
        mod undeprecated;

        pub use opencl_rt_core::library::load_error;
        #(pub use #topics::*;)*
    }
}
