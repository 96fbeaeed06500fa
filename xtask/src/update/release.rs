//! Finds the headers that a tag or a folder stands for, and the release's name.

use std::path::{Path, PathBuf};

use opencl_rt_headers::{PINNED, RELEASES, Release};

use crate::headers::{Checksums, known_checksums};
use crate::shell::{capture, command, say};
use crate::{Result, headers};

pub struct NewRelease {
    /// A date, such as `2026.05.29`.
    pub name: String,
    /// The `CL` folder.
    pub folder: PathBuf,
    pub checksums: Checksums,
}

impl NewRelease {
    /// A tag is downloaded into `scratch`.
    pub fn find(argument: &Path, started_in: &Path, scratch: &Path) -> Result<Self> {
        let path = started_in.join(argument);
        let (name, folder) = match path.is_dir() {
            true => in_folder(&path)?,
            false => of_tag(&argument.to_string_lossy(), scratch)?,
        };
        let checksums = headers::checksums(&folder)?;
        if name == PINNED.name() && known_checksums(PINNED) != checksums {
            return Err(format!(
                "{}: these headers differ from the pinned release, whose name {name} they would take",
                folder.display()
            )
            .into());
        }
        Ok(Self {
            name,
            folder,
            checksums,
        })
    }
}

/// The release's name, and its `CL` folder.
fn of_tag(tag: &str, scratch: &Path) -> Result<(String, PathBuf)> {
    let name = tag.strip_prefix('v').unwrap_or(tag);
    if date_in(name) != Some(name) {
        return Err(format!("`{tag}` is neither a folder nor a tag like v2026.05.29").into());
    }
    check_is_not_older(name)?;
    let folder = match name == PINNED.name() {
        true => headers::fetch(PINNED)?,
        false => headers::download(name, scratch)?,
    };
    Ok((name.to_owned(), folder))
}

/// As [`of_tag`]. `path` is the `CL` folder or its parent.
fn in_folder(path: &Path) -> Result<(String, PathBuf)> {
    let mut places = [path.join("CL"), path.to_owned()].into_iter();
    let folder = places.find(|folder| folder.join("cl.h").is_file());
    let folder = folder.ok_or(format!("{}: has no cl.h or CL/cl.h", path.display()))?;
    let folder = folder.canonicalize()?;
    let name = name_of(&folder)?;
    check_is_not_older(&name)?;
    Ok((name, folder))
}

/// The headers do not name their release. Unless their checksums are known, a clone has the name in its
/// tag, and an unpacked archive in its path. Any other folder is a snapshot of today.
fn name_of(folder: &Path) -> Result<String> {
    let checksums = headers::checksums(folder)?;
    let is_same = |known: &&Release| known_checksums(**known) == checksums;
    if let Some(known) = RELEASES.iter().find(is_same) {
        return Ok(known.name().into());
    }
    let tag = capture(command("git describe --tags --exact-match").current_dir(folder));
    let parts = folder
        .iter()
        .rev()
        .map(|part| part.to_string_lossy().into());
    let mut texts = tag.into_iter().chain(parts);
    if let Some(name) = texts.find_map(|text: String| date_in(&text).map(str::to_owned)) {
        return Ok(name);
    }
    let today = capture(&mut command("date -u +%Y.%m.%d"))?;
    let today = today.trim();
    say(format!(
        "no tag or path names this release, so it is called {today}, and no other machine can fetch it"
    ));
    Ok(today.into())
}

/// The first date like `2026.05.29`.
fn date_in(text: &str) -> Option<&str> {
    const SHAPE: &[u8] = b"0000.00.00";
    let fits = |window: &[u8]| {
        window.iter().zip(SHAPE).all(|(byte, shape)| match shape {
            b'0' => byte.is_ascii_digit(),
            _ => byte == shape,
        })
    };
    let start = text.as_bytes().windows(SHAPE.len()).position(fits)?;
    Some(&text[start..start + SHAPE.len()])
}

fn check_is_not_older(name: &str) -> Result {
    if name >= PINNED.name() {
        return Ok(());
    }
    Err(format!(
        "{name} is older than the pinned release, {}. For a crate from older headers, run \
         `opencl-sys-gen generate --headers FOLDER`",
        PINNED.name()
    )
    .into())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Finds `argument` in a new folder that has a `cl.h` in `headers`, after these git commands.
    fn find(argument: &str, headers: &str, git: &[&str]) -> Result<NewRelease> {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join(headers);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("cl.h"), "abc").unwrap();
        fs::write(folder.join("README.md"), "").unwrap();
        for step in git {
            let line = format!("git -c user.name=test -c user.email=test@localhost {step}");
            capture(command(&line).current_dir(&folder)).unwrap();
        }
        NewRelease::find(Path::new(argument), root.path(), root.path())
    }

    #[test]
    fn a_folder_is_named_by_its_tag_or_its_path() {
        let release = find("Headers-2999.01.02", "Headers-2999.01.02/CL", &[]).unwrap();
        assert_eq!(release.name, "2999.01.02");
        assert_eq!(Vec::from_iter(release.checksums.keys()), ["cl.h"]);

        let git = ["init", "add .", "commit -m release", "tag v2999.03.04"];
        assert_eq!(find("clone", "clone", &git).unwrap().name, "2999.03.04");
    }

    #[test]
    fn what_cannot_become_the_pinned_release_is_refused() {
        let pinned = PINNED.name();
        for (argument, headers, cause) in [
            ("main", "CL", "neither a folder nor a tag"),
            ("v2999.01.02/..", "CL", "neither a folder nor a tag"),
            ("a", "a/b", "has no cl.h"),
            ("v2020.03.13", "CL", "older than the pinned release"),
            ("2020.03.13", "2020.03.13", "older than the pinned release"),
            (pinned, pinned, "differ from the pinned release"),
        ] {
            let error = find(argument, headers, &[]).err().unwrap().to_string();
            assert!(error.contains(cause), "{argument}: {error}");
        }
    }
}
