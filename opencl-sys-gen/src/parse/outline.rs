//! What a header says in comments and macro bodies: extensions, headings and deprecation.
//!
//! libclang does the lexing. Nothing here depends on the target version.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::clang::{Clang, Token};
use super::tree::Header;
use crate::error::Result;
use crate::ir::{Version, is_identifier};

pub(super) struct Define {
    pub name: String,
    /// `None` for an object-like macro.
    pub params: Option<Vec<String>>,
    pub body: Vec<String>,
    pub heading: Option<String>,
    /// A comment on its line says so.
    pub deprecated: bool,
}

impl Define {
    /// Whether this is the `#define cl_khr_name 1` that tells C of an extension.
    pub fn is_marker(&self) -> bool {
        is_extension_name(&self.name) && self.params.is_none() && self.body == ["1"]
    }
}

#[derive(Default)]
pub(super) struct Outline {
    pub is_added: bool,
    pub tokens: Vec<Token>,
    /// Macro definitions, by the offset of their name.
    pub defines: BTreeMap<usize, Define>,
    /// The extensions that the header names, in order.
    pub extensions: Vec<String>,
    /// The offset at which each extension's items begin, with those that it is announced with.
    sections: BTreeMap<usize, Vec<String>>,
}

impl Outline {
    pub fn new(clang: &Clang, header: &Header, has_extensions: bool) -> Result<Self> {
        let mut outline = Self::lex(clang, &header.text)?;
        let tokens = std::mem::take(&mut outline.tokens);
        outline.follow_comments(&lines(&header.text, &tokens), has_extensions);
        outline.is_added = header.is_added;
        outline.tokens = tokens;
        Ok(outline)
    }

    /// Only the tokens and the macros.
    pub fn lex(clang: &Clang, text: &str) -> Result<Self> {
        // Skipping the text lexes it without expanding a macro, before the limits are checked.
        const SKIP: &str = "#if 0\n";
        let unit = clang.parse(
            Path::new("/opencl-sys-gen/lex.c"),
            &format!("{SKIP}{text}"),
            &["-w".into()],
        )?;
        let mut tokens = unit.tokens();
        tokens.retain(|token| token.offset >= SKIP.len());
        tokens
            .iter_mut()
            .for_each(|token| token.offset -= SKIP.len());

        let defines = lines(text, &tokens)
            .into_iter()
            .filter_map(define)
            .collect();
        Ok(Self {
            tokens,
            defines,
            ..Self::default()
        })
    }

    /// Each `#include` and `__has_include` that writes its name out: its offset, the name, and
    /// whether that is quoted.
    pub fn includes(&self, text: &str) -> Vec<(usize, String, bool)> {
        let include = |tokens: &[&Token]| {
            let pair = [tokens[0].text.as_str(), &tokens[1].text];
            let is_include = matches!(pair, ["#", "include" | "include_next"]);
            let start =
                (is_include || pair == ["__has_include", "("]).then_some(tokens[2].offset)?;
            let (open, rest) = text[start..]
                .split_at_checked(1)
                .filter(|(open, _)| "<\"".contains(open))?;
            let (name, _) = rest
                .lines()
                .next()?
                .split_once(if open == "<" { '>' } else { '"' })?;
            Some((start, name.into(), open != "<"))
        };
        let code = Vec::from_iter(self.tokens.iter().filter(|token| !is_comment(token)));
        code.windows(3).filter_map(include).collect()
    }

    fn follow_comments(&mut self, lines: &[&[Token]], has_extensions: bool) {
        let markers = self.defines.iter().filter(|(_, define)| define.is_marker());
        let markers: HashMap<usize, String> =
            markers.map(|(at, d)| (*at, d.name.clone())).collect();
        let known: HashSet<&str> = markers.values().map(String::as_str).collect();
        let (mut heading, mut current) = (None, Vec::new());
        // The extensions whose `#define` lines stand right above.
        let mut above = Vec::new();
        for line in lines {
            let name_at = line.get(2).map_or(usize::MAX, |token| token.offset);
            let named = match (line, markers.get(&name_at)) {
                _ if !has_extensions => Vec::new(),
                ([comment], _) if is_comment(comment) => banner(&comment.text, &known),
                (_, Some(marker)) => vec![marker.clone()],
                _ => Vec::new(),
            };
            if let Some(first) = named.first() {
                // One banner can name several extensions, whose items all go to the first.
                if !current.contains(first) {
                    above.retain(|_| markers.contains_key(&name_at));
                    let section = [&named[..], &above].concat();
                    self.sections.insert(line[0].offset, section);
                    self.extensions.extend(named.iter().cloned());
                    (heading, current) = (None, named);
                }
            } else if let Some(define) = self.defines.get_mut(&name_at) {
                define.heading.clone_from(&heading);
            } else if let [comment] = line
                && is_comment(comment)
            {
                heading = as_heading(&comment.text).or(heading);
            } else if line.iter().any(|token| token.text == ";") {
                heading = None;
            }
            match markers.get(&name_at) {
                Some(marker) => above.push(marker.clone()),
                None if is_comment(&line[0]) || line.len() <= 3 && line[0].text == "#" => {}
                None => above.clear(),
            }
        }
    }

