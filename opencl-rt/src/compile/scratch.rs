//! A private temporary folder, for what a driver can only take from a file.

use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};

/// A temporary folder's name is this and 16 digits.
const STEM: &str = "opencl-rt-";

/// Removes a path in a temporary folder from a log, whatever the folder's digits: a log from a
/// driver's own cache names the folder of an earlier build.
pub(super) fn remove_path(log: &str, path: &str) -> String {
    let Some(digits) = path.rfind(STEM).map(|at| at + STEM.len()) else {
        return log.into();
    };
    let (head, tail) = (&path[..digits], &path[digits + 16..]);
    let mut parts = log.split(head);
    let mut kept = String::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(16..).and_then(|own| own.strip_prefix(tail)) {
            Some(rest) => kept += rest,
            None => kept.extend([head, part]),
        }
    }
    kept
}

/// A number that no other call, in any process, is likely to get.
pub(super) fn nonce() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Makes folders that only their owner can enter.
pub(super) fn private_dir() -> DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// The folder is made when first needed, and removed with all that it holds in the drop.
#[derive(Default)]
pub(super) struct Scratch {
    root: Option<PathBuf>,
    entries: usize,
}

impl Scratch {
    /// A new folder with these files. Each name has passed `check_header_name`.
    pub(super) fn folder_of(
        &mut self,
        files: &dyn Fn(&Path) -> Vec<(String, String)>,
    ) -> io::Result<PathBuf> {
        let folder = self.new_path()?;
        // The first of two files with one name counts, as in OpenCL, so it is written last.
        for (name, text) in files(&folder).iter().rev() {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            fs::write(path, text)?;
        }
        Ok(folder)
    }

    /// Another name for a folder, without the odd characters that its own may have.
    #[cfg(unix)]
    pub(super) fn link_to(&mut self, folder: &Path) -> io::Result<PathBuf> {
        let link = self.new_path()?;
        std::os::unix::fs::symlink(folder, &link).map(|()| link)
    }

    #[cfg(not(unix))]
    pub(super) fn link_to(&mut self, _: &Path) -> io::Result<PathBuf> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn is_unused(&self) -> bool {
        self.root.is_none()
    }

    fn new_path(&mut self) -> io::Result<PathBuf> {
        let root = match &self.root {
            Some(root) => root,
            None => {
                let root = std::env::temp_dir().join(format!("{STEM}{:016x}", nonce()));
                let root = std::path::absolute(root)?;
                private_dir().create(&root)?;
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
