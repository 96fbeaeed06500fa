//! The annotate stage: adds what the headers do not say.

mod constants;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, nearest};
use crate::input::{self, MAX_DEPTH, MAX_FILES};
use crate::ir::{Ir, Item};

pub(crate) use constants::ConstantTypes;

/// The `format` that each TOML file states.
const FORMAT: i64 = 1;
const CONSTANTS: &str = "constants.toml";
const EXTENSIONS: &str = "extensions.toml";

/// For each extension, those that it cannot be used without.
pub(crate) type Requires = BTreeMap<String, Vec<String>>;

/// The annotation files, as relative name and text, in name order.
pub(crate) struct Annotations {
    folder: PathBuf,
    files: Vec<(String, String)>,
}

impl Annotations {
    /// Reads `folder`, or takes the built-in files.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let mut files = Vec::new();
        match folder {
            Some(folder) => read_folder(folder, "", &mut files)?,
            None => {
                let built_in = opencl_rt_headers::ANNOTATIONS
                    .iter()
                    .filter(|(name, _)| is_annotation(name));
                files.extend(
                    built_in
                        .map(|(name, text)| ((*name).to_owned(), input::decode(text.as_bytes()))),
                );
            }
        }
        files.sort();
        let folder = folder
            .unwrap_or(Path::new("headers/annotations"))
            .to_owned();
        for (name, _) in files.iter().filter(|(name, _)| !name.starts_with("api/")) {
            if name != CONSTANTS && name != EXTENSIONS {
                let hint = nearest(name, [CONSTANTS, EXTENSIONS]);
                return Err(Error::at(
                    folder.join(name),
                    format!("is no annotation file that the generator knows{hint}"),
                ));
            }
        }
        Ok(Self { folder, files })
    }

    /// The files below `api/`, by their whole paths.
    pub fn api(&self) -> Vec<(String, String)> {
        self.files
            .iter()
            .filter(|(name, _)| name.starts_with("api/"))
            .map(|(name, text)| (self.folder.join(name).display().to_string(), text.clone()))
            .collect()
    }

    /// With `strict`, an entry that matches nothing in `ir` is an error.
    pub fn constant_types(&self, ir: &Ir, strict: bool) -> Result<ConstantTypes> {
        let types: ConstantTypes = self.parse(CONSTANTS)?;
        if strict {
            types
                .check(ir)
                .map_err(|cause| Error::at(self.folder.join(CONSTANTS), cause))?;
        }
        Ok(types)
    }

    pub fn requires(&self, ir: &Ir, strict: bool) -> Result<Requires> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File {
            #[serde(rename = "format")]
            _format: i64,
            #[serde(default)]
            requires: Requires,
        }

        let File { requires, .. } = self.parse(EXTENSIONS)?;
        let mut names = requires.keys().chain(requires.values().flatten());
        match names.find(|name| strict && ir.extension(name).is_none()) {
            Some(name) => {
                let hint = nearest(name, ir.extensions.iter().map(Item::name));
                Err(Error::at(
                    self.folder.join(EXTENSIONS),
                    format!("the headers have no extension `{name}`{hint}"),
                ))
            }
            None => Ok(requires),
        }
    }

    fn parse<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let path = self.folder.join(name);
        let file = self.files.iter().find(|file| file.0 == name);
        let (_, text) = file.ok_or_else(|| Error::at(&path, "is missing"))?;
        parse_toml(&path, text)
    }
}

/// Reads one annotation file, after checking its `format`, which `T` must accept as a field.
pub(crate) fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Head {
        format: Option<i64>,
    }

    let invalid = |error: toml::de::Error| {
        let before = error.span().map_or(0, |span| span.start);
        let line = text
            .bytes()
            .take(before)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1;
        Error::new(format!("{}:{line}: {}", path.display(), error.message()))
    };
    match toml::from_str::<Head>(text).map_err(invalid)?.format {
        Some(FORMAT) => toml::from_str(text).map_err(invalid),
        Some(other) => Err(Error::at(
            path,
            format!("has format {other}, but this generator reads format {FORMAT}"),
        )),
        None => Err(Error::at(
            path,
            format!("lacks the line `format = {FORMAT}`"),
        )),
    }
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
