//! The functions at the crate root, and the extensions' tables.

use std::ffi::CString;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::Emitter;
use super::docs::{doc, item_docs, prose, provenance};
use super::tokens::{gate, ident, signature};
use crate::ir::{Extension, Function, Signature, Type};

pub(super) const SAFETY: &str = "\n# Safety\n\nThe arguments must be valid as the specification demands, and the platform must have the function.";

impl Emitter<'_> {
    /// What a function does, as a paragraph of its own.
    pub(super) fn summary(&self, function: &Function) -> String {
        let of_slice_form = || self.slice_form.summaries.get(&function.name);
        let summary = function.summary.as_ref().or_else(of_slice_form);
        summary.map_or(String::new(), |summary| format!("{}\n\n", prose(summary)))
    }

    /// The text for a function's pointer type, and for its field in a table.
    fn function_docs(&self, function: &Function) -> TokenStream {
        doc(&(self.summary(function) + &provenance(&function.origin)))
    }

    /// A function that finds its namesake in the OpenCL library on the first call.
    pub(super) fn root_function(&self, function: &Function) -> TokenStream {
        let (head, safety) = (self.head(function, &self.summary(function)), doc(SAFETY));
        let (name, symbol) = (ident(&function.name), c_string(&function.name));
        let signature = signature(&function.signature);
        let holes = function.signature.params.iter().map(|_| quote!(_));
        let pointer = quote!(Option<unsafe extern "system" fn(#(#holes),*) -> _>);
        let args = function
            .signature
            .params
            .iter()
            .map(|param| ident(&param.name));
        let failure = self.failure(
            &function.signature,
            &quote!(library::missing_status()),
            &quote!(library::report_missing),
        );
        quote! {
            #head
            #safety
            #[inline]
            pub unsafe extern "system" fn #name #signature {
                static SYMBOL: Symbol = Symbol::new(#symbol);
                match unsafe { transmute::<*mut c_void, #pointer>(SYMBOL.address()) } {
                    Some(function) => unsafe { function(#(#args),*) },
                    None => #failure,
                }
            }
        }
    }

    /// The body of a function that fails. It returns `code`, or has `report` fill its `errcode_ret`.
    pub(super) fn failure(
        &self,
        signature: &Signature,
        code: &TokenStream,
        report: &TokenStream,
    ) -> TokenStream {
        let status = Type::named("cl_int");
        if signature.returns == status {
            return code.clone();
        }
        let value = match self.types.resolve(&signature.returns) {
            Type::Void => quote!(),
            Type::MutPointer(_) => quote!(core::ptr::null_mut()),
            _ => quote!(unsafe { core::mem::zeroed() }),
        };
        let out = signature
            .params
            .last()
            .filter(|param| param.ty == Type::MutPointer(Box::new(status)));
        let report = out
            .map(|param| ident(&param.name))
            .map(|out| quote!(unsafe { #report(#out) };));
        quote!({ #report #value })
    }

    /// The `_fn` type, which older headers have for only some functions.
    pub(super) fn pointer_type(&self, function: &Function) -> Option<TokenStream> {
        let name = pointer_name(function);
        self.types.get(&name.to_string()).is_none().then(|| {
            let (docs, gate) = (self.function_docs(function), self.gate(&function.origin));
            let is_librarys = function.root && function.origin.added;
            let (abi, signature) = (
                if is_librarys { "C" } else { "system" },
                signature(&function.signature),
            );
            quote!(#docs #gate pub type #name = Option<unsafe extern #abi fn #signature>;)
        })
    }

    /// The module `ext::<name>`.
    pub(super) fn extension_module(
        &self,
        extension: &Extension,
        functions: &[&Function],
    ) -> TokenStream {
        let text = &extension.name;
        let docs = item_docs(text, text, &extension.origin, self.ir.version());
        let (name, gate) = (ident(text), gate(&extension.origin));
        let version = extension.version.zip(extension.packed_version()).map(|([major, minor, patch], packed)| {
            let docs = doc(&format!("The version that these bindings are for, {major}.{minor}.{patch}, as a `cl_version`."));
            let packed: TokenStream = format!("{packed:#X}").parse().expect("a number is a token");
            quote!(#docs pub const VERSION: u32 = #packed;)
        });
        let table = (!functions.is_empty()).then(|| self.extension_table(extension, functions));
        quote! {
            #docs
            #gate
            pub mod #name {
                #[doc = " The name in a platform's or a device's list of extensions."]
                pub const NAME: &str = #text;
                #version
                #table
            }
        }
    }

    fn extension_table(&self, extension: &Extension, functions: &[&Function]) -> TokenStream {
        let root = &self.root;
        // A file of `extend` reaches that crate through the base crate.
        let core = match functions.iter().any(|function| function.origin.added) {
            true => quote!(#root::opencl_rt_core),
            false => quote!(opencl_rt_core),
        };
        let fields = functions.iter().map(|function| {
            let docs = self.function_docs(function);
            let (gate, name, ty) = (
                self.gate(&function.origin),
                ident(&function.name),
                pointer_name(function),
            );
            quote!(#docs #gate pub #name: #root::#ty)
        });
        let loads = functions.iter().map(|function| {
            let (gate, name, symbol) = (self.gate(&function.origin), ident(&function.name), c_string(&function.name));
            quote!(#gate #name: core::mem::transmute(#core::library::extension_function(platform.cast(), #symbol)))
        });
        let may_be_empty = functions
            .iter()
            .all(|function| !self.gate(&function.origin).is_empty());
        let allow = may_be_empty.then(|| quote!(#[allow(unused_unsafe, unused_variables)]));
        let alias = &extension.name;
        let load = doc(
            "Asks `platform` for each function. One that it lacks is `None`.\n\n\
             An address does not prove support: look for [`NAME`] in the list of extensions before a call.\n\n\
             # Safety\n\n`platform` must be a valid platform of OpenCL 1.2 or newer, or null for the loader's own extensions.",
        );
        quote! {
            #[doc = " The extension's functions on one platform. Use them only with that platform's objects."]
            #[doc(alias = #alias)]
            #[derive(Clone, Copy)]
            #[non_exhaustive]
            pub struct Functions { #(#fields),* }

            impl Functions {
                #load
                #allow
                #[inline]
                pub unsafe fn load(platform: #root::cl_platform_id) -> Self {
                    unsafe { Self { #(#loads),* } }
                }
            }
        }
    }
}

fn pointer_name(function: &Function) -> proc_macro2::Ident {
    ident(&format!("{}_fn", function.name))
}

pub(super) fn c_string(name: &str) -> Literal {
    Literal::c_string(&CString::new(name).unwrap_or_default())
}
