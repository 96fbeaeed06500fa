//! The parse stage for a file of kernels. clang compiles it for a 64-bit device.
#![allow(
    non_upper_case_globals,
    reason = "libclang's constants appear in patterns"
)]

mod built_ins;
mod files;
mod params;
mod types;
mod words;

use std::fmt::Write;
use std::path::Path;

use clang_sys::{CXCursor_FunctionDecl, CXCursor_InclusionDirective};

use self::files::Files;
use self::types::{Types, label};
use super::clang::{Clang, Diagnostic, Unit};
use super::cursor::Cursor;
use crate::error::{Error, Result};
use crate::ir::kernels::{Kernel, Place, Program, Request};

const STANDARD: &str = "-cl-std=";
/// The options that define a macro, which clang must therefore see too.
const DEFINING: [&str; 2] = [STANDARD, "-cl-fast-relaxed-math"];

pub(crate) fn parse(request: &Request, out_folder: &Path) -> Result<Program> {
    let built_ins = built_ins::text(&request.defines)?;
    let mut options = checked_options(&request.options)?;
    let clang = &Clang::load()?;
    let mut files = Files::read(clang, request, out_folder)?;

    let compile = |options: &[String]| -> Result<_> {
        let unit = files.compile(clang, &built_ins, &arguments(request, options))?;
        let mut errors = unit.diagnostics();
        errors.retain(|diagnostic| diagnostic.is_error);
        Ok((unit, errors))
    };
    let (mut unit, mut errors) = compile(&options)?;
    if !errors.is_empty() && !options.iter().any(|option| option.starts_with(STANDARD)) {
        // Pipes and pointers to pointers need OpenCL C 2.0, which a device compiles only when asked.
        let newer = [&options[..], &[format!("{STANDARD}CL2.0")]].concat();
        let (newer_unit, newer_errors) = compile(&newer)?;
        if newer_errors.len() < errors.len() {
            (unit, errors, options) = (newer_unit, newer_errors, newer);
        }
    }
    if !errors.is_empty() {
        return Err(compile_error(&errors, &files));
    }

    let top = Cursor::root(&unit).children();
    for include in top
        .iter()
        .filter(|cursor| cursor.kind() == CXCursor_InclusionDirective)
    {
        files.add_included(clang, &unit, *include)?;
    }
    let mut types = Types::new(&top);
    let kernels = kernels(&unit, &top, &files, &mut types)?;
    if kernels.is_empty() {
        let file = request.file.display().to_string();
        return Err(
            Place { file, line: 1 }.error("there is no kernel in this file, with these defines")
        );
    }
    let (files, include_dirs) = files.finish();
    Ok(Program {
        files,
        include_dirs,
        defines: request.defines.clone(),
        options,
        types: types.finish(),
        kernels,
    })
}

fn kernels(
    unit: &Unit<'_>,
    top: &[Cursor<'_>],
    files: &Files,
    types: &mut Types<'_>,
) -> Result<Vec<Kernel>> {
    // libclang has no kind for the attribute. The words are keywords, so no name can be one.
    let is_kernel = |function: &&Cursor<'_>| {
        let is_keyword = |word| matches!(word, "kernel" | "__kernel");
        function.kind() == CXCursor_FunctionDecl
            && function.is_definition()
            && function.printed().split(|c| !is_word(c)).any(is_keyword)
    };
    let functions = Vec::from_iter(top.iter().filter(is_kernel).copied());
    let words = words::attach(unit, files, &functions)?;
    let kernel = |(function, words): (&Cursor<'_>, _)| {
        let params = function
            .params()
            .into_iter()
            .map(|param| params::param(param, types));
        Ok(Kernel {
            label: label(*function),
            params: params.collect::<Result<_>>()?,
            words,
        })
    };
    functions.iter().zip(words).map(kernel).collect()
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_$".contains(letter)
}

fn checked_options(options: &[String]) -> Result<Vec<String>> {
    let is_plain = |option: &&String| {
        option.starts_with('-')
            && option
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_=.".contains(c))
            && !["-D", "-U", "-I"]
                .iter()
                .any(|flag| option.starts_with(flag))
    };
    match options.iter().find(|option| !is_plain(option)) {
        Some(option) => Err(Error::new(format!(
            "{option:?} is not one compiler option, such as `-cl-mad-enable`; defines and include \
             folders have settings of their own"
        ))),
        None => Ok(options.to_vec()),
    }
}

fn arguments(request: &Request, options: &[String]) -> Vec<String> {
    // clang's own headers are not part of libclang, so `built_ins` stands in for them.
    let fixed = "-x cl --target=spir64 -cl-std=CL1.2 -nostdinc -cl-no-stdinc -w -ferror-limit=20 \
                 -fno-spell-checking -Xclang -fdeclare-opencl-builtins -include";
    let mut arguments = Vec::from_iter(fixed.split(' ').chain([built_ins::PATH]).map(String::from));
    let is_defining = |option: &&String| DEFINING.iter().any(|start| option.starts_with(start));
    arguments.extend(options.iter().filter(is_defining).cloned());
    for folder in &request.include_dirs {
        arguments.extend(["-I".into(), folder.display().to_string()]);
    }
    arguments
}

/// The errors as clang prints them, each with its line of source.
fn compile_error(errors: &[Diagnostic], files: &Files) -> Error {
    let mut text = String::from("the kernels do not compile:");
    for error in errors {
        let _ = write!(text, "\n{}", error.printed);
        if let Some(line) = files.line(&error.file, error.line as usize) {
            let before = line
                .get(..(error.column as usize).saturating_sub(1))
                .unwrap_or_default();
            let indent = String::from_iter(before.chars().map(|c| if c == '\t' { c } else { ' ' }));
            let _ = write!(text, "\n{line}\n{indent}^");
        }
        text.extend(error.printed_notes.iter().flat_map(|note| ["\n", note]));
        if error.message.contains("nested too deeply") {
            text += "\nnote: these includes are circular; give each file an include guard";
            break;
        }
    }
    Error::new(text)
}
