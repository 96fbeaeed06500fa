//! What all parts of a crate, or of a file of `extend`, are printed with.

use std::ffi::CString;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::docs::{doc, item_docs};
use crate::annotate::Bindings;
use crate::error::{Error, Result};
use crate::ir::{Extension, Ir, Item, Origin, Types, Version};
use crate::output::MARKER;
use crate::rust::ident;

/// The types of `core::ffi` that the crate root imports for its modules.
pub(super) const FFI: [&str; 4] = ["c_char", "c_long", "c_ulong", "c_void"];
/// In a file of `extend`, the name of the base crate.
pub(super) const SYS: &str = "__sys";

pub(super) struct Emitter<'a> {
    pub bindings: &'a Bindings,
    pub ir: &'a Ir,
    pub types: Types<'a>,
    /// Whether this is a file of `extend`.
    pub extends: bool,
}

impl<'a> Emitter<'a> {
    pub fn new(bindings: &'a Bindings, extends: bool) -> Self {
        Self {
            bindings,
            ir: &bindings.ir,
            types: Types::new(&bindings.ir.types),
            extends,
        }
    }

    /// The module of a crate that holds an item: a topic, or `extensions/<name>`.
    pub fn module(&self, origin: &Origin, topic: &str) -> String {
        match (origin.extension.as_deref(), origin.header.as_str()) {
            (Some(name), _) if self.ir.extension(name).is_some() => format!("extensions/{name}"),
            _ if origin.foreign => "foreign".into(),
            (_, "cl_platform.h" | "cl_half.h") => "platform".into(),
            (_, "cl_function_types.h") => "function_types".into(),
            _ => topic.into(),
        }
    }

    /// An item's documentation and `cfg`.
    pub fn head(&self, item: &impl Item, summary: &str) -> TokenStream {
        self.head_at(item, summary, self.ir.version())
    }

    /// As [`head`](Self::head), deprecated only if the item is at `version`.
    pub fn head_at(&self, item: &impl Item, summary: &str, version: Version) -> TokenStream {
        let summary = doc(summary);
        let docs = item_docs(item.name(), item.name(), item.origin(), version);
        let gate = self.gate(item.origin());
        quote!(#summary #docs #gate)
    }

    /// The `cfg` of an item, unless its whole module has that.
    pub fn gate(&self, origin: &Origin) -> Option<TokenStream> {
        let extension = || self.ir.extension(origin.extension.as_ref()?);
        gate(origin.provisional && extension().is_none_or(|e| !e.origin.provisional))
    }
}

/// The `cfg` of a provisional item.
pub(super) fn gate(is_provisional: bool) -> Option<TokenStream> {
    is_provisional.then(|| quote!(#[cfg(feature = "provisional")]))
}

/// Declares an extension's module, and exports its names.
pub(super) fn declare_module(extension: &Extension) -> TokenStream {
    let (name, gate) = (ident(&extension.name), gate(extension.origin.provisional));
    quote!(#gate mod #name; #gate pub use #name::*;)
}

/// Moves each line one level to the right.
pub(super) fn indent(text: &str) -> String {
    let margin = |line: &str| if line.is_empty() { "" } else { "    " };
    (text.lines().flat_map(|line| [margin(line), line, "\n"])).collect()
}

/// Prints the tokens of a whole file, with an empty line between items.
pub(super) fn render(tokens: TokenStream) -> Result<String> {
    let file = syn::parse2(tokens)
        .map_err(|error| Error::new(format!("the generated code is not valid Rust: {error}")))?;
    let mut text = String::new();
    let mut previous = "";
    let printed = prettyplease::unparse(&file);
    for line in printed.lines() {
        let code = line.trim_start();
        let starts_item =
            code.starts_with("///") || code.starts_with("#[") || code.starts_with("impl ");
        if starts_item && previous.ends_with(['}', ';']) && !previous.trim_start().starts_with("//")
        {
            text.push('\n');
        }
        text.push_str(line);
        text.push('\n');
        previous = line;
    }
    Ok(text)
}

pub(super) fn c_string(name: &str) -> Literal {
    Literal::c_string(&CString::new(name).unwrap_or_default())
}

/// The start of a single generated file, which reaches opencl-rt-core through the crate `sys`.
pub(super) fn file_start(sys: &str, command: &str, format: u32) -> String {
    let check = format!("{sys}::api::__private::shared::opencl_rt_core::check_format!");
    format!("// {MARKER}\n#[rustfmt::skip]\n{check}({command}, {format});\n")
}
