//! The files that a Rust program carries for its kernels, as a request that reads no other file.
//!
//! Each file goes to the driver under a made-up name. Includes are resolved here, by C's rules, and
//! rewritten to those names line for line; the log gets the user's names back.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use super::declarations::Declarations;
use super::facts::Facts;
use super::scan::{self, is_word};
use super::unit::{Input, Request};

const STEM: &str = "opencl_rt_file_";
/// What a line of words starts with, after the comment's slashes.
const MARKER: &str = "rust:";
/// The macro that stands for a line of words which the generator did not see.
const NEW_WORDS: &str = "OPENCL_RT_NEW_WORDS";

/// A path as messages give it. One that is relative to a build folder would start with many `..`.
pub(super) fn shown(path: &str) -> &str {
    path.trim_start_matches("../")
}

/// `added` has what the caller gave at load. Its input is replaced.
pub(super) fn request(declarations: &Declarations<'_>, mut added: Request) -> Request {
    let Declarations { files, .. } = declarations;
    let mut rewriter = Rewriter {
        declarations,
        added: &added,
        by_path: files
            .iter()
            .enumerate()
            .rev()
            .map(|(at, own)| (join("", own.0), at))
            .collect(),
        words: HashMap::new(),
        computed_in: BTreeSet::new(),
    };
    for (index, (kernel, line)) in declarations.words.into_iter().flatten().enumerate() {
        rewriter.words.insert((kernel, without_spaces(line)), index);
    }
    let mut texts = Vec::from_iter((0..files.len()).map(|index| rewriter.file(index)));
    let mut headers = rewriter.forwarding_headers();
    let source = texts[0].clone();
    // The source is a header too only if something includes it.
    let is_included = texts.iter().any(|text| text.contains(&name(0)));
    headers.extend(
        (texts
            .drain(..)
            .enumerate()
            .map(|(at, text)| (name(at), text)))
        .skip(usize::from(!is_included)),
    );

    let own = declarations
        .defines
        .iter()
        .map(|own| own.split_once('=').unwrap_or((own, "1")));
    let word = |name: &str| name.split('(').next().map(String::from);
    let kept = own.filter(|(name, _)| added.defines.iter().all(|(own, _)| word(own) != word(name)));
    let defines = kept.chain(declarations.generics.iter().copied());
    let defines = Vec::from_iter(defines.map(|(name, value)| (name.into(), value.into())));
    added.defines.splice(..0, defines);
    added
        .options
        .splice(..0, declarations.options.iter().map(|&own| own.into()));
    added.headers.extend(headers);
    Request {
        input: Input::Text(source),
        name: Some(PathBuf::from(name(0))),
        ..added
    }
}

/// Gives the files in a log their own names, in place of the made-up ones and their folders.
pub(super) fn restore_paths(declarations: &Declarations<'_>, log: &str) -> String {
    let (mut restored, mut rest) = (String::new(), log);
    while let Some((before, after)) = rest.split_once(STEM) {
        let file = after.split_once(".h").and_then(|(index, after)| {
            Some((
                declarations.files.get(index.parse::<usize>().ok()?)?.0,
                after,
            ))
        });
        let Some((path, after)) = file else {
            restored.extend([before, STEM]);
            rest = after;
            continue;
        };
        let is_folder = |c: char| !c.is_whitespace() && !"=\"'".contains(c);
        restored.extend([before.trim_end_matches(is_folder), shown(path)]);
        rest = after;
    }
    restored + rest
}

/// Requires that the compiler meets just the lines of words that the generator did.
pub(super) fn add_word_facts(declarations: &Declarations<'_>, facts: &mut Facts) {
    let Some(words) = declarations.words else {
        return;
    };
    for (index, (kernel, line)) in words.iter().enumerate() {
        let message = format!(
            "the words of `{kernel}` were `{line}` when Rust was generated, and have changed"
        );
        facts.add_macro(&words_macro(index), true, message);
    }
    let has_marker =
        |(_, bytes): &(&str, &[u8])| decode(bytes).lines().any(|own| words_of(own).is_some());
    if declarations.files.iter().any(has_marker) {
        facts.add_macro(
            NEW_WORDS,
            false,
            "a kernel has words that it lacked when Rust was generated".into(),
        );
    }
}

struct Rewriter<'a> {
    declarations: &'a Declarations<'a>,
    added: &'a Request,
    /// Each file's index.
    by_path: HashMap<String, usize>,
    /// The position in the declarations' words, by kernel and line.
    words: HashMap<(&'a str, String), usize>,
    /// The folders of the files in which a macro gives the name of an include.
    computed_in: BTreeSet<String>,
}

