//! What a typedef, a struct or an enum in a signature stands for. Drivers tell only its name.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::Signatures;
use super::ask::{first_that_holds, is_record, is_same, type_tests};
use super::link::Object;
use super::recipe::{Parts, Recipe};
use super::signature::{Class, NamedType, Parameter, Signature, TypeKind};
use super::unit::Frame;
use crate::error::Result;
use crate::source::lex;

/// An integer is compatible with one of these, and an enum with neither.
const ENUMS: &str = "enum opencl_rt_signed { opencl_rt_minus = -1 };\nenum opencl_rt_unsigned { opencl_rt_zero };\n";

impl Recipe<'_> {
    /// If no type has a name of its own, this builds nothing. A name that the compiler cannot speak of
    /// stays unknown.
    pub(super) fn resolve_named_types(&self, kernels: &mut Signatures) -> Result<()> {
        let parts = match self.parts {
            Parts::Unit(unit) if unit.has_source() => {
                return self.resolve_in(0, parameters(kernels.iter_mut()));
            }
            Parts::Unit(_) => return Ok(()),
            Parts::Objects(objects, _) => words_of(objects),
        };
        // One name can stand for different types in different objects. So each object that mentions a
        // kernel is asked, and they must agree.
        let mut is_first = vec![true; kernels.len()];
        for (part, words) in parts.iter().enumerate() {
            let (mut answered, is_here) = (kernels.clone(), |name: &str| words.contains(name));
            self.resolve_in(
                part,
                parameters(answered.iter_mut().filter(|(name, _)| is_here(name))),
            )?;
            for (((name, known), (_, here)), is_first) in
                kernels.iter_mut().zip(answered).zip(&mut is_first)
            {
                if is_here(name) && std::mem::take(is_first) {
                    *known = here;
                } else if is_here(name) && *known != here {
                    known
                        .iter_mut()
                        .flatten()
                        .for_each(|parameter| parameter.named_type = None);
                }
            }
        }
        Ok(())
    }

    fn resolve_in(&self, part: usize, mut parameters: Vec<&mut Parameter>) -> Result<()> {
        parameters.retain(|parameter| parameter.has_named_type());
        let (mut frame, mut expressions, mut positions) =
            (Frame::default(), Vec::new(), HashMap::new());
        frame.after = type_tests() + ENUMS;
        for parameter in &parameters {
            let name = parameter.element_name();
            positions.entry(name.to_owned()).or_insert_with(|| {
                for word in
                    lex::words(name).filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()))
                {
                    // A macro of that name may have been defined after the kernel.
                    let _ = writeln!(frame.after, "#undef {word}");
                }
                expressions.extend([
                    kind_expression(name, parameter.class()),
                    format!("sizeof({name})"),
                ]);
                expressions.len() - 2
            });
        }
        let (answers, kinds) = (self.ask(part, &frame, &expressions)?, TypeKind::all());
        for parameter in parameters {
            let position = positions[parameter.element_name()];
            let kind = answers[position].and_then(|index| kinds.get(index).copied());
            parameter.named_type =
                (kind.zip(answers[position + 1])).map(|(kind, size)| NamedType { kind, size });
        }
        Ok(())
    }
}

fn parameters<'a>(
    kernels: impl Iterator<Item = &'a mut (String, Signature)>,
) -> Vec<&'a mut Parameter> {
    kernels
        .flat_map(|(_, signature)| signature.iter_mut().flatten())
        .collect()
}

/// The words in each object's source. Nothing, unless all the sources are known.
fn words_of<'a>(objects: &[&'a Object]) -> Vec<HashSet<&'a str>> {
    let words = |object: &&'a Object| {
        let unit = object.unit.as_ref()?;
        let texts = (unit.options.words.iter())
            .chain([&unit.options.defines, &unit.whole_source().ok()?.code]);
        Some(texts.flat_map(|text| lex::words(text)).collect())
    };
    Option::from_iter(objects.iter().map(words)).unwrap_or_default()
}

/// An expression whose value is the position of the type's kind in [`TypeKind::all`].
fn kind_expression(name: &str, class: Class) -> String {
    let is = |built_in: &str| is_same(name, built_in);
    let test = |kind| match kind {
        TypeKind::Enum => format!(
            "({} || {}) && !{} && !{}",
            is("int"),
            is("uint"),
            is("enum opencl_rt_signed"),
            is("enum opencl_rt_unsigned")
        ),
        TypeKind::Number(number) => match number.to_string().as_str() {
            "char" => format!("{} || {}", is("char"), is("signed char")),
            plain @ ("int" | "uint" | "long" | "ulong" | "float" | "double") => {
                format!("{} || {}", is(plain), is(&format!("atomic_{plain}")))
            }
            other => is(other),
        },
        TypeKind::Array(scalar) => is(&format!("{}[]", scalar.name)),
        TypeKind::Sampler => is("sampler_t"),
        // No other type is passed by value, and a sampler could not stand in `is_record`.
        TypeKind::Record if class == Class::Value => "1".into(),
        TypeKind::Record => is_record(name),
        TypeKind::Other => "1".into(),
    };
    first_that_holds(&Vec::from_iter(TypeKind::all().into_iter().map(test)))
}
