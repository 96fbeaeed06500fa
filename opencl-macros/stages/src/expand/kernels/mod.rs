//! The struct of `#[cl_kernels]`, and what it tells the runtime at load.

mod method;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::LitStr;
use syn::ext::IdentExt;

use super::record::describe;
use super::{check_format, local};
use crate::parse::kernels::{Block, Options, Source};
use crate::plan::kernels::{Kind, Plan, Step};

pub fn block(block: &Block, plans: &[Plan<'_>]) -> TokenStream {
    let Block { options, attrs, .. } = block;
    let name = options.name.clone().unwrap_or(format_ident!("Kernels"));
    let text = name.to_string();
    let docs = (!attrs.iter().any(|attr| attr.is("doc")))
        .then(|| quote!(#[doc = "A program's kernels, each as a method."]));
    let types = Vec::from_iter(options.generics.iter().map(|(name, _)| name));
    let bounds = options.generics.iter().map(|(name, bound)| {
        let bound = bound.iter();
        quote!(#name: ::opencl_rt::Scalar #(+ #bound)*)
    });
    let bounds = quote!(<#(#bounds),*>);
    let this = quote!(#name<#(#types),*>);
    let constructors = constructors(&text, options, plans);
    let methods = (plans.iter().enumerate()).map(|(index, plan)| method::both(&text, index, plan));
    // Only the generator writes `words`, in format 1.
    let check = (options.words.as_ref()).map(|_| check_format(quote!(::opencl_rt::sys), "kernels"));
    quote! {
        #check
        #docs
        #(#attrs)*
        #[allow(dead_code, non_camel_case_types)]
        #[derive(Clone, Debug)]
        pub struct #this(::opencl_rt::__private::Loaded<Self>);

        #[allow(dead_code, non_camel_case_types, non_snake_case, unused_unsafe, clippy::all, clippy::pedantic, rustdoc::all)]
        impl #bounds #this {
            #constructors
            #(#methods)*
        }
    }
}

fn constructors(name: &str, options: &Options, plans: &[Plan<'_>]) -> TokenStream {
    let [context, configure, declared] = ["context", "configure", "declared"].map(local);
    let has_safe = plans.iter().any(|plan| plan.function.safe.is_some());
    let unsafety = has_safe.then(|| {
        quote! {
            ///
            /// # Safety
            ///
            /// With these settings, each safe kernel still keeps to what its words state.
            pub unsafe
        }
    });
    let unsafety = unsafety.unwrap_or(quote!(pub));
    let (call, declarations) = (format!("{name}::new"), declarations(options, plans));
    quote! {
        /// Builds the program, or loads it from the cache. If the device's compiler sees another
        /// signature or struct than Rust does, the error is `Error::DeclarationMismatch`.
        pub fn new(#context: &::opencl_rt::Context) -> ::opencl_rt::Result<Self> {
            // SAFETY: nothing is added to what the author of the declarations vouched for.
            unsafe { Self::with_options(#context, ::core::convert::identity) }
        }

        /// As [`new`](Self::new), with the defines, options and includes that `configure` adds.
        #unsafety fn with_options(
            #context: &::opencl_rt::Context,
            #configure: impl ::core::ops::FnOnce(::opencl_rt::ProgramBuilder) -> ::opencl_rt::ProgramBuilder,
        ) -> ::opencl_rt::Result<Self> {
            use ::opencl_rt::__private as opencl_rt_private;
            #declarations
            // SAFETY: the methods are made from the same declarations.
            unsafe { opencl_rt_private::Loaded::new(#call, #context, &#declared, #configure) }.map(Self)
        }

        /// The built program, for its log, or for a kernel's `work_group_info`.
        pub fn program(&self) -> &::opencl_rt::Program {
            self.0.program()
        }
    }
}

/// Statements that bind `declared`.
fn declarations(options: &Options, plans: &[Plan<'_>]) -> TokenStream {
    let file = |path: &LitStr| quote!((#path, &::core::include_bytes!(#path)[..]));
    let source = options.source.iter().map(|source| match source {
        Source::File(path) => (quote!(), file(path)),
        Source::Text(text, path) => {
            let unnamed = LitStr::new("source", Span::call_site());
            let path = path.as_ref().unwrap_or(&unnamed);
            let name = local("text");
            (
                quote!(let #name: &str = #text;),
                quote!((#path, #name.as_bytes())),
            )
        }
    });
    let ((text, source), declared): ((Vec<_>, Vec<_>), _) = (source.unzip(), local("declared"));
    let Options {
        include_dirs,
        defines,
        options: flags,
        ..
    } = options;
    let includes = options.includes.iter().map(file);
    let generics = options.generics.iter().map(|(name, _)| {
        let text = name.unraw().to_string();
        quote!((#text, <#name as ::opencl_rt::Scalar>::NAME))
    });
    let words = options.words.as_ref().map(|lines| {
        let lines = lines.iter().map(|[kernel, text]| quote!((#kernel, #text)));
        quote!(&[#(#lines),*][..])
    });
    let (words, kernels) = (optional(words), plans.iter().map(kernel));
    quote!(#(#text)* let #declared = opencl_rt_private::Declarations {
        files: &[#(#source,)* #(#includes),*],
        include_dirs: &[#(#include_dirs),*],
        defines: &[#(#defines),*],
        options: &[#(#flags),*],
        generics: &[#(#generics),*],
        words: #words,
        kernels: &[#(#kernels),*],
    };)
}

fn kernel(
    Plan {
        function, steps, ..
    }: &Plan<'_>,
) -> TokenStream {
    let c_name = function.words.c_name.as_ref();
    let name = c_name.map_or(function.ident.unraw().to_string(), LitStr::value);
    let (is_safe, params) = (function.safe.is_some(), steps.iter().map(param));
    quote!(opencl_rt_private::Kernel { name: #name, is_safe: #is_safe, params: &[#(#params),*] })
}

fn param(
    Step {
        param,
        kind,
        is_mut,
    }: &Step<'_>,
) -> TokenStream {
    let (variant, ty) = match kind {
        Kind::Value(ty) => (quote!(Value), Some(ty)),
        Kind::Array(ty) => (quote!(Array), Some(ty)),
        Kind::Local(ty) => (quote!(Local), Some(ty)),
        Kind::Pipe(ty) => (quote!(Pipe), Some(ty)),
        Kind::Image(_) => (quote!(Image), None),
        Kind::Sampler => (quote!(Sampler), None),
    };
    let ty = ty.map(describe).into_iter();
    let name = param.name.unraw().to_string();
    let [c_name, c_type] =
        [&param.word.c_name, &param.word.c_type].map(|text| optional(text.as_ref()));
    quote!(opencl_rt_private::Param {
        name: #name,
        c_name: #c_name,
        c_type: #c_type,
        takes: opencl_rt_private::Takes::#variant #((#ty))*,
        is_mut: #is_mut,
    })
}

fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
