//! The modules `api` and `guards` of a crate.

use std::collections::BTreeSet;

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::docs::inner_doc;
use super::emitter::{Emitter, declare_module, render};
use super::values::keys;
use crate::error::Result;
use crate::ir::{Constant, Ir, Value};
use crate::rust::{ident, rust_type};

const OVERVIEW: &str = "\
The slice form: every function with slices, owned handles and `Result`.

A function keeps its C parameters in their order, without the counts, sizes, `errcode_ret` and
`user_data` that Rust makes needless. An enqueue ends with the events to wait for, and with where to
put its own event; with `None`, none is made.

A safe function checks what drivers do not: ranges, kinds of object, shared contexts, flags, and that
the platform has the function. What cannot be checked is `unsafe`, and says what you must ensure.

Two things are trusted. The driver's compiler runs in your process, so do not build hostile source.
And the driver must be thread-safe, as the specification demands, unless the guards know that it is
not. Then calls take turns: the built-in guards do that for Oclgrind.";

const TYPES: &str = "\
//! Flags and enumerations, which keep the bits and values that they do not know.

use super::*;";

const INFO: &str = "\
//! The keys of the info queries, named as in C without `CL_`.
//!
//! A key knows its function and the type of its reply. [`Key::from_raw`] makes one for any other query.

use super::*;";

impl Emitter<'_> {
    /// The text of each file, by its path below `src`.
    pub(super) fn slice_form(&self) -> Result<Vec<(String, String)>> {
        let (bindings, version) = (self.bindings, self.ir.version());
        let guards = bindings.guards.files.iter();
        let mut files =
            Vec::from_iter(guards.map(|(name, text)| (format!("guards/{name}"), text.clone())));
        let mut add = |module: &str, text| files.push((format!("api/{module}.rs"), text));
        add("mod", render(root(&bindings.topics))?);
        add(
            "types",
            format!("{TYPES}\n\n{}\n", self.value_types().join("\n\n")),
        );
        add(
            "info",
            format!("{INFO}\n\n{}", self.info().unwrap_or_default()),
        );
        add(
            "facts",
            render(facts(self.ir, &bindings.private_constants))?,
        );
        for topic in &bindings.topics {
            let functions = self.forms(|form| form.function.root && form.module == *topic);
            let block = quote!(#[cl_api(sys = crate)] unsafe extern "system" { #functions });
            add(topic, render(quote!(use super::*; #block))?);
        }

        let twins =
            (bindings.forms.iter()).filter(|f| f.function.origin.is_deprecated_later(version));
        let twins = twins.map(|form| self.form(form, form.function.origin.since));
        let functions = render(quote! {
            #![doc = " What is deprecated, once more for the modules of the versions in which it is not."]
            use super::{info::*, *};
            #[cl_api(sys = crate)]
            unsafe extern "system" { #(#twins)* }
        })?;
        let twins = (bindings.values.iter()).filter(|v| v.origin.is_deprecated_later(version));
        let twins = keys(twins.map(|value| (value, value.origin.since)));
        add("undeprecated", format!("{functions}\n{twins}"));

        for table in &bindings.tables {
            let (name, block) = (ident(&table.extension.name), self.table(table));
            add(
                &format!("ext/{name}"),
                render(quote!(use super::*; #block))?,
            );
        }
        let tables = bindings.tables.iter().map(|t| declare_module(&t.extension));
        let index = quote! {
            #![doc = " One table of functions per extension, loaded for one platform."]
            use super::*;
            #(#tables)*
        };
        add("ext/mod", render(index)?);
        Ok(files)
    }
}

fn root(topics: &BTreeSet<String>) -> TokenStream {
    let overview = inner_doc(OVERVIEW);
    let modules = BTreeSet::from_iter(topics.iter().map(String::as_str).chain(["facts", "types"]));
    let modules = Vec::from_iter(modules.into_iter().map(ident));
    quote! {
        #overview
        #![allow(dead_code, deprecated, unused_imports, reason = "selections differ in what they use")]
        use crate::*;
        pub use crate::guards::*;
        #[cfg(feature = "extensions")]
        pub mod ext;
        pub mod info;
        pub(crate) mod undeprecated;
        #(pub(crate) mod #modules; pub use self::#modules::*;)*
    }
}

/// What the guards know from the IR.
fn facts(ir: &Ir, private_constants: &[Constant]) -> TokenStream {
    let mut versions = vec![quote!(Version::from_raw(u32::MAX)); ir.slots.len()];
    for function in ir.functions.iter().filter(|function| function.root) {
        let since = function.origin.since;
        let [major, minor] = [since.major, since.minor].map(Literal::u8_unsuffixed);
        if let Some(version) = function.slot.and_then(|slot| versions.get_mut(slot)) {
            *version = quote!(Version::new(#major, #minor, 0));
        }
    }
    let count = Literal::usize_unsuffixed(versions.len());
    let constants = private_constants.iter().map(|constant| {
        let (name, ty) = (ident(&constant.name), rust_type(&constant.ty));
        let value = match constant.value {
            Value::ByWidth { bits32, bits64 } => quote!((if usize::BITS == 32 { #bits32 } else { #bits64 }) as #ty),
            Value::Int(value) => Literal::i128_unsuffixed(value).into_token_stream(),
            Value::Float(_) | Value::Text(_) => unreachable!("only integers are copied"),
        };
        quote!(#[doc = " Not in this selection, but a driver may know it."] pub(crate) const #name: #ty = #value;)
    });
    let meanings = ir.constants.iter().filter_map(|constant| {
        let (Value::Int(code), Some(meaning)) = (&constant.value, &constant.meaning) else {
            return None;
        };
        let code = Literal::i128_unsuffixed(*code);
        Some(quote!((#code, #meaning)))
    });
    quote! {
        #![doc = " What the guards know from the headers."]
        use super::*;
        #[doc = " The first version whose dispatch table has each slot. A slot whose function the bindings lack has the highest version."]
        pub(crate) const SLOT_VERSIONS: [Version; #count] = [#(#versions),*];
        #[doc = " What each status code usually means."]
        pub(crate) const STATUS_MEANINGS: &[(i32, &str)] = &[#(#meanings),*];
        #(#constants)*
    }
}
