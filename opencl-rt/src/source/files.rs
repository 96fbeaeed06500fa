//! Hands a program over as files, for a compiler that has to follow its includes itself.
//!
//! Headers and carried files are written to a temporary folder. An include in them whose name is
//! written out gets the full path, since drivers look in the working folder before any other. Files
//! on disk are copied in the same way, but only if the compiler would misread them where they are.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::search::{Place, Resolved, join};
use super::{Scratch, Source, absolute, lex, line_directive, quoted, read, tidy};
use crate::error::{Error, Result};

pub(crate) struct Files {
    /// The source to give to the driver.
    pub(crate) text: String,
    pub(crate) include_dirs: Vec<PathBuf>,
    /// The path and the text of each file that was written.
    pub(crate) written: Vec<(String, String)>,
}

impl Source {
    /// The files last as long as `scratch`.
    pub(crate) fn write_files(&self, scratch: &mut Scratch) -> Result<Files> {
        let search = &self.search;
        let headers =
            (search.headers.iter()).map(|(name, text)| (Place::Header(name.clone()), text));
        let carried =
            (search.carried.iter()).map(|(path, text)| (Place::Carried(path.clone()), text));
        let mut texts = Vec::from_iter(headers.chain(carried));
        let mut on_disk = self.included_files(&texts);
        if (on_disk.iter()).all(|(path, text)| self.can_be_read_in_place(path, text)) {
            on_disk.clear();
        }
        texts.extend((on_disk.iter()).map(|(path, text)| (Place::Disk(path.clone()), text)));
        let names =
            (search.headers.keys().chain(search.carried.keys())).chain(&search.carried_dirs);
        let folder = Folder {
            root: match texts.is_empty() {
                true => PathBuf::new(),
                false => scratch.new_path()?,
            },
            depth: names
                .map(|name| name.matches("../").count() + 1)
                .max()
                .unwrap_or(0),
            copies_files: !on_disk.is_empty(),
        };
        let mut written = Vec::new();
        for (place, text) in texts {
            let (path, text) = (
                folder.path(&place),
                self.with_full_paths(&folder, &place, &place.name(), text),
            );
            create_dir(Path::new(&path).parent().unwrap_or(&folder.root))?;
            fs::write(&path, &text).map_err(Error::io(Path::new(&path)))?;
            written.push((path, text));
        }
        let headers_dir = (!search.headers.is_empty()).then(|| Place::Header(String::new()));
        let carried_dirs = search.carried_dirs.iter().cloned().map(Place::Carried);
        let mut include_dirs = Vec::new();
        for dir in headers_dir.into_iter().chain(carried_dirs) {
            include_dirs.push(create_dir(Path::new(&folder.path(&dir)))?);
        }
        include_dirs.extend_from_slice(&search.dirs);
        // A macro in a copy may name a neighbour of the original.
        for dir in on_disk.iter().filter_map(|(path, _)| path.parent()) {
            if !include_dirs.iter().any(|known| known == dir) {
                include_dirs.push(dir.into());
            }
        }
        let text = match &self.place {
            // As a file, the text has its neighbours first, also for a name that a macro gives.
            Place::Carried(_) => format!("#include \"{}\"\n", folder.path(&self.place)),
            Place::Disk(path)
                if on_disk.is_empty() && self.can_be_read_in_place(path, &self.text) =>
            {
                format!("#include \"{}\"\n", folder.path(&self.place))
            }
            _ => self.with_full_paths(&folder, &self.place, &self.name, &self.text),
        };
        Ok(Files {
            text,
            include_dirs,
            written,
        })
    }

    /// The path and the text of each file on disk that written-out includes lead to, from the main
    /// text or from `texts`.
    fn included_files(&self, texts: &[(Place, &String)]) -> Vec<(PathBuf, String)> {
        let mut pending = Vec::from_iter(
            texts
                .iter()
                .map(|(place, text)| (place.clone(), (*text).clone())),
        );
        pending.push((self.place.clone(), self.text.clone()));
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        while let Some((includer, text)) = pending.pop() {
            for line in lex::lines(&text) {
                if let Resolved::Include(place) = self.search.resolve(&line, &includer)
                    && let Place::Disk(path) = &place
                    && seen.insert(place.identity())
                    && let Ok(text) = read(path)
                {
                    files.push((path.clone(), text.clone()));
                    pending.push((place, text));
                }
            }
        }
        files
    }

    /// Whether the compiler would read `text` from the file, and find each of its includes where
    /// we do.
    fn can_be_read_in_place(&self, path: &Path, text: &str) -> bool {
        let is_found_elsewhere = |line: &lex::Line<'_>| {
            let Resolved::Include(place) = self.search.resolve(line, &Place::Disk(path.into()))
            else {
                return false;
            };
            lex::file_name(line.directive().1).is_some_and(|(file, _)| {
                let beside = path.with_file_name(file.name);
                let is_beside = file.is_quoted
                    && absolute(&beside).is_ok_and(|beside| place == Place::Disk(beside));
                !is_beside && (Path::new(file.name).exists() || beside.exists())
            })
        };
        fs::read(path).is_ok_and(|bytes| tidy(&String::from_utf8_lossy(&bytes)) == text)
            && path
                .to_str()
                .is_some_and(|path| !path.contains(['"', '\n']))
            && !lex::lines(text).iter().any(is_found_elsewhere)
    }

    fn with_full_paths(&self, folder: &Folder, place: &Place, name: &str, text: &str) -> String {
        let mut rewritten = line_directive(1, name);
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
            rewritten += &code.map_or(line.written.into(), |code| line.replaced_by(&code));
        }
        rewritten + "\n\n"
    }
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
