//! What a generated crate was made from, kept in the crate so that it can be made again.
//!
//! The record has the whole IR. A later generator has another release built in, and a folder of
//! headers may be gone by then.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::annotate::Request;
use crate::emit::Dependencies;
use crate::error::{Error, Result};
use crate::folder::AnnotationFile;
use crate::input;
use crate::ir::Ir;
use crate::output::{Files, MARKER, rebase};

pub(crate) const OPTIONS: &str = "opencl-sys-gen.toml";
const IR: &str = "opencl-sys-gen.ir";
pub(crate) const FORMAT: i64 = 1;

/// Relative paths start at the current folder, and in the file at the crate.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Record {
    pub format: i64,
    /// The date of the headers, if they were once built in. Headers do not state it themselves.
    pub release: Option<String>,
    pub name: String,
    pub options: Request,
    pub dependencies: Dependencies,
}

impl Record {
    pub fn files(self, ir: &Ir, out: &Path) -> Result<Files> {
        let record = self.rebased(".".as_ref(), out)?;
        let options = toml::to_string(&record).map_err(|cause| Error::at(out, cause))?;
        Ok(Files::from([
            (OPTIONS.into(), format!("# {MARKER}\n{options}")),
            (IR.into(), format!("// {MARKER}\n{}", ir.to_json())),
        ]))
    }

    pub fn read(folder: &Path) -> Result<(Self, Ir)> {
        if !folder.join(OPTIONS).is_file() {
            let advice = "run `opencl-sys-gen generate` once with all the options, which writes it";
            return Err(Error::at(folder, format!("has no {OPTIONS}; {advice}")));
        }
        let record: Self = AnnotationFile::overlay(&folder.join(OPTIONS))?.parse(FORMAT)?;
        let text = input::read(&folder.join(IR))?;
        let json = text.trim_start_matches(&format!("// {MARKER}"));
        let ir = Ir::from_json(json, &folder.join(IR))?;
        Ok((record.rebased(folder, ".".as_ref())?, ir))
    }

    fn rebased(mut self, from: &Path, to: &Path) -> Result<Self> {
        let mut paths = Vec::from_iter(&mut self.options.overlays);
        paths.extend(&mut self.options.folder);
        if let Dependencies::Path(checkout) = &mut self.dependencies {
            paths.push(checkout);
        }
        for path in paths {
            *path = rebase(path, from, to)?.into();
        }
        Ok(self)
    }
}
