//! Which text an include means. No other file decides that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::lex::{self, FileName, Line};
use super::{absolute, quoted, refuse_nul, tidy};
use crate::error::{Error, Result};
use crate::sys::api::__private::check_header_name;

/// Where a text comes from. The names are as [`join`] gives them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// Given as text. The name of a main text is empty.
    Header(String),
    /// A file that a Rust program carries for its typed kernels.
    Carried(String),
    Disk(PathBuf),
}

/// All that a program can include, in the order of the search.
#[derive(Default)]
pub(crate) struct Search {
    /// The headers and the carried files.
    pub(super) texts: HashMap<Place, String>,
    carries_files: bool,
    /// The include folders among the carried files.
    pub(super) carried_dirs: Vec<String>,
    /// Absolute. The working folder comes after them, unless the program carries its files.
    pub(crate) dirs: Vec<PathBuf>,
}

/// What becomes of one line.
pub(super) enum Resolved {
    Unchanged,
    /// Other code takes its place.
    Replaced(String),
    Include(Place),
    /// An include that is left to the compiler, should it get there. The text says why.
    Left(String),
    /// Only the compiler can tell what the line reads. The text says why.
    Unclear(String),
}

impl Search {
    /// The first header of a name counts, as in OpenCL.
    pub(crate) fn add_header(&mut self, call: &'static str, name: &str, text: &str) -> Result<()> {
        let (plain_name, text) = (join("", name), tidy(text));
        if check_header_name(plain_name.trim_start_matches("../")).is_err() {
            let reason =
                format!("the header name {name:?} is not a relative path of at most 255 bytes");
            return Err(Error::invalid(call, reason));
        }
        refuse_nul(call, name, &text)?;
        self.texts.entry(Place::Header(plain_name)).or_insert(text);
        Ok(())
    }

    /// `files` has each path and text. Returns the place of the first.
    pub(crate) fn add_carried(&mut self, files: &[(String, String)], dirs: &[String]) -> Place {
        for (path, text) in files.iter().rev() {
            self.texts
                .insert(Place::Carried(join("", path)), text.clone());
        }
        self.carries_files = true;
        self.carried_dirs = dirs.iter().map(|dir| join("", dir)).collect();
        Place::Carried(join("", &files[0].0))
    }

    pub(super) fn resolve(&self, line: &Line<'_>, includer: &Place) -> Resolved {
        let (directive, operand) = line.directive();
        // A compiler reads the rest of these lines as plain text, unless it skips them.
        let opens_comment = matches!(directive, "warning" | "error" | "pragma")
            && line.written.contains("/*")
            && (line.line_breaks() > 1 || line.is_cut_off);
        match directive {
            _ if line.code.contains("??=") || line.written.contains("??/") => {
                Resolved::Unclear("it has the trigraph `??=` or `??/`".into())
            }
            _ if opens_comment => {
                Resolved::Unclear(format!("a comment may start in `#{directive}`"))
            }
            "include" => self.resolve_include(operand, includer),
            "include_next" | "import" | "embed" => {
                Resolved::Left(format!("it uses `#{directive}`"))
            }
            _ if line.code.contains("_Pragma") && line.code.contains("\"once\"") => {
                Resolved::Unclear("it uses `_Pragma(\"once\")`".into())
            }
            "if" | "elif" | "define" if line.code.contains("__has_") => {
                self.answer_tests(line, includer)
            }
            _ => Resolved::Unchanged,
        }
    }

    fn resolve_include(&self, operand: &str, includer: &Place) -> Resolved {
        let Some((file, _)) = lex::file_name(operand) else {
            return Resolved::Unclear("a macro gives the name of one of its includes".into());
        };
        match self.find(file, includer) {
            Some(place) => Resolved::Include(place),
            // The driver would look in the working folder.
            None if self.is_closed() => Resolved::Replaced(format!(
                "#error {} is not among the includes that the program carries; regenerate its Rust",
                quoted(file.name)
            )),
            None => Resolved::Left(format!(
                "its include `{}` is in none of its folders",
                file.name
            )),
        }
    }

    /// Puts the answer in place of each `__has_include(..)`. For a file that is not found here, the
    /// compiler answers, since it may be one of the driver's.
    fn answer_tests(&self, line: &Line<'_>, includer: &Place) -> Resolved {
        let code = line.code.as_str();
        let unclear = || Resolved::Unclear("it asks the compiler whether a file exists".into());
        if lex::words(code).any(|word| matches!(word, "__has_include_next" | "__has_embed")) {
            return unclear();
        }
        let (mut answered, mut rest) = (String::new(), code);
        while let Some((before, after)) = rest.split_once("__has_include") {
            let mut answer = "__has_include";
            rest = after;
            let operand = after.trim_start().strip_prefix('(');
            if let Some(operand) = operand.filter(|_| !before.ends_with(lex::is_word)) {
                let Some((file, after_name)) = lex::file_name(operand) else {
                    return unclear();
                };
                let is_found = self.find(file, includer).is_some();
                let after_test = after_name.trim_start().strip_prefix(')');
                if let Some(after_test) = after_test.filter(|_| is_found || self.is_closed()) {
                    (answer, rest) = (if is_found { "1 " } else { "0 " }, after_test);
                }
            } else if line.directive().0 == "define" {
                // The new macro stands for the test, which may then be given any name.
                return unclear();
            }
            answered.extend([before, answer]);
        }
        Resolved::Replaced(answered + rest)
    }

    /// Whether the program may read no file at all.
    fn is_closed(&self) -> bool {
        self.carries_files && self.dirs.is_empty()
    }

    fn find(&self, FileName { name, is_quoted }: FileName<'_>, includer: &Place) -> Option<Place> {
        let known = |place| self.texts.contains_key(&place).then_some(place);
        let header = |folder: &str| known(Place::Header(join(folder, name)));
        let carried = |folder: &str| known(Place::Carried(join(folder, name)));
        let on_disk = |folder: &Path| {
            let path = absolute(&folder.join(name)).ok()?;
            path.is_file().then_some(Place::Disk(path))
        };
        let beside = || match includer {
            Place::Header(path) if !path.is_empty() => header(&join(path, "..")),
            Place::Carried(path) if is_quoted => carried(&join(path, "..")),
            Place::Disk(path) if is_quoted => on_disk(path.parent()?),
            _ => None,
        };
        (header("").or_else(beside))
            .or_else(|| self.carried_dirs.iter().find_map(|dir| carried(dir)))
            .or_else(|| self.dirs.iter().find_map(|dir| on_disk(dir)))
            .or_else(|| (!self.carries_files).then(|| on_disk(Path::new("")))?)
    }
}

impl Place {
    /// What a log calls the text.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Header(name) => name.clone(),
            Self::Carried(path) => carried_name(path).into(),
            Self::Disk(path) => path.to_string_lossy().into(),
        }
    }

    /// The same for every way to one file.
    pub(super) fn identity(&self) -> Self {
        match self {
            Self::Disk(path) => Self::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
            _ => self.clone(),
        }
    }
}

/// A carried file's path in messages. One that is relative to a build folder starts with many `..`.
pub(crate) fn carried_name(path: &str) -> &str {
    path.trim_start_matches("../")
}

/// `name` as seen from `folder`, with `.` and `..` resolved by their spelling.
pub(super) fn join(folder: &str, name: &str) -> String {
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
    let is_absolute = name.starts_with('/') || folder.starts_with('/');
    format!("{}{}", if is_absolute { "/" } else { "" }, parts.join("/"))
}
