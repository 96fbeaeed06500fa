//! Hands a program over as files, for a compiler that has to follow its includes itself.
//!
//! Headers and carried files are written to a temporary folder. An include in them whose name is
//! written out gets the full path, since drivers look in the working folder before any other.

use std::fs;
use std::path::{Path, PathBuf};

use super::search::{Place, Resolved, join};
use super::{Scratch, Source, lex, line_directive, quoted, tidy};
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
        let texts = Vec::from_iter(headers.chain(carried));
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
        let text = match &self.place {
            // As a file, the text has its neighbours first, also for a name that a macro gives.
            Place::Carried(_) => format!("#include \"{}\"\n", folder.path(&self.place)),
            Place::Disk(path) if self.can_be_read_in_place(path) => {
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

    /// Whether the compiler would read the main file as we have, and find each of its includes
    /// where we do.
    fn can_be_read_in_place(&self, path: &Path) -> bool {
        let is_found_elsewhere = |line: &lex::Line<'_>| match self.search.resolve(line, &self.place)
        {
            Resolved::Include(place) => {
                lex::file_name(line.directive().1).is_some_and(|(file, _)| {
                    let is_beside =
                        file.is_quoted && place == Place::Disk(path.with_file_name(file.name));
                    !is_beside
                        && (Path::new(file.name).exists()
                            || path.with_file_name(file.name).exists())
                })
            }
            _ => false,
        };
        fs::read_to_string(path).is_ok_and(|text| tidy(&text) == self.text)
            && path
                .to_str()
                .is_some_and(|path| !path.contains(['"', '\n']))
            && !lex::lines(&self.text).iter().any(is_found_elsewhere)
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
}

impl Folder {
    /// With slashes, which Windows takes too.
    fn path(&self, place: &Place) -> String {
        let below_root = |top: &str, name: &str| {
            let name = name.trim_start_matches('/').replace(':', "_");
            self.root
                .join(join(&format!("{top}{}", "/_".repeat(self.depth)), &name))
        };
        let path = match place {
            Place::Header(name) => &below_root("headers", name),
            Place::Carried(path) => &below_root("carried", path),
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
