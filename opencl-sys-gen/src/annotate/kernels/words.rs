//! Turns the `// rust:` lines of a kernel into the words of `#[cl_kernels]`.
//!
//! The words are only sorted, and the parameters get their Rust names. The macro's stages judge the
//! result.

use std::collections::HashMap;

use crate::error::{Result, nearest};
use crate::input::MAX_DEPTH;
use crate::ir::kernels::{Data, Kernel, Place, Takes};

#[derive(Default)]
pub(super) struct Words {
    pub is_safe: bool,
    /// Each word as it stands inside `#[..]`, with the line that it came from.
    pub of_function: Vec<(String, Place)>,
    /// The same, by the parameter's index.
    pub of_params: HashMap<usize, Vec<(String, Place)>>,
}

const KNOWN: &str =
    "`safe`, `range(..)`, `group(..)`, `check(..)`, `indirect` or `COUNT = len(..)`";

pub(super) fn read(kernel: &Kernel, rust_names: &[String]) -> Result<Words> {
    let names = kernel.params.iter().map(|param| param.label.name.as_str());
    let indices: HashMap<&str, usize> = names.clone().zip(0..).collect();
    let mut words = Words::default();
    for (line, place) in &kernel.words {
        let find = |name: &str| {
            let index = indices.get(name).copied().ok_or_else(|| {
                place.error(format!(
                    "`{name}` is no parameter of `{}`{}",
                    kernel.label.name,
                    nearest(name, names.clone())
                ))
            })?;
            match &kernel.params[index].takes {
                Takes::Value(data) if !matches!(data, Data::Number(number) if number.is_integer()) => {
                    Err(place.error(format!(
                        "`{name}` is no integer, so a word cannot count with it"
                    )))
                }
                _ => Ok(index),
            }
        };
        let rename = |text| rename(text, &|name| Ok(rust_names[find(name)?].as_str()));
        for item in items(line).map_err(|cause| place.error(cause))? {
            let (first, rest) = item.split_at(item.find(|c| !is_word(c)).unwrap_or(item.len()));
            match (first, rest.trim_start()) {
                ("safe", "") => words.is_safe = true,
                ("indirect", "") => words.of_function.push((item.into(), place.clone())),
                ("range" | "group" | "check", rest) if is_call(rest) => {
                    words.of_function.push((rename(item)?, place.clone()));
                }
                (count, rest) => {
                    let measure = rest.strip_prefix('=').map(str::trim);
                    let measure = measure.filter(|text| {
                        !text.starts_with("c_")
                            && is_call(text.trim_start_matches(is_word).trim_start())
                    });
                    let measure = measure.ok_or_else(|| {
                        place.error(format!("`{item}` is no word; expected {KNOWN}"))
                    })?;
                    let word = (rename(measure)?, place.clone());
                    words.of_params.entry(find(count)?).or_default().push(word);
                }
            }
        }
    }
    Ok(words)
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether the text is one pair of parentheses, with anything balanced inside.
fn is_call(text: &str) -> bool {
    let inside = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'));
    inside.is_some_and(|text| items(text).is_ok())
}

/// Splits a line at the commas outside parentheses. Nothing passes that could end an
/// attribute, or start a comment or a string.
fn items(line: &str) -> Result<Vec<&str>, String> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0usize);
    let unbalanced = || "the parentheses do not match; each word must fit on its line".to_owned();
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
            _ if is_word(letter) || " \t,+-*/%<>=!".contains(letter) => {}
            _ => return Err(format!("{letter:?} cannot stand in a word")),
        }
    }
    items.push(line[start..].trim());
    items.retain(|item| !item.is_empty());
    (depth == 0).then_some(items).ok_or_else(unbalanced)
}

/// Replaces each name that is neither a number nor called.
fn rename<'a>(mut text: &str, new_name: &dyn Fn(&str) -> Result<&'a str>) -> Result<String> {
    let mut renamed = String::new();
    while let Some(start) = text.find(is_word) {
        let (before, rest) = text.split_at(start);
        let (name, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        let stays =
            name.starts_with(|c: char| c.is_ascii_digit()) || after.trim_start().starts_with('(');
        renamed.extend([before, if stays { name } else { new_name(name)? }]);
        text = after;
    }
    Ok(renamed + text)
}
