//! The documentation attributes of generated items.

use proc_macro2::TokenStream;
use quote::quote;

use crate::ir::{Origin, Version};

const REGISTRY: &str = "https://registry.khronos.org/OpenCL";

/// One `///` line for each line of `text`.
pub(crate) fn doc(text: &str) -> TokenStream {
    let lines = text.lines().map(|line| {
        if line.is_empty() {
            String::new()
        } else {
            format!(" {line}")
        }
    });
    quote!(#(#[doc = #lines])*)
}

/// What every item that stands for the C item `c_name` carries: where it comes from, a link to the
/// specification, `#[deprecated]` if it is at `version`, and the C name as a search alias.
///
/// The text is one paragraph. rustdoc refuses an alias that is the item's own name, so
/// `rust_name` is needed to leave that one out.
pub(crate) fn item_docs(
    c_name: &str,
    rust_name: &str,
    origin: &Origin,
    version: Version,
) -> TokenStream {
    let text = doc(&provenance(c_name, origin));
    let alias = (c_name != rust_name).then(|| quote!(#[doc(alias = #c_name)]));
    let deprecated = origin
        .deprecated
        .filter(|since| *since <= version)
        .map(|since| {
            let note = format!("deprecated since OpenCL {since}");
            quote!(#[deprecated = #note])
        });
    quote!(#text #alias #deprecated)
}

/// The same facts as sentences, for places that take no attributes.
pub(crate) fn provenance(c_name: &str, origin: &Origin) -> String {
    let Origin { header, since, .. } = origin;
    if origin.foreign {
        return format!(
            "Stands in for the type of `<{header}>`. Cast your own bindings' type to it."
        );
    }
    let mut text = match &origin.extension {
        Some(name) if origin.provisional => {
            format!("From the provisional extension `{name}`, so it may change.")
        }
        Some(name) => format!("From the extension `{name}`."),
        None => format!("Since OpenCL {since}."),
    };
    if let Some(version) = origin.deprecated {
        text += &format!(" Deprecated since OpenCL {version}.");
    }
    format!("{text} [Specification]({})", link(c_name, origin))
}

fn link(c_name: &str, origin: &Origin) -> String {
    let api = format!("{REGISTRY}/specs/3.0-unified/html/OpenCL_API.html");
    let vendor = origin
        .extension
        .as_deref()
        .map(|name| (name, name.split('_').nth(1).unwrap_or("")));
    match vendor {
        Some((name, "khr")) => format!("{api}#{name}"),
        // Vendors' texts are HTML or plain, and the headers do not tell which.
        Some((_, "loader" | "pocl")) => format!("{REGISTRY}/"),
        Some((_, vendor)) => format!("{REGISTRY}/extensions/{}/", vendor.to_lowercase()),
        None => format!("{api}#{}", c_name.trim_end_matches("_fn")),
    }
}
