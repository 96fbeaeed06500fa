//! The emit stage for kernels: one file of types and declarations.
//!
//! The file is written line by line, since no formatter knows the inside of `#[cl_kernels(..)]`.
//! Each item tells rustfmt to leave it alone.

mod comments;
mod declarations;
mod types;

use crate::annotate::kernels::Annotated;
use crate::output::MARKER;

pub(crate) fn emit(annotated: &Annotated<'_>) -> String {
    let mut items = vec![format!("// {MARKER}\n")];
    items.extend(annotated.types.iter().flat_map(types::items));
    items.push(declarations::block(annotated));
    items.join("\n")
}
