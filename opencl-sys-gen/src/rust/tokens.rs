//! Turns Rust text into tokens, and edits the text where tokens stand.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use proc_macro2::{LexError, Span, TokenStream, TokenTree};

use crate::error::{Error, Result};

/// Far above any real annotation. Parsers recurse, and their stack is not endless.
const MAX_NESTING: usize = 32;

/// Splits text into tokens.
pub(crate) fn tokens(file: &str, text: &str) -> Result<TokenStream> {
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
    text.parse().map_err(|error: LexError| {
        let line = text
            .lines()
            .nth(error.span().start().line.saturating_sub(1));
        let line = line.unwrap_or_default().trim();
        Error::at(
            file,
            format!("`{line}` is not Rust: its brackets or quotes do not pair"),
        )
    })
}

pub(crate) fn parse_file(file: &str, text: &str) -> Result<syn::File> {
    syn::parse2(tokens(file, text)?)
        .map_err(|error| error_at(file, error.span(), format!("is not Rust: {error}")))
}

pub(crate) fn error_at(file: &str, at: Span, cause: impl Display) -> Error {
    Error::new(format!("{file}:{}: {cause}", at.start().line))
}

pub(crate) fn punct(token: &TokenTree) -> Option<char> {
    match token {
        TokenTree::Punct(punct) => Some(punct.as_char()),
        _ => None,
    }
}

/// Every identifier, at any depth.
pub(crate) fn identifiers(tokens: TokenStream) -> BTreeSet<String> {
    let inside = |token| match token {
        TokenTree::Ident(name) => BTreeSet::from([name.to_string()]),
        TokenTree::Group(group) => identifiers(group.stream()),
        _ => BTreeSet::new(),
    };
    tokens.into_iter().flat_map(inside).collect()
}

/// A range of a file's text, and what replaces it.
pub(crate) type Edit = (Range<usize>, String);

/// Applies edits, apart from those that lie inside another.
pub(crate) fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= copied {
            edited.extend([&text[copied..range.start], &replacement]);
            copied = range.end;
        }
    }
    edited + &text[copied..]
}
