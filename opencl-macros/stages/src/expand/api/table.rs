//! The struct that holds an extension's functions for one platform.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{Scope, function, local};
use crate::parse::api::Table;
use crate::plan::api::Plan;
use crate::syntax::Attribute;

pub fn expand(table: &Table, attrs: &[Attribute], plans: &[Plan<'_>], scope: Scope) -> TokenStream {
    let scope = Scope {
        receiver: quote!(&self,),
        owner: quote!(self.platform.as_raw().cast()),
        ..scope
    };
    let Scope { helpers, api, .. } = &scope;
    let Table {
        name,
        extension,
        versions,
    } = table;

    let methods = plans.iter().enumerate().map(|(index, plan)| {
        let (index, callee) = (Literal::usize_unsuffixed(index), local("function"));
        let (types, output) = (plan.function.params.iter().map(|param| &param.ty), plan.function.output.iter());
        let lookup = quote! {
            let #callee = #helpers::entry(self.functions[#index])?;
            let #callee = unsafe {
                ::std::mem::transmute::<unsafe extern "system" fn(), unsafe extern "system" fn(#(#types),*) #(-> #output)*>(#callee)
            };
        };
        function(plan, &scope, &lookup, &quote!(#callee))
    });
    let c_names = plans.iter().map(|plan| plan.function.ident.to_string());
    let count = Literal::usize_unsuffixed(plans.len());
    let versions = versions.map_or(quote!(None), |range| {
        let ends =
            range.map(|[major, minor, patch]| quote!(#api::Version::new(#major, #minor, #patch)));
        quote!(Some([#(#ends),*]))
    });
    let cfgs = attrs.iter().filter(|attr| attr.is("cfg"));
    let undocumented = !attrs.iter().any(|attr| attr.is("doc"));
    let summary =
        undocumented.then(|| format!("The functions of `{}` on one platform.", extension.value()));
    let summary = summary.iter();

    quote! {
        #(#[doc = #summary])*
        #(#attrs)*
        #[derive(Clone, Debug)]
        pub struct #name {
            platform: #api::Platform,
            functions: [#helpers::Address; #count],
        }

        #(#cfgs)*
        impl #name {
            #[allow(dead_code)]
            const EXTENSION: &'static str = #extension;

            /// Looks up the functions of one platform.
            ///
            /// # Errors
            /// If neither the platform nor any of its devices reports the extension, or one
            /// reports a version whose functions differ from these.
            #[inline]
            pub fn load(platform: &#api::Platform) -> #api::Result<Self> {
                let functions = #helpers::load_table(platform, #extension, #versions, [#(#c_names),*])?;
                Ok(Self { platform: *platform, functions })
            }

            /// The platform that these functions belong to.
            #[inline]
            pub fn platform(&self) -> &#api::Platform {
                &self.platform
            }

            #(#methods)*
        }
    }
}
