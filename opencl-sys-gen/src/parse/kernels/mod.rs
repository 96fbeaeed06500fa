//! The parse stage for kernels. clang compiles them for a 64-bit device.
#![allow(
    non_upper_case_globals,
    reason = "libclang's constants appear in patterns"
)]

mod bodies;
pub(super) mod compilation;
mod constants;
mod dependencies;
mod device_macros;
mod files;
mod names;
mod params;
mod preprocess;
mod recursion;
mod types;
mod words;

use std::fmt::Write;
use std::path::Path;

use clang_sys::{CXCursor_InclusionDirective, CXCursor_MacroDefinition};

use self::compilation::{Compilation, DEFINES, STANDARD};
use self::files::Files;
use self::names::Names;
use self::params::is_kernel;
use self::types::{Types, label};
use super::clang::{Clang, Diagnostic, Unit};
use super::cursor::Cursor;
use super::outline::Outline;
use crate::error::{Error, Result};
use crate::ir::code::Obstacle;
use crate::ir::kernels::{Constant, Kernel, Label, NamedValue, Program, Request, Value};

/// Compiles other texts as the program was compiled.
pub(crate) struct Compiler(Clang, Compilation);

pub(crate) fn parse(request: &Request, out_folder: &Path) -> Result<(Program, Compiler)> {
    let loaded = Clang::load()?;
    let clang = &loaded;
    let mut files = Files::read(clang, request, out_folder)?;
    constants::check_literals(request, &files)?;
    let (compilation, unit, standards) = compile(clang, request, &files)?;

    let (of_clang, top): (Vec<_>, Vec<_>) = (Cursor::root(&unit).children().into_iter())
        .partition(|cursor| cursor.is_in_system_header());
    for include in top
        .iter()
        .filter(|cursor| cursor.kind() == CXCursor_InclusionDirective)
    {
        files.add_included(clang, &unit, *include)?;
    }
    let functions = Vec::from_iter(top.iter().copied().filter(is_kernel));
    if functions.is_empty() {
        let start = files.place(0, 0);
        return Err(start.error("there is no kernel in this program, with these defines"));
    }
    recursion::check(&top)?;
    let mut types = Types::new(&top);
    let kernels = kernels(&unit, &functions, &files, &mut types)?;
    let types = types.finish();

    let defines = Outline::lex(clang, compilation.defines())?;
    let defines = (Path::new(DEFINES), compilation.defines(), &defines);
    let texts = Vec::from_iter(files.all().chain([defines]));
    let names = Names::read(request, &texts, &unit, &top)?;
    let params = functions.iter().flat_map(|function| function.params());
    names.check_constants(
        &types,
        params.zip(kernels.iter().flat_map(|kernel| &kernel.params)),
    )?;
    let (fixed, formulas) = names.sort();
    let asked = request.constants.iter().map(|(name, _)| name.as_str());
    let asked = Vec::from_iter(asked.chain(fixed.iter().map(|label| label.name.as_str())));
    let values = constants::evaluate(clang, &compilation, &asked)?;
    let constants = constants::chosen_at_load(request, &files, &kernels, &values)?;
    let named_value = |label: &Label| {
        let (&(number, value), label) = (values.get(&label.name)?, label.clone());
        Some(NamedValue {
            label,
            number,
            value,
        })
    };
    let named_values = fixed.into_iter().filter_map(named_value).collect();

    let code = (!request.is_unchecked).then(|| {
        let macros = of_clang
            .iter()
            .filter(|cursor| cursor.kind() == CXCursor_MacroDefinition);
        let built_in = Vec::from_iter(macros.map(|cursor| cursor.name()));
        let dependence = names.dependence(&unit, &built_in);
        let default = |constant: &Constant| match constant.value {
            Value::Integer(value) => (constant.label.name.clone(), value),
            Value::Float(_) => (constant.label.name.clone(), 0),
        };
        let chosen = constants.iter().map(default).collect();
        let source = compilation::check_known(&request.options)
            .and_then(|()| names.check_kept(preprocess::kept_macros(&built_in)))
            .and_then(|()| preprocess::run(&compilation, &built_in, chosen));
        let code = source.and_then(|source| bodies::read(clang, &compilation, source, &dependence));
        code.map_err(|reason| Obstacle {
            place: files.place(0, 0),
            reason,
        })
    });

    drop(unit);
    let digest = files.digest()?;
    let (files, include_dirs) = files.finish();
    let program = Program {
        files,
        sources: request.files.len(),
        digest,
        include_dirs,
        defines: request.defines.clone(),
        constants,
        named_values,
        formulas,
        device_macros: request.device_macros.clone(),
        options: request.options.clone(),
        standards,
        types,
        kernels,
        code,
    };
    Ok((program, Compiler(loaded, compilation)))
}

