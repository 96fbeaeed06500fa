//! Reads the annotations, applies them to the constants and the documentation, and selects.

use std::path::PathBuf;

use super::schema::Annotations;
use super::select::{Extensions, select};
use super::stale::{self, Scope};
use super::{constants, defaults, raw_form};
use crate::error::Result;
use crate::folder::{self, AnnotationFile};
use crate::ir::Ir;
use crate::migrate;

/// The user's choices. A crate's record stores them under these names.
#[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    pub version: Option<String>,
    pub extensions: Extensions,
    /// Annotations in place of the built-in ones.
    #[serde(rename = "annotations")]
    pub folder: Option<PathBuf>,
    pub overlays: Vec<PathBuf>,
    /// Only what `extend` adds is bound, and not all of the IR.
    #[serde(skip)]
    pub extends: bool,
}

/// What the decisions are made from. All constants have their types.
pub(super) struct Input {
    /// The selection, in which each name occurs once.
    pub ir: Ir,
    /// The whole IR that the selection was made from.
    pub source: Ir,
    /// The whole IR of the pinned release.
    pub pinned: Ir,
    /// The folder's files in name order, then the overlays in the order given.
    pub files: Vec<AnnotationFile>,
    /// The TOML of all those files.
    pub annotations: Annotations,
    pub extends: bool,
}

impl Input {
    pub fn new(source: &Ir, request: &Request) -> Result<Self> {
        let (files, in_folder, overlays) = read(request)?;
        let mut annotations = in_folder.with(&overlays);
        let (source, pinned, is_pinned) = with_types(source, &annotations)?;

        // One overlay should serve several releases, so the pinned names are always in order.
        let (known, added) = ([&source, &pinned], source.added());
        let mut scope = Scope {
            subjects: &known,
            known: &known,
        };
        let warning = match scope.check(&in_folder, &in_folder) {
            Err(stale) if is_pinned => return Err(stale),
            // Other headers need not have all that the folder is about.
            checked => checked.err().map(|stale| stale.to_string()),
        };
        let only_added = [&added];
        for overlay in &overlays {
            if request.extends {
                stale::check_not_in_base(overlay, &in_folder, &source)?;
                scope.subjects = &only_added;
            }
            scope.check(overlay, &annotations)?;
            stale::check_uses(overlay, &annotations, scope.subjects[0])?;
        }

        let (version, extensions) = (request.version.as_deref(), &request.extensions);
        let mut ir = select(&source, version, extensions, &annotations)?;
        ir.warnings.extend(warning);
        raw_form::choose_traits(&mut ir);
        defaults::move_functions(&annotations, &mut ir)?;
        defaults::add(&mut annotations, &ir);
        Ok(Self {
            ir,
            source,
            pinned,
            files,
            annotations,
            extends: request.extends,
        })
    }

    /// Whether `path` is that of an overlay.
    pub fn is_overlay(&self, path: &str) -> bool {
        (self.files.iter()).any(|file| file.is_overlay && file.path == path)
    }
}

/// What `diff` compares of `release`, with the types that its constants get. A chosen version or
/// extension that only the `other` release has is no error here: it is a difference.
pub(crate) fn compared(release: &Ir, other: &Ir, request: &Request) -> Result<Ir> {
    let (_, in_folder, overlays) = read(request)?;
    let annotations = in_folder.with(&overlays);
    let (whole, ..) = with_types(release, &annotations)?;
    let (mut version, mut extensions) = (request.version.as_deref(), request.extensions.clone());
    if version.is_none() && extensions == Extensions::All {
        return Ok(whole);
    }
    let knows = |ir: &Ir, text: &str| ir.versions.iter().any(|v| v.to_string() == text);
    version = version.filter(|text| knows(release, text) || !knows(other, text));
    if let Extensions::Named(names) = &mut extensions {
        names.retain(|name| release.extension(name).is_some() || other.extension(name).is_none());
    }
    let mut selected = select(&whole, version, &extensions, &annotations)?;
    // What a later version does to an item does not show in the crate.
    let chosen = selected.version();
    for origin in selected.items_mut().map(|item| item.origin_mut()) {
        origin.until = None;
        origin.deprecated.take_if(|since| *since > chosen);
    }
    Ok(selected)
}

/// All files, the TOML of the folder, and that of each overlay.
fn read(request: &Request) -> Result<(Vec<AnnotationFile>, Annotations, Vec<Annotations>)> {
    let mut files = match &request.folder {
        Some(path) => migrate::folder(folder::read(path)?)?,
        None => folder::built_in().collect(),
    };
    let (in_folder, mut overlays) = (Annotations::read(&files)?, Vec::new());
    for path in &request.overlays {
        files.push(AnnotationFile::overlay(path)?);
        overlays.push(Annotations::read(files.last())?);
    }
    Ok((files, in_folder, overlays))
}

/// `source` and the pinned release with typed constants, and whether the two are one.
fn with_types(source: &Ir, annotations: &Annotations) -> Result<(Ir, Ir, bool)> {
    let (mut source, mut pinned) = (source.clone(), Ir::pinned()?);
    let is_pinned = source == pinned;
    constants::give_types(annotations, &mut pinned, None);
    constants::give_types(annotations, &mut source, (!is_pinned).then_some(&pinned));
    raw_form::document(annotations, &mut source)?;
    Ok((source, pinned, is_pinned))
}
