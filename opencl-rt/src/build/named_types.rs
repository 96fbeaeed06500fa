//! What a typedef, a struct or an enum in a signature stands for. Drivers tell only its name.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::mem;

use super::Signatures;
use super::ask::{first_that_holds, is_record, is_same, type_tests};
use super::link::Object;
use super::recipe::{Parts, Recipe};
use super::signature::{Class, NamedType, Signature, TypeKind};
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
                return self.resolve_in(0, kernels.iter_mut());
            }
            Parts::Unit(_) => return Ok(()),
            Parts::Objects(objects, _) => words_of(objects),
        };
        // One name can stand for different types in different objects. So each object that mentions a
        // kernel is asked, and they must agree.
        let mut is_answered = vec![false; kernels.len()];
        for (part, words) in parts.iter().enumerate() {
            let mut answers = kernels.clone();
            let mentioned = answers
                .iter_mut()
                .filter(|(name, _)| words.contains(&**name));
            self.resolve_in(part, mentioned)?;
            for (index, (name, answer)) in answers.into_iter().enumerate() {
                let known = &mut kernels[index].1;
                if words.contains(&*name) && !mem::replace(&mut is_answered[index], true) {
                    *known = answer;
                } else if *known != answer {
                    (known.iter_mut().flatten()).for_each(|parameter| parameter.named_type = None);
                }
            }
        }
        Ok(())
    }

    fn resolve_in<'k>(
        &self,
        part: usize,
        kernels: impl Iterator<Item = &'k mut (String, Signature)>,
    ) -> Result<()> {
        let all = kernels.flat_map(|(_, signature)| signature.iter_mut().flatten());
        let parameters = Vec::from_iter(all.filter(|parameter| parameter.has_named_type()));
        let (mut frame, mut expressions, mut positions) =
            (Frame::default(), Vec::new(), HashMap::new());
        frame.after = type_tests() + ENUMS;
        for parameter in &parameters {
            let name = parameter.element_name();
            positions.entry(name.to_owned()).or_insert_with(|| {
                for word in lex::identifiers(name) {
                    // A macro of that name may have been defined after the kernel.
                    let _ = writeln!(frame.after, "#undef {word}");
                }
                expressions.push(kind_expression(name, parameter.class()));
                expressions.push(format!("sizeof({name})"));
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
