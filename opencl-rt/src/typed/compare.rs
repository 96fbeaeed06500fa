//! Building a program whose kernels are declared in Rust, and comparing the two.
//!
//! The driver tells each parameter's name, kind and the name of its type. What that name stands for
//! is a matter of [`Facts`]. The first build has those of the names that the declarations expect.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::iter::zip;

use super::declarations::{Declarations, Kernel, Param, Takes, Type};
use super::facts::{Facts, has_address};
use crate::build::signature::{Class, Number, Parameter, own_parameters};
use crate::build::{Frame, Output, Recipe, Signatures};
use crate::error::{Error, Result};
use crate::source::{decode, lex};
use crate::sys::api::KernelArgAccessQualifier as Access;

/// PoCL renames each built-in function with a macro, and so a kernel or parameter of such a name.
pub(crate) const RENAMED: &str = "_cl_";

impl Declarations<'_> {
    /// All that the verdict depends on, apart from the source. As part of the cache's key, it makes
    /// sure that a program which is found there has passed this very comparison.
    pub(super) fn key(&self) -> String {
        let names = self.params().map(|param| Some(declared_name(param)));
        let Frame { before, after } = self.facts(names.collect()).frame();
        let mut key = format!("declared\n{before}{after}");
        for kernel in self.kernels {
            let _ = writeln!(key, "{} {}", kernel.name, kernel.is_safe);
            for param @ Param { c_name, c_type, .. } in kernel.params {
                let _ = writeln!(key, "{c_name:?} {c_type:?} {}", declaration(param));
            }
        }
        key
    }

    pub(super) fn build_and_compare(
        &self,
        recipe: &mut Recipe<'_>,
    ) -> Result<(Output, Signatures)> {
        let expected = self.facts(self.expected_names()).frame();
        let (output, mut failure) = match recipe.build(expected.clone()) {
            // Without the facts, an error is the user's own.
            Err(Error::Build { log, .. }) if expected != Frame::default() => {
                (recipe.build(Frame::default())?, Some(log))
            }
            other => (other?, None),
        };
        let signatures = recipe.query_signatures(&output.raw)?;
        let mut names = Vec::new();
        for kernel in self.kernels {
            let of_kernel =
                type_names(kernel, &signatures).map_err(|reason| self.mismatch(reason))?;
            names.extend(of_kernel.into_iter().map(Some));
        }
        let found = self.facts(names);
        let frame = found.frame();
        if frame == Frame::default() {
            failure = None;
        } else if frame != expected {
            failure = match recipe.build_variant(0, &frame) {
                Err(Error::Build { log, .. }) => Some(log),
                other => other.map(|_| None)?,
            };
        }
        match failure {
            Some(log) => Err(self.mismatch(found.explain(recipe, &log)?)),
            None => Ok((output, self.with_named_types(signatures))),
        }
    }

    /// Adds what the facts have proved of each type's name, for launches by name.
    fn with_named_types(&self, mut signatures: Signatures) -> Signatures {
        for kernel in self.kernels {
            let position =
                find_kernel(&signatures, kernel.name).expect("the kernel has been compared");
            let parameters = signatures[position].1.iter_mut().flatten();
            for (param, parameter) in zip(kernel.params, parameters) {
                let ty = param.takes.ty().filter(|_| parameter.has_named_type());
                parameter.named_type = ty.map(Type::as_named_type);
            }
        }
        signatures
    }

    fn params(&self) -> impl Iterator<Item = &Param> {
        self.kernels.iter().flat_map(|kernel| kernel.params)
    }

    /// What the kernels most likely call each parameter's type.
    fn expected_names(&self) -> Vec<Option<String>> {
        let (mut spellings, mut names) = (HashMap::new(), Vec::new());
        for param in self.params() {
            names.push(match param.takes.ty().filter(|_| param.c_type.is_none()) {
                Some(ty) if !self.is_generated && ty.is_record() => {
                    let spelling = spellings.entry(ty.layout.name);
                    spelling
                        .or_insert_with_key(|name| struct_spelling(self, name))
                        .clone()
                }
                _ => Some(declared_name(param)),
            });
        }
        names
    }

    /// `names` has the C name of each parameter's type, in order, where that is known.
    fn facts(&self, names: Vec<Option<String>>) -> Facts {
        let (mut facts, mut names) = (Facts::default(), names.into_iter());
        for kernel in self.kernels {
            for (param, name) in kernel.params.iter().zip(&mut names) {
                let part = match param.takes {
                    Takes::Value(_) | Takes::Sampler => "",
                    _ => "an element of ",
                };
                if let (Some(name), Some(ty)) = (name, param.takes.ty()) {
                    let subject = format!("{part}`{}` of `{}`", param.name, kernel.name);
                    facts.add_type(&subject, &name, ty);
                }
            }
        }
        facts
    }

    fn mismatch(&self, reason: String) -> Error {
        let file = self.name();
        Error::DeclarationMismatch { file, reason }
    }
}

/// The position of a declared kernel among a program's, which are sorted.
pub(crate) fn find_kernel<T>(kernels: &[(String, T)], name: &str) -> Option<usize> {
    let find = |name: &str| kernels.binary_search_by_key(&name, |(name, _)| name).ok();
    find(name).or_else(|| find(&format!("{RENAMED}{name}")))
}

