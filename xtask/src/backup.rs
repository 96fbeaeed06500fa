//! Puts files back as they were, when a change to several of them fails half way.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::Result;

/// A copy of what was at some paths of the checkout, each a file, a folder or nothing yet.
pub struct Backup {
    paths: Vec<PathBuf>,
    copies: TempDir,
}

impl Backup {
    pub fn of(paths: &[&str]) -> Result<Self> {
        let (paths, copies) = (paths.iter().map(PathBuf::from), tempfile::tempdir()?);
        let paths = Vec::from_iter(paths);
        for path in &paths {
            copy(path, &copies.path().join(path))?;
        }
        Ok(Self { paths, copies })
    }

    /// The folder with the copies, under their paths.
    pub fn root(&self) -> &Path {
        self.copies.path()
    }

    /// Runs `change`, and undoes it if it fails.
    pub fn restore_on_error<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        survive_interrupt();
        change().map_err(|error| match self.restore() {
            Ok(()) => error,
            Err(cause) => format!("{error}\nThe files could not be put back: {cause}").into(),
        })
    }

    fn restore(&self) -> io::Result<()> {
        for path in &self.paths {
            if path.is_dir() {
                fs::remove_dir_all(path)?;
            }
            copy(&self.root().join(path), path)?;
        }
        Ok(())
    }
}

/// Files are written anew, because Cargo would take one with its old date for unchanged.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(name))?;
        }
    } else if from.exists() {
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(to, fs::read(from)?)?;
    }
    Ok(())
}

/// Lets Ctrl-C end only the program that xtask is waiting for, which then counts as a failure.
/// Children would inherit an ignored signal, but not a handler.
fn survive_interrupt() {
    #[cfg(target_os = "linux")]
    {
        extern "C" fn do_nothing(_: libc::c_int) {}
        // SAFETY: a handler that does nothing can run at any moment.
        unsafe { libc::signal(libc::SIGINT, do_nothing as *const () as libc::sighandler_t) };
    }
}
