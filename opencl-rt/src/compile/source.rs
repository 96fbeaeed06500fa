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
) -> Result<String> {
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
    // Where the driver heeds it, the log counts the caller's lines and names the caller's file.
    if let Some(file) = file {
        let name = file
            .to_string_lossy()
            .replace('\\', "/")
            .replace(|c: char| c == '"' || c.is_control(), "_");
        let _ = writeln!(source, "#line 1 \"{name}\"");
    } else if !source.is_empty() {
        source.push_str("#line 1\n");
    }
    let _ = writeln!(source, "{}", clean(call, text)?);
    Ok(source)
}

pub(super) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(Path::new(".").join(path)).map_err(|cause| Error::Io {
        path: path.into(),
        cause,
    })
}
