//! The generator's first input: a release of the Khronos headers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::annotate::{self, Coverage, Extensions, Request};
use crate::diff::Diff;
use crate::emit::{self, Dependencies};
use crate::error::Result;
use crate::output::{self, Changes, Files};
use crate::record::{self, Record};
use crate::rust;
use crate::source::Source;

/// A source, and the choices that shape the crate made from it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Generator {
    source: Source,
    name: String,
    request: Request,
}

impl Generator {
    /// Starts with the newest version that `source` knows, all extensions, and the name
    /// `opencl-rt-sys`.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            name: "opencl-rt-sys".into(),
            request: Request::default(),
        }
    }

    /// The generator that wrote the crate in `folder`, from that crate's record, and where the crate
    /// finds its dependencies.
    ///
    /// # Errors
    /// If the record is missing or damaged, or is from a newer generator.
    pub fn recorded(folder: impl AsRef<Path>) -> Result<(Self, Dependencies)> {
        let (record, ir) = Record::read(folder.as_ref())?;
        let recorded_name = record.release;
        let generator = Self {
            source: Source { ir, recorded_name },
            name: record.name,
            request: record.options,
        };
        Ok((generator, record.dependencies))
    }

    /// Moves to another release, with the same choices.
    pub fn source(self, source: Source) -> Self {
        Self { source, ..self }
    }

    /// Leaves out what is newer than `version`, such as `"1.2"`.
    pub fn cl_version(mut self, version: impl Into<String>) -> Self {
        self.request.version = Some(version.into());
        self
    }

    /// Chooses the extensions.
    pub fn extensions(mut self, extensions: Extensions) -> Self {
        self.request.extensions = extensions;
        self
    }

    /// Names the crate.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Adds a file of your own annotations, TOML or Rust. Its entries replace the built-in ones of
    /// the same keys, and those of earlier overlays.
    pub fn overlay(mut self, file: impl Into<PathBuf>) -> Self {
        self.request.overlays.push(file.into());
        self
    }

    /// Uses the annotations in `folder` in place of all the built-in ones. Such a copy gets no later
    /// fixes, so prefer an [`overlay`](Self::overlay).
    pub fn annotations(mut self, folder: impl Into<PathBuf>) -> Self {
        self.request.folder = Some(folder.into());
        self
    }

    /// Writes the crate into `out`, with its [record](Self::recorded), and tells what that changed.
    /// Files that are already right are not touched, so Cargo does not rebuild them.
    ///
    /// # Errors
    /// For an unknown version or extension, a bad annotation, or a folder with someone's own
    /// files. Nothing is written then.
    pub fn generate(&self, out: impl AsRef<Path>, dependencies: &Dependencies) -> Result<Changes> {
        let out = out.as_ref();
        let (files, changes) = self.compare(out, dependencies)?;
        output::apply(out, &files, &changes)?;
        Ok(changes)
    }

    /// Tells what [`generate`](Self::generate) would change, and writes nothing.
    ///
    /// # Errors
    /// As for `generate`.
    pub fn check(&self, out: impl AsRef<Path>, dependencies: &Dependencies) -> Result<Changes> {
        Ok(self.compare(out.as_ref(), dependencies)?.1)
    }

    /// The text of each file of the crate, by its path inside it, such as `src/lib.rs`. Nothing is
    /// written. The texts are the same on every machine, since this manifest names its dependencies
    /// by version alone, and the record is left out.
    ///
    /// # Errors
    /// For an unknown version or extension, or a bad annotation.
    pub fn files(&self) -> Result<BTreeMap<String, String>> {
        Ok(self.package(None)?.0)
    }

    /// One line for each public item of the crate, sorted by path, for a snapshot test. A function of
    /// the slice form appears as its `#[cl_api]` declaration.
    ///
    /// # Errors
    /// As for [`files`](Self::files).
    pub fn surface(&self) -> Result<String> {
        let files = self.files()?;
        rust::on_large_stack(|| rust::surface(&files))
    }

    /// Tells for each function whether its slice form is safe, unsafe or absent, and why. Also lists
    /// the queries that have no key, and the constants whose type was guessed.
    ///
    /// # Errors
    /// For an unknown version or extension, or a bad annotation.
    pub fn coverage(&self) -> Result<Coverage> {
        rust::on_large_stack(|| annotate::coverage(&self.source.ir, &self.request))
    }

    /// Tells what changed from this generator's source to `new`, within the chosen version and
    /// extensions.
    ///
    /// # Errors
    /// For a version or an extension that neither source has, or a bad annotation.
    pub fn diff(&self, new: &Source) -> Result<Diff> {
        let compared = |release: &Source, other: &Source| {
            rust::on_large_stack(|| annotate::compared(&release.ir, &other.ir, &self.request))
        };
        Ok(Diff::new(
            &compared(&self.source, new)?,
            &compared(new, &self.source)?,
        ))
    }

    fn compare(&self, out: &Path, dependencies: &Dependencies) -> Result<(Files, Changes)> {
        let (mut files, warnings) = self.package(Some((dependencies, out)))?;
        if !dependencies.has_own_crate_in(out)? {
            let record = Record {
                format: record::FORMAT,
                release: self.source.name()?,
                name: self.name.clone(),
                options: self.request.clone(),
                dependencies: dependencies.clone(),
            };
            files.extend(record.files(&self.source.ir, out)?);
        }
        let mut changes = output::compare(out, &files)?;
        changes.warnings = warnings;
        Ok((files, changes))
    }

    /// The crate's files, and the warnings.
    fn package(&self, place: Option<(&Dependencies, &Path)>) -> Result<(Files, Vec<String>)> {
        rust::on_large_stack(|| {
            let bindings = annotate::annotate(&self.source.ir, &self.request)?;
            Ok((
                emit::package(&bindings, &self.name, place)?,
                bindings.warnings,
            ))
        })
    }
}
