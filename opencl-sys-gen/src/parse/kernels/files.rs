//! The sources and every file that they may include, which the Rust program will carry.
//!
//! An include counts even where the preprocessor skips it, since a define at load or a device's own
//! macro may take that branch. The runtime finds each again by the spelling of its path alone.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};
use crate::input::{self, Reader};
use crate::ir::kernels::{File, Place, Request};
use crate::output::{relative, resolve};
use crate::parse::clang::{Clang, FileId, Unit};
use crate::parse::cursor::Cursor;
use crate::parse::limits::{self, Limits};
use crate::parse::outline::Outline;

/// Far wider than the headers' limits, since kernels are formulas and unrolled macros.
const LIMITS: Limits = Limits {
    depth: 256,
    row: 16384,
    operators: 2048,
    expansion: 1 << 20,
    file: 1 << 25,
};

/// A file or a folder.
#[derive(Clone)]
struct Paths {
    /// As the user would spell it.
    path: PathBuf,
    /// Relative to the generated file.
    carried_as: PathBuf,
}

pub(super) struct Files {
    out_folder: PathBuf,
    include_dirs: Vec<Paths>,
    paths: Vec<Paths>,
    reader: Reader,
    texts: Vec<String>,
    outlines: Vec<Outline>,
    carried: HashSet<PathBuf>,
    /// The real paths of the files with `#pragma once`.
    included_once: HashSet<PathBuf>,
}

impl Files {
    pub fn read(clang: &Clang, request: &Request, out_folder: &Path) -> Result<Self> {
        let out_folder = resolve(out_folder)?;
        let folder = |path: &Path| -> Result<_> {
            let real = resolve(&Path::new(".").join(path))?;
            Ok(Paths {
                path: path.into(),
                carried_as: relative(&out_folder, &real),
            })
        };
        if let Some(missing) = request.include_dirs.iter().find(|dir| !dir.is_dir()) {
            return Err(Error::at(
                missing,
                "is no folder, so it cannot hold includes",
            ));
        }
        let source = |file: &PathBuf| -> Result<_> {
            let folder = folder(file.parent().unwrap_or(Path::new("")))?;
            Ok(folder.join(file.file_name().unwrap_or_default().as_ref()))
        };
        let sources: Vec<Paths> = request.files.iter().map(source).collect::<Result<_>>()?;
        let include_dirs = request
            .include_dirs
            .iter()
            .map(|dir| folder(dir))
            .collect::<Result<_>>()?;
        let mut files = Self {
            out_folder,
            include_dirs,
            paths: Vec::new(),
            reader: Reader::default(),
            texts: Vec::new(),
            outlines: Vec::new(),
            carried: HashSet::new(),
            included_once: HashSet::new(),
        };
        for source in sources {
            if files.carried.contains(&source.carried_as) {
                return Err(Error::at(&source.path, "is given twice"));
            } else if request.files.len() > 1 && source.spelled().contains('"') {
                return Err(Error::at(
                    &source.path,
                    "needs a path that `#include` can name",
                ));
            }
            files.add(clang, source)?;
        }
        files.add_includes(clang, 0)?;
        limits::check(&LIMITS, &files.outlines, &|index, offset, cause| {
            files.place(index, offset.unwrap_or(0)).error(cause)
        })?;
        Ok(files)
    }

    /// Makes sure of a file that clang has included. It is new if a macro gave its name.
    pub fn add_included(
        &mut self,
        clang: &Clang,
        unit: &Unit<'_>,
        include: Cursor<'_>,
    ) -> Result<()> {
        let (at, found) = (include.location(), PathBuf::from(include.included_file()));
        let is_scanned = |id: FileId| {
            self.paths
                .iter()
                .position(|file| unit.file(&file.path) == id)
        };
        // The compiler's arguments include the prelude and the defines, from no file.
        if at.file_name.is_empty() || is_scanned(unit.file(&found)).is_some() {
            return Ok(());
        }
        let (includer, next) = (is_scanned(at.file).unwrap_or(0), self.paths.len());
        match self.find(includer, &include.name(), true).filter(|_| !include.name().contains("..")) {
            Some(paths) => self.add(clang, paths).and_then(|()| self.add_includes(clang, next)),
            None => Err(self.place(includer, at.offset).error(format!(
                "a macro gives this include the name {:?}; it must be below this file's folder or an include folder",
                include.name()
            ))),
        }
    }

