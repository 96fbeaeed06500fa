//! The `#[cl_kernels]` block.

use std::collections::HashMap;
use std::fmt::Write;

use super::SKIP;
use super::comments::doc;
use super::types::rust_type;
use crate::annotate::kernels::{Annotated, Method};
use crate::error::Result;
use crate::ir::kernels::{Data, Kernel, Kind, Param, Place, Program, Takes};

/// A line of a declaration, and the line of words that it comes from.
type Line<'a> = (String, Option<&'a Place>);

pub(super) fn block(annotated: &Annotated<'_>) -> Result<String> {
    let Annotated {
        program, methods, ..
    } = annotated;
    let mut declarations = Vec::new();
    for (kernel, method) in program.kernels.iter().zip(methods) {
        let lines = declaration(annotated, kernel, method);
        let text = String::from_iter(lines.iter().map(|(line, _)| format!("    {line}\n")));
        judge(kernel, &text, &lines)?;
        declarations.push(doc(&kernel.label.comment, "    ") + &text);
    }
    let file = program.files[0]
        .carried_as
        .rsplit('/')
        .next()
        .unwrap_or_default();
    Ok(format!(
        "{}{SKIP}#[opencl_rt::cl_kernels(\n{})]\nunsafe extern \"C\" {{\n{}}}\n",
        doc(&format!("/// The kernels of `{file}`."), ""),
        options(program),
        declarations.join("\n")
    ))
}

/// Runs the macro's stages on one declaration, so that a wrong word is reported in the C source.
fn judge(kernel: &Kernel, text: &str, lines: &[Line<'_>]) -> Result<()> {
    let block = format!("unsafe extern \"C\" {{\n{text}}}")
        .parse()
        .map_err(syn::Error::from);
    let result =
        block.and_then(|block| opencl_macros_stages::cl_kernels(quote::quote!(file = ""), block));
    result.map(drop).map_err(|error| {
        let line = error
            .span()
            .start()
            .line
            .checked_sub(2)
            .and_then(|at| lines.get(at));
        let first = kernel.words.first().map(|(_, place)| place);
        line.and_then(|(_, place)| *place)
            .or(first)
            .unwrap_or(&kernel.label.place)
            .error(error)
    })
}

fn options(program: &Program) -> String {
    let mut text = format!("    file = {:?},\n", program.files[0].carried_as);
    let quoted = |own: &String| format!("{own:?}");
    let words = program.kernels.iter().flat_map(|kernel| {
        kernel
            .words
            .iter()
            .map(|(line, _)| format!("{:?} = {line:?}", kernel.label.name))
    });
    let lists: [(&str, Vec<String>); 5] = [
        (
            "includes",
            program.files[1..]
                .iter()
                .map(|own| quoted(&own.carried_as))
                .collect(),
        ),
        (
            "include_dirs",
            program.include_dirs.iter().map(quoted).collect(),
        ),
        (
            "defines",
            program
                .defines
                .iter()
                .map(|(name, value)| quoted(&format!("{name}={value}")))
                .collect(),
        ),
        ("options", program.options.iter().map(quoted).collect()),
        ("words", words.collect()),
    ];
    for (name, items) in lists {
        let _ = match &items[..] {
            // With no words at all, the load still has to notice new ones.
            [] if name != "words" => Ok(()),
            [] | [_] => writeln!(text, "    {name} = [{}],", items.concat()),
            _ => writeln!(
                text,
                "    {name} = [\n        {},\n    ],",
                items.join(",\n        ")
            ),
        };
    }
    text
}

fn declaration<'a>(
    annotated: &Annotated<'_>,
    kernel: &Kernel,
    method: &'a Method,
) -> Vec<Line<'a>> {
    let Method {
        name,
        params,
        words,
    } = method;
    let mut lines = Vec::from_iter(
        words
            .of_function
            .iter()
            .map(|(word, place)| (format!("#[{word}]"), Some(place))),
    );
    if *name != kernel.label.name {
        lines.push((format!("#[c_name({:?})]", kernel.label.name), None));
    }
    let start = format!(
        "pub {} fn {name}(",
        if words.is_safe { "safe" } else { "unsafe" }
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
        .for_each(|own| *alike.entry(letters(own)).or_default() += 1);
    for (index, (param, name)) in kernel.params.iter().zip(params).enumerate() {
        let own = words.of_params.get(&index).map_or(&[][..], Vec::as_slice);
        let mut attrs = String::from_iter(own.iter().map(|(word, _)| format!("#[{word}] ")));
        if alike[&letters(name)] > 1 {
            let _ = write!(attrs, "#[c_name({:?})] ", param.label.name);
        }
        let (ty, usual_name) = param_type(annotated, param);
        let is_name = param
            .type_name
            .chars()
            .all(|c| c.is_alphanumeric() || "_ []*".contains(c));
        if is_name && param.type_name != usual_name {
            let _ = write!(attrs, "#[c_type({:?})] ", param.type_name);
        }
        lines.push((
            format!("    {attrs}{name}: {ty},"),
            own.last().map(|(_, place)| place),
        ));
    }
    lines.push((");".into(), None));
    lines
}

/// The declared type, and what the load expects the kernel to call it unless it is told.
fn param_type(annotated: &Annotated<'_>, param: &Param) -> (String, String) {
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
        Data::Defined(index) if matches!(annotated.program.types[*index].kind, Kind::Record(_)) => {
            rust_type(annotated, inner)
        }
        _ => String::new(),
    };
    (
        format!("{before}{}{after}", rust_type(annotated, data)),
        stem + &lengths,
    )
}
