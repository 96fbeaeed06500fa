//! The stages of `opencl-macros`: `parse` reads words, `plan` relates them, `expand` prints.
//!
//! They are a library so that the generator can judge a kernel's words by the macro's own rules.
//! Nothing here is for other programs, and any release may change it.
#![doc(hidden)]

mod expand;
mod names;
mod parse;
mod plan;
mod report;
mod syntax;

use proc_macro2::TokenStream;

pub use names::{method_names, snake_case};
use report::Report;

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
    Ok(expand::record::record(&parse::record::record(item)?))
}
