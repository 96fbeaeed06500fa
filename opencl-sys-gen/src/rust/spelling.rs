//! The Rust spelling of the IR's names and types.

use std::fmt::Debug;

use proc_macro2::{Ident, Span, TokenStream};

use crate::ir::{Param, Signature, Type};

const KEYWORDS: &[&str] = &[
    "Self", "abstract", "as", "async", "await", "become", "box", "break", "const", "continue",
    "crate", "do", "dyn", "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if",
    "impl", "in", "let", "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub",
    "ref", "return", "self", "static", "struct", "super", "trait", "true", "try", "type", "typeof",
    "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
];

/// The names of Rust's prelude that generated code uses.
const PRELUDE: &[&str] = &["Default", "Err", "None", "Ok", "Option", "Some"];

pub(super) fn is_keyword(name: &str) -> bool {
    KEYWORDS.binary_search(&name).is_ok()
}

/// Whether `name` is a keyword, or a name that generated code needs.
pub(crate) fn is_reserved(name: &str) -> bool {
    is_keyword(name) || PRELUDE.contains(&name)
}

/// A C identifier in Rust. A reserved one gets a trailing underscore.
pub(crate) fn ident(name: &str) -> Ident {
    match is_reserved(name) {
        true => Ident::new(&format!("{name}_"), Span::call_site()),
        false => Ident::new(name, Span::call_site()),
    }
}

/// Keys and bits are in hex, as in the headers and the specification.
pub(crate) fn spell_integer(value: i128) -> String {
    match value {
        256.. => format!("{value:#X}"),
        _ => value.to_string(),
    }
}

/// The shortest text that gives `value` back, as a constant of the type `ty`.
pub(crate) fn spell_float(value: impl Into<f64> + Copy + Debug, ty: &str) -> String {
    match value.into() {
        f64::INFINITY => format!("{ty}::INFINITY"),
        f64::NEG_INFINITY => format!("{ty}::NEG_INFINITY"),
        wide if wide.is_nan() => format!("{ty}::NAN"),
        _ => format!("{value:?}"),
    }
}

/// The path that goes before the name of a type. For a function pointer that name is `Option`.
pub(crate) type Prefix<'a> = &'a dyn Fn(&Type) -> &'static str;

/// A type, for a module that has `use crate::*`, which also brings `c_void` and `c_char`.
pub(crate) fn rust_type(ty: &Type) -> TokenStream {
    spell(ty, &|_| "").parse().expect("a type is tokens")
}

/// `(name: Type, ..) -> Type` in such a module, without the arrow for a `void` function.
pub(crate) fn signature(signature: &Signature) -> TokenStream {
    let text = spell_signature(signature, &|_| "");
    text.parse().expect("a signature is tokens")
}

pub(crate) fn spell(ty: &Type, prefix: Prefix) -> String {
    let path = prefix(ty);
    match ty {
        Type::Void | Type::Primitive(_) => format!("{path}{ty}"),
        Type::Named(name) => format!("{path}{}", ident(name)),
        Type::ConstPointer(to) => format!("*const {}", spell(to, prefix)),
        Type::MutPointer(to) => format!("*mut {}", spell(to, prefix)),
        Type::Array(of, len) => format!("[{}; {len}]", spell(of, prefix)),
        Type::Function(function) => {
            let signature = spell_signature(function, prefix);
            let abi = if function.ms_abi { "win64" } else { "system" };
            format!("{path}Option<unsafe extern \"{abi}\" fn{signature}>")
        }
    }
}

pub(crate) fn spell_signature(signature: &Signature, prefix: Prefix) -> String {
    let param = |Param { name, ty }: &Param| format!("{}: {}", ident(name), spell(ty, prefix));
    let params = Vec::from_iter(signature.params.iter().map(param)).join(", ");
    match &signature.returns {
        Type::Void => format!("({params})"),
        returns => format!("({params}) -> {}", spell(returns, prefix)),
    }
}
