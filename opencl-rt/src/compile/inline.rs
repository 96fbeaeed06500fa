//! Puts the text of headers and included files into the source, for a compiler that cannot read them.
//!
//! This is no preprocessor. Every include whose name is written out and found is replaced, taken or
//! not, and the compiler's own `#if` then skips the text as it would have skipped the include. Where
//! we leave a text out, an `#error` stands in for it, so a wrong guess fails the build.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::headers::Headers;
use super::lines::{self, Line};
use super::scan::{self, FileName};
use super::source;
use crate::error::{Error, Result};

/// A file is repeated wherever it is included, so the source can grow much faster than its files.
const MAX_BYTES: usize = 32 << 20;
/// As in clang.
const MAX_DEPTH: usize = 200;
/// How often a text without a guard is copied into itself.
const MAX_RECURSION: usize = 2;

/// Where a text comes from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Source,
    /// By its plain name.
    Header(String),
    File(PathBuf),
}

/// A text that acts only once, by `#pragma once` or an include guard.
struct Guarded {
    /// The macro that is defined once it has acted.
    guard: String,
    /// The innermost branch around each copy. Later in such a branch, no other copy is needed.
    copied_in: Vec<usize>,
}

pub(super) struct Inliner<'a> {
    call: &'static str,
    headers: &'a Headers,
    dirs: Vec<PathBuf>,
    /// The texts that are being copied, outermost first.
    open: Vec<Place>,
    guarded: HashMap<Place, Guarded>,
    /// A number for each branch of an `#if` that is open, after 0 for the whole source.
    branches: Vec<usize>,
    last_branch: usize,
    out: String,
}

impl<'a> Inliner<'a> {
    pub(super) fn new(call: &'static str, headers: &'a Headers, dirs: Vec<PathBuf>) -> Self {
        Self {
            call,
            headers,
            dirs,
            open: Vec::new(),
            guarded: HashMap::new(),
            branches: vec![0],
            last_branch: 0,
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
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines = lines::split(&text);
        let has_pragma = place != Place::Source && lines.iter().any(is_pragma_once);
        let own_guard = include_guard(&lines).filter(|_| !has_pragma);
        if has_pragma || own_guard.is_some() {
            let guard = own_guard.map_or(
                format!("OPENCL_RT_ONCE_{}", self.guarded.len()),
                String::from,
            );
            let copied_in = Vec::new();
            let known = (self.guarded.entry(place.clone())).or_insert(Guarded { guard, copied_in });
            known.copied_in.extend(self.branches.last());
            if has_pragma {
                let _ = writeln!(self.out, "#ifndef {0}\n#define {0}", known.guard);
            }
        }
        self.number_next_line(1, name);
        self.open.push(place);
        let (outer_branches, mut number, mut is_in_guard) = (self.branches.len(), 1, false);
        for line in &lines {
            number += line.written.matches('\n').count();
            let is_inlined = self.include(line)?;
            if !is_inlined && !is_pragma_once(line) {
                self.out.push_str(line.written);
            }
            let (directive, _) = line.directive();
            let ends_branch = directive.starts_with("el") || directive == "endif";
            if ends_branch && self.branches.len() > outer_branches {
                self.branches.pop();
            }
            if own_guard.is_some() && directive == "ifndef" && !is_in_guard {
                // What a guarded text includes has acted too, by this copy or an earlier one.
                is_in_guard = true;
            } else if directive.starts_with("if") || directive.starts_with("el") {
                self.last_branch += 1;
                self.branches.push(self.last_branch);
            }
            // A skipped branch may have hidden the `#line` after an include.
            if is_inlined || ends_branch || is_pragma_once(line) {
                self.number_next_line(number, name);
            }
        }
        self.branches.truncate(outer_branches);
        self.open.pop();
        // The empty line ends a last line that has a backslash.
        self.out
            .push_str(if has_pragma { "\n\n#endif\n" } else { "\n\n" });
        Ok(())
    }

    fn number_next_line(&mut self, number: usize, name: &str) {
        let _ = writeln!(self.out, "\n#line {number} \"{name}\"");
    }

    /// Replaces a line that includes a text which we can find, and tells whether it is one.
    fn include(&mut self, line: &Line<'_>) -> Result<bool> {
        let file = match line.directive() {
            ("include", operand) => scan::file_name(operand, 0),
            _ => None,
        };
        let Some(place) = file.and_then(|file| self.find(&file)) else {
            return Ok(false);
        };
        let name = source::shown_name(match &place {
            Place::Header(name) => name.as_ref(),
            Place::File(path) => path,
            Place::Source => unreachable!("no include names the source"),
        });
        let error = format!(
            "#error \"this driver needs includes inside the source, and {name} cannot be repeated here\""
        );
        let has_acted = |own: &&Guarded| own.copied_in.iter().any(|at| self.branches.contains(at));
        if let Some(Guarded { guard, .. }) = self.guarded.get(&place).filter(has_acted) {
            let _ = writeln!(self.out, "#ifndef {guard}\n{error}\n#endif");
        } else if self.open.iter().filter(|own| **own == place).count() > MAX_RECURSION {
            let _ = writeln!(self.out, "{error}");
        } else {
            let text = match &place {
                Place::File(path) => source::read(path)?,
                Place::Header(name) => self.headers.text(name).to_owned(),
                Place::Source => unreachable!("no include names the source"),
            };
            self.copy(place, &name, source::clean(self.call, &text)?)?;
        }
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

fn is_pragma_once(line: &Line<'_>) -> bool {
    line.directive() == ("pragma", "once")
}

/// The macro `X` of a text that is all between `#ifndef X`, `#define X` and `#endif`.
fn include_guard<'l>(lines: &'l [Line<'_>]) -> Option<&'l str> {
    let mut lines = lines.iter().filter(|line| !line.code.trim().is_empty());
    let (("ifndef", guard), ("define", defined)) =
        (lines.next()?.directive(), lines.next()?.directive())
    else {
        return None;
    };
    let mut depth = 1;
    for line in lines {
        match line.directive().0 {
            _ if depth == 0 => return None,
            "endif" => depth -= 1,
            other if other.starts_with("if") => depth += 1,
            other if other.starts_with("el") && depth == 1 => return None,
            _ => {}
        }
    }
    (defined.split_whitespace().next() == Some(guard)).then_some(guard)
}
