//! Puts each include's text into the source.
//!
//! Nothing is preprocessed. Every include is replaced, taken or not, and the compiler's own `#if` then
//! skips the text as it would have skipped the include. Where a text is left out, an `#error` stands
//! in for it. If the compiler reaches such an error, the program has to be built from files.

use std::collections::HashMap;
use std::fmt::Write;

use super::lex::{self, Line};
use super::search::{Place, Resolved};
use super::{Search, Source, line_directive, quoted, read};

/// A file is repeated wherever it is included, so the source can grow much faster than its files.
const MAX_BYTES: u64 = 32 << 20;
/// As in clang.
const MAX_DEPTH: usize = 200;
/// How often a text without a guard is copied into itself.
const MAX_RECURSION: usize = 3;
/// How many branches get a copy of one guarded text.
const MAX_COPIES: usize = 64;

/// Starts the message of an `#error` for a text that is left out. An index and a colon follow.
const LEFT_OUT: &str = "OPENCL_RT_INCLUDE_";

/// A source with its includes in place.
#[derive(Default)]
pub(crate) struct Flat {
    pub(crate) text: String,
    /// The text without its comments.
    pub(crate) code: String,
    /// Why the compiler has to read files, if that is clear before a build.
    pub(crate) needs_files: Option<String>,
    /// The reason for each text that is left out.
    left_out: Vec<String>,
}

impl Flat {
    pub(crate) fn new(source: &Source) -> Self {
        let mut flattener = Flattener {
            search: &source.search,
            open: Vec::new(),
            guarded: HashMap::new(),
            branches: vec![0],
            last_branch: 0,
            flat: Self::default(),
        };
        flattener.copy(&source.place, &source.name, &lex::lines(&source.text));
        flattener.flat
    }

    /// Why the program needs files, if the log of its failed build shows that it does.
    pub(crate) fn reached_in(&self, log: &str) -> Option<&str> {
        let (index, _) = log.split_once(LEFT_OUT)?.1.split_once(':')?;
        Some(self.left_out.get(index.parse::<usize>().ok()?)?)
    }
}

/// A text that acts only once, by `#pragma once` or an include guard.
struct Guarded {
    /// The macro that is defined once the text has acted.
    guard: String,
    /// The innermost branch around each copy. Later in such a branch, no other copy is needed.
    copied_in: Vec<usize>,
}

struct Flattener<'a> {
    search: &'a Search,
    /// The identities of the texts that are being copied, outermost first.
    open: Vec<Place>,
    guarded: HashMap<Place, Guarded>,
    /// A number for each branch of an `#if` that is open, after 0 for the whole source.
    branches: Vec<usize>,
    last_branch: usize,
    flat: Flat,
}

