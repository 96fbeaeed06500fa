//! The traits of `#[derive(ClType)]`, and a union's methods.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use crate::parse::record::{Body, Field, Record};
use crate::syntax::Type;

/// The runtime's description of a Rust type. A type that is no `ClType` is reported where it stands.
pub fn describe(ty: &Type) -> TokenStream {
    let spelling = ty.innermost_name();
    quote_spanned!(ty.span()=> ::opencl_rt::__private::Type {
        layout: <#ty as ::opencl_rt::ClType>::LAYOUT,
        spelling: #spelling,
    })
}

pub fn record(Record { name, body }: &Record) -> TokenStream {
    let text = name.unraw().to_string();
    let mut methods = TokenStream::new();
    let (layout, proof) = match body {
        Body::Fields(fields, members) => {
            let described = members.as_ref().unwrap_or(fields).iter().map(|field| {
                let member = &field.name;
                let offset = match members {
                    Some(_) => quote!(0),
                    None => quote!(::core::mem::offset_of!(#name, #member)),
                };
                describe_field(field, &offset)
            });
            methods.extend((members.iter().flatten()).map(|member| member_methods(name, member)));
            let layout =
                quote!(&::opencl_rt::__private::Layout::record::<#name>(#text, &[#(#described),*]));
            (layout, no_gaps(name, fields))
        }
        Body::Wrapper(ty) => {
            let inner = describe(ty);
            let message = format!("`{text}` is larger than what it wraps");
            let proof = quote!(
                ::core::assert!(::core::mem::size_of::<#name>() == #inner.layout.size, #message);
            );
            (quote!(#inner.layout), proof)
        }
    };
    quote! {
        const _: () = { #proof };
        // SAFETY: each field is a `ClType`, and so a `Pod`, and the proof above rules out gaps.
        unsafe impl ::opencl_rt::Zeroable for #name {}
        unsafe impl ::opencl_rt::Pod for #name {}
        unsafe impl ::opencl_rt::ClType for #name {
            const LAYOUT: &'static ::opencl_rt::__private::Layout = #layout;
        }
        #methods
    }
}

fn describe_field(field: &Field, offset: &TokenStream) -> TokenStream {
    let name = match &field.c_name {
        _ if field.is_anonymous => String::new(),
        Some(name) => name.value(),
        None => field.name.unraw().to_string(),
    };
    let ty = describe(&field.ty);
    quote!(::opencl_rt::__private::Field { name: #name, offset: #offset, ty: #ty })
}

/// Statements that compile only if every byte of the struct belongs to a field that is a `ClType`.
fn no_gaps(name: &syn::Ident, fields: &[Field]) -> TokenStream {
    let mut proof = TokenStream::new();
    for (index, field) in fields.iter().enumerate() {
        let (field, ty) = (&field.name, &field.ty);
        let end = match fields.get(index + 1) {
            Some(Field { name: next, .. }) => quote!(::core::mem::offset_of!(#name, #next)),
            None => quote!(::core::mem::size_of::<#name>()),
        };
        let message =
            format!("`{name}` has a gap after `{field}`; fill it with a `Padding<BYTES>`");
        let ty = describe(ty);
        proof.extend(quote!(
            ::core::assert!(::core::mem::offset_of!(#name, #field) + #ty.layout.size == #end, #message);
        ));
    }
    proof
}

fn member_methods(union: &syn::Ident, member: &Field) -> TokenStream {
    let Field {
        docs,
        vis,
        name,
        ty,
        ..
    } = member;
    let setter = format_ident!("set_{}", name.unraw().to_string().trim_end_matches('_'));
    let (reads, writes) = (
        format!("Reads the member `{name}`."),
        format!("Writes the member `{name}`. The other bytes stay as they are."),
    );
    let (bytes, size) = (
        quote!(::opencl_rt::bytemuck),
        quote!(::core::mem::size_of::<#ty>()),
    );
    let message = format!("`{name}` does not fit into `{union}`");
    quote! {
        const _: () = ::core::assert!(#size <= ::core::mem::size_of::<#union>(), #message);
        #[allow(dead_code, non_snake_case)]
        impl #union {
            #[doc = #reads]
            ///
            #(#docs)*
            #vis fn #name(&self) -> #ty {
                #bytes::pod_read_unaligned(&#bytes::bytes_of(self)[..#size])
            }

            #[doc = #writes]
            #vis fn #setter(&mut self, value: #ty) {
                #bytes::bytes_of_mut(self)[..#size].copy_from_slice(#bytes::bytes_of(&value));
            }
        }
    }
}
