//! Removes a program's macros with `clang -E`, so that every access is text that can be rewritten.
//!
//! The constants that are chosen at load stay as names. So do the built-in macros whose values a
//! device may choose.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::iter::repeat_n;
use std::path::PathBuf;
use std::process::Command;

use super::compilation::Compilation;
use super::types::SCALARS;
use super::words::{is_word, words_of};
use crate::ir::code::PREFIX;
use crate::ir::kernels::{Number, Place};
use crate::parse::clang::{Clang, Unit};
use crate::parse::cursor::Cursor;

/// Where clang finds a text that is made from the sources. No such file exists.
const PATH: &str = "/opencl-sys-gen/preprocessed.cl";
/// What stands before each constant's name while clang expands the macros. `#` and `##` would make
/// something else of the name than of the value, and this shows where they have.
const CHOSEN: &str = "opencl_sys_gen_chosen_";
/// The line after which clang's output is the user's code. A file's name cannot tell, as `#line` sets it.
const START: &str = "#pragma opencl_sys_gen start";
const KEPT_FAMILIES: &str = "CLK_ as_ M_ FP_ILOGB ATOMIC_FLAG_INIT HUGE_VAL NULL INFINITY NAN";
/// The pragmas that may change a result or a layout, or only ask for speed. Others, such as `ivdep`,
/// make promises that a skipped access could break.
const KEPT_PRAGMAS: [&str; 6] = ["OPENCL", "STDC", "pack", "unroll", "nounroll", "clang fp"];

/// The other pragmas of clang's that change a layout, a float or what a name stands for.
const REFUSED_PRAGMAS: [&str; 7] = [
    "align",
    "options",
    "ms_struct",
    "float_control",
    "clang attribute",
    "weak",
    "redefine_extname",
];

pub(super) struct Preprocessed {
    pub text: String,
    pub lines: Vec<(usize, Place)>,
    /// The names that are still macros.
    pub macros: HashSet<String>,
    /// Those of them that are chosen at load, as in [`Code`](crate::ir::code::Code).
    pub constants: Vec<(String, i128)>,
}

/// Those of clang's macros that stay names.
pub(super) fn kept_macros(built_in: &[String]) -> impl Iterator<Item = &str> {
    let is_kept = |name: &&str| {
        KEPT_FAMILIES
            .split(' ')
            .any(|family| name.starts_with(family))
    };
    built_in.iter().map(String::as_str).filter(is_kept)
}

/// `built_in` are the macros of clang's headers. An error says what went wrong.
pub(super) fn run(
    compilation: &Compilation,
    built_in: &[String],
    constants: Vec<(String, i128)>,
) -> Result<Preprocessed, String> {
    let kept = BTreeSet::from_iter(kept_macros(built_in).map(String::from));
    let keep = |name: &str, mark: &str| format!("#undef {name}\n#define {name} {mark}{name}\n");
    let mut named = compilation.clone();
    named.parts[0]
        .1
        .extend(kept.iter().map(|name| keep(name, "")));
    named.parts[2].1 = constants
        .iter()
        .map(|(name, _)| keep(name, CHOSEN))
        .chain([format!("{START}\n")])
        .collect();
    let output = output(&named).map_err(|cause| format!("`clang -E` failed: {cause}"))?;

    let mut source = Preprocessed {
        text: String::new(),
        lines: Vec::new(),
        macros: kept
            .into_iter()
            .chain(constants.iter().map(|(name, _)| name.clone()))
            .collect(),
        constants,
    };
    let paths = compilation.parts[3..]
        .iter()
        .chain(&compilation.includes)
        .map(|(path, _)| path);
    let real_paths = HashMap::<PathBuf, _>::from_iter(
        paths.filter_map(|path| Some((path.canonicalize().ok()?, path))),
    );
    let (mut place, mut is_built_in) = (
        Place {
            file: String::new(),
            line: 0,
        },
        true,
    );
    for line in output.lines() {
        if let Some((number, file)) = line_marker(line) {
            let known = PathBuf::from(&file)
                .canonicalize()
                .ok()
                .and_then(|real| real_paths.get(&real));
            place = Place {
                file: known.map_or(file, |path| path.display().to_string()),
                line: number,
            };
            continue;
        } else if is_built_in {
            is_built_in = line.trim() != START;
        } else if let Some(reason) = obstacle(line) {
            return Err(format!("{reason} ({place})"));
        } else if !line.trim().is_empty() && source.is_kept(line) {
            let line = source.renamed(line);
            if line.contains(CHOSEN) {
                return Err(format!("`#` or `##` is applied to a `--const` ({place})"));
            }
            source.lines.push((source.text.len(), place.clone()));
            source.text.extend([&line, "\n"]);
        }
        place.line += 1;
    }
    Ok(source)
}

