//! The Rust spelling of the IR's names and types, and the printing of a file.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use crate::error::{Error, Result};
use crate::ir::{Origin, Signature, Type};

const KEYWORDS: &[&str] = &[
    "Self", "abstract", "as", "async", "await", "become", "box", "break", "const", "continue",
    "crate", "do", "dyn", "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if",
    "impl", "in", "let", "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub",
    "ref", "return", "self", "static", "struct", "super", "trait", "true", "try", "type", "typeof",
    "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
];

/// The names of Rust's prelude that generated code uses.
const PRELUDE: &[&str] = &["Default", "Err", "None", "Ok", "Option", "Some"];

/// A C identifier in Rust. A keyword, or a name that generated code needs, gets a trailing underscore.
pub(crate) fn ident(name: &str) -> Ident {
    match KEYWORDS.binary_search(&name).is_ok() || PRELUDE.contains(&name) {
        true => Ident::new(&format!("{name}_"), Span::call_site()),
        false => Ident::new(name, Span::call_site()),
    }
}

/// A type, for a module that has `use crate::*`. That also brings `c_void` and `c_char`.
pub(crate) fn rust_type(ty: &Type) -> TokenStream {
    rust_type_with(ty, &[])
}

/// As [`rust_type`], with `super::` before each name in `qualified`.
pub(crate) fn rust_type_with(ty: &Type, qualified: &[&str]) -> TokenStream {
    let rust_type = |ty| rust_type_with(ty, qualified);
    match ty {
        Type::Void => quote!(c_void),
        Type::Primitive(primitive) => ident(primitive.rust_name()).into_token_stream(),
        Type::Named(name) if qualified.contains(&name.as_str()) => {
            let name = ident(name);
            quote!(super::#name)
        }
        Type::Named(name) => ident(name).into_token_stream(),
        Type::ConstPointer(to) => {
            let to = rust_type(to);
            quote!(*const #to)
        }
        Type::MutPointer(to) => {
            let to = rust_type(to);
            quote!(*mut #to)
        }
        Type::Array(of, len) => {
            let (of, len) = (rust_type(of), Literal::u64_unsuffixed(*len));
            quote!([#of; #len])
        }
        Type::Function(function) => {
            let signature = signature_with(function, qualified);
            quote!(Option<unsafe extern "system" fn #signature>)
        }
    }
}

/// `(name: Type, ..) -> Type`, without the arrow for a `void` function.
pub(crate) fn signature(signature: &Signature) -> TokenStream {
    signature_with(signature, &[])
}

fn signature_with(signature: &Signature, qualified: &[&str]) -> TokenStream {
    let rust_type = |ty| rust_type_with(ty, qualified);
    let names = signature.params.iter().map(|param| ident(&param.name));
    let types = signature.params.iter().map(|param| rust_type(&param.ty));
    let returns = (signature.returns != Type::Void).then(|| {
        let ty = rust_type(&signature.returns);
        quote!(-> #ty)
    });
    quote!((#(#names: #types),*) #returns)
}

/// Every identifier, at any depth.
pub(crate) fn identifiers(tokens: TokenStream, found: &mut BTreeSet<String>) {
    for token in tokens {
        match token {
            TokenTree::Ident(ident) => drop(found.insert(ident.to_string())),
            TokenTree::Group(group) => identifiers(group.stream(), found),
            _ => {}
        }
    }
}

/// The `cfg` of a provisional item; nothing for the others.
pub(crate) fn gate(origin: &Origin) -> TokenStream {
    let attribute = origin
        .provisional
        .then(|| quote!(#[cfg(feature = "provisional")]));
    quote!(#attribute)
}

/// Prints the tokens of a whole file, with an empty line between items.
pub(crate) fn render(tokens: TokenStream) -> Result<String> {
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
