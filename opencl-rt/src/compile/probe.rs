//! Asking the device's compiler about a program, with a second build that runs nothing.
//!
//! Each question is a constant expression. It becomes the required work-group size of an empty
//! kernel at the end of the source, which the driver then reports. For a driver that does not, it
//! becomes the length of an array in the type of that kernel's parameter.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use super::program::Executable;
use super::scan::is_word;
use super::scratch::Scratch;
use super::signature::{Class, NamedType, Number, Parameter, Scalar, TypeKind, required_size};
use super::unit::{NO_WARNINGS, Variant};
use crate::driver::{Driver, Fault};
use crate::error::{During, Error, Result};
use crate::sys::api::__private::check_header_name;
use crate::sys::api::info;
use crate::sys::{self, api};

/// An answer has this many bits, so that it is a work-group size which every compiler takes.
const BITS: usize = 6;
/// The answers that make up a parameter's size.
const SIZE_DIGITS: usize = 3;
/// The answers that make up any other number.
const NUMBER_DIGITS: usize = 6;

/// Macros that compare types. One that the device may lack is named only inside its `OPENCL_RT_IF`.
const TYPE_TESTS: &str = "
#pragma clang diagnostic ignored \"-Weverything\"
#define OPENCL_RT_SAME __builtin_types_compatible_p
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define OPENCL_RT_IF_HALF(test) test
#else
#define OPENCL_RT_IF_HALF(test) 0
#endif
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define OPENCL_RT_IF_DOUBLE(test) test
#else
#define OPENCL_RT_IF_DOUBLE(test) 0
#endif
#if __OPENCL_C_VERSION__ >= 200
#define OPENCL_RT_IF_ATOMIC(test) test
#else
#define OPENCL_RT_IF_ATOMIC(test) 0
#endif
#if __OPENCL_C_VERSION__ >= 200 && defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define OPENCL_RT_IF_LONG_ATOMIC(test) test
#else
#define OPENCL_RT_IF_LONG_ATOMIC(test) 0
#endif
";

/// What [`is_same`] needs before it. The source may have made a macro of any built-in type's name,
/// as in `#define float4 double4`, which would change both sides of a comparison.
pub(super) fn type_tests() -> String {
    let numbers = Number::all().into_iter().map(|own| own.to_string());
    let atomics = Scalar::ALL.iter().map(|own| format!("atomic_{}", own.name));
    let others = ["signed", "void", "sampler_t"].map(String::from);
    let undefined = numbers
        .chain(atomics)
        .chain(others)
        .map(|name| format!("#undef {name}\n"));
    String::from_iter(undefined) + TYPE_TESTS
}

/// An expression that tells whether `ty` is the built-in type `name`.
pub(super) fn is_same(ty: &str, name: &str) -> String {
    let feature = match name {
        "atomic_long" | "atomic_ulong" | "atomic_double" => "LONG_ATOMIC",
        _ if name.starts_with("atomic_") => "ATOMIC",
        _ if name.starts_with("double") => "DOUBLE",
        _ if name.starts_with("half") && name != "half" => "HALF",
        _ => return format!("OPENCL_RT_SAME({ty}, {name})"),
    };
    format!("OPENCL_RT_IF_{feature}(OPENCL_RT_SAME({ty}, {name}))")
}

pub(super) struct Probe<'a> {
    pub(super) call: &'static str,
    pub(super) driver: &'a Driver,
    /// Builds a variant of the program.
    pub(super) build: &'a dyn Fn(Variant<'_>) -> Result<Executable>,
}

/// A type's name, and whether a parameter takes it by value, so that it has a size.
type Question = (String, bool);

