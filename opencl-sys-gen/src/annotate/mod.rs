//! The annotate stage: adds what the headers do not say.

mod constants;
pub(crate) mod kernels;
mod patterns;
mod reference;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, nearest};
use crate::input::{self, MAX_DEPTH, MAX_FILES};
use crate::ir::{Ir, Item};

use constants::ConstantTables;
pub(crate) use constants::ConstantTypes;
use reference::Reference;

/// The `format` that each TOML file states.
const FORMAT: i64 = 1;
const CONSTANTS: &str = "constants.toml";
const EXTENSIONS: &str = "extensions.toml";
const REFERENCE: &str = "reference.toml";

/// For each extension, those that it cannot be used without.
pub(crate) type Requires = BTreeMap<String, Vec<String>>;

/// A file of the annotation folder, or an overlay.
#[derive(Clone)]
pub(crate) struct AnnotationFile {
    /// Its path below the folder. An overlay's is its whole path.
    pub name: String,
    /// The path that messages name.
    pub path: String,
    pub text: String,
    pub is_overlay: bool,
}

impl AnnotationFile {
    pub fn error(&self, cause: impl Display) -> Error {
        Error::at(&self.path, cause)
    }

    pub fn is_toml(&self) -> bool {
        self.name.ends_with(".toml")
    }

    fn overlay(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        if !is_annotation(&name) {
            return Err(Error::at(
                path,
                "is no overlay, whose name ends in `.toml` or `.rs`",
            ));
        }
        Ok(Self {
            text: input::read(path)?,
            path: name.clone(),
            name,
            is_overlay: true,
        })
    }
}

pub(crate) struct Annotations {
    folder: PathBuf,
    /// The files outside `api/`.
    raw_form: Vec<AnnotationFile>,
    /// The files below `api/`, in name order.
    pub slice_form: Vec<AnnotationFile>,
    pub overlays: Vec<AnnotationFile>,
}

impl Annotations {
    /// Reads `folder`, or takes the built-in files, and reads the overlays.
    pub fn load(folder: Option<&Path>, overlays: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        match folder {
            Some(folder) => read_folder(folder, "", &mut files)?,
            None => files.extend(built_in()),
        }
        // A copy of the folder from before this file existed gets the built-in one.
        if files.iter().all(|(name, _)| name != REFERENCE) {
            files.extend(built_in().filter(|(name, _)| name == REFERENCE));
        }
        files.sort();
        let folder = folder.unwrap_or(Path::new("headers/annotations"));
        let files = files.into_iter().map(|(name, text)| AnnotationFile {
            path: folder.join(&name).display().to_string(),
            name,
            text,
            is_overlay: false,
        });
        let (slice_form, raw_form): (Vec<_>, Vec<_>) =
            files.partition(|file| file.name.starts_with("api/"));
        for file in &raw_form {
            let known = [CONSTANTS, EXTENSIONS, REFERENCE];
            if !known.contains(&file.name.as_str()) {
                let hint = nearest(&file.name, known);
                return Err(file.error(format!(
                    "is no annotation file that the generator knows{hint}"
                )));
            }
        }
        let overlays = overlays.iter().map(|path| AnnotationFile::overlay(path));
        Ok(Self {
            folder: folder.to_owned(),
            raw_form,
            slice_form,
            overlays: overlays.collect::<Result<_>>()?,
        })
    }

    /// An overlay's entry must match something in `scope`. The folder's entries must match
    /// something in `strict`, if that is given.
    pub fn constant_types(&self, scope: &[&Ir], strict: Option<&Ir>) -> Result<ConstantTypes> {
        let file = self.file(CONSTANTS)?;
        let mut types: ConstantTypes = parse_toml(file)?;
        if let Some(ir) = strict {
            types.check(&[ir]).map_err(|cause| file.error(cause))?;
        }
        for file in self.toml_overlays() {
            let overlay = ConstantTypes::from(parse_toml::<ConstantTables>(file)?);
            overlay.check(scope).map_err(|cause| file.error(cause))?;
            types.add_overlay(overlay);
        }
        Ok(types)
    }

