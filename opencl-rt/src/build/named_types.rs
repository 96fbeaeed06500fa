//! What a typedef, a struct or an enum in a signature stands for. Drivers tell only its name.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::Signatures;
use super::ask::{first_that_holds, is_same, type_tests};
use super::link::Object;
use super::recipe::{Parts, Recipe};
use super::signature::{Class, NamedType, Number, Parameter, TypeKind};
use super::unit::Frame;
use crate::error::Result;
use crate::source::lex;

impl Recipe<'_> {
    /// If no type has a name of its own, this builds nothing. A name that the compiler cannot speak of
    /// stays unknown.
    pub(super) fn resolve_named_types(&self, kernels: &mut Signatures) -> Result<()> {
        let (homes, parts) = match self.parts {
            Parts::Unit(unit) => (vec![unit.has_source().then_some(0); kernels.len()], 1),
            Parts::Objects(objects, _) => (homes(objects, kernels), objects.len()),
        };
        for part in 0..parts {
            let in_part = (kernels.iter_mut().zip(&homes)).filter(|(_, home)| **home == Some(part));
            let parameters = in_part.flat_map(|((_, signature), _)| signature.iter_mut().flatten());
            self.resolve_in(part, parameters.collect())?;
        }
        Ok(())
    }

    fn resolve_in(&self, part: usize, parameters: Vec<&mut Parameter>) -> Result<()> {
        let (mut after, mut expressions, mut positions) =
            (String::new(), Vec::new(), HashMap::new());
        for question in parameters
            .iter()
            .filter_map(|parameter| question(parameter))
        {
            positions
                .entry(question)
                .or_insert_with_key(|(name, is_by_value)| {
                    // A macro of that name may have been defined after the kernel.
                    let _ = writeln!(after, "#undef {}", name.rsplit(' ').next().unwrap_or(name));
                    let size = if *is_by_value {
                        format!("sizeof({name})")
                    } else {
                        "0".into()
                    };
                    expressions.extend([kind_expression(name), size]);
                    expressions.len() - 2
                });
        }
        let frame = Frame {
            before: String::new(),
            after: type_tests() + &after,
        };
        let answers = self.ask(part, &frame, &expressions)?;
        for parameter in parameters {
            parameter.named_type = question(parameter).and_then(|question| {
                let position = positions[&question];
                Some(NamedType {
                    kind: TypeKind::all().nth(answers[position]?)?,
                    size: answers[position + 1]?,
                })
            });
        }
        Ok(())
    }
}

/// For each kernel, the index of the object whose source defines it, if that is sure. One name can
/// stand for different types in different objects.
fn homes(objects: &[&Object], kernels: &Signatures) -> Vec<Option<usize>> {
    let mut words = Vec::new();
    for object in objects {
        let Some((unit, Ok(flat))) = object.unit.as_ref().map(|unit| (unit, unit.whole_source()))
        else {
            return vec![None; kernels.len()];
        };
        let texts = unit
            .options
            .words
            .iter()
            .chain([&unit.options.defines, &flat.code]);
        words.push(HashSet::<&str>::from_iter(
            texts.flat_map(|text| lex::words(text)),
        ));
    }
    let home = |name: &str| {
        let mut mentions = (0..words.len()).filter(|&part| words[part].contains(name));
        mentions.next().filter(|_| mentions.next().is_none())
    };
    kernels.iter().map(|(name, _)| home(name)).collect()
}

/// The name of a parameter's type, if it could hide a mistake, and whether it is passed by value.
fn question(parameter: &Parameter) -> Option<(String, bool)> {
    let (name, is_by_value) = match parameter.class() {
        Class::Value => (parameter.type_name.as_str(), true),
        Class::Pointer => (parameter.type_name.strip_suffix('*')?.trim_end(), false),
        _ => return None,
    };
    // Behind a pointer only a float matters, and a struct is none.
    let tagged = ["struct ", "union ", "enum "]
        .iter()
        .find_map(|tag| name.strip_prefix(tag));
    let word = tagged.filter(|_| is_by_value).unwrap_or(name);
    let is_built_in = Number::parse(name).is_some() || matches!(name, "void" | "sampler_t");
    let is_word = !word.is_empty() && word.chars().all(lex::is_word);
    (is_word && !is_built_in).then(|| (name.into(), is_by_value))
}

/// An expression whose value is the position of the type's kind in [`TypeKind::all`].
fn kind_expression(name: &str) -> String {
    let test = |kind| match kind {
        TypeKind::Number(scalar) => {
            let forms = ["", "2", "3", "4", "8", "16", "[]"];
            forms
                .map(|form| is_same(name, &format!("{}{form}", scalar.name)))
                .join(" || ")
        }
        TypeKind::Sampler => is_same(name, "sampler_t"),
        TypeKind::Other => "1".into(),
    };
    first_that_holds(&Vec::from_iter(TypeKind::all().map(test)))
}
