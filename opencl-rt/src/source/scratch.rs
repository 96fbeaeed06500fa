//! A private temporary folder, for what a driver can only take from a file.

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use super::absolute;
use crate::error::{Error, Result};

/// A number that no other call, in any process, is likely to get.
pub(crate) fn nonce() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Makes folders that only their owner can enter.
pub(crate) fn private_dir() -> DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// The folder is made when first needed, and removed with all that it holds in the drop.
#[derive(Default)]
pub(crate) struct Scratch {
    root: Option<PathBuf>,
    entries: usize,
}

impl Scratch {
    /// Another name for a folder, without the odd characters that its own may have.
    #[cfg(unix)]
    pub(crate) fn link_to(&mut self, folder: &Path) -> Option<PathBuf> {
        let link = self.new_path().ok()?;
        std::os::unix::fs::symlink(folder, &link).ok()?;
        Some(link)
    }

    #[cfg(not(unix))]
    pub(crate) fn link_to(&mut self, _: &Path) -> Option<PathBuf> {
        None
    }

    pub(super) fn new_path(&mut self) -> Result<PathBuf> {
        let root = match &self.root {
            Some(root) => root,
            None => {
                let name = format!("opencl-rt-{:016x}", nonce());
                let root = absolute(&std::env::temp_dir().join(name))?;
                private_dir().create(&root).map_err(Error::io(&root))?;
                self.root.insert(root)
            }
        };
        self.entries += 1;
        Ok(root.join(self.entries.to_string()))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(root) = &self.root {
            let _ = fs::remove_dir_all(root);
        }
    }
}
