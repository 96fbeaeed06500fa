//! The output of `extend`: one file with the added items.
//!
//! A file for `include!` can have no inner attributes, so the items stand in a module that carries
//! them, and the file exports all of that module.

use std::fmt::Write;

use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use super::docs::doc;
use super::emitter::{Emitter, SYS, c_string, file_start, indent, render};
use crate::annotate::{Bindings, SYMBOLS, StatusTable};
use crate::error::{Error, Result};
use crate::ir::{Constant, Function, TypeDef, TypeKind};
use crate::rust::{Edit, apply, ident, tokens};

const ALLOW: &str = "\
#[allow(dead_code, deprecated, non_camel_case_types, non_snake_case, non_upper_case_globals, unused_imports)]
#[allow(clippy::all, clippy::pedantic, clippy::restriction, reason = \"names, values and signatures are C's\")]";

const LOAD_ERROR: &str = "\
Why the library cannot be opened, or else which function a call has found missing.

Such a call reports `CL_INVALID_OPERATION` (-59) if it has a status, and else panics.";

/// What the file depends on.
pub(crate) struct Base<'a> {
    /// The Rust path of the base crate.
    sys: String,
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
        let sys = sys.to_token_stream().to_string().replace(' ', "");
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

pub(crate) fn added(bindings: &Bindings, base: &Base) -> Result<String> {
    let (emitter, added) = (Emitter::new(bindings, true), bindings.ir.added());
    let sys = ident(SYS);
    let mut items = quote! {
        use super::#sys::{self, *};
        use super::#sys::api::__private::shared::{bytemuck, opencl_rt_core};
        use core::ffi::*;
    };
    let types = added.types.iter().filter(|ty| ty.origin.added);
    items.extend(types.flat_map(|ty| [emitter.type_def(ty), assert_layout(ty)]));
    items.extend((added.constants.iter()).map(|c| emitter.constant(c, added.version())));
    items.extend(added.macros.iter().map(|item| emitter.const_fn(item)));
    items.extend((added.functions.iter()).filter_map(|function| emitter.pointer_type(function)));
    let modules = emitter.extension_modules();
    items.extend(match base.library {
        Some(name) => emitter.library(name, &added.functions),
        None => quote! {
            #[doc = " One module per extension: its name, its version and the table of its functions."]
            pub mod ext { #modules }
        },
    });

    let path = &base.sys;
    let start = file_start(path, "extend", crate::output::FORMAT);
    let (items, api) = (indent(&render(items)?), emitter.added_api(base)?);
    Ok(format!(
        "{start}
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

impl Emitter<'_> {
    fn library(&self, name: &str, functions: &[Function]) -> TokenStream {
        let (module, load_error) = (ident(SYMBOLS), doc(LOAD_ERROR));
        let symbols = functions.iter().map(|function| {
            let symbol = function.symbol.as_ref().unwrap_or(&function.name);
            let (name, text) = (ident(&function.name), c_string(symbol));
            quote!(pub static #name: Symbol = Symbol::new(&__LIBRARY, #text);)
        });
        let mut reporter = "load_error".to_owned();
        while self.ir.c_names().any(|(name, _)| name == reporter) {
            reporter.push('_');
        }
        let reporter = ident(&reporter);
        let functions = functions
            .iter()
            .map(|function| self.library_function(function));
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

    /// The module `api`, without its braces.
    fn added_api(&self, base: &Base) -> Result<String> {
        let (bindings, sys) = (self.bindings, ident(SYS));
        let mut imports = format!("use super::*;\nuse {SYS}::api::{{__private::shared::*, *}};");
        for path in &bindings.hidden_guards {
            _ = write!(imports, "\nuse {SYS}::api::{path};");
        }
        let mut parts = [vec![imports], self.value_types()].concat();
        parts.extend((bindings.status_tables.iter()).map(|table| statuses(table, base)));
        if !bindings.topics.is_empty() {
            let functions = self.forms(|form| form.function.root);
            let block = quote!(unsafe extern "system" { #functions });
            parts.push(render(quote!(#[cl_api(sys = #sys, raw = super)] #block))?);
        }
        let mut tables = Vec::from_iter(&bindings.tables);
        tables.sort_by_key(|table| &table.extension.name);
        for table in &tables {
            parts.push(render(self.table(table))?);
        }
        if !tables.is_empty() {
            let names = tables.iter().map(|table| ident(&table.name));
            parts.push(render(quote! {
                #[doc = " One table of functions per extension, loaded for one platform."]
                pub mod ext { pub use super::{#(#names),*}; }
            })?);
        }
        if let Some(text) = self.info() {
            let text = format!("use super::*;\npub(super) use {SYS}::api::info::*;\n\n{text}");
            let head = "/// The keys of the info queries, named as in C without `CL_`.";
            parts.push(format!("{head}\npub mod info {{\n{}}}", indent(&text)));
        }
        let parts = Vec::from_iter(parts.iter().map(|part| part.trim_end()));
        let mut text = indent(&indent(&parts.join("\n\n")));

        // The user's Rust is not indented, which would change a string of several lines.
        for (module, rust) in bindings.guards.overlays() {
            let mut edits = Vec::new();
            point_at_file(tokens(module, rust)?, 2, &mut edits);
            let rust = apply(rust, edits);
            _ = write!(
                text,
                "\n        pub use self::{module}::*;\n        mod {module} {{\n{rust}\n        }}\n"
            );
        }
        Ok(text)
    }
}

/// Stops the build on a target where a record differs from the one that the C compiler laid out.
fn assert_layout(definition: &TypeDef) -> TokenStream {
    let (Some(layout), TypeKind::Record { fields, .. }) = (&definition.measured, &definition.kind)
    else {
        return quote!();
    };
    let name = ident(&definition.name);
    let fields = fields.iter().map(|field| ident(&field.name));
    let numbers = [&[layout.size, layout.align], &layout.offsets[..]].concat();
    let c = numbers.into_iter().map(Literal::u64_unsuffixed);
    let of_type = [quote!(size_of::<#name>()), quote!(align_of::<#name>())];
    let rust = (of_type.into_iter()).chain(fields.map(|field| quote!(offset_of!(#name, #field))));
    quote! {
        #[doc = " The layout in C. For another kind of machine, run `opencl-sys-gen extend` there."]
        const _: () = { #(let _: [(); #c] = [(); core::mem::#rust];)* };
    }
}

/// The argument of the word `statuses`.
fn statuses(StatusTable { name, codes }: &StatusTable, base: &Base) -> String {
    let maker = match base.library {
        Some(_) => "of_library",
        None => "of_extension",
    };
    let mut text = format!("const {name}: Statuses = Statuses::{maker}(&[\n");
    for Constant { name, meaning, .. } in codes {
        let (constant, meaning) = (ident(name), meaning.as_deref().unwrap_or_default());
        _ = writeln!(
            text,
            "    (super::{constant} as i32, {name:?}, {meaning:?}),"
        );
    }
    text + "]);"
}

/// Makes `crate::` in an overlay mean the generated file, as it means the crate for `generate`. The
/// file is `depth` modules up.
fn point_at_file(tokens: TokenStream, depth: usize, edits: &mut Vec<Edit>) {
    let tokens = Vec::from_iter(tokens);
    for (index, token) in tokens.iter().enumerate() {
        match (&tokens[..index], token, tokens.get(index + 1)) {
            (_, TokenTree::Ident(word), Some(TokenTree::Punct(next)))
                if word == "crate" && next.as_char() == ':' =>
            {
                edits.push((word.span().byte_range(), vec!["super"; depth].join("::")));
            }
            ([.., TokenTree::Ident(word), _], TokenTree::Group(group), _) if word == "mod" => {
                point_at_file(group.stream(), depth + 1, edits);
            }
            (_, TokenTree::Group(group), _) => point_at_file(group.stream(), depth, edits),
            _ => {}
        }
    }
}
