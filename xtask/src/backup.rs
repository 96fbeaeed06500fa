//! Puts files back as they were, when a change to several of them fails half way.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Result;

/// All that was at some paths, each a file, a folder or nothing yet.
pub struct Backup {
    roots: Vec<PathBuf>,
    /// A folder has no contents of its own.
    entries: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl Backup {
    pub fn of(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let roots = Vec::from_iter(paths.iter().map(|path| path.as_ref().to_owned()));
        let mut entries = BTreeMap::new();
        let mut pending = roots.clone();
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                for entry in at(&path, fs::read_dir(&path))? {
                    pending.push(entry?.path());
                }
                entries.insert(path, None);
            } else if path.exists() {
                let bytes = at(&path, fs::read(&path))?;
                entries.insert(path, Some(bytes));
            }
        }
        Ok(Self { roots, entries })
    }

    /// The text of each file at or below `path`, joined.
    pub fn text(&self, path: &str) -> String {
        let below = self.entries.iter().filter(|(at, _)| at.starts_with(path));
        let files = below.filter_map(|(_, bytes)| bytes.as_deref());
        files.map(String::from_utf8_lossy).collect()
    }

    /// Runs `change`, and undoes it if it fails.
    pub fn restore_on_error<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        survive_interrupt();
        change().map_err(|error| match self.restore() {
            Ok(()) => error,
            Err(cause) => format!("{error}\nThe files could not be put back: {cause}").into(),
        })
    }

    fn restore(&self) -> Result {
        let now = Self::of(&self.roots)?.entries;
        // In reverse, a folder comes after all that is in it.
        for (path, contents) in now.iter().rev() {
            match contents {
                _ if self.entries.contains_key(path) => {}
                Some(_) => at(path, fs::remove_file(path))?,
                None => at(path, fs::remove_dir(path))?,
            }
        }
        // Written anew, because Cargo would take a file with its old date for unchanged.
        for (path, contents) in &self.entries {
            match contents {
                _ if now.get(path) == Some(contents) => {}
                Some(bytes) => at(path, fs::write(path, bytes))?,
                None => at(path, fs::create_dir_all(path))?,
            }
        }
        Ok(())
    }
}

fn at<T>(path: &Path, outcome: io::Result<T>) -> Result<T> {
    Ok(outcome.map_err(|error| format!("{}: {error}", path.display()))?)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_undoes_edits_additions_and_removals() {
        let root = tempfile::tempdir().unwrap();
        let path = |name| root.path().join(name);
        fs::create_dir_all(path("old/inner")).unwrap();
        fs::write(path("old/edited"), "before").unwrap();
        fs::write(path("old/inner/removed"), "kept").unwrap();
        let all = || Backup::of(&[root.path()]).unwrap().entries;
        let before = all();

        let backup = Backup::of(&[path("old"), path("new")]).unwrap();
        let outcome = backup.restore_on_error::<()>(|| {
            fs::write(path("old/edited"), "after")?;
            fs::remove_dir_all(path("old/inner"))?;
            fs::create_dir_all(path("new/inner"))?;
            fs::write(path("new/inner/added"), "")?;
            Err("the cause".into())
        });
        assert_eq!(outcome.unwrap_err().to_string(), "the cause");
        assert_eq!(all(), before);

        let edit = || Ok(fs::write(path("old/edited"), "after")?);
        backup.restore_on_error(edit).unwrap();
        assert_eq!(fs::read_to_string(path("old/edited")).unwrap(), "after");
    }
}