    /// The extension of the item at `offset`, then the others that may have it. Older headers have
    /// items above their first banner.
    pub fn extensions_at(&self, offset: usize) -> &[String] {
        let before = self.sections.range(..=offset).next_back();
        (before.or(self.sections.first_key_value())).map_or(&[], |(_, names)| names)
    }

    /// The last version in which the declaration whose name is at `offset` was not deprecated.
    pub fn deprecated_after(&self, offset: usize) -> Option<Version> {
        let rest = &self.tokens[self.tokens.partition_point(|token| token.offset < offset)..];
        let mut declaration = rest.iter().take_while(|token| token.text != ";");
        declaration.find_map(|token| {
            let (_, version) = token
                .text
                .strip_suffix("_DEPRECATED")?
                .split_once("_VERSION_")?;
            Version::from_macro_part(version)
        })
    }
}

/// Splits tokens into the preprocessor's lines, which a backslash continues.
pub(super) fn lines<'a>(text: &str, tokens: &'a [Token]) -> Vec<&'a [Token]> {
    let same_line = |a: &Token, b: &Token| {
        let between = text.get(a.offset + a.text.len()..b.offset).unwrap_or("");
        between.matches('\n').count() == between.matches('\\').count()
    };
    tokens.chunk_by(same_line).collect()
}

pub(super) fn is_comment(token: &Token) -> bool {
    token.text.starts_with("/*") || token.text.starts_with("//")
}

fn define(line: &[Token]) -> Option<(usize, Define)> {
    let [hash, keyword, name, rest @ ..] = line else {
        return None;
    };
    if hash.text != "#" || keyword.text != "define" {
        return None;
    }
    let (comments, code): (Vec<_>, Vec<_>) = rest.iter().partition(|token| is_comment(token));
    // A token that starts in the first column after a backslash includes that backslash.
    let spelling = |token: &&Token| token.text.trim_start_matches(['\\', '\n']).to_owned();
    let mut body: Vec<String> = code.iter().map(spelling).collect();
    let has_params = code
        .first()
        .is_some_and(|t| t.text == "(" && t.offset == name.offset + name.text.len());
    let params = has_params.then(|| {
        let end = body
            .iter()
            .position(|token| token == ")")
            .map_or(body.len(), |at| at + 1);
        body.drain(..end)
            .filter(|token| is_identifier(token))
            .collect()
    });
    let deprecated = comments
        .iter()
        .any(|c| c.text.to_lowercase().contains("deprecated"));
    Some((
        name.offset,
        Define {
            name: name.text.clone(),
            params,
            body,
            heading: None,
            deprecated,
        },
    ))
}

fn is_extension_name(word: &str) -> bool {
    is_identifier(word) && word.starts_with("cl_") && word.matches('_').count() >= 2
}

/// The lines of a comment that have words, without the decoration.
fn comment_lines(comment: &str) -> impl Iterator<Item = &str> {
    let lines = comment
        .lines()
        .map(|line| line.trim_matches(['/', '*', ' ', '\t']));
    lines.filter(|line| !line.is_empty())
}

/// The words of a comment's line. OpenCL's names are ASCII, so a byte beside one that could not be
/// decoded, such as Latin-1's no-break space, ends it.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let parts = line.split_whitespace().flat_map(|word| {
        let has_name = word.contains("cl_");
        word.split(move |letter| has_name && letter == char::REPLACEMENT_CHARACTER)
    });
    parts.filter(|part| !part.is_empty())
}

/// The extensions that a comment announces. A type's name looks the same, so more must speak
/// for it: a row of stars, the word "extension", or a `#define` of that name.
fn banner(comment: &str, markers: &HashSet<&str>) -> Vec<String> {
    let announced = |line: &str| {
        let labelled = line.strip_prefix("Extension:");
        let mut words = words(labelled.unwrap_or(line));
        let name = words.next().filter(|word| is_extension_name(word))?;
        let is_banner = match words.next() {
            Some(word) if word.eq_ignore_ascii_case("extension") => true,
            Some(word) if !word.starts_with('(') => false,
            _ => labelled.is_some() || comment.contains("*****") || markers.contains(name),
        };
        is_banner.then(|| name.to_owned())
    };
    comment_lines(comment).map_while(announced).collect()
}

/// A comment's text, unless it is a remark in the middle of a group.
fn as_heading(comment: &str) -> Option<String> {
    let lines: Vec<&str> = comment_lines(comment).collect();
    let first = lines.first()?;
    let is_remark = lines.len() > 1 || first.to_lowercase().contains("reserved");
    let words: Vec<&str> = words(first).filter(|word| word.is_ascii()).collect();
    (first.starts_with("cl_") || !is_remark).then(|| words.join(" "))
}
