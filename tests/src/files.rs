//! Files and folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Writes a file, and the folders above it.
pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// Replaces the first `from` in a file, which must have one.
#[track_caller]
pub fn edit(path: impl AsRef<Path>, from: &str, to: &str) {
    let text = fs::read_to_string(&path).unwrap();
    assert!(
        text.contains(from),
        "`{from}` is not in {}",
        path.as_ref().display()
    );
    write(path, text.replacen(from, to, 1));
}

/// Every file below `folder`, by its relative path.
pub fn read_tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else {
            files.insert(
                path.strip_prefix(folder).unwrap().to_owned(),
                fs::read(&path).unwrap(),
            );
        }
    }
    files
}

/// Copies every file below `from`.
pub fn copy_tree(from: &Path, to: &Path) {
    for (name, bytes) in read_tree(from) {
        write(to.join(name), bytes);
    }
}