impl Flattener<'_> {
    fn copy(&mut self, place: &Place, name: &str, lines: &[Line<'_>]) {
        let identity = place.identity();
        let once = lines.iter().any(is_pragma_once).then(|| {
            let guard = format!("OPENCL_RT_ONCE_{}", self.guarded.len());
            let guard = self.note_copy(&identity, guard);
            let _ = writeln!(self.flat.text, "#ifndef {guard}");
            guard
        });
        let guard = include_guard(lines);
        if let (Some(guard), None) = (guard, &once) {
            self.note_copy(&identity, guard.into());
        }
        self.open.push(identity);
        self.copy_lines(place, name, lines, once.as_deref(), guard.is_some());
        self.open.pop();
        // The empty line ends a last line that has a backslash.
        self.flat.text += "\n\n";
        self.flat.text.extend(once.map(|_| "#endif\n"));
    }

    /// Returns the text's guard, which is the one of its first copy.
    fn note_copy(&mut self, identity: &Place, guard: String) -> String {
        let copied_in = Vec::new();
        let known = (self.guarded.entry(identity.clone())).or_insert(Guarded { guard, copied_in });
        known.copied_in.extend(self.branches.last());
        known.guard.clone()
    }

    /// `once` is the macro that stands for the text's `#pragma once`.
    fn copy_lines<'l>(
        &mut self,
        place: &Place,
        mut name: &'l str,
        lines: &'l [Line<'_>],
        once: Option<&str>,
        mut is_before_guard: bool,
    ) {
        self.flat.text += &line_directive(1, name);
        let (outer_branches, mut next_number, mut has_includes) = (self.branches.len(), 1, false);
        let mut may_skip_renumbering = false;
        for line in lines {
            next_number += line.line_breaks();
            if let Some((number, new_name)) = line.renumbering() {
                (next_number, name) = (number, new_name.unwrap_or(name));
                may_skip_renumbering |= self.branches.len() > outer_branches;
            }
            let is_include = match once.filter(|_| is_pragma_once(line)) {
                Some(guard) => self.copy_line(line, Resolved::Replaced(format!("#define {guard}"))),
                None => self.copy_line(line, self.search.resolve(line, place)),
            };
            has_includes |= is_include;
            let (directive, _) = line.directive();
            let ends_branch = directive.starts_with("el") || directive == "endif";
            if ends_branch && self.branches.len() > outer_branches {
                self.branches.pop();
            }
            // A guard is no branch: what it encloses has acted, by this copy or an earlier one.
            let starts_branch = directive.starts_with("if") || directive.starts_with("el");
            if starts_branch && !std::mem::take(&mut is_before_guard) {
                self.last_branch += 1;
                self.branches.push(self.last_branch);
            }
            // A skipped branch hides the `#line` after an include.
            if is_include || has_includes && ends_branch {
                if may_skip_renumbering {
                    let reason = "an include follows a `#line` that may be skipped";
                    self.flat.needs_files.get_or_insert(reason.into());
                }
                self.flat
                    .text
                    .extend(["\n", &line_directive(next_number, name)]);
            }
        }
        self.branches.truncate(outer_branches);
    }

    /// Returns whether the line was an include, after which the lines need their numbers back.
    fn copy_line(&mut self, line: &Line<'_>, resolved: Resolved) -> bool {
        let (written, code) = match &resolved {
            Resolved::Include(place) => {
                if let Err(reason) = self.include(place) {
                    self.leave_to_compiler(&reason);
                }
                return true;
            }
            Resolved::Left(reason) => {
                self.leave_to_compiler(reason);
                return true;
            }
            Resolved::Replaced(code) => (&line.replaced_by(code)[..], code),
            Resolved::Unchanged | Resolved::Unclear(_) => (line.written, &line.code),
        };
        self.flat.text += written;
        self.flat.code.extend([code, "\n"]);
        if let Resolved::Unclear(reason) = resolved {
            self.flat.needs_files.get_or_insert(reason);
        }
        false
    }

    /// Copies a text, or says why it cannot.
    fn include(&mut self, place: &Place) -> Result<(), String> {
        let (identity, name) = (place.identity(), place.name());
        let repeated = format!("its include `{name}` cannot be repeated inside the source");
        if let Some(Guarded { guard, copied_in }) = self.guarded.get(&identity)
            && (copied_in.len() == MAX_COPIES
                || copied_in
                    .iter()
                    .any(|branch| self.branches.contains(branch)))
        {
            // The source may have undefined the guard since.
            let _ = writeln!(self.flat.text, "#ifndef {guard}");
            self.write_error(&repeated);
            self.flat.text += "#endif";
            return Ok(());
        }
        if self.open.iter().filter(|open| **open == identity).count() > MAX_RECURSION {
            return Err(repeated);
        }
        let size_on_disk = match place {
            Place::Disk(path) => path.metadata().map_or(0, |file| file.len()),
            _ => 0,
        };
        if self.flat.text.len() as u64 + size_on_disk > MAX_BYTES || self.open.len() > MAX_DEPTH {
            let megabytes = MAX_BYTES >> 20;
            let reason =
                format!("its includes have more than {megabytes} MiB or {MAX_DEPTH} levels");
            self.flat.needs_files.get_or_insert(reason.clone());
            return Err(reason);
        }
        let text = match place {
            Place::Disk(path) => &read(path).map_err(|error| error.to_string())?,
            _ => &self.search.texts[place],
        };
        let lines = lex::lines(text);
        // Such a text would damage the source around it, even where it is skipped.
        if text.contains('\0') || !is_balanced(&lines) {
            return Err(format!(
                "its include `{name}` has a NUL, or an `#if` or a comment without its other half"
            ));
        }
        self.copy(place, &name, &lines);
        Ok(())
    }

    fn leave_to_compiler(&mut self, reason: &str) {
        let is_surely_reached = self.branches.len() == 1;
        if is_surely_reached {
            self.flat.needs_files.get_or_insert(reason.into());
        }
        self.write_error(reason);
    }

    fn write_error(&mut self, reason: &str) {
        let index = self.flat.left_out.len();
        let message = format!("this driver cannot read the program's files, and {reason}");
        self.flat.text += &format!("#error {LEFT_OUT}{index}: {}\n", quoted(&message));
        self.flat.left_out.push(reason.into());
    }
}

fn is_pragma_once(line: &Line<'_>) -> bool {
    line.directive() == ("pragma", "once")
}

/// For each line that has code, how many `#if` are open after it, and its directive.
fn depths<'l>(lines: &'l [Line<'_>]) -> Vec<(isize, (&'l str, &'l str))> {
    let (mut depth, mut depths) = (0, Vec::new());
    for line in lines.iter().filter(|line| !line.code.trim().is_empty()) {
        let (directive, operand) = line.directive();
        depth += isize::from(directive.starts_with("if")) - isize::from(directive == "endif");
        depths.push((depth, (directive, operand)));
    }
    depths
}

/// Whether each `#if` and each comment has its end, and each `#else` and `#endif` its `#if`.
fn is_balanced(lines: &[Line<'_>]) -> bool {
    let depths = depths(lines);
    let is_stray = |&(depth, (directive, _)): &(isize, (&str, &str))| {
        depth < isize::from(directive.starts_with("el"))
    };
    !depths.iter().any(is_stray)
        && depths.last().is_none_or(|(depth, _)| *depth == 0)
        && !lines.iter().any(|line| line.is_cut_off)
}

/// The macro `X` of a text that is all between `#ifndef X`, `#define X` and `#endif`.
fn include_guard<'l>(lines: &'l [Line<'_>]) -> Option<&'l str> {
    let [(_, test), (_, ("define", definition)), inside @ .., _] = &depths(lines)[..] else {
        return None;
    };
    let guard = lex::words(definition).next()?;
    let is_test = match *test {
        ("ifndef", name) => name == guard,
        ("if", test) => test.replace(['(', ')', ' ', '\t'], "") == format!("!defined{guard}"),
        _ => false,
    };
    let stays_inside = |&(depth, (directive, _)): &(isize, (&str, &str))| {
        depth > isize::from(directive.starts_with("el"))
    };
    (is_test && inside.iter().all(stays_inside)).then_some(guard)
}
