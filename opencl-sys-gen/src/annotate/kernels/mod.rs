//! The annotate stage for kernels: Rust's names, layouts and words.

mod checks;
mod formulas;
mod methods;
mod names;
mod types;
mod words;

pub(crate) use methods::Method;
pub(crate) use types::{RustConstant, RustField, RustRecord, RustType, Shape};

use std::collections::HashMap;

use self::formulas::Globals;
use crate::error::Result;
use crate::ir::code::Obstacle;
use crate::ir::kernels::Program;

/// A program, with the Rust form of each of its types and kernels, in the same order.
pub(crate) struct Annotated<'a> {
    pub program: &'a Program,
    pub types: Vec<RustType<'a>>,
    /// Each `--const`, under its C name.
    pub constants: Vec<RustConstant<'a>>,
    /// Each `pub const`.
    pub values: Vec<RustConstant<'a>>,
    pub methods: Vec<Method<'a>>,
}

/// `known` has the obstacles that a later stage has found, by the kernels' names.
pub(crate) fn annotate<'a>(
    program: &'a Program,
    known: &HashMap<String, Obstacle>,
) -> Result<Annotated<'a>> {
    let types = types::rust_types(program)?;
    names::check_fields_of_constants(program)?;
    let constants = Vec::from_iter(program.constants.iter().map(|constant| RustConstant {
        name: constant.label.name.clone(),
        label: &constant.label,
        ty: types::scalar(constant.number),
        value: constant.value,
    }));
    let enums = (types.iter()).filter(|ty| matches!(ty.shape, Shape::Enum(..)));
    let values = names::of_values(program, enums.filter_map(|ty| ty.name.clone()));
    let values = Vec::from_iter(values.map(|(name, named)| RustConstant {
        name,
        label: &named.label,
        ty: types::scalar(named.number),
        value: named.value,
    }));
    let globals = Globals::new(program, &types, &values, &constants);
    let kernels = (program.kernels.iter()).zip(names::of_kernels(&program.kernels)?);
    let methods = kernels.map(|(kernel, name)| {
        methods::declare(&globals, kernel, &name, known.get(&kernel.label.name))
    });
    Ok(Annotated {
        methods: methods.collect::<Result<_>>()?,
        program,
        types,
        constants,
        values,
    })
}
