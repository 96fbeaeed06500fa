//! The declarations for `#[cl_api]`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use super::docs::{doc, item_docs, prose};
use super::emitter::{Emitter, SYS, gate};
use crate::annotate::{Form, Table};
use crate::ir::{Type, Version};
use crate::rust::ident;

impl Emitter<'_> {
    /// The chosen forms, as the selected version declares them.
    pub(super) fn forms(&self, chosen: impl Fn(&Form) -> bool) -> TokenStream {
        let forms = self.bindings.forms.iter().filter(|form| chosen(form));
        (forms.map(|form| self.form(form, self.ir.version()))).collect()
    }

    pub(super) fn form(&self, form: &Form, version: Version) -> TokenStream {
        let function = &form.function;
        let summary = doc(&format!("{}\n\n", wrap(&form.summary)));
        let origin = item_docs(&function.name, &form.name, &function.origin, version);
        let duties = (form.hazards.iter()).map(|hazard| format!("\n\n{}", wrap(&hazard.duty)));
        let safety = (!form.hazards.is_empty())
            .then(|| doc(&format!("\n# Safety{}", duties.collect::<String>())));
        let table = function.table().and_then(|name| self.ir.extension(name));
        let gate = gate(form.is_provisional && table.is_none_or(|e| !e.origin.provisional));
        // An added C type in upper camel case may have the name of its slice form.
        let prefix = |ty: &Type| match ty.name() {
            Some(name) if name.starts_with(char::is_uppercase) && self.types.is_added(name) => {
                "super::"
            }
            _ => "",
        };
        let declaration = form.declaration(&prefix);
        quote!(#summary #origin #safety #gate #declaration)
    }

    pub(super) fn table(&self, table: &Table) -> TokenStream {
        let (c_name, name) = (&table.extension.name, ident(&table.name));
        let sys = Ident::new(if self.extends { SYS } else { "crate" }, Span::call_site());
        let versions = table.versions.map(|range| {
            let [oldest, newest] =
                range.map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"));
            quote!(, versions = (#oldest, #newest))
        });
        let summary = doc(&format!("The functions of `{c_name}` on one platform."));
        let functions = self.forms(|form| form.function.tables().any(|table| table == c_name));
        quote! {
            #[cl_api(sys = #sys, table = #name, extension = #c_name #versions)]
            #summary
            #[doc(alias = #c_name)]
            unsafe extern "system" { #functions }
        }
    }
}

/// Breaks a paragraph into lines that fit a page.
fn wrap(text: &str) -> String {
    let mut lines = vec![String::new()];
    for word in prose(text).split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < 92) {
            Some(line) => line.extend([if line.is_empty() { "" } else { " " }, word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}
