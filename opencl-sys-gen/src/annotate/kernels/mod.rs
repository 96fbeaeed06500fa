//! The annotate stage for kernels: Rust's names, layouts and words.

mod layout;
mod names;
mod words;

pub(crate) use layout::Repr;
use names::Scope;
pub(crate) use words::Words;

use crate::error::Result;
use crate::ir::kernels::{Kernel, Kind, Program};

/// A program, with what Rust needs to know of each of its types and kernels, in the same order.
pub(crate) struct Annotated<'a> {
    pub program: &'a Program,
    pub types: Vec<RustType>,
    pub methods: Vec<Method>,
}

pub(crate) struct RustType {
    /// `None` for an alias that would repeat another name of the same type.
    pub name: Option<String>,
    /// The names of its fields or constants.
    pub members: Vec<String>,
    pub repr: Repr,
}

pub(crate) struct Method {
    pub name: String,
    pub params: Vec<String>,
    pub words: Words,
}

pub(crate) fn annotate(program: &Program) -> Result<Annotated<'_>> {
    let mut types = Vec::new();
    let named = program.types.iter().zip(names::of_types(&program.types)?);
    for ((definition, name), repr) in named.zip(layout::reprs(&program.types)) {
        let members = match &definition.kind {
            Kind::Record(record) => names::of_fields(record)?,
            Kind::Enum(_, constants) => {
                let mut scope = Scope::default();
                let names = constants
                    .iter()
                    .map(|(own, _)| scope.claim(own, names::escaped(&own.name)));
                names.collect::<Result<_>>()?
            }
            Kind::Alias(_) => Vec::new(),
        };
        types.push(RustType {
            name,
            members,
            repr,
        });
    }
    let method = |(kernel, name): (&Kernel, String)| {
        let params = names::of_params(kernel)?;
        let words = words::read(kernel, &params)?;
        Ok(Method {
            name,
            params,
            words,
        })
    };
    let methods = program
        .kernels
        .iter()
        .zip(names::of_kernels(&program.kernels)?)
        .map(method);
    Ok(Annotated {
        program,
        types,
        methods: methods.collect::<Result<_>>()?,
    })
}