impl Probe<'_> {
    /// Finds out what the type names of these parameters stand for. If there are none, it builds
    /// nothing. A name that the compiler cannot speak of stays unknown.
    pub(super) fn resolve_named_types(&self, parameters: Vec<&mut Parameter>) -> Result<()> {
        let questions = Vec::from_iter(BTreeSet::from_iter(
            parameters.iter().filter_map(|own| question(own)),
        ));
        let mut answers = BTreeMap::new();
        self.ask_types(&questions, &mut answers)?;
        for parameter in parameters {
            parameter.named_type = question(parameter).and_then(|own| answers.get(&own).copied());
        }
        Ok(())
    }

    fn ask_types(
        &self,
        questions: &[Question],
        answers: &mut BTreeMap<Question, NamedType>,
    ) -> Result<()> {
        if questions.is_empty() {
            return Ok(());
        }
        let (mut preamble, mut expressions) = (type_tests(), Vec::new());
        for (name, by_value) in questions {
            // A macro of that name may have been defined after the kernel.
            let _ = writeln!(
                preamble,
                "#undef {}",
                name.rsplit(' ').next().unwrap_or(name)
            );
            expressions.push(kind_expression(name));
            let count = if *by_value { SIZE_DIGITS } else { 0 };
            expressions.extend(digits_of(&format!("sizeof({name})"), count));
        }
        let mut numbers = match self.ask("", &preamble, &expressions, None) {
            Ok(numbers) => numbers.into_iter(),
            Err(Error::Build { .. }) if questions.len() > 1 => {
                // One odd type must not cost the others their checks.
                let (first, second) = questions.split_at(questions.len() / 2);
                return self
                    .ask_types(first, answers)
                    .and_then(|()| self.ask_types(second, answers));
            }
            Err(Error::Build { .. }) => return Ok(()),
            Err(other) => return Err(other),
        };
        for question @ (_, by_value) in questions {
            let kind = numbers.next().and_then(|code| TypeKind::all().nth(code));
            let digits = numbers
                .by_ref()
                .take(if *by_value { SIZE_DIGITS } else { 0 });
            let size = from_digits(digits);
            answers.extend(kind.map(|kind| (question.clone(), NamedType { kind, size })));
        }
        Ok(())
    }

    /// Checks that the compiler skips each include of these names, which none of the caller's
    /// folders has. Otherwise it reads a file of the driver's, and the error says which.
    ///
    /// Each name gets a file in the last folder before the driver's, which notes that it was read.
    pub(super) fn check_skipped(&self, names: &BTreeSet<String>) -> Result<(), String> {
        let unknown = |name: &str| format!("its include `{name}` is in none of its folders");
        let Some(first) = names.first() else {
            return Ok(());
        };
        let mut preamble = String::from("#define OPENCL_RT_AT_END\n");
        let (mut files, mut expressions) = (Vec::new(), Vec::new());
        for (index, name) in names.iter().enumerate() {
            check_header_name(name).map_err(|_| unknown(name))?;
            let (read, works) = (
                format!("OPENCL_RT_READ_{index}"),
                format!("OPENCL_RT_WORKS_{index}"),
            );
            let text = format!(
                "#ifdef OPENCL_RT_AT_END\n#define {works}\n#else\n#define {read}\n#include_next <{name}>\n#endif\n"
            );
            files.push((name.clone(), text));
            // Including it once more shows that this driver does find the file there.
            let _ = write!(
                preamble,
                "#include <{name}>\n#if defined({works}) && !defined({read})\n\
                 #define OPENCL_RT_SKIPPED_{index} 1\n#else\n#define OPENCL_RT_SKIPPED_{index} 0\n#endif\n"
            );
            expressions.push(format!("OPENCL_RT_SKIPPED_{index}"));
        }
        let mut scratch = Scratch::default();
        let folder = scratch
            .folder_of(&|_| files.clone())
            .map_err(|_| unknown(first))?;
        let skipped =
            (self.ask("", &preamble, &expressions, Some(&folder))).map_err(|_| unknown(first))?;
        let read = names.iter().zip(skipped).find(|(_, skipped)| *skipped != 1);
        read.map_or(Ok(()), |(name, _)| Err(unknown(name)))
    }

    /// Whether the source compiles with these texts before and after it.
    pub(super) fn compiles(&self, [before, after]: &[String; 2]) -> Result<bool> {
        let program = (self.build)(Variant {
            before_source: &format!("{NO_WARNINGS}{before}"),
            after_source: after,
            ..Variant::default()
        });
        Ok(if_it_compiles(program)?.is_some())
    }

    /// The value of `expression` after those texts, if that compiles.
    pub(super) fn number(
        &self,
        [before, after]: &[String; 2],
        expression: &str,
    ) -> Result<Option<usize>> {
        let digits = Vec::from_iter(digits_of(expression, NUMBER_DIGITS));
        let digits = if_it_compiles(self.ask(before, after, &digits, None))?;
        Ok(digits.map(|own| from_digits(own.into_iter())))
    }

    /// The scalar or vector that `ty` is after those texts, which include [`type_tests`].
    pub(super) fn number_type(&self, texts: &[String; 2], ty: &str) -> Result<Option<Number>> {
        let all = Number::all();
        let tests = (all.iter().enumerate())
            .map(|(at, own)| format!("{} ? {at} : ", is_same(ty, &own.to_string())));
        let position = self.number(texts, &format!("{}{}", String::from_iter(tests), all.len()))?;
        Ok(position.and_then(|at| all.get(at).copied()))
    }

    /// The values of `expressions`, each of at most [`BITS`] bits.
    fn ask(
        &self,
        before_source: &str,
        preamble: &str,
        expressions: &[String],
        last_include_dir: Option<&Path>,
    ) -> Result<Vec<usize>> {
        let in_type = self.driver.has(Fault::HidesRequiredWorkGroupSize);
        let mut text = String::from(preamble);
        for (index, expression) in expressions.iter().enumerate() {
            let kernel = format!("__kernel void opencl_rt_probe_{index}");
            let _ = match in_type {
                true => writeln!(
                    text,
                    "{kernel}(__global char (*opencl_rt_answer)[({expression}) + 1]) {{}}"
                ),
                false => writeln!(
                    text,
                    "__attribute__((reqd_work_group_size(({expression}) + 1, 1, 1)))\n\
                     {kernel}(int opencl_rt_unused) {{}}"
                ),
            };
        }
        let program = (self.build)(Variant {
            after_source: &text,
            last_include_dir,
            before_source: &format!("{NO_WARNINGS}{before_source}"),
            ..Variant::default()
        })?;
        let answer = |index| {
            let kernel = api::create_kernel(&program.raw, &format!("opencl_rt_probe_{index}"))?;
            let number = match in_type {
                true => {
                    let name = api::get_kernel_arg_info(&kernel, 0, info::KERNEL_ARG_TYPE_NAME)?;
                    name.split(['[', ']'])
                        .nth(1)
                        .and_then(|own| own.parse().ok())
                }
                false => required_size(self.driver, &kernel, &self.driver.devices[0].0)?
                    .map(|size| size[0]),
            };
            Ok(number.and_then(|own| own.checked_sub(1)))
        };
        let answers: api::Result<Option<_>> = (0..expressions.len()).map(answer).collect();
        // Without answers the questions stay open, as if they had not compiled.
        answers.during(self.call, &"a program")?.ok_or_else(|| {
            let log = "the driver does not describe the kernels that hold the compiler's answers";
            let cause = api::Error::new(sys::CL_BUILD_PROGRAM_FAILURE, log);
            Error::Build {
                log: log.into(),
                cause,
            }
        })
    }
}

