//! The pieces of Rust inside annotations: the words of `#[cl_api]`, guards and types.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};

pub(super) use crate::emit::identifiers;
use crate::error::{Error, Result, nearest};

/// Marks a parameter as covered, and the same in both forms.
pub(super) const PASS: &str = "pass";

const WORDS: &[&str] = &[
    PASS, "from", "fixed", "array", "host", "text", "texts", "blobs", "out", "list", "info",
    "errcode", "callback", "native",
];
/// The arguments of a word that name another parameter.
const LINKS: &[&str] = &[
    "len",
    "sizes",
    "capacity",
    "found",
    "key",
    "size",
    "size_ret",
    "data",
    "block",
    "objects",
    "locations",
];
/// The other arguments of words, and what Rust itself provides.
const BUILT_IN: &[&str] = &[
    "optional",
    "out",
    "raw",
    "owned",
    "untyped",
    "bytes",
    "args",
    "with",
    "even_on_error",
    "error",
    "returned",
    "info",
    "self",
    "let",
    "std",
    "if",
    "return",
    "Ok",
    "as",
    "const",
    "mut",
    "true",
    "false",
    "_",
    "size_of",
    "Option",
    "Some",
    "None",
    "Vec",
    "String",
    "Fn",
    "FnOnce",
    "bool",
    "str",
    "u8",
    "u16",
    "u32",
    "u64",
    "i8",
    "i16",
    "i32",
    "i64",
    "usize",
    "isize",
    "f32",
    "f64",
];
/// Far above any real annotation. Parsers recurse, and their stack is not endless.
const MAX_NESTING: usize = 32;

/// Splits text into tokens.
pub(super) fn tokens(file: &str, text: &str) -> Result<TokenStream> {
    let mut depth = 0usize;
    for letter in text.chars() {
        match letter {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(Error::at(
                file,
                format!("nests deeper than {MAX_NESTING} brackets"),
            ));
        }
    }
    let first_line = text.lines().next().unwrap_or_default();
    text.parse().map_err(|_| {
        Error::at(
            file,
            format!("`{first_line}` is not Rust: its brackets or quotes do not pair"),
        )
    })
}

/// The identifiers that something must define: not fields, path tails, keys or built-in names.
pub(super) fn free_names(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let before = index.checked_sub(1).and_then(|index| punct(&tokens[index]));
        let after = tokens.get(index + 1).and_then(punct);
        match token {
            TokenTree::Group(group) => free_names(group.stream(), found),
            TokenTree::Ident(ident) if !matches!(before, Some('.' | ':')) && after != Some('=') => {
                let name = ident.to_string();
                if !BUILT_IN.contains(&name.as_str()) {
                    found.insert(name);
                }
            }
            _ => {}
        }
    }
}

fn punct(token: &TokenTree) -> Option<char> {
    if let TokenTree::Punct(punct) = token {
        Some(punct.as_char())
    } else {
        None
    }
}

/// The names that `let` statements bind.
pub(super) fn bound_names(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for pair in tokens.windows(2) {
        if matches!(&pair[0], TokenTree::Ident(word) if word == "let") {
            identifiers(pair[1].clone().into(), found);
        }
    }
}

/// The attribute of one parameter.
#[derive(Clone)]
pub(super) struct Word {
    pub name: String,
    pub tokens: TokenStream,
    pub arguments: TokenStream,
    /// The other parameters that it fills in.
    pub links: Vec<String>,
}

impl Word {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let tokens = tokens(file, text)?;
        let (name, arguments) = match tokens.clone().into_iter().collect::<Vec<_>>().as_slice() {
            [TokenTree::Ident(name)] => (name.to_string(), TokenStream::new()),
            [TokenTree::Ident(name), TokenTree::Group(group)] => (name.to_string(), group.stream()),
            _ => {
                return Err(Error::at(
                    file,
                    format!("`{text}` is not a word with its arguments"),
                ));
            }
        };
        known(file, &name, WORDS)?;
        let mut links = Vec::new();
        for window in arguments.clone().into_iter().collect::<Vec<_>>().windows(3) {
            if let [TokenTree::Ident(key), equals, TokenTree::Ident(param)] = window
                && punct(equals) == Some('=')
            {
                known(file, &key.to_string(), LINKS)?;
                links.push(param.to_string());
            }
        }
        Ok(Self {
            name,
            tokens,
            arguments,
            links,
        })
    }
}

fn known(file: &str, name: &str, names: &[&str]) -> Result<()> {
    if names.contains(&name) {
        return Ok(());
    }
    let hint = nearest(name, names.iter().copied());
    Err(Error::at(
        file,
        format!("`#[cl_api]` has no word `{name}`{hint}"),
    ))
}
