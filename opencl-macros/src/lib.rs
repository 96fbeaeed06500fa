//! `#[cl_api]` gives an OpenCL C function a second form that takes slices and returns `Result`.
//!
//! Programs use it as `opencl_rt_sys::api::cl_api`.

mod expand;
mod parse;
mod plan;
mod report;
mod syntax;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;

#[doc = include_str!("cl_api.md")]
#[proc_macro_attribute]
pub fn cl_api(
    options: proc_macro::TokenStream,
    block: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    run(options.into(), block.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

fn run(options: TokenStream, block: TokenStream) -> syn::Result<TokenStream> {
    let mut report = report::Report::default();
    let block = parse::block(options, block, &mut report)?;
    let plans = plan::block(&block, &mut report);
    report.finish()?;
    Ok(expand::block(&block, &plans))
}
