//! Hands a program over as files, for a compiler that has to follow its includes itself.
//!
//! Headers and carried files are written to a temporary folder. An include in them whose name is
//! written out gets the full path, since drivers look in the working folder before any other. Files
//! on disk are copied in the same way, but only if the compiler would misread them where they are.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::lex::{self, Line};
use super::search::{Place, Resolved, join};
use super::{Scratch, Source, absolute, line_directive, quoted, read, tidy};
use crate::error::{Error, Result};

pub(crate) struct Files {
    /// The source to give to the driver.
    pub(crate) text: String,
    pub(crate) include_dirs: Vec<PathBuf>,
    /// The path and the text of each file that was written.
    pub(crate) written: Vec<(String, String)>,
}

/// A text, and where it comes from.
type Text = (Place, String);

impl Source {
    /// The files last as long as `scratch`.
    pub(crate) fn write_files(&self, scratch: &mut Scratch) -> Result<Files> {
        let (search, main) = (&self.search, (self.place.clone(), self.text.clone()));
        let texts = Vec::from_iter(search.texts.clone());
        let mut on_disk = self.included_files(&main, &texts);
        if on_disk.iter().all(|file| self.can_stay_in_place(file)) {
            on_disk.clear();
        }
        let has_headers = texts.iter().any(|text| matches!(text.0, Place::Header(_)));
        let headers_dir = has_headers.then(|| Place::Header(String::new()));
        let carried_dirs = search.carried_dirs.iter().cloned().map(Place::Carried);
        let dirs = Vec::from_iter(headers_dir.into_iter().chain(carried_dirs));
        let depth = |place: &Place| match place {
            Place::Header(name) | Place::Carried(name) => name.matches("../").count() + 1,
            Place::Disk(_) => 0,
        };
        let folder = Folder {
            root: match texts.is_empty() && on_disk.is_empty() {
                true => PathBuf::new(),
                false => scratch.new_path()?,
            },
            depth: (search.texts.keys().chain(&dirs)).fold(0, |most, place| depth(place).max(most)),
            copies_files: !on_disk.is_empty(),
        };
        let mut written = Vec::new();
        for file @ (place, _) in texts.iter().chain(&on_disk) {
            let path = folder.path(place);
            let text = self.with_full_paths(file, &folder, &place.name());
            create_dir(Path::new(&path).parent().unwrap_or(&folder.root))?;
            fs::write(&path, &text).map_err(Error::io(Path::new(&path)))?;
            written.push((path, text));
        }
        let mut include_dirs = Vec::new();
        for dir in &dirs {
            include_dirs.push(create_dir(Path::new(&folder.path(dir)))?);
        }
        include_dirs.extend_from_slice(&search.dirs);
        // A macro in a copy may name a neighbour of the original.
        for (place, _) in &on_disk {
            if let Place::Disk(path) = place
                && let Some(dir) = path.parent()
                && !include_dirs.iter().any(|known| known == dir)
            {
                include_dirs.push(dir.into());
            }
        }
        // As a file, the text has its neighbours first, also for a name that a macro gives.
        let is_file = matches!(self.place, Place::Carried(_))
            || on_disk.is_empty() && self.can_stay_in_place(&main);
        let text = match is_file {
            true => format!("#include \"{}\"\n", folder.path(&self.place)),
            false => self.with_full_paths(&main, &folder, &self.name),
        };
        Ok(Files {
            text,
            include_dirs,
            written,
        })
    }

    /// Each include whose name is written out, and what it leads to.
    fn includes<'t>(&self, (place, text): &'t Text) -> Vec<(Line<'t>, Place)> {
        let included = |line| match self.search.resolve(&line, place) {
            Resolved::Include(included) => Some((line, included)),
            _ => None,
        };
        lex::lines(text).into_iter().filter_map(included).collect()
    }

    /// Whether the text is a file on disk that the compiler would read as we do, includes and all.
    fn can_stay_in_place(&self, file: &Text) -> bool {
        let (Place::Disk(path), text) = file else {
            return false;
        };
        let is_unsure = |(line, included): &_| may_be_found_elsewhere(line, path, included);
        is_readable_as(path, text) && !self.includes(file).iter().any(is_unsure)
    }

    /// Each file on disk that written-out includes lead to, from `main` or from `texts`.
    fn included_files(&self, main: &Text, texts: &[Text]) -> Vec<Text> {
        // The first include goes on top, so that files are visited in the compiler's order.
        let stacked = |text: &Text| {
            Vec::from_iter(
                self.includes(text)
                    .into_iter()
                    .rev()
                    .map(|include| include.1),
            )
        };
        let mut pending = Vec::from_iter(texts.iter().chain([main]).flat_map(stacked));
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        while let Some(place) = pending.pop() {
            if let Place::Disk(path) = &place
                && seen.insert(place.identity())
                && let Ok(text) = read(path)
            {
                let file = (place, text);
                pending.extend(stacked(&file));
                files.push(file);
            }
        }
        files
    }

    fn with_full_paths(&self, (place, text): &Text, folder: &Folder, name: &str) -> String {
        let mut result = line_directive(1, name);
        for line in lex::lines(text) {
            let code = match self.search.resolve(&line, place) {
                Resolved::Replaced(code) => Some(code),
                Resolved::Include(included) => {
                    let path = folder.path(&included);
                    let can_be_spelled = quoted(&path) == format!("\"{path}\"");
                    can_be_spelled.then(|| format!("#include \"{path}\""))
                }
                _ => None,
            };
            result += &code.map_or(line.written.into(), |code| line.replaced_by(&code));
        }
        result + "\n\n"
    }
}

/// Whether an include can name this file, and the compiler would read `text` from it.
fn is_readable_as(path: &Path, text: &str) -> bool {
    (path.to_str()).is_some_and(|path| !path.contains(['"', '\n']))
        && fs::read(path).is_ok_and(|bytes| tidy(&String::from_utf8_lossy(&bytes)) == text)
}

/// Whether the compiler may take another file than `included` for this line of a file on disk.
fn may_be_found_elsewhere(line: &Line<'_>, includer: &Path, included: &Place) -> bool {
    let Some((file, _)) = lex::file_name(line.directive().1) else {
        return false;
    };
    let beside = includer.with_file_name(file.name);
    let is_beside =
        file.is_quoted && absolute(&beside).is_ok_and(|beside| *included == Place::Disk(beside));
    !is_beside && (Path::new(file.name).exists() || beside.exists())
}

struct Folder {
    root: PathBuf,
    /// The texts lie this many folders down, so that no `..` in their names leads out of the root.
    depth: usize,
    /// Whether the included files on disk have copies here.
    copies_files: bool,
}

impl Folder {
    /// With slashes, which Windows takes too.
    fn path(&self, place: &Place) -> String {
        let below_root = |top: &str, name: &str| {
            let name = name
                .trim_start_matches(['/', '\\'])
                .replace([':', '?'], "_");
            self.root
                .join(join(&format!("{top}{}", "/_".repeat(self.depth)), &name))
        };
        let path = match place {
            Place::Header(name) => &below_root("headers", name),
            Place::Carried(path) => &below_root("carried", path),
            Place::Disk(_) if self.copies_files => &below_root("disk", &place.identity().name()),
            Place::Disk(path) => path,
        };
        path.to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }
}

fn create_dir(path: &Path) -> Result<PathBuf> {
    fs::create_dir_all(path).map_err(Error::io(path))?;
    Ok(path.into())
}
