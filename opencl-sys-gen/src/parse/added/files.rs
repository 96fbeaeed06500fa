//! Finds the user's headers and all that they include, other than Khronos's and the system's.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::input::Reader;
use crate::parse::clang::Clang;
use crate::parse::outline::Outline;
use crate::parse::tree::Header;

/// The headers in `named` come first, each once. The result also says how many those are. Their
/// `#include` lines are made to name each other's copies.
pub(super) fn read(clang: &Clang, named: &[PathBuf]) -> Result<(Vec<Header>, usize)> {
    let mut paths = Vec::new();
    for path in named {
        if path.is_dir() {
            let cause = "is a folder; name the headers in it, and give Khronos's with `--headers`";
            return Err(Error::at(path, cause));
        }
        index_of(&mut paths, path);
    }
    let (count, mut headers, mut reader) = (paths.len(), Vec::new(), Reader::default());
    while let Some((path, _)) = paths.get(headers.len()).cloned() {
        let mut text = reader.read(&path)?;
        let mut edits = Vec::new();
        for (offset, name, is_quoted) in Outline::lex(clang, &text)?.includes(&text) {
            let file = Path::new(&name).file_name();
            let is_named = |(named, _): &(PathBuf, _)| named.file_name() == file;
            let copy = if let Some(file) = khronos_name(&name) {
                format!("CL/{file}")
            } else if let Some(found) = find(&path, &name, is_quoted) {
                Header::copy_of_added(index_of(&mut paths, &found))
            } else if let Some(index) = paths[..count].iter().position(is_named) {
                Header::copy_of_added(index)
            } else {
                continue;
            };
            edits.push((offset..offset + name.len() + 2, format!("<{copy}>")));
        }
        for (range, include) in edits.into_iter().rev() {
            text.replace_range(range, &include);
        }
        headers.push(Header::added(headers.len(), path, text));
    }
    Ok((headers, count))
}

/// The index of a file in `paths`, which has each as the user spelled it and as the system does.
fn index_of(paths: &mut Vec<(PathBuf, PathBuf)>, path: &Path) -> usize {
    // A pipe has no such path, and one that is missing gets its message when it is read.
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let index = paths.iter().position(|(_, known)| *known == real);
    index.unwrap_or_else(|| {
        paths.push((path.to_owned(), real));
        paths.len() - 1
    })
}

/// The file that an include means, if Khronos ships that. An SDK often has a copy beside its own.
fn khronos_name(include: &str) -> Option<&'static str> {
    let file = include.rsplit(['/', '\\']).next()?;
    let mut known = opencl_rt_headers::RELEASES
        .iter()
        .flat_map(|release| release.files());
    known.find(|(name, _)| *name == file).map(|(name, _)| name)
}

/// Looks beside the file that has the include. `<acme/types.h>` is also found from within `acme`.
fn find(from: &Path, name: &str, is_quoted: bool) -> Option<PathBuf> {
    let (folder, name) = (from.parent()?, name.replace('\\', "/"));
    // The C library has stand-ins, which keep the host out of the result.
    let is_systems = folder.join("stdio.h").exists();
    let beside = (is_quoted || !is_systems).then(|| folder.join(&name));
    let absolute = std::path::absolute(from).ok()?;
    let first = Path::new(&name).iter().next();
    let namesake = absolute
        .ancestors()
        .skip(1)
        .find(|above| above.file_name() == first);
    let from_above = namesake
        .and_then(Path::parent)
        .map(|above| above.join(&name));
    beside
        .into_iter()
        .chain(from_above)
        .find(|path| path.is_file())
}
