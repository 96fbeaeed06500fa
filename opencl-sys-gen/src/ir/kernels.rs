//! What a program of kernels declares, as the device sees it. Never stored, so without a version.

use std::collections::HashMap;
use std::path::PathBuf;

use super::code::{Code, Obstacle};
pub(crate) use super::source::{Number, Place};

/// What the user asks to have compiled.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    /// The sources, which are one program in this order. There is at least one.
    pub files: Vec<PathBuf>,
    pub defines: Vec<(String, String)>,
    /// The name and the literal of each `--const`.
    pub constants: Vec<(String, String)>,
    /// The macros that the device defines, and that clang therefore has to.
    pub device_macros: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
    pub options: Vec<String>,
    pub is_unchecked: bool,
}

pub(crate) struct Program {
    /// The sources, then all that they may include.
    pub files: Vec<File>,
    /// How many of the files are sources.
    pub sources: usize,
    /// Changes when one of the files does.
    pub digest: u64,
    /// As the generated file spells them.
    pub include_dirs: Vec<String>,
    pub defines: Vec<(String, String)>,
    pub constants: Vec<Constant>,
    /// The macros, enumerators and `constant` scalars that are one number on every device.
    pub named_values: Vec<NamedValue>,
    /// The body of each macro that a `--const` keeps from being such a number.
    pub formulas: HashMap<String, String>,
    pub device_macros: Vec<String>,
    pub options: Vec<String>,
    /// The versions of OpenCL C that the source compiles as, such as `3.0`, newest first. Empty if
    /// it is OpenCL C 1.2, or an option states the version.
    pub standards: Vec<&'static str>,
    /// The types that the kernels use, each after those that it is made of.
    pub types: Vec<Definition>,
    pub kernels: Vec<Kernel>,
    /// `None` if the request asks for no checks.
    pub code: Option<Result<Code, Obstacle>>,
}

pub(crate) struct File {
    /// As the user would spell it.
    pub path: PathBuf,
    /// Relative to the generated file.
    pub carried_as: String,
}

/// A `--const`: a macro whose value is chosen at load.
pub(crate) struct Constant {
    /// The place is that of the first use.
    pub label: Label,
    /// The default, as the user wrote it.
    pub literal: String,
    /// The literal's type.
    pub number: Number,
    pub value: Value,
}

pub(crate) struct NamedValue {
    pub label: Label,
    pub number: Number,
    pub value: Value,
}

#[derive(Clone, Copy)]
pub(crate) enum Value {
    Integer(i128),
    Float(f64),
}

/// What all declarations have.
#[derive(Clone)]
pub(crate) struct Label {
    /// Empty where C has none.
    pub name: String,
    /// The doc comment, with its slashes and stars.
    pub comment: String,
    pub place: Place,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Data {
    Number(Number),
    /// A pointer that is stored in memory.
    Address,
    Array(Box<Data>, u64),
    /// An index into [`Program::types`].
    Defined(usize),
}

pub(crate) struct Definition {
    /// A type without a name in C has that of its parent and its field.
    pub label: Label,
    pub kind: Kind,
}

pub(crate) enum Kind {
    Record(Record),
    Enum(Number, Vec<(Label, i128)>),
    Alias(Data),
}

pub(crate) struct Record {
    pub is_union: bool,
    pub size: u64,
    pub align: u64,
    pub fields: Vec<Field>,
}

pub(crate) struct Field {
    pub label: Label,
    pub offset: u64,
    pub size: u64,
    pub data: Data,
}

pub(crate) struct Kernel {
    pub label: Label,
    pub params: Vec<Param>,
    /// What follows `// rust:` in each such line before it.
    pub words: Vec<(String, Place)>,
    /// Its `reqd_work_group_size`, with the constants' defaults.
    pub required_group: Option<[u64; 3]>,
}

pub(crate) struct Param {
    pub label: Label,
    pub takes: Takes,
    /// Whether the kernel may write the memory.
    pub is_written: bool,
    /// The type, or that of the elements, as the source spells it.
    pub type_name: String,
}

pub(crate) enum Takes {
    Value(Data),
    /// A `global` or `constant` pointer.
    Array(Data),
    Local(Data),
    Pipe(Data),
    Image,
    Sampler,
}
