//! The emit stage for kernels: one file of constants, types and declarations.
//!
//! The file is written line by line, since no formatter knows the inside of `#[cl_kernels(..)]`.
//! Each item tells rustfmt to leave it alone.

mod comments;
mod declarations;
mod types;

use super::emitter::file_start;
use crate::annotate::kernels::Annotated;

/// The format that `check_format!` in opencl-rt-core judges.
const FORMAT: u32 = 2;

pub(crate) fn emit(annotated: &Annotated<'_>) -> String {
    let mut items = vec![file_start("opencl_rt::sys", "kernels", FORMAT)];
    items.extend(annotated.values.iter().map(types::constant));
    items.extend(annotated.types.iter().flat_map(types::items));
    items.push(declarations::block(annotated));
    items.join("\n")
}
