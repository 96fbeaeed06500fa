//! What the names in a kernel's words stand for in Rust, and the value of a formula of constants.

use std::collections::{HashMap, HashSet};

use syn::{BinOp, Expr};

use super::types::{RustConstant, RustType, Shape};
use crate::error::nearest;
use crate::input::MAX_DEPTH;
use crate::ir::kernels::{Data, Kernel, Number, Program, Takes, Value};

/// The longest that a macro's formula may get. The macro's limit on terms is far below it.
const MAX_BYTES: usize = 1 << 16;

/// What the words of every kernel can name.
pub(super) struct Globals<'a> {
    pub program: &'a Program,
    pub types: &'a [RustType<'a>],
    /// The Rust names of the constants of both kinds.
    pub rust_names: HashSet<&'a str>,
    /// By its C name, how a word names each constant, and its value or default.
    constants: HashMap<&'a str, (String, Value)>,
}

impl<'a> Globals<'a> {
    pub fn new(
        program: &'a Program,
        types: &'a [RustType<'a>],
        values: &'a [RustConstant],
        chosen: &'a [RustConstant],
    ) -> Self {
        let (mut constants, mut rust_names) = (HashMap::new(), HashSet::new());
        for (list, path) in [(values, "self::"), (chosen, "")] {
            for constant @ RustConstant { name, .. } in list {
                let path = if name.contains(char::is_lowercase) {
                    path
                } else {
                    ""
                };
                let meaning = (format!("{path}{name}"), constant.value);
                constants.insert(constant.label.name.as_str(), meaning);
                rust_names.insert(name.as_str());
            }
        }
        Self {
            program,
            types,
            rust_names,
            constants,
        }
    }

    /// The value of a formula in Rust's names, if it has only numbers and constants.
    pub fn value(&self, formula: &Expr) -> Option<u64> {
        let text = |expr: &Expr| quote::quote!(#expr).to_string().replace(' ', "");
        let pair = |a, b| Some((self.value(a)?, self.value(b)?));
        match formula {
            Expr::Lit(syn::ExprLit {
                lit: syn::Lit::Int(number),
                ..
            }) => number.base10_parse().ok(),
            Expr::Paren(inner) => self.value(&inner.expr),
            Expr::Path(_) => match self
                .constants
                .values()
                .find(|(path, _)| *path == text(formula))?
            {
                (_, Value::Integer(value)) => u64::try_from(*value).ok(),
                _ => None,
            },
            Expr::Call(call) => {
                let (a, b) = pair(call.args.first()?, call.args.get(1)?)?;
                match text(&call.func).as_str() {
                    "min" => Some(a.min(b)),
                    "max" => Some(a.max(b)),
                    _ => (b > 0).then(|| a.div_ceil(b)),
                }
            }
            Expr::Binary(binary) => {
                let (a, b) = pair(&binary.left, &binary.right)?;
                match binary.op {
                    BinOp::Add(_) => a.checked_add(b),
                    BinOp::Sub(_) => a.checked_sub(b),
                    BinOp::Mul(_) => a.checked_mul(b),
                    BinOp::Div(_) => a.checked_div(b),
                    BinOp::Rem(_) => a.checked_rem(b),
                    BinOp::Shl(_) => a.checked_shl(b.try_into().ok()?),
                    _ => a.checked_shr(b.try_into().ok()?),
                }
            }
            _ => None,
        }
    }
}

/// What one kernel's words can name. Each error is a message without its place.
pub(super) struct Scope<'a> {
    pub globals: &'a Globals<'a>,
    pub kernel: &'a Kernel,
    /// The parameters' Rust names.
    pub params: &'a [String],
}

