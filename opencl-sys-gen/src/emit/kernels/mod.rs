//! The emit stage for kernels: one file of constants, types and declarations.
//!
//! The file is written line by line, since no formatter knows the inside of `#[cl_kernels(..)]`.
//! Each item tells rustfmt to leave it alone.

mod checks;
mod comments;
mod declarations;
mod types;

pub(crate) use self::checks::report;
use super::checked::Checked;
use super::emitter::file_start;
use crate::annotate::kernels::Annotated;

/// The format that `check_format!` in opencl-rt-core judges.
const FORMAT: u32 = 3;

pub(crate) fn emit(annotated: &Annotated<'_>, checked: Option<&Checked>) -> String {
    let mut items = vec![file_start("opencl_rt::sys", "kernels", FORMAT)];
    items.extend(annotated.values.iter().map(types::constant));
    items.extend(annotated.types.iter().flat_map(types::items));
    items.push(declarations::block(annotated));
    items.extend(checked.map(|checked| checks::item(annotated, checked)));
    items.join("\n")
}
