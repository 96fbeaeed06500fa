//! The emit stage for `extend`: one file with the added items.
//!
//! A file for `include!` can have no inner attributes, so the items stand in a module that carries
//! them, and the file exports all of that module.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::docs::doc;
use super::functions::c_string;
use super::tokens::{ident, render, signature};
use super::{Emitter, FFI, SliceForm, StatusIn};
use crate::error::{Error, Result};
use crate::ir::{Function, Ir};
use crate::output::MARKER;

/// The file's name for the base crate.
pub(crate) const SYS: &str = "__sys";
/// The module with a `Symbol` for each function of a library.
pub(crate) const SYMBOLS: &str = "__symbols";

const ALLOW: &str = "\
#[allow(dead_code, deprecated, non_camel_case_types, non_snake_case, non_upper_case_globals, unused_imports)]
#[allow(clippy::all, clippy::pedantic, clippy::restriction, reason = \"names, values and signatures are C's\")]";

const SAFETY: &str =
    "\n# Safety\n\nThe arguments must be valid as the library's documentation demands.";

const LOAD_ERROR: &str = "\
Why the library cannot be opened, or else which function a call has found missing.

Such a call reports `CL_INVALID_OPERATION` (-59) if it has a status, and else returns zero.";

/// What the file depends on.
pub(crate) struct Base<'a> {
    sys: syn::Path,
    library: Option<&'a str>,
}

impl<'a> Base<'a> {
    pub fn new(sys: &str, library: Option<&'a str>) -> Result<Self> {
        // A crate is often spelled as its manifest has it.
        let path =
            syn::parse::Parser::parse_str(syn::Path::parse_mod_style, &sys.replace('-', "_"));
        let sys = path.map_err(|_| {
            Error::new(format!(
                "{sys:?} is no Rust path of a base crate, such as `opencl_rt::sys`"
            ))
        })?;
        let is_bad = |name: &&str| {
            name.trim().is_empty()
                || name.contains(char::is_control)
                || name.contains(['/', '\\']) && !name.contains('.')
        };
        match library.filter(is_bad) {
            Some(name) => Err(Error::new(format!(
                "{name:?} names no library: give a name like `clblast`, or a file like `libclblast.so.1`"
            ))),
            None => Ok(Self { sys, library }),
        }
    }
}

/// `slice_form` has one file, the inside of the module `api`.
pub(crate) fn emit(ir: &Ir, slice_form: &SliceForm, base: &Base) -> Result<String> {
    let emitter = Emitter {
        root: quote!(super::super),
        ..Emitter::new(ir, slice_form)
    };
    let added = ir.added();
    let (sys, ffi) = (ident(SYS), FFI.map(ident));
    let mut items = quote! {
        use super::#sys::{self, *};
        use super::#sys::api::__private::shared::{bytemuck, opencl_rt_core};
        use core::ffi::{#(#ffi),*};
    };
    let types = ir.types.iter().filter(|own| own.origin.added);
    items.extend(types.map(|own| emitter.type_def(own)));
    items.extend(added.constants.iter().map(|own| emitter.constant(own)));
    items.extend(added.macros.iter().filter_map(|own| emitter.const_fn(own)));
    items.extend(
        added
            .functions
            .iter()
            .filter_map(|own| emitter.pointer_type(own)),
    );
    items.extend(match base.library {
        Some(name) => emitter.library(name, &added.functions),
        None => emitter.added_extensions(&added.functions),
    });

    let path = base.sys.to_token_stream().to_string().replace(' ', "");
    let (items, api) = (indent(&render(items)?), &slice_form.files[0].1);
    Ok(format!(
        "// {MARKER}

#[rustfmt::skip]
use {path} as {SYS};
#[rustfmt::skip]
#[allow(unused_imports)]
pub use self::generated::*;

#[rustfmt::skip]
{ALLOW}
mod generated {{
{items}
    /// The slice form: slices, `Result`, and the base crate's handles.
    pub mod api {{
{api}    }}
}}
"
    ))
}

/// Moves each line one level to the right.
pub(crate) fn indent(text: &str) -> String {
    let margin = |line: &str| if line.is_empty() { "" } else { "    " };
    text.lines()
        .flat_map(|line| [margin(line), line, "\n"])
        .collect()
}

impl Emitter<'_> {
    /// The module `ext`. An extension of the base crate is in it only for the functions that it gains.
    fn added_extensions(&self, functions: &[Function]) -> TokenStream {
        let modules = self.ir.extensions.iter().filter_map(|extension| {
            let is_own = |own: &&Function| own.origin.extension.as_ref() == Some(&extension.name);
            let functions = Vec::from_iter(functions.iter().filter(is_own));
            let is_new = extension.origin.added || !functions.is_empty();
            is_new.then(|| self.extension_module(extension, &functions))
        });
        quote! {
            #[doc = " One module per extension: its name, its version and the table of its functions."]
            pub mod ext { #(#modules)* }
        }
    }

    fn library(&self, name: &str, functions: &[Function]) -> TokenStream {
        let (module, load_error) = (ident(SYMBOLS), doc(LOAD_ERROR));
        let symbols = functions.iter().map(|function| {
            let (name, text) = (ident(&function.name), c_string(&function.name));
            quote!(pub static #name: Symbol = Symbol::new(&__LIBRARY, #text);)
        });
        let mut reporter = "load_error".to_owned();
        while self.constants.contains_key(reporter.as_str())
            || functions.iter().any(|own| own.name == reporter)
        {
            reporter.push('_');
        }
        let reporter = ident(&reporter);
        let functions = functions.iter().map(|own| self.library_function(own));
        quote! {
            #(#functions)*

            #load_error
            pub fn #reporter() -> Option<&'static str> { #module::__LIBRARY.load_error() }

            #[doc(hidden)]
            mod #module {
                pub use super::opencl_rt_core::marshal::companion::report_missing as __missing;
                use super::opencl_rt_core::marshal::companion::{Library, Symbol};
                pub static __LIBRARY: Library = unsafe { Library::new(#name) };
                #(#symbols)*
            }
        }
    }

    /// A function that finds its namesake in the library on the first call.
    fn library_function(&self, function: &Function) -> TokenStream {
        let (head, safety) = (self.head(function, &self.summary(function)), doc(SAFETY));
        let (name, module) = (ident(&function.name), ident(SYMBOLS));
        let params = &function.signature.params;
        let signature = signature(&function.signature);
        let holes = params.iter().map(|_| quote!(_));
        let args = params.iter().map(|param| ident(&param.name));

        // A library's status may be unsigned.
        let code = quote!(#module::__missing(core::ptr::null_mut()) as _);
        let failure = match self.slice_form.statuses.get(&function.name) {
            Some(StatusIn::Result) => code,
            Some(StatusIn::Errcode(errcode)) => {
                let errcode = ident(errcode);
                quote!({ if !#errcode.is_null() { #errcode.write(#code); } core::mem::zeroed() })
            }
            None => quote!(core::mem::zeroed()),
        };
        quote! {
            #head
            #safety
            #[inline]
            pub unsafe extern "C" fn #name #signature {
                unsafe {
                    let __address = #module::#name.address();
                    match core::mem::transmute::<_, Option<unsafe extern "C" fn(#(#holes),*) -> _>>(__address) {
                        Some(__function) => __function(#(#args),*),
                        None => #failure,
                    }
                }
            }
        }
    }
}