impl Scope<'_> {
    pub fn param(&self, name: &str) -> Result<usize, String> {
        let names = self
            .kernel
            .params
            .iter()
            .map(|param| param.label.name.as_str());
        names
            .clone()
            .position(|param| param == name)
            .ok_or_else(|| {
                let mut known = Vec::from_iter(self.globals.constants.keys().copied());
                known.sort_unstable();
                let constant = match name.contains(char::is_lowercase) {
                    true => "",
                    false => ", nor a number that is known when generating",
                };
                let (kernel, nearest) =
                    (&self.kernel.label.name, nearest(name, names.chain(known)));
                format!("`{name}` is no parameter of `{kernel}`{constant}{nearest}")
            })
    }

    /// Replaces each name that is not called. `depth` counts the macros that `text` is part of.
    pub fn rename(&self, mut text: &str, depth: usize) -> Result<String, String> {
        let is_part = |letter: char| is_word(letter) || letter == '.';
        let mut renamed = String::new();
        while let Some(start) = text.find(is_part) {
            let (before, rest) = text.split_at(start);
            let (name, after) = rest.split_at(rest.find(|c| !is_part(c)).unwrap_or(rest.len()));
            renamed += before;
            if name.starts_with(|c: char| c.is_ascii_digit()) {
                // Rust would read C's octal number as a decimal one.
                let digits = name.trim_end_matches(['u', 'U', 'l', 'L']);
                let is_octal = depth > 0
                    && digits.starts_with('0')
                    && digits.parse::<u64>().is_ok_and(|number| number > 7);
                renamed.extend([if is_octal { "0o" } else { "" }, digits]);
            } else if after.trim_start().starts_with('(') {
                renamed += name;
            } else {
                renamed += &self.resolve(name, depth)?;
            }
            if depth > MAX_DEPTH || depth > 0 && renamed.len() > MAX_BYTES {
                return Err(format!(
                    "the macros around `{name}` make too large a formula"
                ));
            }
            text = after;
        }
        Ok(renamed + text)
    }

    /// `path` is a name, with any fields and lanes after it.
    fn resolve(&self, path: &str, depth: usize) -> Result<String, String> {
        let no_integer = || format!("`{path}` is no integer, so a word cannot count with it");
        let mut parts = path.split('.');
        let param = self.param(parts.next().unwrap_or_default());
        let index = match (
            param,
            self.globals.constants.get(path),
            self.globals.program.formulas.get(path),
        ) {
            (Ok(index), ..) => index,
            (_, Some((name, Value::Integer(_))), _) => return Ok(name.clone()),
            (_, Some(_), _) => return Err(no_integer()),
            (.., Some(_)) if depth > MAX_DEPTH => {
                return Err(format!("`{path}` is made from itself"));
            }
            (.., Some(body)) if !body.chars().all(is_allowed) => {
                return Err(format!("`{path}` is `{body}`, which is no formula"));
            }
            (.., Some(body)) => {
                let formula = self.rename(body, depth + 1).map_err(|cause| match depth {
                    0 => format!("in the macro `{path}`, {cause}"),
                    _ => cause,
                })?;
                return Ok(if is_call(body) {
                    formula
                } else {
                    format!("({formula})")
                });
            }
            (Err(unknown), ..) => return Err(unknown),
        };
        let mut rust = self.params[index].clone();
        let mut data = match &self.kernel.params[index].takes {
            Takes::Value(data) => data.clone(),
            // The macro judges what a word does with memory.
            _ if !path.contains('.') => return Ok(rust),
            _ => return Err(no_integer()),
        };
        for part in parts {
            let access;
            (access, data) = (self.part(&data, part)).ok_or_else(|| {
                format!("in `{path}`, `{part}` is no field or lane that a word can read")
            })?;
            rust += &access;
        }
        match data {
            Data::Number(number) if number.is_integer() => Ok(rust),
            _ => Err(no_integer()),
        }
    }

    /// How Rust reads a struct's field or a vector's lane, and its type.
    fn part(&self, data: &Data, name: &str) -> Option<(String, Data)> {
        match data {
            Data::Number(number) if number.lanes > 1 => {
                let numbered = name
                    .strip_prefix(['s', 'S'])
                    .filter(|digit| digit.len() == 1);
                let lane = match numbered {
                    Some(digit) => u64::from_str_radix(digit, 16).ok()?,
                    None => ["x", "y", "z", "w"].iter().position(|lane| *lane == name)? as u64,
                };
                let scalar = Data::Number(Number {
                    lanes: 1,
                    ..*number
                });
                (lane < number.lanes).then(|| (format!("[{lane}]"), scalar))
            }
            Data::Defined(index) => {
                let Shape::Record(record) = &self.globals.types[*index].shape else {
                    return None;
                };
                let mut fields = record
                    .fields
                    .iter()
                    .filter_map(|rust| Some((rust, rust.c?)));
                let (rust, c) = fields.find(|(_, c)| c.label.name == name)?;
                let is_plain = !record.c.is_union && !rust.ty.starts_with("opencl_rt::InPacked<");
                is_plain.then(|| (format!(".{}", rust.name), c.data.clone()))
            }
            _ => None,
        }
    }
}

pub(super) fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether a word may have this letter. None can end an attribute, or start a string.
fn is_allowed(letter: char) -> bool {
    is_word(letter) || " \t,.()+-*/%<>=!".contains(letter)
}

/// Whether the text is one pair of parentheses, with anything balanced inside.
pub(super) fn is_call(text: &str) -> bool {
    let inside = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'));
    inside.is_some_and(|text| items(text).is_ok())
}

/// Splits a line at the commas outside parentheses. Nothing passes that could end an
/// attribute, or start a comment or a string.
pub(super) fn items(line: &str) -> Result<Vec<&str>, String> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0usize);
    let unbalanced = || {
        "the parentheses do not match; a word goes on in the next line only after a comma"
            .to_owned()
    };
    for (at, letter) in line.char_indices() {
        match letter {
            '(' if depth == MAX_DEPTH => {
                return Err(format!("words may nest {MAX_DEPTH} parentheses"));
            }
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or_else(unbalanced)?,
            ',' if depth == 0 => {
                items.push(line[start..at].trim());
                start = at + 1;
            }
            '/' if line[at + 1..].starts_with(['/', '*']) => {
                return Err("a line of words cannot hold a comment".into());
            }
            _ if is_allowed(letter) => {}
            _ => return Err(format!("{letter:?} cannot stand in a word")),
        }
    }
    items.push(line[start..].trim());
    items.retain(|item| !item.is_empty());
    (depth == 0).then_some(items).ok_or_else(unbalanced)
}
