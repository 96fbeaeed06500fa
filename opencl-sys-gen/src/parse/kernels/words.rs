//! Finds the `// rust:` lines, and the kernel that each belongs to.
//!
//! A line belongs to the next kernel in its file. Anything between the two that may be another
//! kernel, even in a comment, is an error.

use std::collections::{BTreeMap, HashSet};
use std::mem::take;
use std::ops::Range;

use super::files::Files;
use crate::error::Result;
use crate::ir::kernels::Place;
use crate::parse::clang::Unit;
use crate::parse::cursor::Cursor;
use crate::parse::outline::is_comment;

const MARKER: &str = "rust:";
/// The most lines of words before one kernel.
const MAX_LINES: usize = 256;

type Lines = Vec<(String, Place)>;

/// The lines of each of `kernels`.
pub(super) fn attach(unit: &Unit<'_>, files: &Files, kernels: &[Cursor<'_>]) -> Result<Vec<Lines>> {
    let locations = Vec::from_iter(kernels.iter().map(|kernel| kernel.location()));
    // Each of these ends what words could be meant for. A macro with a body may hide a kernel.
    let mut ends = HashSet::from(["{", "}", ";", "include"]);
    for (.., outline) in files.all() {
        let with_body =
            (outline.defines.values()).filter(|define| define.body.contains(&"{".into()));
        ends.extend(with_body.map(|define| define.name.as_str()));
    }
    let mut attached = vec![Vec::new(); kernels.len()];
    for (path, text, outline) in files.all() {
        let Some(mut skipped) = unit.skipped_ranges(path) else {
            continue;
        };
        // One macro call can define several kernels, and so can a file that is included twice.
        let (file, mut by_offset) = (unit.file(path), BTreeMap::<usize, Vec<usize>>::new());
        for (index, at) in locations
            .iter()
            .enumerate()
            .filter(|(_, at)| at.file == file)
        {
            by_offset.entry(at.offset).or_default().push(index);
        }
        skipped.retain(|range| by_offset.range(range.clone()).next().is_none());

        let (mut waiting, mut place_of_words) = (Waiting::default(), None::<Place>);
        let (mut line, mut counted) = (1, 0);
        for token in &outline.tokens {
            if let Some(defined) = by_offset.get(&token.offset) {
                match (&defined[..], place_of_words.take()) {
                    ([only], _) => attached[*only] = take(&mut waiting).lines,
                    (_, Some(place)) => {
                        return Err(place
                            .error("words are for one kernel, and what follows defines several"));
                    }
                    _ => {}
                }
            } else if ends.contains(token.text.as_str()) {
                waiting.refuse_any()?;
                place_of_words = None;
            } else if is_comment(token) {
                line += text[counted..token.offset].matches('\n').count();
                counted = token.offset;
                let file = path.display().to_string();
                let place = Place { file, line };
                if marked_words(&token.text).is_some() {
                    place_of_words = Some(place.clone());
                }
                if !skipped.iter().any(|range| range.contains(&token.offset)) {
                    let before = text[..token.offset].trim_end_matches([' ', '\t']);
                    waiting.read(
                        &token.text,
                        before.is_empty() || before.ends_with('\n'),
                        place,
                    )?;
                }
            }
        }
        waiting.refuse_any()?;
    }
    Ok(attached)
}

/// The words that have not met their kernel yet.
#[derive(Default)]
struct Waiting {
    lines: Lines,
    /// The number of the line that may go on with the words, since the last one ended in a comma.
    continued_at: Option<usize>,
    count: usize,
}

impl Waiting {
    fn read(&mut self, comment: &str, starts_line: bool, place: Place) -> Result<()> {
        let is_doc = ["///", "//!", "/**", "/*!"]
            .iter()
            .any(|start| comment.starts_with(start));
        let plain = comment
            .strip_prefix("//")
            .filter(|_| starts_line && !is_doc)
            .map(str::trim);
        let is_continued = self.continued_at == Some(place.line);
        let words = match (plain, marked_words(comment)) {
            (Some(text), Some(words)) if text.starts_with(MARKER) => words,
            (_, Some(_)) => {
                return Err(
                    place.error("words need a line of their own that starts with `// rust:`")
                );
            }
            (Some(text), None) if is_continued => text,
            _ if self.lines.is_empty() => return Ok(()),
            _ if is_continued => {
                return Err(place.error(
                    "the words above end in a comma, so this line must go on with them after `//`",
                ));
            }
            _ if (is_doc || !starts_line) && !may_be_kernel(comment) => return Ok(()),
            _ => {
                return Err(place.error(format!(
                    "this comment stands between the words at {} and a kernel. Comment the words out \
                     together with their kernel, end them in a comma if this line goes on with them, \
                     or move the comment above them",
                    self.lines[0].1
                )));
            }
        };
        self.count += 1;
        if self.count > MAX_LINES {
            return Err(place.error(format!("a kernel may have {MAX_LINES} lines of words")));
        }
        self.continued_at = words.ends_with(',').then_some(place.line + 1);
        match self.lines.last_mut() {
            Some((last, _))
                if is_continued && last.matches('(').count() > last.matches(')').count() =>
            {
                last.extend([" ", words])
            }
            _ => self.lines.push((words.into(), place)),
        }
        Ok(())
    }

    fn refuse_any(&self) -> Result<()> {
        match self.lines.first() {
            Some((_, place)) => {
                Err(place.error("words must stand directly before a kernel's definition"))
            }
            None => Ok(()),
        }
    }
}

/// Whether a comment has what starts a function's signature, which may go on in the next line.
fn may_be_kernel(comment: &str) -> bool {
    comment.match_indices("void").any(|(at, void)| {
        let rest = comment[at + void.len()..].trim();
        !comment[..at].ends_with(is_word) && (rest.contains('(') || !rest.contains(' '))
    })
}

/// What follows the marker, if the comment seems meant as words.
fn marked_words(comment: &str) -> Option<&str> {
    let content = comment.trim_start_matches(['/', '*', '!']).trim_start();
    let (marker, words) = content.split_once(':')?;
    let marker = marker.trim_end();
    // With a capital it is prose, unless it goes on as words do.
    let looks_like_words = ["range(", "check(", "len("]
        .iter()
        .any(|call| words.contains(call));
    (marker == "rust" || marker.eq_ignore_ascii_case("rust") && looks_like_words)
        .then_some(words.trim())
}

/// Whether a name in C may have this letter. Outside ASCII, C has no signs of its own.
pub(super) fn is_word(letter: char) -> bool {
    letter.is_alphanumeric()
        || "_$".contains(letter)
        || !letter.is_ascii() && !letter.is_whitespace()
}

pub(super) fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word(letter))
        .filter(|word| !word.is_empty())
}

/// The words in a part of `text`, each after its offset.
pub(super) fn words_in(text: &str, part: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    words_of(&text[part]).map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}
