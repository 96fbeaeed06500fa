//! The emit stage for kernels: one file of types and declarations.
//!
//! It is written line by line, since no formatter knows the inside of `#[cl_kernels(..)]`. Each item
//! tells rustfmt to leave it alone.

mod comments;
mod declarations;
mod types;

use crate::annotate::kernels::Annotated;
use crate::error::Result;
use crate::output::MARKER;

const SKIP: &str = "#[rustfmt::skip]\n";

pub(crate) fn emit(annotated: &Annotated<'_>) -> Result<String> {
    let mut items = vec![format!("// {MARKER}\n")];
    items.extend((0..annotated.types.len()).flat_map(|index| types::items(annotated, index)));
    items.push(declarations::block(annotated)?);
    Ok(items.join("\n"))
}
