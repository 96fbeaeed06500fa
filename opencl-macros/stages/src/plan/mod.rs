//! Relates the words of a declaration to each other, and decides what each parameter is for.

pub mod api;
pub mod kernels;

use syn::Token;

use crate::report::Report;

fn check_vouched(safe: Token![safe], is_unsafe_block: bool, report: &mut Report) {
    if !is_unsafe_block {
        report.at(
            safe,
            "`safe` is your promise, so the block must be `unsafe extern`",
        );
    }
}
