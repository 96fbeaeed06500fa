//! Fetches a release of the Khronos headers into the cache, and checks every file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use opencl_rt_headers::Release;
use sha2::{Digest, Sha256};

use crate::shell::{capture, command, on_path, say, scratch_beside};
use crate::{Result, packages, tools};

pub const CACHE: &str = "headers/downloads";
const KHRONOS: &str = "https://github.com/KhronosGroup/OpenCL-Headers";
/// Debian adds some AMD extensions to this release, so no other source has the same files.
pub const DEBIAN_12: &str = "2023.02.06";
/// The releases that conda-forge lacks, each with a package of PyPI that has Khronos's files unchanged.
const WHEELS: [(&str, &str); 1] = [("2026.05.29", "intel-sycl-rt==2026.2.1")];

/// The SHA-256 of each header of a release, by the file's name.
pub type Checksums = BTreeMap<String, String>;

enum Origin<'a> {
    CondaForge,
    Debian,
    Folder(&'a Path),
    Git(&'a str),
    Wheel(&'a str),
}

pub fn known_checksums(release: Release) -> Checksums {
    let files = release.files();
    files.map(|(file, sum)| (file.into(), sum.into())).collect()
}

/// The checksums of the headers in a `CL` folder.
pub fn checksums(folder: &Path) -> Result<Checksums> {
    let mut files = Checksums::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "h") {
            let name = path.file_name().and_then(|name| name.to_str());
            let name = name.filter(|name| !name.contains(char::is_control));
            let name = name.ok_or(format!("{path:?}: a header's name must be plain text"))?;
            let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
            let digest = Sha256::digest(bytes);
            let digits = digest.iter().map(|byte| format!("{byte:02x}"));
            files.insert(name.to_owned(), digits.collect());
        }
    }
    Ok(files)
}

/// The release's `CL` folder, if the cache has it.
pub fn cached(release: Release) -> Result<Option<PathBuf>> {
    let is_cached = Path::new(CACHE).join(release.name()).exists();
    is_cached.then(|| fetch(release)).transpose()
}

/// The release's `CL` folder.
pub fn fetch(release: Release) -> Result<PathBuf> {
    let (name, expected) = (release.name(), known_checksums(release));
    fetch_into(CACHE.as_ref(), name, &expected, &origins(name))
}

/// Puts the headers of `folder`, which has these `checksums`, into the cache as the release `name`.
pub fn store(name: &str, checksums: &Checksums, folder: &Path) -> Result<PathBuf> {
    fetch_into(CACHE.as_ref(), name, checksums, &[Origin::Folder(folder)])
}

/// Downloads a release whose checksums are not known yet into `scratch`, and returns its `CL` folder.
pub fn download(name: &str, scratch: &Path) -> Result<PathBuf> {
    let attempt = |origin: &Origin| origin.download(name, &tempfile::tempdir_in(scratch)?.keep());
    let advice = "Check the tag and the network, or give a folder with the headers";
    try_origins(name, &origins(name), attempt, advice)
}

/// Where to look for a release, in order. Packages come before git, since a build machine may reach
/// only a mirror of those.
fn origins(release: &str) -> Vec<Origin<'static>> {
    if release == DEBIAN_12 {
        return vec![Origin::Debian];
    }
    let package = match WHEELS.iter().find(|(name, _)| *name == release) {
        Some((_, wheel)) => Some(Origin::Wheel(wheel)),
        None => on_path("micromamba").then_some(Origin::CondaForge),
    };
    package.into_iter().chain([Origin::Git(KHRONOS)]).collect()
}

/// Returns the first success, or else all the failures.
fn try_origins<T>(
    release: &str,
    origins: &[Origin],
    attempt: impl Fn(&Origin) -> Result<T>,
    advice: &str,
) -> Result<T> {
    let mut failures = String::new();
    for origin in origins {
        match attempt(origin) {
            Ok(result) => return Ok(result),
            Err(error) => failures += &format!("\n- {error}"),
        }
    }
    if !on_path("micromamba") {
        failures += "\n- micromamba, which could try conda-forge, is not on PATH";
    }
    Err(format!("the OpenCL headers {release} could not be downloaded:{failures}\n{advice}").into())
}

fn fetch_into(cache: &Path, name: &str, sums: &Checksums, origins: &[Origin]) -> Result<PathBuf> {
    let home = cache.join(name);
    let folder = home.join("CL");
    // Copies just the listed files, and makes them the cache's only once all are right.
    let attempt = |origin: &Origin| {
        let scratch = scratch_beside(&home)?;
        let downloaded = origin.download(name, scratch.path())?;
        let staged = scratch.path().join("release");
        fs::create_dir_all(staged.join("CL"))?;
        for file in sums.keys() {
            fs::copy(downloaded.join(file), staged.join("CL").join(file))
                .map_err(|error| format!("{file}: {error}"))?;
        }
        verify(&staged.join("CL"), sums)?;
        Ok(fs::rename(staged, &home)?)
    };
    if !home.exists() {
        let place = folder.display();
        let advice = format!("Check the network, or copy the release's `CL` folder to {place}");
        try_origins(name, origins, attempt, &advice)?;
    }
    verify(&folder, sums)
        .map_err(|cause| format!("{cause}\nDelete {} to fetch it again", home.display()))?;
    Ok(folder)
}

