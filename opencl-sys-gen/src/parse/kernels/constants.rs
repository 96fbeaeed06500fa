//! The numbers that a program names. clang works out each one's type and value.

use std::collections::HashMap;
use std::fmt::Write;

use super::compilation::Compilation;
use super::files::Files;
use super::types::scalar;
use super::words::is_word;
use crate::error::{Error, Result};
use crate::ir::kernels::{Constant, Kernel, Label, Number, Place, Request, Value};
use crate::ir::{code, is_identifier};
use crate::parse::clang::Clang;
use crate::parse::cursor::{Cursor, Evaluated};

const PROBES: &str = "/opencl-sys-gen/probes.cl";
const PREFIX: &str = "opencl_sys_gen_probe_";

/// Refuses a `--const` that could not stand in the source at all.
pub(super) fn check_literals(request: &Request, files: &Files) -> Result<()> {
    for (name, literal) in &request.constants {
        let digits = literal.strip_prefix('-').unwrap_or(literal);
        // A sign inside a number belongs to its exponent, which hexadecimal numbers mark with `p`.
        let exponent = if digits.contains(['x', 'X']) {
            ['p', 'P']
        } else {
            ['e', 'E']
        };
        let is_part = |(at, letter): (usize, char)| match letter {
            '+' | '-' => digits[..at].ends_with(exponent),
            _ => letter.is_ascii_alphanumeric() || letter == '.',
        };
        let place = first_use(name, files).unwrap_or_else(|| files.place(0, 0));
        let is_defined = request.defines.iter().any(|(other, _)| other == name);
        let is_reserved = ["true", "false"].contains(&name.as_str())
            || ["__", "cl_", "CLK_", code::PREFIX]
                .iter()
                .any(|start| name.starts_with(start));
        if !is_identifier(name) || is_defined || is_reserved || request.device_macros.contains(name)
        {
            return Err(place.error(format!(
                "a `--const` needs a name of its own, which {name:?} is not"
            )));
        }
        let unsuffixed = digits.trim_end_matches(['u', 'U', 'l', 'L', 'f', 'F']);
        let is_number = unsuffixed.parse::<f64>().is_ok()
            || digits.starts_with("0x")
            || digits.starts_with("0X");
        let starts_well =
            digits.starts_with(|letter: char| letter.is_ascii_digit() || letter == '.');
        if !is_number || !starts_well || !digits.char_indices().all(is_part) {
            return Err(no_literal(&place, name, literal));
        }
    }
    Ok(())
}

fn no_literal(place: &Place, name: &str, literal: &str) -> Error {
    place.error(format!(
        "the `--const` `{name}` is {literal:?}, which is no literal such as `16`, `16u` or `0.5f`"
    ))
}

/// Where the source first has this name, other than to give it a default.
fn first_use(name: &str, files: &Files) -> Option<Place> {
    files.all().enumerate().find_map(|(index, (.., outline))| {
        let mut pairs = outline.tokens.windows(2);
        let is_default = |before: &str| ["ifndef", "ifdef", "define", "undef"].contains(&before);
        let pair = pairs.find(|pair| pair[1].text == name && !is_default(&pair[0].text))?;
        Some(files.place(index, pair[1].offset))
    })
}

/// The type and the value of each of `names` that is a number, as they are at the program's end.
pub(super) fn evaluate(
    clang: &Clang,
    compilation: &Compilation,
    names: &[&str],
) -> Result<HashMap<String, (Number, Value)>> {
    if names.is_empty() {
        return Ok(HashMap::new());
    }
    // clang would make up a value. Each probe has a line of its own after this one.
    let mut text = String::from("#pragma clang diagnostic error \"-Winteger-overflow\"\n");
    for name in names {
        _ = writeln!(
            text,
            "__constant __typeof__({name}) {PREFIX}{name} = ({name});"
        );
    }
    let mut probes = compilation.clone();
    probes.parts.push((PROBES.into(), text));
    probes.options.push("-ferror-limit=0".into());
    let unit = probes.compile(clang)?;

    let mut values = HashMap::new();
    for variable in Cursor::root(&unit).children() {
        let value = |name: &str| {
            let value = match variable.evaluate()? {
                Evaluated::Int { value, .. } => Value::Integer(value),
                Evaluated::Float { value, .. } => Value::Float(value),
                Evaluated::Text(_) => return None,
            };
            // Rust has no literal for a `half`.
            let number = scalar(variable.ty()).filter(|number| number.scalar != "half")?;
            Some((name.to_owned(), (number, value)))
        };
        values.extend(variable.name().strip_prefix(PREFIX).and_then(value));
    }
    for error in unit
        .diagnostics()
        .iter()
        .filter(|error| error.file == PROBES)
    {
        let name = (error.line as usize)
            .checked_sub(2)
            .and_then(|index| names.get(index));
        name.map(|name| values.remove(*name));
    }
    Ok(values)
}

/// Each `--const`, with its literal's entry in `values`.
pub(super) fn chosen_at_load(
    request: &Request,
    files: &Files,
    kernels: &[Kernel],
    values: &HashMap<String, (Number, Value)>,
) -> Result<Vec<Constant>> {
    let constant = |(name, literal): &(String, String)| {
        let has_name = |text: &str| {
            text.split(|letter| !is_word(letter))
                .any(|word| word == name)
        };
        let mut words = kernels.iter().flat_map(|kernel| &kernel.words);
        let in_words = words
            .find(|(line, _)| has_name(line))
            .map(|(_, place)| place.clone());
        let in_define = request.defines.iter().any(|(_, value)| has_name(value));
        let start = files.place(0, 0);
        let place = (first_use(name, files).or(in_words))
            .or(in_define.then(|| start.clone()))
            .ok_or_else(|| start.error(format!("the source never uses the `--const` `{name}`")))?;
        let &(number, value) =
            (values.get(name)).ok_or_else(|| no_literal(&place, name, literal))?;
        let label = Label {
            name: name.clone(),
            comment: String::new(),
            place,
        };
        Ok(Constant {
            label,
            literal: literal.clone(),
            number,
            value,
        })
    };
    request.constants.iter().map(constant).collect()
}
