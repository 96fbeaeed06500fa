//! Rust names for the names in a file of kernels.

use std::collections::{HashMap, HashSet};

use heck::ToUpperCamelCase;
use opencl_macros_stages::{method_names, snake_case};

use crate::error::Result;
use crate::ir::kernels::{Data, Definition, Kernel, Kind, Label, NamedValue, Program, Record};

/// The generated struct, and the names of Rust's prelude, which an `include!` would hide.
const TAKEN_TYPES: &str = "Kernels Self AsMut AsRef Box Clone Copy Default DoubleEndedIterator Drop Eq \
    Err ExactSizeIterator Extend Fn FnMut FnOnce From FromIterator Future Into IntoFuture \
    IntoIterator Iterator None Ok Option Ord PartialEq PartialOrd Result Send Sized Some String Sync \
    ToOwned ToString TryFrom TryInto Unpin Vec";
/// The values that generated code names. Beside a `const` of its name, a variable would be a pattern.
const TAKEN_VALUES: &str = "Kernels None Some Ok Err size_of configure constants context declared f \
    indirect other queue range state text value";
/// A union's members are methods, which would hide those of its traits.
const TAKEN_MEMBERS: [&str; 6] = ["clone", "default", "eq", "fmt", "into", "zeroed"];

/// Names that must differ from each other.
#[derive(Default)]
struct Scope<'a>(HashMap<String, &'a Label>);

impl<'a> Scope<'a> {
    fn claim(&mut self, label: &'a Label, name: String) -> Result<String> {
        let (c_name, place) = (&label.name, &label.place);
        if syn::parse_str::<syn::Ident>(&name).is_err() {
            return Err(place.error(format!("`{c_name}` cannot be a name in Rust")));
        }
        match self.0.insert(name.clone(), label) {
            Some(other) if c_name.is_empty() || other.name.is_empty() => Err(place.error(format!(
                "a member without a name becomes `{name}` in Rust, which a field has taken"
            ))),
            Some(other) => Err(place.error(format!(
                "`{c_name}` becomes `{name}` in Rust, and so does `{}` at {}; rename one of them",
                other.name, other.place
            ))),
            None => Ok(name),
        }
    }
}

/// The name as it is, or with a trailing `_` if it is a keyword.
fn escaped(name: &str) -> String {
    match name == "gen" || syn::parse_str::<syn::Ident>(name).is_err() {
        true => format!("{name}_"),
        false => name.into(),
    }
}

pub(super) fn of_types(program: &Program) -> Result<Vec<Option<String>>> {
    let (mut scope, mut meanings) = (Scope::default(), HashMap::new());
    let mut names = Vec::new();
    for (index, Definition { label, kind }) in program.types.iter().enumerate() {
        let mut name = label.name.to_upper_camel_case();
        let is_for_load = name == "Constants" && !program.constants.is_empty();
        if is_for_load || TAKEN_TYPES.split(' ').any(|taken| taken == name) {
            name.push('_');
        }
        let meaning = match kind {
            Kind::Alias(data) => data.clone(),
            _ => Data::Defined(index),
        };
        let is_repeated = meanings.insert(name.clone(), meaning.clone()) == Some(meaning);
        names.push(
            (!is_repeated)
                .then(|| scope.claim(label, name))
                .transpose()?,
        );
    }
    Ok(names)
}

pub(super) fn of_fields(record: &Record) -> Result<Vec<String>> {
    let (mut scope, mut unnamed, mut names) = (Scope::default(), 0, Vec::new());
    for label in record.fields.iter().map(|field| &field.label) {
        unnamed += usize::from(label.name.is_empty());
        let name = match label.name.as_str() {
            "" => format!("anon{unnamed}"),
            name if record.is_union && TAKEN_MEMBERS.contains(&name) => format!("{name}_"),
            name => escaped(name),
        };
        if record.is_union {
            scope.claim(label, format!("set_{}", name.trim_end_matches('_')))?;
        }
        names.push(scope.claim(label, name)?);
    }
    Ok(names)
}

pub(super) fn of_constants(constants: &[(Label, i128)]) -> Result<Vec<String>> {
    let mut scope = Scope::default();
    let labels = constants.iter().map(|(label, _)| label);
    labels
        .map(|label| scope.claim(label, escaped(&label.name)))
        .collect()
}

/// The macro names the fields of `Constants`, so this only finds two that would be alike.
pub(super) fn check_fields_of_constants(program: &Program) -> Result<()> {
    let mut scope = Scope::default();
    let mut labels = program.constants.iter().map(|constant| &constant.label);
    labels.try_for_each(|label| scope.claim(label, snake_case(&label.name)).map(drop))
}

/// Each `pub const` whose name Rust can spell, after that name. `enums` has the names of the enums'
/// structs, which are values too.
pub(super) fn of_values(
    program: &Program,
    enums: impl Iterator<Item = String>,
) -> impl Iterator<Item = (String, &NamedValue)> {
    let mut taken = HashSet::<String>::from_iter(enums);
    taken.extend(TAKEN_VALUES.split(' ').map(String::from));
    program.named_values.iter().filter_map(move |value| {
        let mut name = escaped(&value.label.name);
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        (syn::parse_str::<syn::Ident>(&name).is_ok()).then_some((name, value))
    })
}

pub(super) fn of_kernels(kernels: &[Kernel]) -> Result<Vec<String>> {
    let names = method_names(kernels.iter().map(|kernel| kernel.label.name.as_str()));
    let mut scope = Scope::default();
    kernels
        .iter()
        .zip(names)
        .map(|(kernel, name)| scope.claim(&kernel.label, name))
        .collect()
}

/// Callers never write these names, so two that would be alike are told apart without an error.
/// A parameter also cannot have the name of a constant.
pub(super) fn of_params(kernel: &Kernel, constants: &HashSet<&str>) -> Result<Vec<String>> {
    let (mut scope, mut taken, mut names) = (Scope::default(), HashSet::new(), Vec::new());
    for label in kernel.params.iter().map(|param| &param.label) {
        let mut name = snake_case(&label.name);
        while constants.contains(name.as_str()) || !taken.insert(name.clone()) {
            name.push('_');
        }
        names.push(scope.claim(label, name)?);
    }
    Ok(names)
}