impl Rewriter<'_> {
    fn file(&mut self, index: usize) -> String {
        let (path, bytes) = self.declarations.files[index];
        let (text, folder) = (decode(bytes), join(path, ".."));
        let code = scan::blank_comments(&text);
        let mut edits = self.mark_words(&text, &code);
        let mut includes = scan::includes(&code);
        // What looks like an include in the middle of a line is part of a string.
        includes.retain(|own| {
            let hash = code[..own.at]
                .trim_end_matches([' ', '\t'])
                .strip_suffix('#');
            let before = hash.map(|own| own.trim_end_matches([' ', '\t']));
            before.is_some_and(|own| own.is_empty() || own.ends_with('\n'))
        });
        for include in includes {
            match include.file {
                Some(file) => {
                    let beside = file.is_quoted.then_some(folder.as_str());
                    let directive = self.directive(file.name, beside);
                    edits.extend(directive.map(|own| (include.at..file.range.end, own)));
                }
                None => _ = self.computed_in.insert(folder.clone()),
            }
        }
        edits.sort_by_key(|(range, _)| range.start);
        let (mut rewritten, mut done) = (String::new(), 0);
        for (range, new) in edits {
            rewritten.extend([text.get(done..range.start).unwrap_or_default(), &new]);
            done = range.end;
        }
        rewritten + &text[done..]
    }

    /// What follows the `#` in place of an include. `None` leaves it to what was added at load.
    fn directive(&self, wanted: &str, beside: Option<&str>) -> Option<String> {
        let Request {
            headers,
            include_dirs,
            options,
            ..
        } = self.added;
        if headers.iter().any(|(own, _)| own == wanted) {
            return None;
        }
        let mut folders = beside
            .into_iter()
            .chain(self.declarations.include_dirs.iter().copied());
        let found = folders.find_map(|folder| self.by_path.get(&join(folder, wanted)));
        let has_folders = !include_dirs.is_empty() || options.iter().any(|own| own.contains("-I"));
        match found {
            Some(&index) => Some(format!("include \"{}\"", name(index))),
            None if has_folders => None,
            // The driver would look in the working folder.
            None => Some(format!(
                "error {wanted:?} is not among the includes that the program carries; regenerate its Rust"
            )),
        }
    }

    /// Edits that turn each line of words into the macros that [`add_word_facts`] asks for. So a
    /// line counts only where the device's compiler does not skip it.
    fn mark_words(&self, text: &str, code: &str) -> Vec<(Range<usize>, String)> {
        let (mut edits, mut end) = (Vec::new(), 0);
        for line in text
            .split_inclusive('\n')
            .filter(|_| self.declarations.words.is_some())
        {
            let range = end..end + line.trim_end_matches('\n').len();
            end += line.len();
            let Some(words) = words_of(line).map(without_spaces) else {
                continue;
            };
            // A line belongs to a kernel whose name follows it before any body.
            let head = code[end..].split(['{', ';']).next().unwrap_or_default();
            let mut names = head.split(|c| !is_word(c) && !c.is_alphabetic());
            let known = names.find_map(|name| self.words.get(&(name, words.clone())));
            let name = known.map_or(NEW_WORDS.into(), |&own| words_macro(own));
            edits.push((range, format!("#define {name}")));
        }
        edits
    }

    /// An include whose name a macro gives cannot be rewritten. So each file gets a header of every
    /// name that could mean it there.
    fn forwarding_headers(&self) -> Vec<(String, String)> {
        let dirs = self
            .declarations
            .include_dirs
            .iter()
            .map(|own| join("", own));
        let dirs = dirs.filter(|_| !self.computed_in.is_empty());
        let mut headers = Vec::new();
        for folder in self.computed_in.iter().cloned().chain(dirs) {
            for (index, (path, _)) in self.declarations.files.iter().enumerate().skip(1) {
                let path = join("", path);
                let below = if folder.is_empty() {
                    Some(&path[..])
                } else {
                    path.strip_prefix(&format!("{folder}/"))
                };
                let below = below.filter(|own| !own.starts_with('/'));
                let text = format!("#include \"{}\"", name(index));
                headers.extend(below.map(|own| (own.into(), text)));
            }
        }
        headers
    }
}

fn name(index: usize) -> String {
    format!("{STEM}{index}.h")
}

fn words_macro(index: usize) -> String {
    format!("OPENCL_RT_WORDS_{index}")
}

fn words_of(line: &str) -> Option<&str> {
    line.trim_start()
        .strip_prefix("//")?
        .trim_start()
        .strip_prefix(MARKER)
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The text of a file, with `\n` line ends.
pub(super) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8
        .decode(bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// `name` as seen from `folder`, with `.` and `..` resolved by their spelling.
fn join(folder: &str, name: &str) -> String {
    let name = name.replace('\\', "/");
    let folder = if name.starts_with('/') { "" } else { folder };
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    let root = if name.starts_with('/') || folder.starts_with('/') {
        "/"
    } else {
        ""
    };
    format!("{root}{}", parts.join("/"))
}
