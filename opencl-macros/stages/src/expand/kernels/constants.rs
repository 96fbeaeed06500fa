//! The struct of the constants that are chosen at load.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use crate::names::snake_case;
use crate::parse::kernels::{Constant, Options};

/// The struct's name, or `()` if there are no constants.
pub fn ty(options: &Options) -> TokenStream {
    let prefix = (options.name.as_ref()).map_or(String::new(), Ident::to_string);
    let name = format_ident!("{prefix}Constants");
    if options.constants.is_empty() {
        quote!(())
    } else {
        quote!(#name)
    }
}

pub fn field(constant: &Constant) -> Ident {
    Ident::new(
        &snake_case(&constant.name.to_string()),
        constant.name.span(),
    )
}

pub fn definition(options: &Options) -> Option<TokenStream> {
    let (name, constants) = (ty(options), &options.constants);
    let fields = Vec::from_iter(constants.iter().map(field));
    let types = constants.iter().map(|constant| &constant.ty);
    let defaults = constants.iter().map(|constant| &constant.default);
    let docs = (constants.iter()).map(|Constant { name, default, .. }| {
        format!(" `{name}`, which is `{default}` by default.")
    });
    (!constants.is_empty()).then(|| {
        quote! {
            /// The kernels' constants that are chosen at load, by `with_constants`.
            #[allow(dead_code, non_camel_case_types, non_snake_case)]
            #[derive(Clone, Copy, Debug, PartialEq)]
            pub struct #name {
                #(#[doc = #docs] pub #fields: #types,)*
            }

            #[allow(clippy::all, clippy::pedantic)]
            impl ::core::default::Default for #name {
                fn default() -> Self {
                    Self { #(#fields: #defaults),* }
                }
            }
        }
    })
}
