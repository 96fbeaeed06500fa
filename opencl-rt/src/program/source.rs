//! The text that the compiler gets.

use std::fmt::Write;
use std::path::Path;

use crate::{Error, Result};

/// Reads a source file in the encodings that editors save.
pub(super) fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::Io {
        path: path.into(),
        cause,
    })?;
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(
            rest.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])),
        ))
    };
    Ok(match &bytes[..] {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        all => String::from_utf8_lossy(all).into_owned(),
    })
}

/// Strips what compilers stumble over at either end. A NUL inside would hide the rest from some.
pub(super) fn clean<'a>(call: &'static str, text: &'a str) -> Result<&'a str> {
    let text = text
        .trim_start_matches('\u{FEFF}')
        .trim_end_matches(['\0', '\u{1A}']);
    match text.find('\0') {
        Some(at) => Err(Error::invalid(
            call,
            format!("the source has a NUL at byte {at}"),
        )),
        None => Ok(text),
    }
}

/// The defines as options, if every driver would read all of them as they are meant. An option
/// acts on the driver's own headers too, whose parameters have lower-case names.
pub(super) fn as_options(defines: &[(String, String)]) -> Option<Vec<String>> {
    let plain = |text: &str, extra: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    let option = |(name, value): &(String, String)| {
        let is_word = plain(name, "_") && !name.starts_with(|c: char| c.is_ascii_digit());
        let is_clear = !name.contains(char::is_lowercase);
        (is_word && is_clear && plain(value, "_.+-")).then(|| format!("-D{name}={value}"))
    };
    defines.iter().map(option).collect()
}

/// Puts the defines before the text, where they can hold spaces and quotes on every driver.
pub(super) fn assemble(
    call: &'static str,
    defines: &[(String, String)],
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
