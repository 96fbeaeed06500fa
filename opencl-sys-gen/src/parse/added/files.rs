//! Finds the user's headers and all that they include, other than Khronos's and the system's.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result};
use crate::input::{self, Reader};
use crate::parse::clang::Clang;
use crate::parse::kernels::compilation::find_program;
use crate::parse::outline::Outline;
use crate::parse::tree::Header;
use crate::rust::apply;

/// The user's headers, and how to compile them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub headers: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    /// Each as `NAME=VALUE`.
    pub defines: Vec<String>,
}

/// Where includes are looked for.
pub(super) struct Search<'a> {
    request: &'a Request,
    /// The C compiler's own folders.
    system: Vec<PathBuf>,
}

impl<'a> Search<'a> {
    pub fn new(clang: &Clang, request: &'a Request) -> Result<Self> {
        let program = find_program(clang).map_or("cc".into(), |(program, _)| program);
        let system = system_folders(&program);
        let system = system.ok_or(Error::new(
            "`extend` needs the system's C headers, and found neither `clang` nor `cc` to ask for \
             them. Install clang (Debian and Ubuntu: `apt-get install clang`)",
        ))?;
        Ok(Self { request, system })
    }

    /// The options with which clang finds the includes that [`Self::read`] leaves to it.
    pub fn options(&self) -> impl Iterator<Item = String> {
        let named = self.request.headers.iter().filter_map(|path| path.parent());
        let folders = self.system.iter().chain(&self.request.include_dirs);
        (folders.map(PathBuf::as_path).chain(named))
            .map(|folder| format!("-idirafter{}", Path::new(".").join(folder).display()))
    }

    /// The named headers come first, each once. The result also says how many those are. Their
    /// `#include` lines are made to name each other's copies.
    pub fn read(&self, clang: &Clang) -> Result<(Vec<Header>, usize)> {
        let mut paths = Vec::new();
        for path in &self.request.headers {
            if path.is_dir() {
                let cause =
                    "is a folder; name the headers in it, and give Khronos's with `--headers`";
                return Err(Error::at(path, cause));
            }
            index_of(&mut paths, path);
        }
        let (count, mut headers, mut reader) = (paths.len(), Vec::new(), Reader::default());
        while let Some((path, _)) = paths.get(headers.len()).cloned() {
            let text = reader.read(&path)?;
            let mut edits = Vec::new();
            for (offset, name, is_quoted) in Outline::lex(clang, &text)?.includes(&text) {
                let before_next = text[..offset].trim_end().strip_suffix("_next");
                let found = self.find(&path, &name, is_quoted, before_next.is_some());
                let range = offset..offset + name.len() + 2;
                match (khronos_name(&name), found) {
                    // A vendor's header of the same name counts, unless it is part of a whole release.
                    (Some(file), found) if found.as_deref().is_none_or(is_in_release) => {
                        edits.push((range, format!("<CL/{file}>")));
                    }
                    (_, Some(found)) => {
                        let copy = Header::copy_of_added(index_of(&mut paths, &found));
                        let start = before_next.map_or(offset, str::len);
                        edits.push((start..range.end, format!("<{copy}>")));
                    }
                    (_, None) => {}
                }
            }
            headers.push(Header::added(headers.len(), path, apply(&text, edits)));
        }
        Ok((headers, count))
    }

    /// The file that an include means, if that is the user's. `is_next` is for `#include_next`.
    fn find(&self, from: &Path, name: &str, is_quoted: bool, is_next: bool) -> Option<PathBuf> {
        let (beside, name) = (from.parent()?, name.replace('\\', "/"));
        let searched = self.request.include_dirs.iter().chain(&self.system);
        let mut folders = Vec::from_iter(searched.map(PathBuf::as_path));
        let absolute = std::path::absolute(from).ok()?;
        let first = Path::new(&name).iter().next();
        let namesake = (absolute.ancestors().skip(1)).find(|above| above.file_name() == first);
        let root = namesake.and_then(Path::parent);
        if is_next {
            let above = (0..folders.len()).filter(|&at| real(from).starts_with(real(folders[at])));
            let home = above.max_by_key(|&at| real(folders[at]).components().count());
            folders.drain(..home.map_or(0, |home| home + 1));
        } else {
            folders.splice(..0, is_quoted.then_some(beside));
            // Where C would give up, the usual `-I` is implied: `<acme/types.h>` from within `acme`.
            folders.extend(root);
            folders.push(beside);
            folders.extend(self.request.headers.iter().filter_map(|path| path.parent()));
        }
        let folder = folders.into_iter().find(|dir| dir.join(&name).is_file())?;
        let path = folder.join(&name);

        // An installed library shares its folder with the C library, and is told apart by its name.
        let stem = |name: &str| name.split(['.', '_', '-', '/']).next().map(str::to_owned);
        let is_kin = is_quoted || stem(&name) == stem(&from.file_name()?.to_string_lossy());
        let is_folder = |other: &Path| real(other) == real(folder);
        let is_users = !self.system.iter().any(|system| is_folder(system))
            || is_kin && is_folder(beside)
            || root.is_some_and(is_folder)
            || input::read(&path).is_ok_and(|text| text.contains("<CL/"));
        is_users.then_some(path)
    }
}

/// The folders in which `compiler` looks for `<name>`, if it runs.
fn system_folders(compiler: &Path) -> Option<Vec<PathBuf>> {
    let mut command = Command::new(compiler);
    let output = command.args(["-E", "-v", "-xc", "-"]).env("LC_ALL", "C");
    let log = String::from_utf8_lossy(&output.output().ok()?.stderr).into_owned();
    let (_, list) = log.split_once("<...> search starts here:")?;
    let lines = list.lines().skip(1);
    let folders = lines.take_while(|line| line.starts_with(' '));
    Some(folders.map(|line| line.trim().into()).collect())
}

/// A path as the system spells it. A pipe has no such path, and a missing file gets its message
/// when it is read.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The index of a file in `paths`, which has each as the user spelled it and as the system does.
fn index_of(paths: &mut Vec<(PathBuf, PathBuf)>, path: &Path) -> usize {
    let real = real(path);
    let index = paths.iter().position(|(_, known)| *known == real);
    index.unwrap_or_else(|| {
        paths.push((path.to_owned(), real));
        paths.len() - 1
    })
}

/// The file that an include means, if Khronos ships that.
fn khronos_name(include: &str) -> Option<&'static str> {
    let file = include.rsplit(['/', '\\']).next()?;
    let mut known = opencl_rt_headers::RELEASES
        .iter()
        .flat_map(|release| release.files());
    known.find(|(name, _)| *name == file).map(|(name, _)| name)
}

/// Whether a header is in a copy of Khronos's, as many SDKs have one.
fn is_in_release(header: &Path) -> bool {
    header.with_file_name("cl.h").exists()
}