/// Why no kernel can be checked in a program that has this line.
fn obstacle(line: &str) -> Option<&'static str> {
    let pragma = line
        .trim_start()
        .strip_prefix("#pragma ")
        .unwrap_or_default();
    let is_plain = |word: &str| matches!(word, "push" | "pop") || word.parse::<u8>().is_ok();
    let is_trigraph = |signs: &[u8]| signs.starts_with(b"??") && b"=/'()!<>-".contains(&signs[2]);
    Some(match pragma.strip_prefix("pack") {
        // clang leaves the macros in a pragma as they are, and a constant would change the layout.
        Some(rest) if !words_of(rest).all(is_plain) => "`#pragma pack` is given a name",
        // Its extensions bring bit-fields, pointers to functions and more.
        _ if pragma.contains("cl_clang_") => "a pragma turns on an extension of clang's own",
        _ if REFUSED_PRAGMAS
            .iter()
            .any(|start| pragma.starts_with(start)) =>
        {
            "the checks do not know a pragma that may change a result"
        }
        _ if words_of(line).any(|word| word.starts_with(PREFIX) || word == "clrt") => {
            "a name starts with `clrt`, as those of the checks do"
        }
        // The next compiler would join this line to the next, and read a trigraph as one sign.
        _ if line.trim_end().ends_with('\\') => "a pragma has a backslash at its end",
        _ if line.as_bytes().windows(3).any(is_trigraph) => {
            "the preprocessor has put a trigraph together"
        }
        _ => return None,
    })
}

/// Whether a cursor is in the text that [`Compilation::of_text`] was given.
pub(super) fn is_in_text(cursor: Cursor<'_>) -> bool {
    cursor.location().file_name == PATH
}

fn output(compilation: &Compilation) -> std::io::Result<String> {
    let (folder, mut command) = (tempfile::tempdir()?, Command::new(&compilation.program));
    // The program must read the texts that libclang has read, some of which are in no file.
    for (index, (path, text)) in compilation
        .parts
        .iter()
        .chain(&compilation.includes)
        .enumerate()
    {
        let copy = folder.path().join(index.to_string());
        std::fs::write(&copy, text)?;
        command.args([
            "-Xclang",
            "-remap-file",
            "-Xclang",
            &format!("{};{}", path.display(), copy.display()),
        ]);
    }
    let (main, _) = &compilation.parts[compilation.parts.len() - 1];
    let output = command
        .arg("-E")
        .args(compilation.arguments())
        .arg(PathBuf::from(".").join(main))
        .output()?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(std::io::Error::other(
            String::from_utf8_lossy(&output.stderr)
                .lines()
                .next()
                .unwrap_or_default(),
        )),
    }
}

/// The line and the file of `# 12 "file" 1 3`. clang writes a byte of the name that is not ASCII in octal.
fn line_marker(line: &str) -> Option<(usize, String)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (mut rest, _) = rest.rsplit_once('"')?;
    let mut name = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let octal = escaped
            .get(..3)
            .and_then(|digits| u8::from_str_radix(digits, 8).ok());
        name.extend(plain.bytes().chain(octal.or(escaped.bytes().next())));
        rest = escaped.get(if octal.is_some() { 3 } else { 1 }..)?;
    }
    name.extend(rest.bytes());
    Some((number.parse().ok()?, String::from_utf8_lossy(&name).into()))
}

