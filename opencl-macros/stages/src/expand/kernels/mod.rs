//! The struct of `#[cl_kernels]`, and what it tells the runtime at load.

mod constants;
mod method;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::LitStr;
use syn::ext::IdentExt;

use super::local;
use super::record::describe;
use crate::parse::kernels::{Block, Options};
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
    let (freshness, chosen) = (freshness(options), constants::definition(options));
    let constants = constants::ty(options);
    quote! {
        #freshness
        #chosen
        #docs
        #(#attrs)*
        #[allow(dead_code, non_camel_case_types)]
        #[derive(Clone, Debug)]
        pub struct #this(::opencl_rt::__private::Loaded<Self, #constants>);

        #[allow(dead_code, non_camel_case_types, non_snake_case, unused_unsafe, clippy::all, clippy::pedantic, rustdoc::all)]
        impl #bounds #this {
            #constructors
            #(#methods)*
        }
    }
}

/// An assertion that the files are those which the generator read.
fn freshness(options: &Options) -> Option<TokenStream> {
    let digest = options.digest.as_ref()?;
    let files = options.files.iter().chain(&options.includes);
    // The generator runs these stages too, outside the compiler.
    let path = proc_macro::is_available().then(|| digest.span().unwrap().file());
    let path = path.unwrap_or_default();
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let command = options
        .command
        .as_ref()
        .map_or("opencl-sys-gen kernels".into(), LitStr::value);
    let message = format!(
        "the kernel files have changed since {path} was generated. In its folder, run: {command} --out {name}"
    );
    Some(quote! {
        #[allow(long_running_const_eval, clippy::all, clippy::pedantic)]
        const _: () = ::core::assert!(
            ::opencl_rt::sys::api::__private::shared::opencl_rt_core::digest(&[#(::core::include_bytes!(#files)),*]) == #digest,
            "{}",
            #message
        );
    })
}

fn constructors(name: &str, options: &Options, plans: &[Plan<'_>]) -> TokenStream {
    let [context, constants, configure, declared, checked] =
        ["context", "constants", "configure", "declared", "checked"].map(local);
    let has_safe = plans.iter().any(|plan| plan.function.safe.is_some());
    let unsafety = has_safe.then(|| {
        quote! {
            ///
            /// # Safety
            ///
            /// With these settings, each safe method stays within its memory and has no data race.
            pub unsafe
        }
    });
    let unsafety = unsafety.unwrap_or(quote!(pub));
    let (call, declarations) = (format!("{name}::new"), declarations(options, plans));
    let (chosen, builder) = (constants::ty(options), quote!(::opencl_rt::ProgramBuilder));
    let source = optional(options.checked.as_ref().map(|item| quote!(&#item)));
    let of_constants = if options.checked.is_some() {
        quote!(pub)
    } else {
        unsafety.clone()
    };
    let with_constants = (!options.constants.is_empty()).then(|| {
        quote! {
            /// As [`new`](Self::new), with other values than the constants' defaults. A value with
            /// which the source does not compile gives `Error::Build`.
            #of_constants fn with_constants(#context: &::opencl_rt::Context, #constants: #chosen) -> ::opencl_rt::Result<Self> {
                // SAFETY: the safe kernels are checked, or else the caller vouches for the constants.
                unsafe { Self::opencl_rt_load(#context, #constants, #source, ::core::convert::identity) }
            }
        }
    });
    quote! {
        /// Builds the program, or loads it from the cache. If the device's compiler sees another
        /// signature or struct than Rust does, the error is `Error::DeclarationMismatch`.
        pub fn new(#context: &::opencl_rt::Context) -> ::opencl_rt::Result<Self> {
            // SAFETY: nothing is added to what the author of the declarations vouched for.
            unsafe { Self::opencl_rt_load(#context, ::core::default::Default::default(), #source, ::core::convert::identity) }
        }

        #with_constants

        /// As [`new`](Self::new), with the defines, options and includes that `configure` adds.
        /// The source runs as written, with no checks.
        #unsafety fn with_options(
            #context: &::opencl_rt::Context,
            #configure: impl ::core::ops::FnOnce(#builder) -> #builder,
        ) -> ::opencl_rt::Result<Self> {
            // SAFETY: the caller vouches for the settings, if any kernel is safe.
            unsafe { Self::opencl_rt_load(#context, ::core::default::Default::default(), ::core::option::Option::None, #configure) }
        }

        unsafe fn opencl_rt_load(
            #context: &::opencl_rt::Context,
            #constants: #chosen,
            #checked: ::core::option::Option<&'static ::opencl_rt::__private::Checked>,
            #configure: impl ::core::ops::FnOnce(#builder) -> #builder,
        ) -> ::opencl_rt::Result<Self> {
            use ::opencl_rt::__private as opencl_rt_private;
            #declarations
            // SAFETY: the methods are made from the same declarations.
            unsafe { opencl_rt_private::Loaded::new(#call, #context, &#declared, #constants, #checked, #configure) }.map(Self)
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
    let (text, declared) = (local("text"), local("declared"));
    let binding = (options.source.as_ref()).map(|source| quote!(let #text: &str = #source;));
    let source = options.source.as_ref().map(|source| {
        let path = (source.included_file()).unwrap_or(LitStr::new("source", Span::call_site()));
        quote!((#path, #text.as_bytes()))
    });
    let Options {
        include_dirs,
        defines,
        options: flags,
        standards,
        ..
    } = options;
    let files = options.files.iter().map(file);
    let includes = options.includes.iter().map(file);
    let generics = options.generics.iter().map(|(name, _)| {
        let text = name.unraw().to_string();
        quote!((#text, <#name as ::opencl_rt::Scalar>::NAME))
    });
    let constants = options.constants.iter().map(|constant| {
        let (name, field) = (
            constant.name.unraw().to_string(),
            constants::field(constant),
        );
        let values = local("constants");
        quote!((#name, opencl_rt_private::literal(#values.#field)))
    });
    let (is_generated, kernels) = (options.digest.is_some(), plans.iter().map(kernel));
    quote!(#binding let #declared = opencl_rt_private::Declarations {
        sources: &[#(#files),* #source],
        includes: &[#(#includes),*],
        include_dirs: &[#(#include_dirs),*],
        defines: &[#(#defines),*],
        options: &[#(#flags),*],
        generics: &[#(#generics),*],
        constants: &[#(#constants),*],
        standards: &[#(#standards),*],
        is_generated: #is_generated,
        kernels: &[#(#kernels),*],
    };)
}

fn kernel(plan: &Plan<'_>) -> TokenStream {
    let (function, is_checked) = (plan.function, plan.is_checked);
    let c_name = function.words.c_name.as_ref();
    let name = c_name.map_or(function.ident.unraw().to_string(), LitStr::value);
    let is_safe = function.safe.is_some() && !is_checked;
    let params = plan.steps.iter().map(param);
    quote!(opencl_rt_private::Kernel { name: #name, is_safe: #is_safe, is_checked: #is_checked, params: &[#(#params),*] })
}

fn param(step: &Step<'_>) -> TokenStream {
    let (param, is_mut) = (step.param, step.is_mut);
    let (variant, ty) = match &step.kind {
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
