//! Tells of the functions that the bindings fall short of.

use super::Input;
use super::declare::{NO_EXTENSION, Outcome};
use crate::ir::Function;

pub(super) fn about_functions(functions: &[(&Function, Outcome)], input: &Input) -> Option<String> {
    let is_short = |(function, outcome): &&(&Function, Outcome)| match outcome {
        Outcome::RawOnly(_) if input.binds.extends() => true,
        Outcome::RawOnly(reason) => {
            reason == NO_EXTENSION
                && input
                    .pinned
                    .functions
                    .iter()
                    .all(|own| own.name != function.name)
        }
        _ => false,
    };
    let short = Vec::from_iter(functions.iter().filter(is_short));
    let Function { name, origin, .. } = short.first()?.0;
    let subject = match short.len() - 1 {
        0 => format!("`{name}` of {}", origin.header),
        more => format!("`{name}` of {} and {more} more", origin.header),
    };
    Some(match input.binds.extends() {
        true => format!("no slice form for {subject}; `opencl-sys-gen coverage HEADER` says why"),
        false => format!(
            "{subject} cannot be called: only OpenCL's loader and its extensions provide functions. \
             Bind a library's header with `opencl-sys-gen extend HEADER --library NAME`"
        ),
    })
}