/// How the source seems to name a struct that a person declared. A wrong guess would cost a failed
/// build, which drivers announce on standard error.
fn struct_spelling(declarations: &Declarations<'_>, name: &str) -> Option<String> {
    let mut code = String::new();
    for (_, bytes) in declarations.files() {
        for line in lex::lines(&decode(bytes)) {
            code.extend([&line.code, "\n"]);
        }
    }
    let words = Vec::from_iter(lex::words(&code));
    let mut mentions = words.windows(2).filter(|pair| pair[1] == name).peekable();
    mentions.peek()?;
    Some(match mentions.all(|pair| pair[0] == "struct") {
        true => format!("struct {name}"),
        false => name.into(),
    })
}

fn declared_name(param: &Param) -> String {
    match (param.c_type, param.takes.ty()) {
        (Some(c_type), _) => plain_type_name(c_type),
        (None, ty) => ty.map(Type::usual_c_name).unwrap_or_default(),
    }
}

/// Compares all but the types, and returns the name of each parameter's.
fn type_names(kernel: &Kernel<'_>, built: &Signatures) -> Result<Vec<String>, String> {
    let Kernel { name, params, .. } = kernel;
    let Some(position) = find_kernel(built, name) else {
        let names = Vec::from_iter(built.iter().map(|(name, _)| format!("`{name}`"))).join(", ");
        let others = if names.is_empty() { "none" } else { &names };
        return Err(format!(
            "the kernel `{name}` is declared in Rust, but the source has {others}"
        ));
    };
    let signature = &built[position].1;
    let (theirs, ours) = (own_parameters(signature), params.len());
    if theirs != ours {
        let plural = if theirs == 1 { "" } else { "s" };
        return Err(format!(
            "`{name}` has {theirs} parameter{plural} in the kernel and {ours} in Rust"
        ));
    }
    let mut type_names = Vec::new();
    for (index, (param, parameter)) in zip(*params, signature).enumerate() {
        let parameter = (parameter.as_ref())
            .ok_or_else(|| format!("the driver does not describe the parameters of `{name}`"))?;
        let type_name = plain_type_name(parameter.element_name());
        if !has_same_name(param, &parameter.name) || !has_same_kind(param, parameter, &type_name) {
            return Err(format!(
                "parameter {index} of `{name}` is `{}` in the kernel and `{}` in Rust",
                parameter.declaration(),
                declaration(param)
            ));
        }
        if let Some(hazard) = kernel.is_safe.then(|| hazard(param, &type_name)).flatten() {
            return Err(format!(
                "`{name}` cannot be safe: `{}` {hazard}",
                param.name
            ));
        }
        type_names.push(type_name);
    }
    Ok(type_names)
}

/// Rust spells names its own way, so case and underscores do not count.
fn has_same_name(param: &Param, name: &str) -> bool {
    let letters = |name: &str| name.replace('_', "").to_lowercase();
    let is_same = |name: &str| {
        param
            .c_name
            .map_or(letters(param.name) == letters(name), |exact| exact == name)
    };
    is_same(name) || name.strip_prefix(RENAMED).is_some_and(is_same)
}

fn has_same_kind(param: &Param, parameter: &Parameter, type_name: &str) -> bool {
    let is_written = parameter.access != Access::READ_ONLY;
    match (param.takes, parameter.class()) {
        (Takes::Value(_) | Takes::Sampler, Class::Value) | (Takes::Local(_), Class::Local) => true,
        (Takes::Array(_), Class::Pointer) => param.is_mut == parameter.writes(),
        (Takes::Pipe(_), Class::Pipe) => param.is_mut == is_written,
        (Takes::Image, Class::Image) => {
            param.is_mut == is_written && param.c_type.is_none_or(|declared| declared == type_name)
        }
        _ => false,
    }
}

/// Why no check at a launch could make this parameter safe.
fn hazard(param: &Param, type_name: &str) -> Option<&'static str> {
    let is_image = ["image1d_", "image2d_", "image3d_"]
        .iter()
        .any(|start| type_name.starts_with(start));
    match (param.takes, param.takes.ty()) {
        (Takes::Image, _) if !is_image => Some("hides the image's shape behind a typedef"),
        (Takes::Sampler, _) if type_name != "sampler_t" => {
            Some("hides `sampler_t` behind a typedef, which crashes some drivers")
        }
        (_, Some(ty)) if has_address(ty, &mut HashSet::new()) => {
            Some("can hold an address, which safe code could forge")
        }
        _ => None,
    }
}

/// The parameter as Rust declares it.
fn declaration(param: &Param) -> String {
    let reference = if param.is_mut { "&mut " } else { "&" };
    let ty = match param.takes {
        Takes::Value(ty) => ty.rust_name(),
        Takes::Array(ty) => format!("{reference}[{}]", ty.rust_name()),
        Takes::Local(ty) => format!("Local<{}>", ty.rust_name()),
        Takes::Pipe(ty) => format!("{reference}Pipe<{}>", ty.rust_name()),
        Takes::Image => {
            let shape = param.c_type.map(|c_type| format!(" /* {c_type} */"));
            format!("{reference}Image{}", shape.unwrap_or_default())
        }
        Takes::Sampler => "&Sampler".into(),
    };
    format!("{}: {ty}", param.name)
}

/// One spelling for a type's name, of the several that drivers have.
fn plain_type_name(name: &str) -> String {
    const QUALIFIERS: [&str; 7] = [
        "const",
        "volatile",
        "restrict",
        "__global",
        "__constant",
        "__local",
        "__private",
    ];
    // The qualifiers of a stored pointer's target are part of its type.
    let words = name
        .split_whitespace()
        .filter(|word| name.contains('*') || !QUALIFIERS.contains(word));
    let name = Vec::from_iter(words).join(" ").replace(" [", "[");
    let (stem, lengths) = name.split_at(name.find('[').unwrap_or(name.len()));
    Number::parse(stem).map_or(name.clone(), |number| format!("{number}{lengths}"))
}