    /// The folder's entries must match something only with `strict`, and an overlay's always.
    pub fn requires(&self, ir: &Ir, pinned: &Ir, strict: bool) -> Result<Requires> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            #[serde(rename = "format")]
            _format: i64,
            #[serde(default)]
            requires: Requires,
        }

        #[derive(Deserialize)]
        struct Overlay {
            #[serde(default)]
            requires: Requires,
        }

        let known = || {
            ir.extensions
                .iter()
                .chain(&pinned.extensions)
                .map(Item::name)
        };
        let check = |file: &AnnotationFile, requires: &Requires| {
            let mut names = requires.keys().chain(requires.values().flatten());
            let Some(name) = names.find(|name| known().all(|known| known != *name)) else {
                return Ok(());
            };
            let hint = nearest(name, known());
            Err(file.error(format!("the headers have no extension `{name}`{hint}")))
        };
        let file = self.file(EXTENSIONS)?;
        let File { mut requires, .. } = parse_toml(file)?;
        if strict {
            check(file, &requires)?;
        }
        for file in self.toml_overlays() {
            let overlay: Overlay = parse_toml(file)?;
            check(file, &overlay.requires)?;
            requires.extend(overlay.requires);
        }
        Ok(requires)
    }

    /// The folder's entries must match something only with `strict`, and an overlay's always.
    pub fn reference(&self, scope: &[&Ir], strict: bool) -> Result<Reference> {
        let read = |file: &AnnotationFile| {
            let reference: Reference = parse_toml(file)?;
            let mut checked = reference.check_text();
            if !file.is_overlay {
                checked = checked.and_then(|()| reference.check_tables());
            }
            if strict || file.is_overlay {
                checked = checked.and_then(|()| reference.check_names(scope));
            }
            checked
                .map(|()| reference)
                .map_err(|cause| file.error(cause))
        };
        let mut reference = read(self.file(REFERENCE)?)?;
        for file in self.toml_overlays() {
            reference.add_overlay(read(file)?);
        }
        Ok(reference)
    }

    fn file(&self, name: &str) -> Result<&AnnotationFile> {
        let file = self.raw_form.iter().find(|file| file.name == name);
        file.ok_or_else(|| Error::at(self.folder.join(name), "is missing"))
    }

    fn toml_overlays(&self) -> impl Iterator<Item = &AnnotationFile> {
        self.overlays.iter().filter(|file| file.is_toml())
    }
}

/// Reads one annotation file, after checking its `format`, which `T` must accept as a field.
pub(crate) fn parse_toml<T: DeserializeOwned>(file: &AnnotationFile) -> Result<T> {
    parse_toml_of_format(file, FORMAT)
}

pub(crate) fn parse_toml_of_format<T: DeserializeOwned>(
    file: &AnnotationFile,
    format: i64,
) -> Result<T> {
    #[derive(Deserialize)]
    struct Head {
        format: Option<i64>,
    }

    let AnnotationFile { path, text, .. } = file;
    let invalid = |error: toml::de::Error| {
        let before = error.span().map_or(0, |span| span.start);
        let line = text
            .bytes()
            .take(before)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1;
        // serde quotes an unknown key, and then those that it expected.
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        let unknown = quoted.next().filter(|_| message.starts_with("unknown"));
        let hint = unknown.map(|key| nearest(key, quoted)).unwrap_or_default();
        Error::new(format!("{path}:{line}: {message}{hint}"))
    };
    match toml::from_str::<Head>(text).map_err(invalid)?.format {
        Some(found) if found == format => toml::from_str(text).map_err(invalid),
        Some(other) => Err(Error::at(
            path,
            format!("has format {other}, but this generator reads format {format}"),
        )),
        None => Err(Error::at(
            path,
            format!("lacks the line `format = {format}`"),
        )),
    }
}

/// The name and the text of each built-in file.
fn built_in() -> impl Iterator<Item = (String, String)> {
    let files = opencl_rt_headers::ANNOTATIONS.iter();
    files
        .filter(|(name, _)| is_annotation(name))
        .map(|(name, text)| ((*name).to_owned(), input::decode(text.as_bytes())))
}

fn is_annotation(name: &str) -> bool {
    name.ends_with(".toml") || name.ends_with(".rs")
}

fn read_folder(folder: &Path, prefix: &str, files: &mut Vec<(String, String)>) -> Result<()> {
    for (name, path) in input::entries(folder)? {
        if files.len() >= MAX_FILES || prefix.matches('/').count() > MAX_DEPTH {
            return Err(Error::at(
                path,
                format!("is beyond the limit of {MAX_FILES} files or {MAX_DEPTH} nested folders"),
            ));
        }
        if path.is_dir() {
            read_folder(&path, &format!("{prefix}{name}/"), files)?;
        } else if is_annotation(&name) {
            files.push((format!("{prefix}{name}"), input::read(&path)?));
        }
    }
    Ok(())
}
