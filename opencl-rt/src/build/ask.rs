//! Asking the device's compiler about a program, with a second build that runs nothing.
//!
//! A question is a constant expression, and becomes the length of an array, in the parameter of an
//! empty kernel after the source, and the driver reports that parameter's type. Each question
//! stands in a made-up file of its own, so a log tells which ones do not compile.

use std::collections::HashSet;
use std::fmt::Write;

use super::recipe::Recipe;
use super::signature::{Number, Scalar};
use super::unit::{Frame, NO_WARNINGS};
use crate::error::{During, Error, Result};
use crate::source::line_directive;
use crate::sys::api::{self, info};

/// A made-up file's name is this, an index and `>`.
const FILE: &str = "<question-";

/// Macros that compare types. One that the device may lack is named only inside its `OPENCL_RT_IF`.
const TYPE_TESTS: &str = "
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

impl Recipe<'_> {
    /// The value of each expression, after `frame` around the part with this index. One that does not
    /// compile has none, and does not cost the others theirs.
    pub(crate) fn ask(
        &self,
        part: usize,
        frame: &Frame,
        expressions: &[String],
    ) -> Result<Vec<Option<usize>>> {
        let mut answers = vec![None; expressions.len()];
        let mut asked = Vec::from_iter(expressions.iter().enumerate());
        while !asked.is_empty() {
            let mut frame = frame.clone();
            for &(index, expression) in &asked {
                let _ = writeln!(
                    frame.after,
                    "{}__kernel void opencl_rt_question_{index}(__global char (*opencl_rt_answer)[({expression}) + 1]) {{}}",
                    mark(index)
                );
            }
            match self.build_variant(part, &frame) {
                Err(Error::Build { log, .. }) => {
                    let (failed, before) = (HashSet::<_>::from_iter(blamed(&log)), asked.len());
                    asked.retain(|(index, _)| !failed.contains(index));
                    if asked.len() == before {
                        break;
                    }
                }
                other => {
                    let (program, call) = (other?.raw, self.compiler.call);
                    for (index, _) in asked.drain(..) {
                        answers[index] = answer(&program, index).during(call, &"a program")?;
                    }
                }
            }
        }
        Ok(answers)
    }
}

fn answer(program: &api::Program, index: usize) -> api::Result<Option<usize>> {
    let kernel = api::create_kernel(program, &format!("opencl_rt_question_{index}"))?;
    let type_name = api::get_kernel_arg_info(&kernel, 0, info::KERNEL_ARG_TYPE_NAME)?;
    let length = type_name.split(['[', ']']).nth(1);
    Ok(length.and_then(|length| length.parse::<usize>().ok()?.checked_sub(1)))
}

/// A directive after which errors are [`blamed`] on this index.
pub(crate) fn mark(index: usize) -> String {
    line_directive(1, &format!("{FILE}{index}>"))
}

/// The index of each [`mark`] that a log names, in the log's order.
pub(crate) fn blamed(log: &str) -> impl Iterator<Item = usize> {
    let places = log.split(FILE).skip(1);
    places.filter_map(|place| place.split_once('>')?.0.parse().ok())
}

/// What [`is_same`] needs before it. The source may have made a macro of any built-in type's name,
/// as in `#define float4 double4`, which would change both sides of a comparison.
pub(crate) fn type_tests() -> String {
    let numbers = Number::all().into_iter().map(|number| number.to_string());
    let atomics = Scalar::ALL
        .iter()
        .map(|scalar| format!("atomic_{}", scalar.name));
    let others = ["signed", "void", "sampler_t"].map(String::from);
    let mut text = String::from(NO_WARNINGS);
    for name in numbers.chain(atomics).chain(others) {
        let _ = writeln!(text, "#undef {name}");
    }
    text + TYPE_TESTS
}

/// An expression that tells whether `ty` is the built-in type `name`.
pub(crate) fn is_same(ty: &str, name: &str) -> String {
    let feature = match name {
        "atomic_long" | "atomic_ulong" | "atomic_double" => "LONG_ATOMIC",
        _ if name.starts_with("atomic_") => "ATOMIC",
        _ if name.starts_with("double") => "DOUBLE",
        _ if name.starts_with("half") && name != "half" => "HALF",
        _ => return format!("OPENCL_RT_SAME({ty}, {name})"),
    };
    format!("OPENCL_RT_IF_{feature}(OPENCL_RT_SAME({ty}, {name}))")
}

/// An expression that tells whether `ty` is a struct or a union, whose codes are 12 and 13.
pub(crate) fn is_record(ty: &str) -> String {
    format!("__builtin_classify_type(*(__typeof__({ty}) *)0) / 2 == 6")
}

/// An expression for the position of the first test that holds, or for their number if none does.
pub(crate) fn first_that_holds(tests: &[String]) -> String {
    let mut expression = String::new();
    for (position, test) in tests.iter().enumerate() {
        let _ = write!(expression, "({test}) ? {position} : ");
    }
    expression + &tests.len().to_string()
}
