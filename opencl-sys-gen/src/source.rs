//! Where the generator's input comes from.

use std::fmt;
use std::path::Path;

use crate::error::{Error, Result};
use crate::ir::Ir;
use crate::record::{self, Record};
use crate::{input, parse};

/// A release of the OpenCL headers, read and ready to generate from.
#[derive(Clone, PartialEq)]
pub struct Source {
    pub(crate) ir: Ir,
    /// The name of the release in the record of a crate, if this was read from one.
    pub(crate) recorded_name: Option<String>,
}

impl Source {
    /// The pinned release, from its built-in IR. This needs no libclang.
    ///
    /// # Errors
    /// Only in a build whose own IR file is damaged.
    pub fn pinned() -> Result<Self> {
        Ok(Self {
            ir: Ir::pinned()?,
            recorded_name: None,
        })
    }

    /// Reads a folder of headers (the `CL` folder or its parent), an IR file, or the release that a
    /// generated crate has recorded. Only headers need libclang.
    ///
    /// # Errors
    /// If the input is missing, damaged or beyond the limits, or libclang cannot be loaded.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut recorded_name = None;
        let ir = if path.join(record::OPTIONS).is_file() {
            let (record, ir) = Record::read(path)?;
            recorded_name = record.release;
            ir
        } else if path.is_dir() {
            parse::parse(path)?
        } else if !path.exists() {
            return Err(Error::at(
                path,
                "does not exist; give a folder of OpenCL headers or an IR file",
            ));
        } else if path.extension().is_some_and(|extension| extension == "h") {
            return Err(Error::at(
                path,
                "is a single header; give the folder that holds it",
            ));
        } else {
            Ir::from_json(&input::read(path)?, path)?
        };
        Ok(Self { ir, recorded_name })
    }

    /// The release's date, if it is built in now or was when a crate recorded it.
    pub(crate) fn name(&self) -> Result<Option<String>> {
        Ok(match self.ir == Ir::pinned()? {
            true => Some(opencl_rt_headers::PINNED.name().to_owned()),
            false => self.recorded_name.clone(),
        })
    }

    /// The IR as JSON, which [`Source::open`] reads back. It is the same on every host.
    pub fn to_json(&self) -> String {
        self.ir.to_json()
    }

    /// The OpenCL versions that the headers know, such as `1.2`, oldest first.
    pub fn versions(&self) -> impl Iterator<Item = String> {
        self.ir.versions.iter().map(ToString::to_string)
    }

    /// The names of the extensions, in header order.
    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        self.ir
            .extensions
            .iter()
            .map(|extension| extension.name.as_str())
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (versions, extensions) = (
            self.versions().collect::<Vec<_>>(),
            self.ir.extensions.len(),
        );
        f.debug_struct("Source")
            .field("versions", &versions)
            .field("extensions", &extensions)
            .finish_non_exhaustive()
    }
}
