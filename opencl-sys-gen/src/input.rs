//! Reads input files as plain text, within the limits.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The most bytes in one input file, and in all the headers together.
const MAX_BYTES: u64 = 32 << 20;
/// The most headers, or annotation files, in one folder.
pub(crate) const MAX_FILES: usize = 1024;
/// The deepest nesting of brackets, conditionals, pointers, macros and type definitions.
pub(crate) const MAX_DEPTH: usize = 32;

/// The text of a file, without a byte-order mark and with `\n` line ends.
pub(crate) fn read(path: &Path) -> Result<String> {
    let unreadable = |error| Error::at(path, format!("cannot be read: {error}"));
    let mut bytes = Vec::new();
    // A pipe has no length, so the read itself is limited.
    let mut limited = File::open(path).map_err(unreadable)?.take(MAX_BYTES + 1);
    limited.read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(Error::at(
            path,
            format!("is larger than the limit of {limit} MiB"),
        ));
    }
    let text = decode(&bytes);
    if text.contains('\0') {
        return Err(Error::at(path, "is not text: it holds a NUL byte"));
    }
    Ok(text)
}

/// Reads the files of one input, and keeps them within the limits together.
#[derive(Default)]
pub(crate) struct Reader {
    files: usize,
    bytes: u64,
}

impl Reader {
    pub fn read(&mut self, path: &Path) -> Result<String> {
        let text = read(path)?;
        self.files += 1;
        self.bytes += text.len() as u64;
        if self.files > MAX_FILES || self.bytes > MAX_BYTES {
            let limit = format!("{MAX_FILES} files or {} MiB", MAX_BYTES >> 20);
            return Err(Error::at(
                path,
                format!("passes the limit of {limit} in all"),
            ));
        }
        Ok(text)
    }
}

/// Decodes UTF-8, or UTF-16 behind its byte-order mark, which is what PowerShell's `>` writes.
/// A byte that does not fit, as in a Latin-1 comment, becomes U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The entries of a folder in name order, hidden ones aside.
pub(crate) fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let unreadable = |error| Error::at(folder, format!("cannot be read: {error}"));
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            entries.push((name, entry.path()));
        }
    }
    entries.sort();
    Ok(entries)
}

/// The number of the line that holds `offset`, from 1.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    let before = text.bytes().take(offset);
    before.filter(|byte| *byte == b'\n').count() + 1
}
