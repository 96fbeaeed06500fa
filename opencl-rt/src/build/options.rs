//! The compiler's options and the caller's defines.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::calls::Compiler;
use crate::error::{Error, Result};
use crate::source::{Scratch, lex};
use crate::sys::api::__private::split_options;

/// Without this option, most drivers keep no signatures.
pub(super) const ARG_INFO: &str = "-cl-kernel-arg-info";

pub(super) const FLUSH_DENORMALS: &str = "-cl-denorms-are-zero";

/// The C character `' '`, without a space.
const SPACE: &str = r"'\040'";

/// A macro's name, with its parameters if it has any, and its value.
pub(crate) type Define = (String, String);

pub(crate) struct Options {
    /// For the driver. No include folder is among them.
    pub(crate) words: Vec<String>,
    /// The lines of `#define` before the source. As lines they can hold spaces and quotes on every
    /// driver, and do not act on the driver's own headers.
    pub(crate) defines: String,
    /// The folders that the options name with `-I`.
    pub(super) include_dirs: Vec<PathBuf>,
}

impl Options {
    pub(crate) fn new(call: &'static str, defines: &[Define], given: &[String]) -> Result<Self> {
        let text = given.join(" ").replace(['\n', '\r', '\t'], " ");
        // As a character, a space must not end its word.
        let text = text.replace("=' '", &format!("={SPACE}"));
        let (mut words, mut defines, mut include_dirs) = (Vec::new(), defines.to_vec(), Vec::new());
        let mut given = split(call, &text)?.into_iter();
        while let Some(word) = given.next() {
            // An option and its operand may be one word.
            let (flag, operand) = match word.split_at_checked(2) {
                Some(("-D" | "-U" | "-I", "")) => (word, given.next()),
                Some((flag @ ("-D" | "-U" | "-I"), operand)) => (flag, Some(operand)),
                _ => (word, None),
            };
            let Some(operand) = operand else {
                words.push(flag.into());
                continue;
            };
            if flag == "-I" {
                include_dirs.push(operand.replace('"', "").into());
                continue;
            }
            let (name, value) = operand.split_once('=').unwrap_or((operand, "1"));
            // The last word on a macro counts.
            defines.retain(|(defined, _)| macro_name(defined) != macro_name(name));
            match flag == "-D" && has_odd_character(value) {
                true => defines.push((name.into(), value.into())),
                // The specification demands a space between the two.
                false => words.push(format!("{flag} {operand}")),
            }
        }
        let defines = define_lines(call, &defines)?;
        Ok(Self {
            words,
            defines,
            include_dirs,
        })
    }

    /// Names an option or a define, such as `-isystem`, with which only the compiler can follow
    /// includes.
    pub(super) fn why_files_are_read(&self) -> Option<String> {
        let reads = |word: &&str| {
            word.starts_with('@')
                || word.trim_start_matches('-').starts_with('i')
                || word.contains("__has_include")
        };
        let word = (self
            .words
            .iter()
            .map(String::as_str)
            .chain(self.defines.lines()))
        .find(reads)?;
        Some(format!("`{word}` makes the compiler look for files"))
    }

    /// Names an option that is not known to read no file.
    pub(crate) fn why_unsure(&self) -> Option<String> {
        let is_known = |word: &str| match word.split_at_checked(2) {
            // Not every driver keeps quoted text together.
            Some(("-D" | "-U", operand)) => !operand.contains(" -") && !operand.contains(" @"),
            Some(("-w" | "-g", "") | ("-O", _)) => true,
            Some(("-W", name)) => !name.contains([',', '"']),
            _ => word.starts_with("-cl-") && !word.contains('"'),
        };
        let word = self.words.iter().find(|word| !is_known(word))?;
        Some(format!(
            "the option `{word}` may make the compiler read a file"
        ))
    }

    /// The options that this driver can take.
    pub(crate) fn for_driver(&self, compiler: Compiler<'_>) -> String {
        let mut words = self.words.clone();
        words.retain(|word| word != FLUSH_DENORMALS || compiler.policy().passes_denormals_option);
        words.retain(|word| word != "-w" || compiler.policy().passes_quiet_option);
        words.join(" ")
    }
}

/// Splits options into words, or refuses them if a driver could not.
pub(super) fn split<'a>(call: &'static str, options: &'a str) -> Result<Vec<&'a str>> {
    split_options(options).map_err(|cause| Error::invalid(call, cause.detail().unwrap_or_default()))
}

/// The name of a define, without its parameters.
pub(crate) fn macro_name(name: &str) -> &str {
    let with_parameters = name.split_once('(').filter(|_| name.ends_with(')'));
    with_parameters.map_or(name, |(name, _)| name)
}

fn define_lines(call: &'static str, defines: &[Define]) -> Result<String> {
    let mut text = String::new();
    for (name, value) in defines {
        let word = macro_name(name);
        let is_identifier =
            word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(lex::is_word);
        let line = format!("#define {name} {value}");
        // The line must not reach into the next, by a backslash, its trigraph or an open comment.
        let is_one_line = !line.contains(['\n', '\r', '\0'])
            && !line.trim_end().ends_with("??/")
            && lex::lines(&format!("{line}\n")).len() == 2;
        if !is_identifier || !is_one_line {
            let reason =
                format!("cannot define {name:?} as {value:?}: it needs an identifier and one line");
            return Err(Error::invalid(call, reason));
        }
        let _ = writeln!(text, "{line}");
    }
    Ok(text)
}

/// Whether a value has a C character that drivers take for the start of quoted text, or for the end
/// of a word.
fn has_odd_character(value: &str) -> bool {
    [r#"'"'"#, r#"'\"'"#, SPACE]
        .iter()
        .any(|character| value.contains(character))
}

/// The option `-I` for an absolute folder. One that cannot be spelled goes by a link in `scratch`.
pub(super) fn include_option(
    compiler: Compiler<'_>,
    dir: &Path,
    scratch: &mut Scratch,
) -> Result<String> {
    let spell = |dir: &Path| {
        // In options a backslash may be read as an escape, and Windows takes slashes too.
        let text = dir.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
        if text.contains(['"', '\'', '\0', '\\']) {
            None
        } else if text.contains(char::is_whitespace) {
            (compiler.policy().quotes_folders).then(|| format!("\"{text}\""))
        } else {
            Some(text)
        }
    };
    let word = spell(dir).or_else(|| spell(&scratch.link_to(dir)?));
    let reason = || format!("the driver cannot take the include folder {dir:?}");
    let word = word.ok_or_else(|| Error::invalid(compiler.call, reason()))?;
    Ok(format!("-I {word}"))
}