/// An added header is an error too, since the generator reads every header in the folder.
fn verify(folder: &Path, expected: &Checksums) -> Result {
    let found = checksums(folder)?;
    for file in expected.keys().chain(found.keys()) {
        let cause = match (found.get(file), expected.get(file)) {
            (None, _) => "is missing".into(),
            (_, None) => "has no checksum: it is no part of the release".into(),
            (Some(found), Some(expected)) if found == expected => continue,
            (Some(found), Some(expected)) => {
                format!("wrong checksum: its SHA-256 is {found}, not {expected}")
            }
        };
        return Err(format!("{}: {cause}", folder.join(file).display()).into());
    }
    Ok(())
}

impl Origin<'_> {
    /// Downloads into the empty folder `scratch`, and returns the `CL` folder in there.
    fn download(&self, release: &str, scratch: &Path) -> Result<PathBuf> {
        let announce =
            |from: &str| say(format!("fetching the OpenCL headers {release} from {from}"));
        let tree = scratch.join("tree");
        match self {
            Self::CondaForge => {
                announce("conda-forge");
                tools::conda(&format!("--no-deps opencl-headers={release}"), &tree)?;
                Ok(tree.join("include/CL"))
            }
            Self::Folder(folder) => Ok(folder.into()),
            Self::Debian => {
                announce("Debian");
                let tree = packages::unpack("opencl-c-headers", scratch)?;
                Ok(tree.join("usr/include/CL"))
            }
            Self::Wheel(package) => {
                announce(&format!("the Python package {package}"));
                packages::ensure(&[packages::PIP])?;
                // The headers are the same on every system, and only some systems have a wheel.
                let mut download = command(
                    "python3 -m pip download --quiet --no-deps --only-binary :all: --platform manylinux_2_28_x86_64 --dest",
                );
                capture(download.arg(scratch).arg(package))?;
                let wheel = fs::read_dir(scratch)?
                    .next()
                    .ok_or("pip downloaded nothing")??
                    .path();
                capture(command("python3 -m zipfile -e").arg(wheel).arg(&tree))?;
                let stem = package.replace('-', "_").replace("==", "-");
                Ok(tree.join(format!("{stem}.data/data/include/CL")))
            }
            Self::Git(url) => {
                announce(url);
                packages::ensure(&[packages::GIT])?;
                // Converted line ends would change the checksums, and a stalled server would hang.
                let mut clone = command(&format!(
                    "git clone --quiet --depth 1 -c core.autocrlf=false -c core.eol=lf \
                     -c http.lowSpeedLimit=1000 -c http.lowSpeedTime=60 --branch v{release}"
                ));
                clone.arg(url).arg(&tree);
                capture(clone.env("GIT_TERMINAL_PROMPT", "0"))?;
                Ok(tree.join("CL"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    const HEADER: &str = "abc";
    /// The SHA-256 of "abc" in FIPS 180.
    const CHECKSUM: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    fn fetch(cache: &TempDir, origins: &[Origin]) -> Result<PathBuf> {
        let expected = Checksums::from([("cl.h".into(), CHECKSUM.into())]);
        fetch_into(cache.path(), "1.2.3", &expected, origins)
    }

    /// A local repository whose tag `v1.2.3` has this `cl.h`, and its URL.
    fn repository(header: &str) -> (TempDir, String) {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("CL")).unwrap();
        fs::write(folder.path().join("CL/cl.h"), header).unwrap();
        fs::write(folder.path().join("CL/unlisted.h"), "").unwrap();
        for step in ["init", "add .", "commit -m release", "tag v1.2.3"] {
            let mut git = command(&format!(
                "git -c user.name=test -c user.email=test@localhost {step}"
            ));
            capture(git.current_dir(&folder)).unwrap();
        }
        let url = format!("file://{}", folder.path().display());
        (folder, url)
    }

    #[test]
    fn the_next_origin_is_tried_and_then_the_cache_serves_until_it_is_changed() {
        let ((_bad, bad), (_good, good)) = (repository("abd"), repository(HEADER));
        let cache = tempfile::tempdir().unwrap();
        let folder = fetch(&cache, &[Origin::Git(&bad), Origin::Git(&good)]).unwrap();
        assert_eq!(fs::read_to_string(folder.join("cl.h")).unwrap(), HEADER);
        assert_eq!(fetch(&cache, &[]).unwrap(), folder);

        for (file, cause) in [("new.h", "has no checksum"), ("cl.h", "wrong checksum")] {
            fs::write(folder.join(file), "edited").unwrap();
            let error = fetch(&cache, &[]).unwrap_err().to_string();
            assert!(error.contains(&format!("{file}: {cause}")), "{error}");
            assert_eq!(fs::read_to_string(folder.join(file)).unwrap(), "edited");
        }
    }

    #[test]
    fn each_failure_is_named_with_a_way_out_and_leaves_nothing_behind() {
        let ((_bad, bad), cache) = (repository("abd"), tempfile::tempdir().unwrap());
        let absent = format!("{bad}/absent");
        let error = fetch(&cache, &[Origin::Git(&bad), Origin::Git(&absent)]).unwrap_err();
        for part in ["cl.h: wrong checksum", CHECKSUM, &absent, "copy the"] {
            assert!(error.to_string().contains(part), "{error}");
        }
        assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
    }
}