fn if_it_compiles<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Build { .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// Expressions for the lowest `count` digits of a number, each of [`BITS`] bits.
fn digits_of(number: &str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |at| format!("(({number}) >> {}) % {}", at * BITS, 1 << BITS))
}

fn from_digits(digits: impl Iterator<Item = usize>) -> usize {
    digits
        .enumerate()
        .map(|(at, digit)| digit << (at * BITS))
        .sum()
}

/// What to ask about a parameter's type, if it has a name that could hide a mistake.
fn question(parameter: &Parameter) -> Option<Question> {
    let (name, by_value) = match parameter.class() {
        Class::Value => (parameter.type_name.as_str(), true),
        Class::Pointer => (parameter.type_name.strip_suffix('*')?.trim_end(), false),
        _ => return None,
    };
    // Behind a pointer only a float matters, and a struct is none.
    let tagged = ["struct ", "union ", "enum "]
        .iter()
        .find_map(|tag| name.strip_prefix(tag));
    let word = tagged.filter(|_| by_value).unwrap_or(name);
    let is_built_in = Number::parse(name).is_some() || matches!(name, "void" | "sampler_t");
    let is_word = !word.is_empty() && word.chars().all(|c| is_word(c) || c.is_alphabetic());
    (is_word && !is_built_in).then(|| (name.into(), by_value))
}

/// An expression whose value is the position of the type's kind in [`TypeKind::all`].
fn kind_expression(name: &str) -> String {
    let mut expression = String::new();
    for (code, kind) in TypeKind::all().enumerate() {
        let test = match kind {
            TypeKind::Other => continue,
            TypeKind::Sampler => is_same(name, "sampler_t"),
            TypeKind::Number(own) => {
                let forms = ["", "2", "3", "4", "8", "16", "[]"];
                let tests = forms.map(|form| is_same(name, &format!("{}{form}", own.name)));
                format!("({})", tests.join(" || "))
            }
        };
        let _ = write!(expression, "{test} ? {code} : ");
    }
    expression + "0"
}
