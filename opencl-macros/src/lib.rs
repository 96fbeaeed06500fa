//! The macros of opencl-rt. Each turns declarations into checked functions.
//!
//! Programs use them as `opencl_rt_sys::api::cl_api`, `opencl_rt::cl_kernels` and
//! `opencl_rt::ClType`.

#[cfg(test)]
mod tests;

use opencl_macros_stages as stages;
use proc_macro::TokenStream;

#[doc = include_str!("cl_api.md")]
#[proc_macro_attribute]
pub fn cl_api(options: TokenStream, block: TokenStream) -> TokenStream {
    let code = stages::cl_api(options.into(), block.into());
    code.unwrap_or_else(|error| error.into_compile_error())
        .into()
}

#[doc = include_str!("cl_kernels.md")]
#[proc_macro_attribute]
pub fn cl_kernels(options: TokenStream, block: TokenStream) -> TokenStream {
    let code = stages::cl_kernels(options.into(), block.into());
    code.unwrap_or_else(|error| error.into_compile_error())
        .into()
}

#[doc = include_str!("cl_type.md")]
#[proc_macro_derive(ClType, attributes(c_name, members, anonymous))]
pub fn cl_type(item: TokenStream) -> TokenStream {
    let code = stages::cl_type(item.into());
    code.unwrap_or_else(|error| error.into_compile_error())
        .into()
}
