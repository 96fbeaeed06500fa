//! The text that the compiler gets.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::options::Define;
use crate::error::{Error, Result};

/// Reads a file of UTF-8, or of UTF-16 with a byte order mark.
pub(super) fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::Io {
        path: path.into(),
        cause,
    })?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Strips what compilers stumble over at either end.
pub(super) fn trim(text: &str) -> &str {
    (text.trim_start_matches('\u{FEFF}')).trim_end_matches(['\0', '\u{1A}'])
}

/// Trims the text, and refuses a NUL inside it, which would hide the rest from some compilers.
pub(super) fn clean<'a>(call: &'static str, text: &'a str) -> Result<&'a str> {
    let text = trim(text);
    match text.find('\0') {
        Some(at) => Err(Error::invalid(
            call,
            format!("the source has a NUL at byte {at}"),
        )),
        None => Ok(text),
    }
}

/// Puts the defines before the text.
pub(super) fn assemble(
    call: &'static str,
    defines: &[Define],
    file: Option<&Path>,
    text: &str,
) -> Result<(String, Origin)> {
    let mut source = String::new();
    for (name, value) in defines {
        let word = name
            .split_once('(')
            .filter(|_| name.ends_with(')'))
            .map_or(&name[..], |(word, _)| word);
        let is_word = word.starts_with(|c: char| !c.is_ascii_digit())
            && word.chars().all(|c| c.is_alphanumeric() || c == '_');
        let breaks =
            |text: &str| text.contains(['\n', '\r', '\0']) || text.trim_end().ends_with('\\');
        if !is_word || breaks(name) || breaks(value) {
            return Err(Error::invalid(
                call,
                format!("cannot define {name:?} as {value:?}: it needs an identifier and one line"),
            ));
        }
        let _ = writeln!(source, "#define {name} {value}");
    }
    let name = file.map(shown_name);
    if let Some(name) = &name {
        let _ = writeln!(source, "#line 1 \"{name}\"");
    } else if !source.is_empty() {
        source.push_str("#line 1\n");
    }
    let added_lines = source.lines().count();
    let _ = writeln!(source, "{}", clean(call, text)?);
    Ok((source, Origin { name, added_lines }))
}

/// A file's name as a `#line` can give it.
pub(super) fn shown_name(file: &Path) -> String {
    let name = file.to_string_lossy().replace('\\', "/");
    name.replace(|c: char| c == '"' || c.is_control(), "_")
}

/// What the `#line` before the caller's text says, for the drivers whose logs ignore it.
#[derive(Default)]
pub(super) struct Origin {
    pub(super) name: Option<String>,
    /// The lines up to that one.
    pub(super) added_lines: usize,
}

impl Origin {
    /// What those drivers call the source.
    const DRIVER_NAMES: [&str; 2] = ["<kernel>", "input.cl"];

    /// Makes a log count the caller's lines and name the caller's file. `more_lines` stood before
    /// the assembled source.
    pub(super) fn restore(&self, log: &str, more_lines: usize) -> String {
        let restore_word = |word: &str| {
            let (file, rest) = word.split_once(':')?;
            let is_drivers =
                Self::DRIVER_NAMES.contains(&file) && self.name.as_deref() != Some(file);
            let (line, rest) = rest.split_once(':').filter(|_| is_drivers)?;
            let line = line
                .parse::<usize>()
                .ok()?
                .checked_sub(self.added_lines + more_lines)?;
            Some(format!(
                "{}:{line}:{rest}",
                self.name.as_deref().unwrap_or(file)
            ))
        };
        let words = log.split_inclusive(char::is_whitespace);
        words
            .map(|word| restore_word(word).unwrap_or(word.into()))
            .collect()
    }
}

pub(super) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(Path::new(".").join(path)).map_err(|cause| Error::Io {
        path: path.into(),
        cause,
    })
}
