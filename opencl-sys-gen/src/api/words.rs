//! The pieces of Rust inside annotations: the words of `#[cl_api]`, guards and types.

use std::collections::BTreeSet;

use proc_macro2::{LexError, TokenStream, TokenTree};

pub(super) use crate::emit::identifiers;
use crate::error::{Error, Result, nearest};

/// Marks a parameter as covered, and the same in both forms.
pub(super) const PASS: &str = "pass";

const WORDS: &[&str] = &[
    PASS, "from", "fixed", "array", "host", "text", "texts", "blobs", "out", "list", "info",
    "errcode", "callback", "native",
];
/// The arguments of a word that name another parameter.
const LINKS: &[&str] = &[
    "len",
    "sizes",
    "capacity",
    "found",
    "key",
    "size",
    "size_ret",
    "data",
    "block",
    "objects",
    "locations",
];
/// The other arguments of words.
const FLAGS: &[&str] = &[
    "optional",
    "out",
    "raw",
    "owned",
    "untyped",
    "bytes",
    "args",
    "with",
    "by_pointer",
    "even_on_error",
];
/// The names that the macro, the generated crate and Rust itself provide.
const BUILT_IN: &[&str] = &[
    "error",
    "returned",
    "info",
    "self",
    "let",
    "std",
    "crate",
    "bytemuck",
    "opencl_rt_core",
    "if",
    "return",
    "Ok",
    "as",
    "const",
    "mut",
    "true",
    "false",
    "_",
    "size_of",
    "Option",
    "Some",
    "None",
    "Vec",
    "String",
    "Fn",
    "FnOnce",
    "c_char",
    "c_void",
    "c_long",
    "c_ulong",
    "bool",
    "str",
    "u8",
    "u16",
    "u32",
    "u64",
    "i8",
    "i16",
    "i32",
    "i64",
    "usize",
    "isize",
    "f32",
    "f64",
];
/// Far above any real annotation. Parsers recurse, and their stack is not endless.
const MAX_NESTING: usize = 32;

/// Splits text into tokens.
pub(super) fn tokens(file: &str, text: &str) -> Result<TokenStream> {
    let mut depth = 0usize;
    for letter in text.chars() {
        match letter {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(Error::at(
                file,
                format!("nests deeper than {MAX_NESTING} brackets"),
            ));
        }
    }
    text.parse().map_err(|error: LexError| {
        let line = text
            .lines()
            .nth(error.span().start().line.saturating_sub(1));
        let line = line.unwrap_or_default().trim();
        Error::at(
            file,
            format!("`{line}` is not Rust: its brackets or quotes do not pair"),
        )
    })
}

/// The identifiers that may name an item: all but fields and methods.
pub(super) fn used_names(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let mut dots = 0;
    for token in tokens {
        match &token {
            TokenTree::Group(group) => used_names(group.stream(), found),
            // Two dots are a range.
            TokenTree::Ident(ident) if dots != 1 => drop(found.insert(ident.to_string())),
            _ => {}
        }
        dots = if punct(&token) == Some('.') {
            dots + 1
        } else {
            0
        };
    }
}

/// The identifiers that something must define: not fields, path tails, keys or built-in names.
pub(super) fn free_names(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let before = index.checked_sub(1).and_then(|index| punct(&tokens[index]));
        let after = tokens.get(index + 1).and_then(punct);
        match token {
            TokenTree::Group(group) => free_names(group.stream(), found),
            TokenTree::Ident(ident) if !matches!(before, Some('.' | ':')) && after != Some('=') => {
                let name = ident.to_string();
                if !BUILT_IN.contains(&name.as_str()) && !FLAGS.contains(&name.as_str()) {
                    found.insert(name);
                }
            }
            _ => {}
        }
    }
}

fn punct(token: &TokenTree) -> Option<char> {
    if let TokenTree::Punct(punct) = token {
        Some(punct.as_char())
    } else {
        None
    }
}

