//! The files of an annotation folder, and the user's overlays.

use std::fmt::Display;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, nearest};
use crate::input::{self, MAX_DEPTH, Reader};

/// The only files outside `api/`.
pub(crate) const TOP_FILES: [&str; 3] = ["constants.toml", "extensions.toml", "reference.toml"];
/// The folder of the guards, and its root module.
pub(crate) const GUARDS: &str = "api/rust/";
pub(crate) const ROOT: &str = "mod.rs";
/// States the format of the guards. Format 1 had no such file.
pub(crate) const FORMAT_FILE: &str = "api/rust/format.toml";

/// A file of the annotation folder, or an overlay.
#[derive(Clone)]
pub(crate) struct AnnotationFile {
    /// The path below the folder. An overlay's is its whole path.
    pub name: String,
    /// The path that messages name.
    pub path: String,
    pub text: String,
    pub is_overlay: bool,
}

impl AnnotationFile {
    fn new(folder: &Path, name: &str, text: String) -> Self {
        Self {
            name: name.to_owned(),
            path: folder.join(name).display().to_string(),
            text,
            is_overlay: false,
        }
    }

    pub fn overlay(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        if !is_annotation(&name) {
            let cause = "is no overlay, whose name ends in `.toml` or `.rs`";
            return Err(Error::at(path, cause));
        }
        Ok(Self {
            is_overlay: true,
            ..Self::new(Path::new(""), &name, input::read(path)?)
        })
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::at(&self.path, cause)
    }

    pub fn is_rust(&self) -> bool {
        self.name.ends_with(".rs")
    }

    /// Reads TOML, after checking its `format`, which `T` must accept as a field.
    pub fn parse<T: DeserializeOwned>(&self, format: i64) -> Result<T> {
        #[derive(Deserialize)]
        struct Head {
            format: Option<i64>,
        }

        let invalid = |error: toml::de::Error| {
            let line = input::line_at(&self.text, error.span().map_or(0, |span| span.start));
            // serde quotes an unknown key, and then those that it expected.
            let message = error.message();
            let mut quoted = message.split('`').skip(1).step_by(2);
            let unknown = quoted.next().filter(|_| message.starts_with("unknown"));
            let hint = unknown.map(|key| nearest(key, quoted)).unwrap_or_default();
            Error::new(format!("{}:{line}: {message}{hint}", self.path))
        };
        let cause = match toml::from_str::<Head>(&self.text).map_err(invalid)?.format {
            Some(found) if found == format => return toml::from_str(&self.text).map_err(invalid),
            Some(other) => format!("has format {other}, but this generator reads format {format}"),
            None => format!("lacks the line `format = {format}`"),
        };
        Err(self.error(cause))
    }
}

/// The built-in files, in name order.
pub(crate) fn built_in() -> impl Iterator<Item = AnnotationFile> {
    let (folder, files) = (
        Path::new("headers/annotations"),
        opencl_rt_headers::ANNOTATIONS,
    );
    let files = files.iter().filter(|(name, _)| is_annotation(name));
    files.map(|(name, text)| AnnotationFile::new(folder, name, input::decode(text.as_bytes())))
}

/// The files of a user's folder, in name order.
pub(crate) fn read(folder: &Path) -> Result<Vec<AnnotationFile>> {
    let (mut files, mut pending) = (Vec::new(), vec![String::new()]);
    let mut reader = Reader::default();
    while let Some(prefix) = pending.pop() {
        for (name, path) in input::entries(&folder.join(&prefix))? {
            let name = format!("{prefix}{name}");
            if prefix.matches('/').count() > MAX_DEPTH {
                let limit = format!("{MAX_DEPTH} nested folders");
                return Err(Error::at(path, format!("is beyond the limit of {limit}")));
            } else if path.is_dir() {
                pending.push(name + "/");
            } else if is_annotation(&name) {
                files.push(AnnotationFile::new(folder, &name, reader.read(&path)?));
            }
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    let mut top = files.iter().filter(|file| !file.name.starts_with("api/"));
    if let Some(file) = top.find(|file| !TOP_FILES.contains(&file.name.as_str())) {
        let hint = nearest(&file.name, TOP_FILES);
        return Err(file.error(format!(
            "is no annotation file that the generator knows{hint}"
        )));
    }
    // The last one is newer than some users' folders.
    match (TOP_FILES[..2].iter()).find(|name| files.iter().all(|file| file.name != **name)) {
        Some(name) => Err(Error::at(folder.join(name), "is missing")),
        None => Ok(files),
    }
}

fn is_annotation(name: &str) -> bool {
    name.ends_with(".toml") || name.ends_with(".rs")
}
