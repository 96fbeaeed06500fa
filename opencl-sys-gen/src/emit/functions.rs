//! The functions at the crate root, and the extensions' tables.

use proc_macro2::TokenStream;
use quote::quote;

use super::docs::{doc, item_docs, prose, provenance};
use super::emitter::{Emitter, c_string, gate};
use crate::annotate::{SYMBOLS, StatusIn, status_in};
use crate::ir::{Extension, Function, Signature, Type, Version};
use crate::rust::{ident, signature};

const SAFETY: &str = "\n# Safety\n\nThe arguments must be valid as the specification demands, and the platform must have the function.";
const LIBRARY_SAFETY: &str =
    "\n# Safety\n\nThe arguments must be valid as the library's documentation demands.";

impl Emitter<'_> {
    /// The ABI of a function and of its `_fn` type. A library's missing function panics if it cannot
    /// report a status, which would abort the process under `extern "C"`.
    fn declared_abi(&self, function: &Function) -> String {
        let status = self.bindings.statuses.get(&function.name);
        let panics = is_librarys(function) && !matches!(status, Some(StatusIn::Result));
        format!("{}{}", abi(function), if panics { "-unwind" } else { "" })
    }

    /// A C function with this body, deprecated if it is at `version`.
    fn function(&self, function: &Function, version: Version, body: TokenStream) -> TokenStream {
        let head = self.head_at(function, &summary(function), version);
        let safety = doc(if self.extends { LIBRARY_SAFETY } else { SAFETY });
        let (name, abi) = (ident(&function.name), self.declared_abi(function));
        let signature = signature(&function.signature);
        quote!(#head #safety #[inline] pub unsafe extern #abi fn #name #signature { #body })
    }

    /// A function that finds its namesake in the OpenCL library on the first call.
    pub(super) fn root_function(&self, function: &Function) -> TokenStream {
        let (symbol, pointer, args) = (c_string(&function.name), pointer(function), args(function));
        let (code, report) = (
            quote!(library::missing_status()),
            quote!(library::report_missing),
        );
        let failure = self.failure(&function.signature, code, report);
        let body = quote! {
            static SYMBOL: Symbol = Symbol::new(#symbol);
            match unsafe { transmute::<*mut c_void, #pointer>(SYMBOL.address()) } {
                Some(function) => unsafe { function(#args) },
                None => #failure,
            }
        };
        self.function(function, self.ir.version(), body)
    }

    /// A deprecated function once more, for the versions in which it is not deprecated.
    pub(super) fn twin_function(&self, function: &Function) -> TokenStream {
        let (name, args) = (ident(&function.name), args(function));
        self.function(
            function,
            function.origin.since,
            quote!(unsafe { crate::#name(#args) }),
        )
    }

    /// A function that finds its namesake in another library on the first call.
    pub(super) fn library_function(&self, function: &Function) -> TokenStream {
        let (name, module) = (ident(&function.name), ident(SYMBOLS));
        let (pointer, args) = (pointer(function), args(function));
        // A library's status may be unsigned.
        let code = quote!(#module::__missing(core::ptr::null_mut()) as _);
        let failure = match self.bindings.statuses.get(&function.name) {
            Some(StatusIn::Result) => code,
            Some(StatusIn::Errcode(errcode)) => {
                let errcode = ident(errcode);
                quote!({
                    if #errcode.is_null() { #module::#name.panic_as_missing() }
                    #errcode.write(#code);
                    core::mem::zeroed()
                })
            }
            None => quote!(#module::#name.panic_as_missing()),
        };
        let body = quote!(unsafe {
            let __address = #module::#name.address();
            match core::mem::transmute::<_, #pointer>(__address) {
                Some(__function) => __function(#args),
                None => #failure,
            }
        });
        self.function(function, self.ir.version(), body)
    }

    /// The body of a function that fails, which returns `code`, or has `report` fill its `errcode_ret`.
    pub(super) fn failure(
        &self,
        signature: &Signature,
        code: TokenStream,
        report: TokenStream,
    ) -> TokenStream {
        let errcode = match status_in(signature) {
            Some(StatusIn::Result) => return code,
            Some(StatusIn::Errcode(errcode)) => vec![ident(&errcode)],
            None => Vec::new(),
        };
        let value = match self.types.resolve(&signature.returns) {
            Type::Void => quote!(),
            Type::MutPointer(_) => quote!(core::ptr::null_mut()),
            _ => quote!(unsafe { core::mem::zeroed() }),
        };
        quote!({ #(unsafe { #report(#errcode) };)* #value })
    }

    /// The `_fn` type, which older headers have for only some functions.
    pub(super) fn pointer_type(&self, function: &Function) -> Option<TokenStream> {
        let name = pointer_name(function);
        self.types.get(&name.to_string()).is_none().then(|| {
            let (docs, gate) = (function_docs(function), self.gate(&function.origin));
            let (abi, signature) = (self.declared_abi(function), signature(&function.signature));
            quote!(#docs #gate pub type #name = Option<unsafe extern #abi fn #signature>;)
        })
    }

    /// The modules in `ext`. A file of `extend` has one for an extension of the base crate only if
    /// that gains functions.
    pub(super) fn extension_modules(&self) -> TokenStream {
        let all = self.ir.functions.iter();
        let ours = Vec::from_iter(all.filter(|function| function.origin.added == self.extends));
        let modules = self.ir.extensions.iter().filter_map(|extension| {
            let in_table = (ours.iter()).filter(|f| f.tables().any(|t| t == extension.name));
            let functions = Vec::from_iter(in_table.copied());
            let is_ours = extension.origin.added == self.extends || !functions.is_empty();
            is_ours.then(|| self.extension_module(extension, &functions))
        });
        modules.collect()
    }

    fn extension_module(&self, extension: &Extension, functions: &[&Function]) -> TokenStream {
        let text = &extension.name;
        let docs = item_docs(text, text, &extension.origin, self.ir.version());
        let (name, gate) = (ident(text), gate(extension.origin.provisional));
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
        // A file of `extend` reaches opencl-rt-core through the base crate.
        let (root, core) = match self.extends {
            true => (quote!(super::super), quote!(super::super::opencl_rt_core)),
            false => (quote!(crate), quote!(opencl_rt_core)),
        };
        let fields = functions.iter().map(|function| {
            let docs = function_docs(function);
            let (name, ty) = (ident(&function.name), pointer_name(function));
            let gate = self.gate(&function.origin);
            quote!(#docs #gate pub #name: #root::#ty)
        });
        let loads = functions.iter().map(|function| {
            let (gate, name, symbol) = (self.gate(&function.origin), ident(&function.name), c_string(&function.name));
            quote!(#gate #name: core::mem::transmute(#core::library::extension_function(platform.cast(), #symbol)))
        });
        let may_be_empty = functions
            .iter()
            .all(|function| self.gate(&function.origin).is_some());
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

/// What a function does, as a paragraph of its own.
fn summary(function: &Function) -> String {
    (function.summary.as_ref()).map_or(String::new(), |text| format!("{}\n\n", prose(text)))
}

/// The text for a function's pointer type, and for its field in a table.
fn function_docs(function: &Function) -> TokenStream {
    doc(&(summary(function) + &provenance(&function.origin)))
}

fn is_librarys(function: &Function) -> bool {
    function.root && function.origin.added
}

fn abi(function: &Function) -> &'static str {
    match function {
        _ if function.signature.ms_abi => "win64",
        _ if is_librarys(function) => "C",
        _ => "system",
    }
}

/// The function's pointer type, with its parts left to inference.
fn pointer(function: &Function) -> TokenStream {
    let (abi, holes) = (
        abi(function),
        function.signature.params.iter().map(|_| quote!(_)),
    );
    quote!(Option<unsafe extern #abi fn(#(#holes),*) -> _>)
}

fn args(function: &Function) -> TokenStream {
    let names = function.signature.params.iter().map(|p| ident(&p.name));
    quote!(#(#names),*)
}
