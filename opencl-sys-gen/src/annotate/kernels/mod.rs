//! The annotate stage for kernels: Rust's names, layouts and words.

mod checks;
mod constants;
mod formulas;
mod methods;
mod names;
mod types;
mod words;

pub(crate) use checks::Verdict;
pub(crate) use constants::RustConstant;
pub(crate) use types::{RustRecord, RustType, Shape};

use std::collections::HashMap;

use self::formulas::Globals;
use crate::error::Result;
use crate::ir::code::Obstacle;
use crate::ir::kernels::{Constant, NamedValue, Program};

/// A program, with the Rust form of each of its types and kernels, in the same order.
pub(crate) struct Annotated<'a> {
    pub program: &'a Program,
    pub types: Vec<RustType<'a>>,
    /// Each `--const`, under its C name.
    pub constants: Vec<RustConstant>,
    /// Each `pub const`.
    pub values: Vec<RustConstant>,
    pub declarations: Vec<String>,
    pub verdicts: Vec<Verdict>,
}

/// `known` has the obstacles that a later stage has found, by the kernels' names.
pub(crate) fn annotate<'a>(
    program: &'a Program,
    known: &HashMap<String, Obstacle>,
) -> Result<Annotated<'a>> {
    let types = types::rust_types(program)?;
    names::check_fields_of_constants(program)?;
    let constant =
        |Constant {
             label,
             number,
             value,
             ..
         }: &Constant| { RustConstant::new(label.name.clone(), label, *number, *value) };
    let enums = (types.iter()).filter(|ty| matches!(ty.shape, Shape::Enum(..)));
    let value_names = names::of_values(program, enums.filter_map(|ty| ty.name.clone()));
    let value = |(
        NamedValue {
            label,
            number,
            value,
        },
        name,
    ): (&NamedValue, &Option<String>)| {
        Some(RustConstant::new(name.clone()?, label, *number, *value))
    };
    let globals = Globals::new(program, &types, &value_names);
    let kernels = (program.kernels.iter()).zip(names::of_kernels(&program.kernels)?);
    let declarations = kernels.map(|(kernel, name)| {
        methods::declare(&globals, kernel, &name, known.get(&kernel.label.name))
    });
    let (declarations, verdicts) = declarations.collect::<Result<_>>()?;
    Ok(Annotated {
        program,
        constants: program.constants.iter().map(constant).collect(),
        values: program
            .named_values
            .iter()
            .zip(&value_names)
            .filter_map(value)
            .collect(),
        declarations,
        verdicts,
        types,
    })
}
