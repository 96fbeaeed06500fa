//! The emit stage: from the selected IR to the files of a crate.

pub(crate) mod added;
mod dispatch;
mod docs;
mod functions;
mod icd;
mod items;
pub(crate) mod kernels;
mod manifest;
mod tokens;
mod versions;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use proc_macro2::TokenStream;
use quote::quote;

pub(crate) use docs::{deprecation, doc, item_docs, prose, provenance};
pub use manifest::Dependencies;
pub(crate) use tokens::{gate, ident, identifiers, render, rust_type_with};
pub(crate) use versions::{CoreName, UNDEPRECATED, needs_twin};

use crate::error::Result;
use crate::ir::{Constant, Function, Ir, Item, Origin, TypeKind, Types, Version};
use crate::output::MARKER;

/// The types of `core::ffi` that the crate root imports for its modules.
const FFI: [&str; 4] = ["c_char", "c_long", "c_ulong", "c_void"];

/// The files of a crate, by their path inside it.
pub(crate) type Files = BTreeMap<String, String>;

/// What the manifest says beyond the IR.
pub(crate) struct Package<'a> {
    pub name: &'a str,
    /// Where the dependencies are, and the crate's folder. Without them it names only their versions.
    pub place: Option<(&'a Dependencies, &'a Path)>,
}

/// The slice form, and what the rest of the crate needs to know of it.
#[derive(Default)]
pub(crate) struct SliceForm {
    /// Path below `src/`, and text.
    pub files: Vec<(String, String)>,
    /// What each function does, by its C name.
    pub summaries: HashMap<String, String>,
    /// Where each function of `extend` that has a status reports it, by its C name.
    pub statuses: HashMap<String, StatusIn>,
    /// The names in `api` that belong to core OpenCL.
    pub core: Vec<CoreName>,
    /// Those in `api::info`.
    pub core_info: Vec<CoreName>,
}

/// Where a function puts its status.
#[derive(Clone)]
pub(crate) enum StatusIn {
    Result,
    /// The parameter of this name points to it.
    Errcode(String),
}

pub(crate) fn emit(ir: &Ir, slice_form: &SliceForm, package: &Package) -> Result<Files> {
    let manifest = manifest::manifest(package.name, ir.version(), package.place)?;
    let overview = manifest::overview(ir.version());
    let mut files = Files::from([
        ("Cargo.toml".into(), format!("# {MARKER}\n{manifest}")),
        (
            "README.md".into(),
            format!("<!-- {MARKER} -->\n# {}\n\n{overview}", package.name),
        ),
    ]);
    for (path, text) in Emitter::new(ir, slice_form)
        .sources(package.name, &overview)?
        .into_iter()
        .chain(slice_form.files.iter().cloned())
    {
        // prettyplease's layout is not rustfmt's, and `cargo fmt` must leave the crate alone.
        files.insert(
            format!("src/{path}"),
            format!("// {MARKER}\n#![cfg_attr(rustfmt, rustfmt_skip)]\n{text}"),
        );
    }
    Ok(files)
}

struct Emitter<'a> {
    ir: &'a Ir,
    slice_form: &'a SliceForm,
    /// The path from an extension's module to the C names.
    root: TokenStream,
    types: Types<'a>,
    constants: HashMap<&'a str, &'a Constant>,
    extensions: HashMap<&'a str, &'a Origin>,
    /// Provisional types that the dispatch table needs in any case.
    in_table: HashSet<&'a str>,
}

/// Items by the module that holds them: a topic, or `extensions/<name>`.
type Modules = BTreeMap<String, TokenStream>;

impl<'a> Emitter<'a> {
    fn new(ir: &'a Ir, slice_form: &'a SliceForm) -> Self {
        let types = Types::new(&ir.types);
        Self {
            ir,
            slice_form,
            root: quote!(crate),
            constants: ir.constants.iter().map(|c| (c.name(), c)).collect(),
            extensions: ir
                .extensions
                .iter()
                .map(|e| (e.name(), &e.origin))
                .collect(),
            in_table: types.closure(
                ir.slots
                    .iter()
                    .flat_map(|slot| slot.signature.mentions())
                    .collect(),
            ),
            types,
        }
    }

