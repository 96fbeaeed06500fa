//! The files that a Rust program carries for its kernels, as a request that reads no other file.
//!
//! Each file goes to the driver under a made-up name. Includes are resolved here, by C's rules, and
//! rewritten to those names line for line; the log gets the user's names back.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::declarations::Declarations;
use super::scan::{self, FileName};
use super::unit::{Input, Request};
use super::word_lines::WordLines;

const STEM: &str = "opencl_rt_file_";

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
        words: WordLines::new(declarations),
        computed_in: BTreeSet::new(),
    };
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
        // Tools that report at run time, such as Oclgrind, show this name.
        name: Some(PathBuf::from(shown(files[0].0))),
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

struct Rewriter<'a> {
    declarations: &'a Declarations<'a>,
    added: &'a Request,
    /// Each file's index.
    by_path: HashMap<String, usize>,
    words: WordLines<'a>,
    /// The folders of the files in which a macro gives the name of an include.
    computed_in: BTreeSet<String>,
}

impl Rewriter<'_> {
    fn file(&mut self, index: usize) -> String {
        let (path, bytes) = self.declarations.files[index];
        let (text, folder) = (decode(bytes), join(path, ".."));
        let code = scan::blank_comments(&text);
        let mut edits = self.words.edits(&text, &code);
        for (range, file) in scan::include_tests(&code) {
            let answer = self
                .find(&file, &folder)
                .map(|own| format!("{} ", u8::from(own.is_some())));
            edits.extend(answer.map(|own| (range, own)));
        }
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
                    let directive = self.directive(&file, &folder);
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

    /// What follows the `#` in place of an include. `None` leaves it as it is.
    fn directive(&self, file: &FileName<'_>, folder: &str) -> Option<String> {
        Some(match self.find(file, folder)? {
            Some(index) => format!("include \"{}\"", name(index)),
            // The driver would look in the working folder.
            None => format!(
                "error {:?} is not among the includes that the program carries; regenerate its Rust",
                file.name
            ),
        })
    }

    /// The index of the carried file that a file in `folder` means, if there is one. The outer `None`
    /// leaves the search to what was added at load.
    fn find(&self, file: &FileName<'_>, folder: &str) -> Option<Option<usize>> {
        let Request {
            headers,
            include_dirs,
            options,
            ..
        } = self.added;
        let beside = file.is_quoted.then_some(folder).into_iter();
        let mut folders = beside.chain(self.declarations.include_dirs.iter().copied());
        let found = folders.find_map(|folder| self.by_path.get(&join(folder, file.name)).copied());
        let has_folders = !include_dirs.is_empty() || options.iter().any(|own| own.contains("-I"));
        let is_added =
            headers.iter().any(|(own, _)| own == file.name) || found.is_none() && has_folders;
        (!is_added).then_some(found)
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
