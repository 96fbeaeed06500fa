//! Reads the preprocessed text into the IR of code.
//!
//! The text has no macros but names for single values, so an operator is the text between its
//! operands. libclang tells operators only from version 17 on.

mod expressions;
mod flags;
mod hiding;
mod items;
mod lists;
mod reader;
mod samplers;
mod statements;
mod types;

use std::collections::{HashMap, HashSet};

use clang_sys::*;

use self::reader::{Reader, depths};
use super::compilation::Compilation;
use super::device_macros::Dependence;
use super::preprocess::{Preprocessed, is_in_text, outline};
use crate::ir::code::{Code, Function, containing};
use crate::parse::clang::Clang;
use crate::parse::cursor::Cursor;

/// An error says why no kernel of the program can be checked.
pub(super) fn read(
    clang: &Clang,
    compilation: &Compilation,
    source: Preprocessed,
    dependence: &Dependence,
) -> Result<Code, String> {
    let unit = compilation
        .of_text(source.declarations(), &source.text)
        .compile_without_error(clang);
    let unit =
        unit.map_err(|error| format!("the source does not compile without its macros: {error}"))?;
    let mut top = Cursor::root(&unit).children();
    // clang's header has types such as `intptr_t`.
    let typedefs = top
        .iter()
        .filter(|cursor| cursor.kind() == CXCursor_TypedefDecl);
    let mut outer_names = HashSet::from_iter(typedefs.map(|cursor| cursor.name()));
    top.retain(|cursor| {
        is_in_text(*cursor) && cursor.is_declaration() && cursor.kind() != CXCursor_EnumConstantDecl
    });
    // clang declares its own functions where they are first called.
    top.retain(|cursor| !cursor.name().starts_with("__builtin_") || cursor.is_definition());
    let is_defined =
        |cursor: &&Cursor<'_>| cursor.kind() == CXCursor_FunctionDecl && cursor.is_definition();
    let definitions = Vec::from_iter(top.iter().filter(is_defined));
    let outline = outline(&source.text);
    let functions = top
        .iter()
        .filter(|cursor| cursor.kind() == CXCursor_FunctionDecl);
    let function_names = HashSet::from_iter(functions.map(|cursor| cursor.name()));
    outer_names.extend(hiding::outer_names(&top));
    let mut reader = Reader {
        depths: depths(&outline),
        outline,
        outer_names,
        flags: flags::Flags::find(&top),
        declared: top.iter().map(|cursor| cursor.id()).collect(),
        code: Code {
            text: source.text,
            lines: source.lines,
            items: Vec::new(),
            functions: Vec::new(),
            variables: Vec::new(),
            constants: source.constants,
        },
        types: types::Types::default(),
        macros: &source.macros,
        functions: definitions
            .iter()
            .map(|cursor| cursor.id())
            .zip(0..)
            .collect(),
        function_names: &function_names,
        understood: Vec::new(),
        variables: HashMap::new(),
        assignments: Vec::new(),
        uses: Vec::new(),
        expressions: 0,
    };
    reader.code.items = items::read(
        &reader.code,
        &reader.outline,
        &top,
        &function_names,
        &reader.flags,
        dependence,
    )?;
    let chosen = reader.code.items.iter().filter(|item| item.is_chosen);
    reader.types.chosen = chosen.map(|item| item.span.clone()).collect();
    for cursor in definitions {
        let item = containing(&reader.code.items, cursor.offsets().start);
        let definition = reader.code.items[item]
            .obstacle
            .clone()
            .map_or_else(|| reader.definition(*cursor), Err);
        reader.code.functions.push(Function {
            name: cursor.name(),
            item,
            definition,
        });
    }
    Ok(reader.code)
}
