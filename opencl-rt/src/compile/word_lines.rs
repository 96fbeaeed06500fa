//! Noticing that the `// rust:` lines of a generated program have been edited.
//!
//! Each line becomes a `#define`, and facts ask for those macros. So a line counts only where the
//! device's own preprocessor does not skip it. The generator finds a line's kernel by the same rule.

use std::collections::HashMap;
use std::ops::Range;

use super::declarations::Declarations;
use super::embedded::decode;
use super::facts::Facts;
use super::scan::is_word;

/// The macros for a line that the generator read, and for any other line of a kernel. Each ends in an
/// index.
const KNOWN: &str = "OPENCL_RT_WORDS_";
const NEW: &str = "OPENCL_RT_NEW_WORDS_";

pub(super) struct WordLines<'a> {
    /// Each kernel's index. It is empty if a person wrote the declarations.
    kernels: HashMap<&'a str, usize>,
    /// The position in the declarations' words, by kernel and line.
    known: HashMap<(&'a str, String), usize>,
}

impl<'a> WordLines<'a> {
    pub(super) fn new(declarations: &Declarations<'a>) -> Self {
        let kernels = declarations
            .kernels
            .iter()
            .filter(|_| declarations.words.is_some());
        let lines = declarations.words.into_iter().flatten();
        Self {
            kernels: kernels.map(|own| own.name).zip(0..).collect(),
            known: lines
                .map(|(kernel, line)| (*kernel, without_spaces(line)))
                .zip(0..)
                .collect(),
        }
    }

    /// What replaces each line of a declared kernel. `code` is `text` with its comments blanked.
    pub(super) fn edits(&self, text: &str, code: &str) -> Vec<(Range<usize>, String)> {
        let (mut edits, mut end) = (Vec::new(), 0);
        for line in text.split_inclusive('\n') {
            let range = end..end + line.trim_end_matches('\n').len();
            end += line.len();
            if let Some(words) = words_of(line)
                && let Some((kernel, index)) = self.kernel_after(&code[end..])
            {
                edits.push(match self.known.get(&(kernel, without_spaces(words))) {
                    Some(line) => (range, format!("#define {KNOWN}{line}")),
                    None => (range, format!("#define {NEW}{index}")),
                });
            }
        }
        edits
    }

    /// The first kernel that is named before any body: by a macro call, or between `void` and a `(`.
    fn kernel_after(&self, code: &str) -> Option<(&'a str, usize)> {
        let is_name = |c: char| is_word(c) || c.is_alphabetic();
        let (mut rest, mut is_after_void) = (code.split(['{', ';']).next()?, false);
        loop {
            let start = &rest[rest.find(is_name)?..];
            let name;
            (name, rest) = start.split_at(start.find(|c| !is_name(c)).unwrap_or(start.len()));
            let is_called = rest
                .trim_start_matches(|c: char| c.is_whitespace() || c == ')')
                .starts_with('(');
            match self.kernels.get_key_value(name) {
                Some((name, index)) if is_called || !is_after_void => return Some((name, *index)),
                _ => is_after_void |= name == "void",
            }
        }
    }
}

/// Requires that the compiler meets just the lines that the generator did.
pub(super) fn add_facts(declarations: &Declarations<'_>, facts: &mut Facts) {
    let (Some(words), lines) = (declarations.words, WordLines::new(declarations)) else {
        return;
    };
    for &(kernel, line) in words {
        let message = format!(
            "the words of `{kernel}` were `{line}` when Rust was generated, and have changed"
        );
        facts.add_macro(
            &format!("{KNOWN}{}", lines.known[&(kernel, without_spaces(line))]),
            true,
            message,
        );
    }
    let has_words =
        |(_, bytes): &(&str, &[u8])| decode(bytes).lines().any(|own| words_of(own).is_some());
    if declarations.files.iter().any(has_words) {
        for (index, kernel) in declarations.kernels.iter().enumerate() {
            let message = format!(
                "`{}` has words that it lacked when Rust was generated",
                kernel.name
            );
            facts.add_macro(&format!("{NEW}{index}"), false, message);
        }
    }
}

fn words_of(line: &str) -> Option<&str> {
    line.trim_start()
        .strip_prefix("//")?
        .trim_start()
        .strip_prefix("rust:")
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
