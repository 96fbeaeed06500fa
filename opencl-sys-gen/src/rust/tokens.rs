//! Turns Rust text into tokens, and edits the text where tokens stand.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use proc_macro2::{LexError, Span, TokenStream, TokenTree};

use super::depth;
use crate::error::{Error, Result};

/// Splits text into tokens, which are shallow enough for any parser.
pub(crate) fn tokens(file: &str, text: &str) -> Result<TokenStream> {
    let tokens: TokenStream = text.parse().map_err(|error: LexError| {
        let line = text
            .lines()
            .nth(error.span().start().line.saturating_sub(1));
        let line = line.unwrap_or_default().trim();
        Error::at(
            file,
            format!("`{line}` is not Rust: its brackets or quotes do not pair"),
        )
    })?;
    depth::check(tokens.clone()).map_err(|cause| Error::at(file, cause))?;
    Ok(tokens)
}

pub(crate) fn parse_file(file: &str, text: &str) -> Result<syn::File> {
    syn::parse2(tokens(file, text)?)
        .map_err(|error| error_at(file, error.span(), format!("is not Rust: {error}")))
}

pub(crate) fn error_at(file: &str, at: Span, cause: impl Display) -> Error {
    Error::new(format!("{file}:{}: {cause}", at.start().line))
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
