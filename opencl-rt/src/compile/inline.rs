//! Puts the text of headers and included files into the source, for a compiler that cannot read them.
//!
//! This is no preprocessor. Every include whose name is written out and found is replaced, taken or
//! not, and the compiler's own `#if` then skips the text as it would have skipped the include.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::headers::Headers;
use super::scan::{self, FileName};
use super::source;
use crate::error::{Error, Result};

/// A file is repeated wherever it is included, so the source can grow much faster than its files.
const MAX_BYTES: usize = 32 << 20;
/// As in clang.
const MAX_DEPTH: usize = 200;

/// Where a text comes from.
#[derive(Clone, PartialEq)]
enum Place {
    Source,
    /// By its plain name.
    Header(String),
    File(PathBuf),
}

pub(super) struct Inliner<'a> {
    call: &'static str,
    headers: &'a Headers,
    dirs: Vec<PathBuf>,
    /// The texts that are being copied, outermost first.
    open: Vec<Place>,
    /// The texts with `#pragma once`. Each has a macro with its index.
    once: Vec<Place>,
    out: String,
}

impl<'a> Inliner<'a> {
    pub(super) fn new(call: &'static str, headers: &'a Headers, dirs: Vec<PathBuf>) -> Self {
        Self {
            call,
            headers,
            dirs,
            open: Vec::new(),
            once: Vec::new(),
            out: String::new(),
        }
    }

    /// `source` without its includes. A log calls it `name`, and does not count its `added_lines`.
    pub(super) fn source(mut self, source: &str, name: &str, added_lines: usize) -> Result<String> {
        let added: usize = (source.split_inclusive('\n').take(added_lines).map(str::len)).sum();
        self.out.push_str(&source[..added]);
        self.copy(Place::Source, name, &source[added..])?;
        Ok(self.out)
    }

    fn copy(&mut self, place: Place, name: &str, text: &str) -> Result<()> {
        if self.out.len() + text.len() > MAX_BYTES || self.open.len() > MAX_DEPTH {
            let reason = format!(
                "this driver needs the includes inside the source, which would then have more than \
                 {} MiB or {MAX_DEPTH} levels",
                MAX_BYTES >> 20
            );
            return Err(Error::invalid(self.call, reason));
        }
        let code = scan::blank_comments(text);
        let is_once = |line: &str| {
            directive(line).is_some_and(|own| own.split_whitespace().eq(["pragma", "once"]))
        };
        let has_guard = place != Place::Source && code.lines().any(is_once);
        if has_guard {
            let known = self.once.iter().position(|own| *own == place);
            let index = known.unwrap_or(self.once.len());
            self.once.extend(known.is_none().then(|| place.clone()));
            let guard = format!("OPENCL_RT_ONCE_{index}");
            let _ = writeln!(self.out, "#ifndef {guard}\n#define {guard}");
        }
        self.number_next_line(1, name);
        self.open.push(place);
        let (mut start, mut number) = (0, 1);
        // A comment's line breaks are blanked too, so one line of code may be several of the text.
        for line in code.split_inclusive('\n') {
            let written = &text[start..start + line.len()];
            start += line.len();
            number += written.matches('\n').count();
            let is_inlined = self.include(line)?;
            if !is_inlined {
                self.out
                    .push_str(if is_once(line) { "\n" } else { written });
            }
            // A skipped branch may have hidden the `#line` after an include.
            let ends_branch = directive(line)
                .is_some_and(|own| own.starts_with("el") || own.starts_with("endif"));
            if is_inlined || ends_branch && !line.trim_end().ends_with('\\') {
                self.number_next_line(number, name);
            }
        }
        self.open.pop();
        self.out
            .push_str(if has_guard { "\n#endif\n" } else { "\n" });
        Ok(())
    }

    fn number_next_line(&mut self, number: usize, name: &str) {
        let _ = writeln!(self.out, "\n#line {number} \"{name}\"");
    }

    /// Copies the text that a line of code includes, and tells whether there is one.
    fn include(&mut self, line: &str) -> Result<bool> {
        let is_include = directive(line)
            .is_some_and(|own| own.starts_with("include") && !own.starts_with("include_"));
        let file = is_include.then(|| scan::includes(line).into_iter().next()?.file);
        let Some(place) = file.flatten().and_then(|file| self.find(&file)) else {
            return Ok(false);
        };
        let (name, text) = match &place {
            // A text that includes itself is taken to have a guard.
            _ if self.open.contains(&place) => return Ok(true),
            Place::Header(name) => (
                source::shown_name(name.as_ref()),
                self.headers.text(name).to_owned(),
            ),
            Place::File(path) => (source::shown_name(path), source::read(path)?),
            Place::Source => unreachable!("no include names the source"),
        };
        self.copy(place, &name, source::clean(self.call, &text)?)?;
        Ok(true)
    }

    /// Searches as drivers do: the headers, beside the includer, the folders, the working folder.
    fn find(&self, file: &FileName<'_>) -> Option<Place> {
        let (includer, beside) = match self.open.last() {
            Some(Place::Header(name)) => (name.as_str(), None),
            Some(Place::File(path)) => ("", path.parent().filter(|_| file.is_quoted)),
            _ => ("", None),
        };
        if let Some(name) = self.headers.find(file.name, includer) {
            return Some(Place::Header(name));
        }
        let dirs = self.dirs.iter().map(PathBuf::as_path);
        let dirs = beside.into_iter().chain(dirs).chain([Path::new(".")]);
        let path = dirs
            .map(|dir| dir.join(file.name))
            .find(|path| path.is_file())?;
        // One file has one place, however the include spells the way to it.
        let folder = path.parent()?.canonicalize().ok()?;
        Some(Place::File(folder.join(path.file_name()?)))
    }
}

/// What follows the `#` that starts a line.
fn directive(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start())
}