/// The names that `let` statements bind.
pub(super) fn bound_names(tokens: TokenStream, found: &mut BTreeSet<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for pair in tokens.windows(2) {
        if matches!(&pair[0], TokenTree::Ident(word) if word == "let") {
            identifiers(pair[1].clone().into(), found);
        }
    }
}

/// The attribute of one parameter.
#[derive(Clone)]
pub(super) struct Word {
    pub name: String,
    /// The file that has it.
    pub file: String,
    /// As the file has it, for messages.
    pub text: String,
    pub tokens: TokenStream,
    pub arguments: TokenStream,
    /// The other parameters that it fills in.
    pub links: Vec<String>,
}

impl Word {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let tokens = tokens(file, text)?;
        let (name, arguments) = match tokens.clone().into_iter().collect::<Vec<_>>().as_slice() {
            [TokenTree::Ident(name)] => (name.to_string(), TokenStream::new()),
            [TokenTree::Ident(name), TokenTree::Group(group)] => (name.to_string(), group.stream()),
            _ => {
                return Err(Error::at(
                    file,
                    format!("`{text}` is not a word with its arguments"),
                ));
            }
        };
        known(file, &name, WORDS)?;
        let mut links = Vec::new();
        for window in arguments.clone().into_iter().collect::<Vec<_>>().windows(3) {
            if let [TokenTree::Ident(key), equals, TokenTree::Ident(param)] = window
                && punct(equals) == Some('=')
            {
                known(file, &key.to_string(), LINKS)?;
                links.push(param.to_string());
            }
        }
        Ok(Self {
            name,
            file: file.to_owned(),
            text: text.to_owned(),
            tokens,
            arguments,
            links,
        })
    }

    /// The parameter in the argument `key = parameter`.
    pub fn link(&self, key: &str) -> Option<String> {
        let tokens = Vec::from_iter(self.arguments.clone());
        tokens.windows(3).find_map(|window| match window {
            [TokenTree::Ident(own), equals, param] if own == key && punct(equals) == Some('=') => {
                Some(param.to_string())
            }
            _ => None,
        })
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        let tokens = Vec::from_iter(self.arguments.clone());
        let mut arguments = tokens.split(|token| punct(token) == Some(','));
        arguments.any(|own| matches!(own, [TokenTree::Ident(word)] if word == flag))
    }
}

fn known(file: &str, name: &str, names: &[&str]) -> Result<()> {
    if names.contains(&name) {
        return Ok(());
    }
    let hint = nearest(name, names.iter().copied());
    Err(Error::at(
        file,
        format!("`#[cl_api]` has no word `{name}`{hint}"),
    ))
}

#[cfg(test)]
mod tests {
    use opencl_rt_tests::{read_tree, root};

    use super::*;

    /// Each quoted text in the macro's parser that stands between `before` and `after`.
    fn in_parser(before: &[&str], after: &str) -> BTreeSet<String> {
        let files = read_tree(&root().join("opencl-macros/stages/src/parse/api"));
        let source = String::from_utf8(files.into_values().flatten().collect()).unwrap();
        let starts = before
            .iter()
            .flat_map(|before| source.split(before).skip(1));
        let quoted = starts.filter_map(|rest| rest.split_once('"'));
        let found = quoted.filter(|(_, rest)| rest.starts_with(after));
        found.map(|(word, _)| word.to_owned()).collect()
    }

    #[test]
    fn the_generator_and_the_macro_know_the_same_words() {
        let ours = |words: &[&str]| BTreeSet::from_iter(words.iter().map(|word| word.to_string()));
        // These are `match` arms. The generator resolves `pass` itself.
        let mut words = in_parser(&[" \""], " =>");
        words.insert(PASS.to_owned());
        let on_functions = [
            "name", "returns", "check", "before", "after", "on_error", "statuses",
        ];
        let on_blocks = ["sys", "raw", "table", "extension", "versions"];
        assert_eq!(words, ours(&[WORDS, &on_functions, &on_blocks].concat()));
        assert_eq!(in_parser(&[".param(\"", ".required(\""], ")"), ours(LINKS));
        assert_eq!(in_parser(&[".flag(\"", ".group(\""], ")"), ours(FLAGS));
    }
}