/// `text` with spaces for its pragmas and for what its quotes hold, so that every sign left is syntax.
pub(super) fn outline(text: &str) -> String {
    let mut outline = String::new();
    for line in text.split_inclusive('\n') {
        let is_pragma = line.trim_start().starts_with('#');
        let (mut quote, mut is_escaped) = (None, false);
        for letter in line.chars() {
            let was_quoted = quote.is_some();
            match (quote, letter) {
                (None, '"' | '\'') => quote = Some(letter),
                (Some(open), _) if open == letter && !is_escaped => quote = None,
                _ => {}
            }
            is_escaped = letter == '\\' && !is_escaped;
            match is_pragma || was_quoted && quote.is_some() {
                true => outline.extend(repeat_n(' ', letter.len_utf8())),
                false => outline.push(letter),
            }
        }
    }
    outline
}

impl Preprocessed {
    /// The constant that a word of clang's output stands for.
    fn constant<'w>(&self, word: &'w str) -> Option<&'w str> {
        let word = word.strip_prefix(CHOSEN).unwrap_or(word);
        (self.constants.iter().any(|(name, _)| name == word)).then_some(word)
    }

    /// Gives the constants their names again. `restrict` is a promise that only a launch can keep, so it
    /// gets a name whose meaning the checked source decides.
    fn renamed(&self, line: &str) -> String {
        let is_pragma = line.trim_start().starts_with('#');
        let code = if is_pragma {
            line.into()
        } else {
            outline(line)
        };
        let (mut renamed, mut start, mut copied) = (String::new(), 0, 0);
        for piece in code.split_inclusive(|letter| !is_word(letter)) {
            let word = piece.trim_end_matches(|letter| !is_word(letter));
            let name = match word {
                "restrict" | "__restrict" | "__restrict__" => Some(format!("{PREFIX}restrict")),
                _ => self.constant(word).map(String::from),
            };
            if let Some(name) = name {
                renamed.extend([&line[copied..start], &name]);
                copied = start + word.len();
            }
            start += piece.len();
        }
        renamed + &line[copied..]
    }

    fn is_kept(&self, line: &str) -> bool {
        let Some(directive) = line.trim_start().strip_prefix('#') else {
            return true;
        };
        let pragma = directive.strip_prefix("pragma ").unwrap_or_default();
        // clang leaves the macros in a pragma as they are.
        let is_known = |word: &str| {
            word.starts_with(|letter: char| letter.is_ascii_digit())
                || self.constant(word).is_some()
        };
        match pragma.strip_prefix("unroll") {
            Some(count) => words_of(count).all(is_known),
            None => KEPT_PRAGMAS.iter().any(|start| pragma.starts_with(start)),
        }
    }

    /// What makes each `as_T` in the text a function, so that its argument has a place of its own.
    pub fn declarations(&self) -> String {
        let mut text =
            format!("#define {PREFIX}restrict\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
        let lanes = |(scalar, scalar_size, _)| {
            [1, 2, 3, 4, 8, 16].map(|lanes| Number {
                scalar,
                scalar_size,
                lanes,
            })
        };
        let numbers = Vec::from_iter(SCALARS.into_iter().flat_map(lanes));
        let used = BTreeSet::from_iter(
            words_of(&self.text)
                .filter(|word| word.starts_with("as_") && self.macros.contains(*word)),
        );
        for name in used {
            let size = numbers
                .iter()
                .find(|number| number.to_string() == name[3..])
                .map_or(8, |number| number.size());
            _ = writeln!(text, "#undef {name}");
            for from in numbers.iter().filter(|from| from.size() == size) {
                _ = writeln!(
                    text,
                    "{} __attribute__((overloadable)) {name}({from});",
                    &name[3..]
                );
            }
        }
        text + "#pragma OPENCL EXTENSION cl_khr_fp16 : disable\n"
    }
}

impl Compilation {
    /// The same, with `text` in place of the sources and `before` in place of the defines.
    pub fn of_text(&self, before: String, text: &str) -> Self {
        let mut other = self.clone();
        other.parts.truncate(3);
        other.parts[1].1 = before;
        other.parts.push((PATH.into(), text.into()));
        other.includes.clear();
        other
    }

    pub fn compile_without_error<'a>(&self, clang: &'a Clang) -> Result<Unit<'a>, String> {
        let unit = self.compile(clang).map_err(|error| error.to_string())?;
        let error = unit
            .diagnostics()
            .into_iter()
            .find(|diagnostic| diagnostic.is_error);
        error.map_or(Ok(unit), |error| Err(error.message))
    }
}
