//! The stages of `opencl-macros`: `parse` reads words, `plan` relates them, `expand` prints.
//!
//! The stages are a library so that the generator reads and judges words as the macros do.
//! Nothing here is for other programs, and any release may change it.
#![doc(hidden)]

extern crate proc_macro;

mod expand;
mod names;
mod parse;
mod plan;
mod report;
mod syntax;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;

pub use names::{method_names, snake_case};
pub use parse::api::Word;
use report::Report;
use syntax::Attribute;

/// Runs `#[cl_api]`.
pub fn cl_api(options: TokenStream, block: TokenStream) -> syn::Result<TokenStream> {
    let mut report = Report::default();
    let block = parse::block(options, block, &mut report)?;
    let plans = plan::api::block(&block, &mut report);
    report.finish()?;
    Ok(expand::api::block(&block, &plans))
}

/// Runs `#[cl_kernels]`.
pub fn cl_kernels(options: TokenStream, block: TokenStream) -> syn::Result<TokenStream> {
    let mut report = Report::default();
    let block = parse::block(options, block, &mut report)?;
    let plans = plan::kernels::block(&block, &mut report);
    report.finish()?;
    Ok(expand::kernels::block(&block, &plans))
}

/// Runs `#[derive(ClType)]`.
pub fn cl_type(item: TokenStream) -> syn::Result<TokenStream> {
    Ok(expand::record::record(&parse::record::record.parse2(item)?))
}

/// Reads a parameter's word of `#[cl_api]`, and finds the other parameters that it names.
pub fn param_word(word: TokenStream) -> syn::Result<(Word, Vec<syn::Ident>)> {
    parse::api::word::parse(&Attribute::parse_all.parse2(quote!(#[#word]))?[0])
}

/// Reads the type in the arguments of `returns`.
pub fn returned_type(arguments: TokenStream) -> syn::Result<TokenStream> {
    let attrs = Attribute::parse_all.parse2(quote!(#[returns(#arguments)]))?;
    Ok(parse::api::word::returns(&attrs[0])?.0.into_token_stream())
}
