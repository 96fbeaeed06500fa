//! Finds the `// rust:` lines, and the kernel that each belongs to.
//!
//! The runtime finds them by the same rule, to notice an edit: a line belongs to the first kernel
//! that is named before any `{` or `;`, by a macro call or between `void` and a `(`.

use std::collections::HashMap;

use super::files::Files;
use crate::error::{Error, Result};
use crate::ir::kernels::Place;
use crate::parse::clang::Unit;
use crate::parse::cursor::Cursor;
use crate::parse::outline::is_comment;

const MARKER: &str = "rust:";
/// The most lines of words before one kernel.
const MAX_LINES: usize = 256;

/// The lines of each of `kernels`.
pub(super) fn attach(
    unit: &Unit<'_>,
    files: &Files,
    kernels: &[Cursor<'_>],
) -> Result<Vec<Vec<(String, Place)>>> {
    let by_name: HashMap<String, usize> = kernels
        .iter()
        .map(|kernel| kernel.name())
        .zip(0..)
        .collect();
    let mut attached = vec![Vec::new(); kernels.len()];
    for (path, text, outline) in files.all() {
        let file = unit.file(path);
        let Some(skipped) = unit.skipped_ranges(path) else {
            continue;
        };
        let (mut waiting, mut line, mut counted) = (Vec::<(String, Place)>::new(), 1, 0);
        let mut is_after_void = false;
        for token in &outline.tokens {
            if !is_comment(token) {
                is_after_void = !waiting.is_empty() && (is_after_void || token.text == "void");
                let rest = text
                    .get(token.offset + token.text.len()..)
                    .unwrap_or_default();
                let is_called = || {
                    rest.trim_start_matches(|c: char| c.is_whitespace() || c == ')')
                        .starts_with('(')
                };
                let kernel = by_name
                    .get(&token.text)
                    .filter(|_| !waiting.is_empty() && (!is_after_void || is_called()));
                let is_defined_here = |index: &&usize| {
                    let at = kernels[**index].location();
                    at.file == file && (counted..=token.offset).contains(&at.offset)
                };
                match (kernel.filter(is_defined_here), waiting.first()) {
                    (Some(&index), _) => attached[index] = std::mem::take(&mut waiting),
                    (None, Some((_, place))) if token.text == "{" || token.text == ";" => {
                        return Err(stray(place));
                    }
                    _ => {}
                }
                continue;
            }
            let content = token.text.trim_start_matches(['/', '*', '!']).trim_start();
            let Some((marker, words)) = content.split_at_checked(MARKER.len()) else {
                continue;
            };
            // With a capital it is prose, unless it goes on as words do.
            let looks_like_words = ["range(", "check(", "len("]
                .iter()
                .any(|call| words.contains(call));
            if marker != MARKER && !(marker.eq_ignore_ascii_case(MARKER) && looks_like_words) {
                continue;
            }
            if skipped.iter().any(|range| range.contains(&token.offset)) {
                continue;
            }
            line += text[counted..token.offset].matches('\n').count();
            counted = token.offset;
            let place = Place {
                file: path.display().to_string(),
                line,
            };
            let before = text[..token.offset].rsplit('\n').next().unwrap_or_default();
            let is_plain = token
                .text
                .strip_prefix("//")
                .is_some_and(|rest| rest.trim_start() == content);
            if !is_plain || marker != MARKER || !before.trim().is_empty() {
                return Err(
                    place.error("words need a line of their own that starts with `// rust:`")
                );
            } else if waiting.len() == MAX_LINES {
                return Err(place.error(format!("a kernel may have {MAX_LINES} lines of words")));
            }
            waiting.push((words.trim().into(), place));
        }
        if let Some((_, place)) = waiting.first() {
            return Err(stray(place));
        }
    }
    Ok(attached)
}

fn stray(place: &Place) -> Error {
    place.error(
        "words must stand directly before a kernel's definition, in which its name is written out",
    )
}
