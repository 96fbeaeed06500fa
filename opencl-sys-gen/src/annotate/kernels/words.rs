//! Turns the `// rust:` lines of a kernel into the words of `#[cl_kernels]`.
//!
//! The words are only sorted, and their names become Rust's. The macro's stages judge the result.

use std::collections::HashMap;

use syn::ExprCall;

use super::formulas::{Scope, is_call, is_word, items};
use crate::error::Result;
use crate::ir::kernels::Place;

#[derive(Default)]
pub(super) struct Words {
    pub is_safe: bool,
    pub is_unchecked: bool,
    /// Each word as it stands inside `#[..]`, with the line that it came from.
    pub of_function: Vec<(String, Place)>,
    /// The same, by the parameter's index.
    pub of_params: HashMap<usize, Vec<(String, Place)>>,
}

const KNOWN: &str = "`safe`, `unchecked`, `range(..)`, `group(..)`, `check(..)`, `indirect`, `COUNT = len(..)` or \
                     `len(LOCAL) = ..`";

pub(super) fn read(scope: &Scope<'_>) -> Result<Words> {
    let mut words = Words::default();
    for (line, place) in &scope.kernel.words {
        let add = |item| words.add(scope, item, place);
        let added = items(line).and_then(|items| items.into_iter().try_for_each(add));
        added.map_err(|cause| place.error(cause))?;
    }
    Ok(words)
}

impl Words {
    fn add(&mut self, scope: &Scope<'_>, item: &str, place: &Place) -> Result<(), String> {
        let no_word = || format!("`{item}` is no word; expected {KNOWN}");
        let (first, rest) = item.split_at(item.find(|c| !is_word(c)).unwrap_or(item.len()));
        let (param, word) = match (first, rest.trim_start()) {
            ("safe", "") => {
                self.is_safe = true;
                return Ok(());
            }
            ("unchecked", "") => {
                self.is_unchecked = true;
                return Ok(());
            }
            ("indirect", "") => (None, item.into()),
            ("range" | "group" | "check", rest) if is_call(rest) => (None, scope.rename(item, 0)?),
            ("len", rest) if rest.starts_with('(') => {
                let (local, formula) = rest[1..].split_once(')').ok_or_else(no_word)?;
                let formula = formula.trim().strip_prefix('=').ok_or_else(no_word)?;
                (
                    Some(local.trim()),
                    format!("elements({})", scope.rename(formula.trim(), 0)?),
                )
            }
            (count, rest) => {
                let measure = rest.strip_prefix('=').map(str::trim).filter(|text| {
                    !text.starts_with("c_")
                        && !text.starts_with("elements")
                        && is_call(text.trim_start_matches(is_word).trim_start())
                });
                let measure = scope.rename(measure.ok_or_else(no_word)?, 0)?;
                // Only an integer can count.
                scope.rename(count, 0)?;
                (Some(count), measure)
            }
        };
        let list = match param {
            Some(name) => self.of_params.entry(scope.param(name)?).or_default(),
            None => &mut self.of_function,
        };
        list.push((word, place.clone()));
        Ok(())
    }

    /// Refuses a `range` or a `group` that no launch could meet, given the kernel's
    /// `reqd_work_group_size`. The macro has accepted the words.
    pub fn check_required_group(&self, scope: &Scope<'_>) -> Result<()> {
        let Some(required) = scope.kernel.required_group else {
            return Ok(());
        };
        for (word, place) in &self.of_function {
            let is_group = word.starts_with("group");
            let sizes = syn::parse_str::<ExprCall>(word).ok();
            let Some(sizes) = sizes.filter(|_| is_group || word.starts_with("range")) else {
                continue;
            };
            for (axis, side) in required.into_iter().enumerate() {
                let stated = sizes
                    .args
                    .get(axis)
                    .map_or(Some(1), |size| scope.globals.value(size));
                let is_wrong = |size: &u64| {
                    if is_group {
                        *size != side
                    } else {
                        !size.is_multiple_of(side)
                    }
                };
                if let Some(size) = stated.filter(is_wrong) {
                    return Err(place.error(format!(
                        "`{word}` has {size} in dimension {axis}, which does not fit the kernel's \
                         `reqd_work_group_size` of {required:?}"
                    )));
                }
            }
        }
        Ok(())
    }
}
