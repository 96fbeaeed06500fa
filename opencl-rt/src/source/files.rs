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

/// A text that has been split into lines, with its includes looked up.
struct Scanned {
    place: Place,
    pieces: Vec<Piece>,
    /// Whether the text is a file on disk that the compiler would read as we do, includes and all.
    can_stay_in_place: bool,
}

enum Piece {
    Code(String),
    /// What an include leads to, and its line as written.
    Include(Place, String),
}

impl Source {
    /// The files last as long as `scratch`.
    pub(crate) fn write_files(&self, scratch: &mut Scratch) -> Result<Files> {
        let search = &self.search;
        let main = self.scan(self.place.clone(), &self.text);
        let mut texts = Vec::new();
        for (name, text) in &search.headers {
            texts.push(self.scan(Place::Header(name.clone()), text));
        }
        for (path, text) in &search.carried {
            texts.push(self.scan(Place::Carried(path.clone()), text));
        }
        let mut on_disk = self.included_files(&main, &texts);
        if on_disk.iter().all(|file| file.can_stay_in_place) {
            on_disk.clear();
        }
        let names =
            (search.headers.keys().chain(search.carried.keys())).chain(&search.carried_dirs);
        let folder = Folder {
            root: match texts.is_empty() && on_disk.is_empty() {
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
        for file in texts.iter().chain(&on_disk) {
            let path = folder.path(&file.place);
            let text = file.with_full_paths(&folder, &file.place.name());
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
        for file in &on_disk {
            if let Place::Disk(path) = &file.place
                && let Some(dir) = path.parent()
                && !include_dirs.iter().any(|known| known == dir)
            {
                include_dirs.push(dir.into());
            }
        }
        // As a file, the text has its neighbours first, also for a name that a macro gives.
        let is_file =
            matches!(main.place, Place::Carried(_)) || main.can_stay_in_place && on_disk.is_empty();
        let text = match is_file {
            true => format!("#include \"{}\"\n", folder.path(&main.place)),
            false => main.with_full_paths(&folder, &self.name),
        };
        Ok(Files {
            text,
            include_dirs,
            written,
        })
    }

    fn scan(&self, place: Place, text: &str) -> Scanned {
        let (mut pieces, mut can_stay_in_place) = (Vec::new(), is_readable_as(&place, text));
        for line in lex::lines(text) {
            pieces.push(match self.search.resolve(&line, &place) {
                Resolved::Replaced(code) => Piece::Code(line.replaced_by(&code)),
                Resolved::Include(included) => {
                    can_stay_in_place &= !may_be_found_elsewhere(&line, &place, &included);
                    Piece::Include(included, line.written.into())
                }
                _ => Piece::Code(line.written.into()),
            });
        }
        Scanned {
            place,
            pieces,
            can_stay_in_place,
        }
    }

    /// Each file on disk that written-out includes lead to, from `main` or from `texts`.
    fn included_files(&self, main: &Scanned, texts: &[Scanned]) -> Vec<Scanned> {
        let mut pending = Vec::new();
        for text in texts.iter().chain([main]) {
            text.push_includes(&mut pending);
        }
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        while let Some(place) = pending.pop() {
            if let Place::Disk(path) = &place
                && seen.insert(place.identity())
                && let Ok(text) = read(path)
            {
                let file = self.scan(place, &text);
                file.push_includes(&mut pending);
                files.push(file);
            }
        }
        files
    }
}

impl Scanned {
    /// The first include goes on top, so that files are visited in the compiler's order.
    fn push_includes(&self, stack: &mut Vec<Place>) {
        for piece in self.pieces.iter().rev() {
            if let Piece::Include(place, _) = piece {
                stack.push(place.clone());
            }
        }
    }

    fn with_full_paths(&self, folder: &Folder, name: &str) -> String {
        let mut text = line_directive(1, name);
        for piece in &self.pieces {
            match piece {
                Piece::Code(code) => text += code,
                Piece::Include(place, written) => {
                    let path = folder.path(place);
                    let can_be_spelled = quoted(&path) == format!("\"{path}\"");
                    if can_be_spelled {
                        text += &format!("#include \"{path}\"");
                        text.extend(written.matches('\n'));
                    } else {
                        text += written;
                    }
                }
            }
        }
        text + "\n\n"
    }
}

/// Whether `place` is a file that an include can name, and from which the compiler would read `text`.
fn is_readable_as(place: &Place, text: &str) -> bool {
    let Place::Disk(path) = place else {
        return false;
    };
    (path.to_str()).is_some_and(|path| !path.contains(['"', '\n']))
        && fs::read(path).is_ok_and(|bytes| tidy(&String::from_utf8_lossy(&bytes)) == text)
}

/// Whether the compiler may take another file than `included` for this line of a file on disk.
fn may_be_found_elsewhere(line: &lex::Line<'_>, includer: &Place, included: &Place) -> bool {
    let (Place::Disk(path), Some((file, _))) = (includer, lex::file_name(line.directive().1))
    else {
        return false;
    };
    let beside = path.with_file_name(file.name);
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