    fn sources(&self, crate_name: &str, overview: &str) -> Result<Vec<(String, String)>> {
        let modules = self.modules();
        let (mut topics, mut extensions) = (Vec::new(), Vec::new());
        let mut sources = Vec::new();
        for (path, items) in modules {
            match path.strip_prefix("extensions/") {
                Some(name) => extensions.push((ident(name), gate(self.extensions[name]))),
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
            sources.push((format!("{path}.rs"), text));
        }
        if !extensions.is_empty() {
            topics.push(ident("extensions"));
            let lines = extensions
                .iter()
                .map(|(name, gate)| quote!(#gate mod #name; #gate pub use #name::*;));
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
        let mut names = BTreeSet::new();
        identifiers(items.clone(), &mut names);
        let mut types: Vec<_> = names
            .iter()
            .filter_map(|name| self.types.get(name))
            .collect();
        let needs_more = types.iter().any(|definition| definition.origin.provisional)
            || self
                .ir
                .macros
                .iter()
                .any(|item| names.contains(item.name()));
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

    fn modules(&self) -> Modules {
        let mut modules = Modules::new();
        let mut add =
            |path: String, tokens: TokenStream| modules.entry(path).or_default().extend(tokens);
        for definition in &self.ir.types {
            let mut definition = definition.clone();
            if definition.origin.provisional && self.in_table.contains(definition.name()) {
                definition.origin.provisional = false;
                add("types".into(), self.type_def(&definition));
                continue;
            }
            let topic = if definition.kind == TypeKind::Table {
                "dispatch"
            } else {
                "types"
            };
            add(
                self.module(&definition.origin, topic),
                self.type_def(&definition),
            );
        }
        for constant in &self.ir.constants {
            add(
                self.module(&constant.origin, "constants"),
                self.constant(constant),
            );
        }
        for item in &self.ir.macros {
            add(
                self.module(&item.origin, "constants"),
                self.const_fn(item).unwrap_or_default(),
            );
        }
        for function in &self.ir.functions {
            if function.root {
                add("functions".into(), self.root_function(function));
            }
            if let Some(pointer) = self.pointer_type(function) {
                add(self.module(&function.origin, "function_types"), pointer);
            }
        }
        modules.retain(|_, items| !items.is_empty());
        modules
    }

    fn module(&self, origin: &Origin, topic: &str) -> String {
        match (origin.extension.as_deref(), origin.header.as_str()) {
            (Some(name), _) if self.extensions.contains_key(name) => format!("extensions/{name}"),
            _ if origin.foreign => "foreign".into(),
            (_, "cl_platform.h" | "cl_half.h") => "platform".into(),
            (_, "cl_function_types.h") => "function_types".into(),
            _ => topic.into(),
        }
    }

    fn ext(&self) -> TokenStream {
        let mut tables: HashMap<&str, Vec<&Function>> = HashMap::new();
        for function in self.ir.functions.iter().filter(|function| !function.root) {
            tables
                .entry(function.origin.extension.as_deref().unwrap_or(""))
                .or_default()
                .push(function);
        }
        let modules = self.ir.extensions.iter().map(|extension| {
            self.extension_module(
                extension,
                tables.get(extension.name()).map_or(&[], Vec::as_slice),
            )
        });
        quote! {
            #![doc = " One module per extension: its name, its version and the table of its functions."]
            #![doc = ""]
            #![doc = " The extensions' types and constants are at the crate root."]
            #(#modules)*
        }
    }

    /// An item's documentation and `cfg`.
    fn head(&self, item: &impl Item, summary: &str) -> TokenStream {
        let summary = doc(summary);
        let docs = item_docs(item.name(), item.name(), item.origin(), self.ir.version());
        let gate = self.gate(item.origin());
        quote!(#summary #docs #gate)
    }

    /// The `cfg` of an item, unless its whole module has that.
    fn gate(&self, origin: &Origin) -> TokenStream {
        let extension = origin
            .extension
            .as_deref()
            .and_then(|name| self.extensions.get(name));
        if extension.is_some_and(|extension| extension.provisional) {
            TokenStream::new()
        } else {
            gate(origin)
        }
    }
}

fn root(overview: &str, topics: &[proc_macro2::Ident], versions: &[Version]) -> TokenStream {
    let overview = overview
        .lines()
        .map(|line| format!(" {line}").trim_end().to_owned());
    let ffi = FFI.map(ident);
    let versions = versions.iter().copied().map(versions::module_name);
    let undeprecated = ident(UNDEPRECATED);
    quote! {
        #(#![doc = #overview])*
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
        mod #undeprecated;

        pub use opencl_rt_core::library::load_error;
        #(pub use #topics::*;)*
    }
}
