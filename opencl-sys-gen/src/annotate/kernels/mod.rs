//! The annotate stage for kernels: Rust's names, layouts and words.

mod constants;
mod methods;
mod names;
mod types;
mod words;

pub(crate) use constants::RustConstant;
pub(crate) use types::{RustRecord, RustType, Shape};

use crate::error::Result;
use crate::ir::kernels::Program;

/// A program, with the Rust form of each of its types and kernels, in the same order.
pub(crate) struct Annotated<'a> {
    pub program: &'a Program,
    pub types: Vec<RustType<'a>>,
    /// Each `--const`, under its C name.
    pub constants: Vec<RustConstant>,
    pub declarations: Vec<String>,
}

pub(crate) fn annotate(program: &Program) -> Result<Annotated<'_>> {
    let types = types::rust_types(program)?;
    names::check_fields_of_constants(program)?;
    let constants = program.constants.iter().map(|constant| {
        RustConstant::new(constant.label.name.clone(), constant.number, constant.value)
    });
    let kernels = (program.kernels.iter()).zip(names::of_kernels(&program.kernels)?);
    let declarations = kernels.map(|(kernel, name)| methods::declare(&types, kernel, &name));
    Ok(Annotated {
        program,
        constants: constants.collect(),
        declarations: declarations.collect::<Result<_>>()?,
        types,
    })
}
