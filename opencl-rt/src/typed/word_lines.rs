//! Noticing that the `// rust:` lines of a generated program have been edited.
//!
//! Each line becomes a `#define`, and facts ask for those macros. So a line counts only where the
//! device's own preprocessor does not skip it. The generator finds a line's kernel by the same rule.

use std::collections::HashMap;

use super::declarations::{Declarations, Kernel};
use super::facts::Facts;
use crate::source::lex::{self, is_word};

/// The macros for a line that the generator read, and for any other line of a kernel. Each ends in an
/// index.
const KNOWN: &str = "OPENCL_RT_WORDS_";
const NEW: &str = "OPENCL_RT_NEW_WORDS_";

pub(super) struct WordLines<'a> {
    /// Each kernel's index. Empty if a person wrote the declarations.
    kernels: HashMap<&'a str, usize>,
    /// The position in the declarations' words, by kernel and line.
    known: HashMap<(&'a str, String), usize>,
    /// Whether any file has a line of words.
    has_words: bool,
}

impl<'a> WordLines<'a> {
    pub(super) fn new(declarations: &Declarations<'a>) -> Self {
        let kernels = declarations
            .kernels
            .iter()
            .filter(|_| declarations.words.is_some());
        let lines = declarations.words.into_iter().flatten();
        Self {
            kernels: kernels.map(|kernel| kernel.name).zip(0..).collect(),
            known: lines
                .map(|(kernel, line)| (*kernel, without_spaces(line)))
                .zip(0..)
                .collect(),
            has_words: false,
        }
    }

    /// `text`, with a `#define` in place of each line of a declared kernel.
    pub(super) fn rewrite(&mut self, text: &str) -> String {
        let lines = lex::lines(text);
        let code = String::from_iter(lines.iter().flat_map(|line| [&line.code, "\n"]));
        let (mut rewritten, mut end) = (String::new(), 0);
        for line in &lines {
            end += line.code.len() + 1;
            let words = words_of(line.written);
            self.has_words |= words.is_some();
            let Some((words, (kernel, index))) =
                words.and_then(|words| Some((words, self.kernel_after(&code[end..])?)))
            else {
                rewritten += line.written;
                continue;
            };
            rewritten +=
                &line.replaced_by(&match self.known.get(&(kernel, without_spaces(words))) {
                    Some(position) => format!("#define {KNOWN}{position}"),
                    None => format!("#define {NEW}{index}"),
                });
        }
        rewritten
    }

    /// The first kernel that is named before any body: by a macro call, or between `void` and a `(`.
    fn kernel_after(&self, code: &str) -> Option<(&'a str, usize)> {
        let (mut rest, mut is_after_void) = (code.split(['{', ';']).next()?, false);
        loop {
            let start = &rest[rest.find(is_word)?..];
            let name;
            (name, rest) = start.split_at(start.find(|c| !is_word(c)).unwrap_or(start.len()));
            let is_called = rest
                .trim_start_matches(|c: char| c.is_whitespace() || c == ')')
                .starts_with('(');
            match self.kernels.get_key_value(name) {
                Some((name, index)) if is_called || !is_after_void => return Some((name, *index)),
                _ => is_after_void |= name == "void",
            }
        }
    }

    /// Requires that the compiler meets just the lines that the generator did.
    pub(super) fn add_facts(&self, declarations: &Declarations<'_>, facts: &mut Facts) {
        let Some(words) = declarations.words else {
            return;
        };
        for &(kernel, line) in words {
            let message = format!(
                "the words of `{kernel}` were `{line}` when Rust was generated, and have changed"
            );
            let position = self.known[&(kernel, without_spaces(line))];
            facts.add_macro(&format!("{KNOWN}{position}"), true, message);
        }
        if self.has_words {
            for (index, Kernel { name, .. }) in declarations.kernels.iter().enumerate() {
                let message = format!("`{name}` has words that it lacked when Rust was generated");
                facts.add_macro(&format!("{NEW}{index}"), false, message);
            }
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
