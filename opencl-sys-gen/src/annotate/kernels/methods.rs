//! The declaration of each kernel, in the words of `#[cl_kernels]`.

use std::collections::HashMap;
use std::fmt::Write;

use super::checks::{self, Verdict};
use super::formulas::{Globals, Scope};
use super::names;
use super::types::{RustType, Shape, rust_type};
use super::words::{self, Words};
use crate::bounds::Plan;
use crate::error::Result;
use crate::ir::code::Obstacle;
use crate::ir::kernels::{Data, Kernel, Param, Place, Program, Takes};

pub(crate) struct Method<'a> {
    pub kernel: &'a Kernel,
    pub declaration: String,
    pub verdict: Verdict,
}

/// A line of a declaration, and the line of words that it comes from.
type Line<'a> = (String, Option<&'a Place>);

/// The declaration of the kernel whose method is `name`, once the macro has accepted it.
pub(super) fn declare<'a>(
    globals: &Globals<'_>,
    kernel: &'a Kernel,
    name: &str,
    known: Option<&Obstacle>,
) -> Result<Method<'a>> {
    let params = &names::of_params(kernel, &globals.rust_names)?;
    let scope = Scope {
        globals,
        kernel,
        params,
    };
    let words = words::read(&scope)?;
    let verdict = checks::decide(globals.program, kernel, &words, known)?;
    let lines = lines(&scope, name, &words, verdict.as_ref().ok());
    let declaration = String::from_iter(lines.iter().map(|(line, _)| format!("    {line}\n")));
    judge(globals.program, kernel, &declaration, &lines)?;
    words.check_required_group(&scope)?;
    Ok(Method {
        kernel,
        declaration,
        verdict,
    })
}

/// Runs the macro's stages on one declaration, so that a wrong word is reported in the C source.
fn judge(program: &Program, kernel: &Kernel, text: &str, lines: &[Line<'_>]) -> Result<()> {
    let block = format!("unsafe extern \"C\" {{\n{text}}}")
        .parse()
        .map_err(syn::Error::from);
    // Only the constants' names matter here.
    let constants =
        (program.constants.iter()).map(|constant| quote::format_ident!("{}", constant.label.name));
    let options = quote::quote!(file = "", checked = NONE, constants = [#(#constants: i32 = 0),*]);
    let result = block.and_then(|block| opencl_macros_stages::cl_kernels(options, block));
    result.map(drop).map_err(|error| {
        let line = (error.span().start().line.checked_sub(2)).and_then(|at| lines.get(at));
        let first = kernel.words.first().map(|(_, place)| place);
        line.and_then(|(_, place)| *place)
            .or(first)
            .unwrap_or(&kernel.label.place)
            .error(error)
    })
}

fn lines<'a>(scope: &Scope, name: &str, words: &'a Words, plan: Option<&Plan>) -> Vec<Line<'a>> {
    let (types, kernel, params) = (scope.globals.types, scope.kernel, scope.params);
    let mut lines = Vec::from_iter(
        words
            .of_function
            .iter()
            .map(|(word, place)| (format!("#[{word}]"), Some(place))),
    );
    if name != kernel.label.name {
        lines.push((format!("#[c_name({:?})]", kernel.label.name), None));
    }
    let start = format!(
        "pub {} fn {name}(",
        if plan.is_some() { "safe" } else { "unsafe" }
    );
    if params.is_empty() {
        lines.push((start + ");", None));
        return lines;
    }
    lines.push((start, None));
    // The load compares names without their case and underscores.
    let letters = |name: &str| name.replace('_', "").to_lowercase();
    let mut alike: HashMap<String, usize> = HashMap::new();
    params
        .iter()
        .for_each(|name| *alike.entry(letters(name)).or_default() += 1);
    for (index, (param, name)) in kernel.params.iter().zip(params).enumerate() {
        let counts = words.of_params.get(&index).map_or(&[][..], Vec::as_slice);
        let mut attrs = String::from_iter(counts.iter().map(|(word, _)| format!("#[{word}] ")));
        if plan.is_some_and(|plan| plan.unaliased.contains(&index)) {
            attrs += "#[unaliased] ";
        }
        if alike[&letters(name)] > 1 {
            let _ = write!(attrs, "#[c_name({:?})] ", param.label.name);
        }
        let (ty, usual_name) = param_type(types, param);
        let is_name = param
            .type_name
            .chars()
            .all(|c| c.is_alphanumeric() || "_ []*".contains(c));
        if is_name && param.type_name != usual_name {
            let _ = write!(attrs, "#[c_type({:?})] ", param.type_name);
        }
        lines.push((
            format!("    {attrs}{name}: {ty},"),
            counts.last().map(|(_, place)| place),
        ));
    }
    lines.push((");".into(), None));
    lines
}

/// The declared type, and what the load expects the kernel to call it unless it is told.
fn param_type(types: &[RustType], param: &Param) -> (String, String) {
    let reference = if param.is_written { "&mut " } else { "&" };
    let (data, before, after) = match &param.takes {
        Takes::Image => return (format!("{reference}opencl_rt::Image"), String::new()),
        Takes::Sampler => return ("&opencl_rt::Sampler".into(), "sampler_t".into()),
        Takes::Value(data) => (data, String::new(), ""),
        Takes::Array(data) => (data, format!("{reference}["), "]"),
        Takes::Local(data) => (data, "opencl_rt::Local<".into(), ">"),
        Takes::Pipe(data) => (data, format!("{reference}opencl_rt::Pipe<"), ">"),
    };
    let (mut inner, mut lengths) = (data, String::new());
    while let Data::Array(element, len) = inner {
        (inner, lengths) = (element, format!("{lengths}[{len}]"));
    }
    let stem = match inner {
        Data::Number(number) => number.to_string(),
        Data::Defined(index) if matches!(types[*index].shape, Shape::Record(_)) => {
            rust_type(types, inner)
        }
        _ => String::new(),
    };
    (
        format!("{before}{}{after}", rust_type(types, data)),
        stem + &lengths,
    )
}
