//! Where the generator's input comes from.

use std::fmt;
use std::path::Path;

use crate::error::{Error, Result};
use crate::ir::Ir;
use crate::{input, parse};

/// A release of the OpenCL headers, read and ready to generate from.
#[derive(Clone, PartialEq)]
pub struct Source {
    pub(crate) ir: Ir,
}

impl Source {
    /// The pinned release, from its built-in IR. This needs no libclang.
    ///
    /// # Errors
    /// Only in a build whose own IR file is damaged.
    pub fn pinned() -> Result<Self> {
        Ok(Self { ir: Ir::pinned()? })
    }

    /// Reads a folder of headers (the `CL` folder or its parent), which needs libclang, or an IR
    /// file, which does not.
    ///
    /// # Errors
    /// If the input is missing, damaged or beyond the limits, or libclang cannot be loaded.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let ir = if path.is_dir() {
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
        Ok(Self { ir })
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
