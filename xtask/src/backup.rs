//! Puts files back as they were, when a change to several of them fails half way.

use std::path::Path;
use std::{fs, io};

use crate::Result;

/// Runs `change`, and undoes it if it fails. Each of the checkout's `paths` is a file, a folder or
/// nothing yet. `change` is given a folder with copies of them, under those paths.
pub fn restore_on_error<T>(paths: &[&str], change: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let copies = tempfile::tempdir()?;
    for path in paths {
        copy(path.as_ref(), &copies.path().join(path))?;
    }
    let restore = |path: &Path| {
        if path.is_dir() {
            fs::remove_dir_all(path)?;
        }
        copy(&copies.path().join(path), path)
    };
    survive_interrupt();
    change(copies.path()).map_err(
        |error| match paths.iter().map(Path::new).try_for_each(restore) {
            Ok(()) => error,
            Err(cause) => format!("{error}\nThe files could not be put back: {cause}").into(),
        },
    )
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
