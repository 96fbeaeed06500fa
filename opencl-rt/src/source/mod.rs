//! The text that the compiler gets.
//!
//! Each include's text is put in its place, so the compiler reads no file, and that one text says
//! what the program is. Only a program with an include that cannot be followed here is handed over
//! as files.

mod files;
mod flatten;
pub(crate) mod lex;
mod line_map;
mod scratch;
mod search;
pub(crate) mod survey;

use std::path::{Path, PathBuf};

pub(crate) use flatten::Flat;
pub(crate) use line_map::{line_directive, map_log, repeated_lines};
pub(crate) use scratch::{Scratch, nonce, private_dir};
pub(crate) use search::{Place, Search, carried_name};

use crate::error::{Error, Result};

/// A program's main text, and the ways to its includes.
pub(crate) struct Source {
    pub(crate) text: String,
    /// Where the text's own includes are looked for first.
    pub(crate) place: Place,
    /// What a log calls the text.
    pub(crate) name: String,
    pub(crate) search: Search,
}

/// Reads a file, as [`decode`] does.
pub(crate) fn read(path: &Path) -> Result<String> {
    Ok(decode(&std::fs::read(path).map_err(Error::io(path))?))
}

/// The text of UTF-8, or of UTF-16 with a byte order mark, as [`tidy`] leaves it.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let (read_unit, bytes): (fn([u8; 2]) -> u16, _) = match bytes {
        [0xFF, 0xFE, rest @ ..] => (u16::from_le_bytes, rest),
        [0xFE, 0xFF, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return tidy(&String::from_utf8_lossy(bytes)),
    };
    // Half a unit at the end becomes U+FFFD, like any other damage.
    let unit = |pair: &[u8]| pair.try_into().map_or(0xFFFD, read_unit);
    tidy(&String::from_utf16_lossy(&Vec::from_iter(
        bytes.chunks(2).map(unit),
    )))
}

/// `text` with `\n` for every line end, and without what compilers stumble over at either end.
pub(crate) fn tidy(text: &str) -> String {
    let text = (text.trim_start_matches('\u{FEFF}')).trim_end_matches(['\0', '\u{1A}']);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A NUL would hide the rest of the text from some compilers.
pub(crate) fn refuse_nul(call: &'static str, name: &str, text: &str) -> Result<()> {
    match text.find('\0') {
        Some(at) => Err(Error::invalid(
            call,
            format!("{name} has a NUL at byte {at}"),
        )),
        None => Ok(()),
    }
}

/// An empty path stands for the working folder.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(Path::new(".").join(path)).map_err(Error::io(path))
}

/// A file's name as a string in a directive can give it.
fn quoted(name: &str) -> String {
    let name = name.replace('\\', "/");
    let name = name.replace(|c: char| c == '"' || c.is_control(), "_");
    // Two question marks could start a trigraph.
    format!("\"{}\"", name.replace("??", "?_"))
}

#[test]
fn each_encoding_gives_the_same_text() {
    let units = || "\u{FEFF}é\r\n𝄞".encode_utf16();
    let little = Vec::from_iter(units().flat_map(u16::to_le_bytes));
    let big = Vec::from_iter(units().flat_map(u16::to_be_bytes));
    for bytes in [&little, &big, "\u{FEFF}é\r\n𝄞".as_bytes()] {
        assert_eq!(decode(bytes), "é\n𝄞");
    }
    assert_eq!(decode(&little[..5]), "é\u{FFFD}");
    assert_eq!(decode(b"Latin-1 \xE9"), "Latin-1 \u{FFFD}");
}