impl Compiler {
    /// The first error in a checked source, if it has one.
    pub fn error_in(&self, text: &str) -> Option<String> {
        let before = format!(
            "#define clrt_program 0\n#define clrt_proved 0\n#define clrt_meets 1\n#define clrt_varies_loops 1\n#define clrt_varies_reads 1\n#define clrt_keeps_values 1\n{}",
            opencl_rt_core::CHECKS
        );
        self.1
            .of_text(before, text)
            .compile_without_error(&self.0)
            .err()
    }
}

/// Compiles the program as OpenCL C 1.2, or else as the newest version that takes it. Also returns
/// all the newer versions that do.
fn compile<'a>(
    clang: &'a Clang,
    request: &Request,
    files: &Files,
) -> Result<(Compilation, Unit<'a>, Vec<&'static str>)> {
    let attempt = |compilation: Compilation| -> Result<_> {
        let unit = compilation.compile(clang)?;
        let mut errors = unit.diagnostics();
        errors.retain(|diagnostic| diagnostic.is_error);
        Ok((compilation, unit, errors))
    };
    let oldest = Compilation::new(clang, request, files)?;
    let (mut compilation, mut unit, mut errors) = attempt(oldest.clone())?;
    let mut standards = Vec::new();
    let is_stated = (request.options.iter()).any(|option| option.starts_with(STANDARD));
    if !errors.is_empty() && !is_stated {
        // Pipes, C11's atomics and much else need a version that a device compiles only when asked.
        for version in ["3.0", "2.0"] {
            let newer = attempt(oldest.with_standard(version))?;
            standards.extend(newer.2.is_empty().then_some(version));
            if newer.2.len() < errors.len() {
                (compilation, unit, errors) = newer;
            }
        }
    }
    match errors.is_empty() {
        true => Ok((compilation, unit, standards)),
        false => Err(compile_error(&errors, files)),
    }
}

fn required_group(kernel: Cursor<'_>) -> Option<[u64; 3]> {
    let printed = kernel.printed();
    let (sides, _) = printed
        .split_once("reqd_work_group_size(")?
        .1
        .split_once(')')?;
    let sides: Option<Vec<u64>> = sides.split(", ").map(|side| side.parse().ok()).collect();
    sides?.try_into().ok()
}

fn kernels(
    unit: &Unit<'_>,
    functions: &[Cursor<'_>],
    files: &Files,
    types: &mut Types<'_>,
) -> Result<Vec<Kernel>> {
    let words = words::attach(unit, files, functions)?;
    let kernel = |(function, words): (&Cursor<'_>, _)| {
        let params = function
            .params()
            .into_iter()
            .map(|param| params::param(param, types));
        Ok(Kernel {
            label: label(*function),
            params: params.collect::<Result<_>>()?,
            words,
            required_group: required_group(*function),
        })
    };
    functions.iter().zip(words).map(kernel).collect()
}

/// The errors as clang prints them, each with its line of source.
fn compile_error(errors: &[Diagnostic], files: &Files) -> Error {
    let mut text = String::from("the kernels do not compile:");
    for error in errors {
        let _ = write!(text, "\n{}", error.printed.trim_start_matches("./"));
        if let Some(line) = files.line(&error.file, error.line as usize) {
            let before = line
                .get(..(error.column as usize).saturating_sub(1))
                .unwrap_or_default();
            let indent = String::from_iter(before.chars().map(|c| if c == '\t' { c } else { ' ' }));
            let _ = write!(text, "\n{line}\n{indent}^");
        }
        // All sources but the last are included by an argument, which the user never sees.
        let notes = (error.printed_notes.iter()).filter(|note| !note.contains("<built-in>"));
        text.extend(notes.flat_map(|note| ["\n", note]));
        if error.message.contains("nested too deeply") {
            text += "\nnote: these includes are circular; give each file an include guard";
            break;
        }
    }
    Error::new(text)
}
