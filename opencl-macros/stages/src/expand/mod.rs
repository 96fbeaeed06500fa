//! Prints the plans. Every decision was made before.

pub mod api;
pub mod kernels;
pub mod record;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;

/// A local variable that the user's expressions cannot see.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The check for a generated file of format 1, which need not state its format.
fn check_format(sys: TokenStream, command: &str) -> TokenStream {
    let command = format_ident!("{command}");
    quote!(#sys::api::__private::shared::opencl_rt_core::check_format!(#command, 1);)
}