    /// Each file's path, text and outline.
    pub fn all(&self) -> impl Iterator<Item = (&Path, &str, &Outline)> {
        let paths = self.paths.iter().map(|file| file.path.as_path());
        paths
            .zip(&self.texts)
            .zip(&self.outlines)
            .map(|((path, text), outline)| (path, text.as_str(), outline))
    }

    /// A line of the file that clang calls `name`, if it is short enough to show.
    pub fn line(&self, name: &str, number: usize) -> Option<&str> {
        let real = Path::new(name).canonicalize().ok()?;
        let (_, text, _) = self
            .all()
            .find(|(path, ..)| path.canonicalize().is_ok_and(|path| path == real))?;
        text.lines()
            .nth(number.checked_sub(1)?)
            .filter(|line| line.len() <= 400)
    }

    /// The digest of the files' bytes, which is what `include_bytes!` will see.
    pub fn digest(&self) -> Result<u64> {
        let read =
            |Paths { path, .. }: &Paths| fs::read(path).map_err(|error| Error::at(path, error));
        let files: Vec<Vec<u8>> = self.paths.iter().map(read).collect::<Result<_>>()?;
        Ok(opencl_rt_core::digest(&Vec::from_iter(
            files.iter().map(Vec::as_slice),
        )))
    }

    /// The files and the include folders, for the IR.
    pub fn finish(self) -> (Vec<File>, Vec<String>) {
        let file = |file: Paths| File {
            carried_as: file.spelled(),
            path: file.path,
        };
        let dirs = self.include_dirs.iter().map(Paths::spelled).collect();
        (self.paths.into_iter().map(file).collect(), dirs)
    }

    pub fn place(&self, index: usize, offset: usize) -> Place {
        Place {
            file: self.paths[index].path.display().to_string(),
            line: input::line_at(&self.texts[index], offset),
        }
    }

    /// Adds what the files from the index `next` on include, directly or not.
    fn add_includes(&mut self, clang: &Clang, mut next: usize) -> Result<()> {
        while next < self.paths.len() {
            for (offset, name, is_quoted) in self.outlines[next].includes(&self.texts[next]) {
                if let Some(paths) = self.find(next, &name, is_quoted) {
                    self.add(clang, paths)
                        .map_err(|cause| self.place(next, offset).error(cause))?;
                }
            }
            next += 1;
        }
        Ok(())
    }

    fn find(&self, includer: usize, name: &str, is_quoted: bool) -> Option<Paths> {
        let Paths { path, carried_as } = &self.paths[includer];
        let beside = Paths {
            path: path.parent()?.into(),
            carried_as: carried_as.parent()?.into(),
        };
        let folders = is_quoted
            .then_some(&beside)
            .into_iter()
            .chain(&self.include_dirs);
        let mut candidates = folders.map(|folder| folder.join(name.as_ref()));
        candidates.find(|file| file.path.exists() && !file.path.is_dir())
    }

    fn add(&mut self, clang: &Clang, paths: Paths) -> Result<()> {
        let Paths { path, carried_as } = &paths;
        if !self.carried.insert(carried_as.clone()) {
            return Ok(());
        }
        let refuse = |cause: &str| Err(Error::at(path, cause));
        let is_plain = |path: &Path| {
            path.to_str()
                .is_some_and(|text| !text.contains(char::is_control))
        };
        if path.exists() && !path.is_file() {
            return refuse("is not an ordinary file");
        } else if !is_plain(path) || !is_plain(carried_as) {
            return refuse("needs a path of plain UTF-8, to be named in Rust");
        }
        let text = self.reader.read(path)?;
        let real = resolve(path)?;
        // The device would see two files, and include both.
        if text.contains("#pragma once") && !self.included_once.insert(real.clone()) {
            return refuse(
                "has `#pragma once`, and is also included by another path; use one, or an include guard",
            );
        } else if resolve(&self.out_folder.join(carried_as))? != real {
            return refuse(
                "is reached by `..` from a symbolic link; give its folder as an include folder",
            );
        }
        self.outlines.push(Outline::lex(clang, &text)?);
        self.texts.push(text);
        self.paths.push(paths);
        Ok(())
    }
}

impl Paths {
    fn join(&self, name: &Path) -> Self {
        let mut carried_as = PathBuf::new();
        for part in self.carried_as.join(name).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if carried_as.file_name().is_some() => _ = carried_as.pop(),
                _ => carried_as.push(part),
            }
        }
        Self {
            path: self.path.join(name),
            carried_as,
        }
    }

    fn spelled(&self) -> String {
        let text = self
            .carried_as
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
        if text.is_empty() { ".".into() } else { text }
    }
}
