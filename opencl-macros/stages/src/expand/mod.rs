//! Prints the plans. Every decision was made before.

pub mod api;
pub mod kernels;
pub mod record;

use proc_macro2::Span;
use syn::Ident;

/// A local variable that the user's expressions cannot see.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
