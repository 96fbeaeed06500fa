//! Generates Rust bindings from any release of the Khronos OpenCL headers. [`KernelGenerator`] does so
//! for your own kernels, and [`HeaderGenerator`] for a vendor's or a library's header.
//!
//! The stages are parse, annotate, select, emit and write. The `opencl-sys-gen` command is a thin
//! layer over this library, which a `build.rs` or an `xtask` can call too:
//!
//! ```
//! use opencl_sys_gen::{Dependencies, Extensions, Generator, Source};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (out, checkout) = (folder.path(), concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
//! // Or `Source::open("/usr/include/CL")`, which needs libclang.
//! let generator = Generator::new(Source::pinned()?)
//!     .cl_version("1.2")
//!     .extensions(Extensions::Named(vec!["cl_khr_gl_sharing".into()]))
//!     .name("my-opencl");
//! let dependencies = Dependencies::Path(checkout.into());
//! generator.generate(out, &dependencies)?;
//! assert!(generator.check(out, &dependencies)?.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotate;
mod api;
mod diff;
mod emit;
mod error;
mod exports;
mod extend;
mod input;
mod ir;
mod kernels;
mod output;
mod parse;
mod select;
mod source;
mod surface;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use annotate::Annotations;
use api::Binds;
pub use api::Coverage;
pub use diff::Diff;
pub use emit::Dependencies;
pub use error::{Error, Result};
pub use extend::HeaderGenerator;
use ir::Ir;
pub use kernels::KernelGenerator;
pub use output::Changes;
pub use select::Extensions;
pub use source::Source;

/// A source, and the choices that shape the crate made from it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Generator {
    source: Source,
    version: Option<String>,
    extensions: Extensions,
    name: String,
    annotations: Option<PathBuf>,
    overlays: Vec<PathBuf>,
    binds: Binds,
}

/// A source and the pinned release, both whole and with typed constants.
struct Annotated {
    ir: Ir,
    pinned: Ir,
    annotations: Annotations,
    is_pinned: bool,
}

impl Generator {
    /// Starts with the newest version that `source` knows, all extensions, and the name
    /// `opencl-rt-sys`.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            version: None,
            extensions: Extensions::All,
            name: "opencl-rt-sys".into(),
            annotations: None,
            overlays: Vec::new(),
            binds: Binds::Khronos,
        }
    }

    /// Leaves out what is newer than `version`, such as `"1.2"`.
    pub fn cl_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Chooses the extensions.
    pub fn extensions(mut self, extensions: Extensions) -> Self {
        self.extensions = extensions;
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
        self.overlays.push(file.into());
        self
    }

    /// Uses the annotations in `folder` in place of all the built-in ones. Such a copy gets no later
    /// fixes, so prefer an [`overlay`](Self::overlay).
    pub fn annotations(mut self, folder: impl Into<PathBuf>) -> Self {
        self.annotations = Some(folder.into());
        self
    }

    /// Writes the crate into `out`, and tells what that changed. Files that are already right
    /// are not touched, so Cargo does not rebuild them.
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
    /// by version alone.
    ///
    /// # Errors
    /// For an unknown version or extension, or a bad annotation.
    pub fn files(&self) -> Result<BTreeMap<String, String>> {
        Ok(self.emit(None)?.0)
    }

    /// One line for each public item of the crate, sorted by path, for a snapshot test. A function of
    /// the slice form appears as its `#[cl_api]` declaration.
    ///
    /// # Errors
    /// As for [`files`](Self::files).
    pub fn surface(&self) -> Result<String> {
        surface::surface(&self.files()?)
    }

    /// Tells for each function whether its slice form is safe, unsafe or absent, and why. Also lists
    /// the queries that have no key, and the constants whose type is in doubt.
    ///
    /// # Errors
    /// For an unknown version or extension, or a bad annotation.
    pub fn coverage(&self) -> Result<Coverage> {
        self.with_selection(|input| Ok(api::annotate(input)?.coverage))
    }

    /// Tells what changed from this generator's source to `new`, at all versions and extensions.
    ///
    /// # Errors
    /// For a bad annotation.
    pub fn diff(&self, new: &Source) -> Result<Diff> {
        Ok(Diff::new(
            &self.annotate(&self.source)?.ir,
            &self.annotate(new)?.ir,
        ))
    }

    fn compare(&self, out: &Path, dependencies: &Dependencies) -> Result<(emit::Files, Changes)> {
        let (files, warnings) = self.emit(Some((dependencies, out)))?;
        let mut changes = output::compare(out, &files)?;
        changes.warnings = warnings;
        Ok((files, changes))
    }

    /// The files, and the warnings.
    fn emit(&self, place: Option<(&Dependencies, &Path)>) -> Result<(emit::Files, Vec<String>)> {
        self.with_selection(|input| {
            let (api, name) = (api::annotate(input)?, &self.name);
            let package = emit::Package { name, place };
            let files = emit::emit(input.ir, &api::emit(input, &api)?, &package)?;
            Ok((files, api.warnings))
        })
    }

    fn with_selection<T>(&self, then: impl FnOnce(&api::Input) -> Result<T>) -> Result<T> {
        let Annotated {
            ir,
            pinned,
            annotations,
            is_pinned,
        } = self.annotate(&self.source)?;
        let requires = annotations.requires(&ir, &pinned, is_pinned)?;
        let selection = select::select(&ir, self.version.as_deref(), &self.extensions, &requires)?;
        then(&api::Input {
            ir: &selection,
            source: &ir,
            pinned: &pinned,
            files: &annotations.slice_form,
            overlays: &annotations.overlays,
            strict: is_pinned,
            binds: self.binds,
        })
    }

    fn annotate(&self, source: &Source) -> Result<Annotated> {
        let annotations = Annotations::load(self.annotations.as_deref(), &self.overlays)?;
        let (mut ir, mut pinned) = (source.ir.clone(), Source::pinned()?.ir);
        let is_pinned = ir == pinned;
        let constants = self.with_scope(&ir, &pinned, |scope| {
            annotations.constant_types(scope, is_pinned.then_some(&ir))
        })?;
        constants.apply(&mut pinned, None);
        constants.apply(&mut ir, (!is_pinned).then_some(&pinned));
        self.with_scope(&ir, &pinned, |scope| {
            annotations.reference(scope, is_pinned)
        })?
        .apply(&mut ir);
        Ok(Annotated {
            ir,
            pinned,
            annotations,
            is_pinned,
        })
    }

    /// Calls `then` with what an overlay's entries can be about.
    fn with_scope<T>(&self, ir: &Ir, pinned: &Ir, then: impl FnOnce(&[&Ir]) -> T) -> T {
        match self.binds {
            Binds::Khronos => then(&[ir, pinned]),
            Binds::Extensions | Binds::Library => then(&[&ir.added()]),
        }
    }
}
