//! The documentation attributes of generated items.

use proc_macro2::TokenStream;
use quote::quote;

use crate::ir::{Origin, Version};

pub(super) const FENCE: &str = "```";

/// One `///` line for each line of `text`.
pub(super) fn doc(text: &str) -> TokenStream {
    let lines = doc_lines(text);
    quote!(#(#[doc = #lines])*)
}

/// As [`doc`], with `//!`.
pub(super) fn inner_doc(text: &str) -> TokenStream {
    let lines = doc_lines(text);
    quote!(#(#![doc = #lines])*)
}

/// What follows each `///`.
pub(super) fn doc_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| match line {
        "" => String::new(),
        _ => format!(" {}", printable(line)),
    })
}

/// What every item that stands for the C item `c_name` carries: where it comes from, a link to the
/// specification, `#[deprecated]` if it is at `version`, and the C name as a search alias.
///
/// The text is one paragraph. rustdoc refuses an alias that is the item's own name, so
/// `rust_name` is needed to leave that one out.
pub(super) fn item_docs(
    c_name: &str,
    rust_name: &str,
    origin: &Origin,
    version: Version,
) -> TokenStream {
    let text = doc(&provenance(origin));
    let alias = (c_name != rust_name).then(|| quote!(#[doc(alias = #c_name)]));
    let deprecated = deprecation(origin, version).map(|note| quote!(#[deprecated = #note]));
    quote!(#text #alias #deprecated)
}

/// The note of an item's `#[deprecated]`, if it has that at `version`.
pub(super) fn deprecation(origin: &Origin, version: Version) -> Option<String> {
    let since = origin.deprecated.filter(|since| *since <= version)?;
    Some(format!("deprecated since OpenCL {since}"))
}

/// The same facts as sentences, for places that take no attributes.
pub(super) fn provenance(origin: &Origin) -> String {
    let (header, since) = (printable(&origin.header), origin.since);
    if origin.foreign && origin.added {
        return "From the system's headers. Cast your own bindings' type to it.".into();
    } else if origin.foreign {
        return format!(
            "Stands in for the type of `<{header}>`. Cast your own bindings' type to it."
        );
    }
    let mut text = match &origin.extension {
        Some(name) if origin.provisional => {
            format!("From the provisional extension `{name}`, so it may change.")
        }
        Some(name) => format!("From the extension `{name}`."),
        None if origin.added => format!("From `{header}`."),
        None => format!("Since OpenCL {since}."),
    };
    if let Some(version) = origin.deprecated {
        text += &format!(" Deprecated since OpenCL {version}.");
    }
    if let Some(link) = &origin.link {
        text += &format!(" [Specification]({link})");
    }
    text
}

/// rustc refuses a carriage return in a comment, and the marks that change the direction of text.
pub(super) fn printable(line: &str) -> String {
    let is_unprintable =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    line.replace(is_unprintable, " ")
}

/// Someone's text as one line in which nothing is a doctest or HTML.
///
/// Indentation or a fence would start a block of code, even inside a list or a quote.
pub(super) fn prose(line: &str) -> String {
    let line = Vec::from_iter(printable(line).split_whitespace()).join(" ");
    let line = line.replace(FENCE, r"\`\`\`").replace("~~~", r"\~\~\~");
    let mut text = String::new();
    for (index, part) in line.split_inclusive('`').enumerate() {
        let is_code = index % 2 == 1 && part.ends_with('`');
        let mut letters = part.chars().peekable();
        while let Some(letter) = letters.next() {
            let starts_tag = letter == '<'
                && letters
                    .peek()
                    .is_some_and(|c| c.is_ascii_alphabetic() || "/!?".contains(*c));
            text.extend((starts_tag && !is_code).then_some('\\'));
            text.push(letter);
        }
    }
    text
}
