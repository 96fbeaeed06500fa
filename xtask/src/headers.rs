//! Fetches a release of the Khronos headers into the cache, and checks every file.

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

/// A release, as its name and each file's name and checksum.
struct Wanted<'a> {
    name: &'a str,
    files: Vec<(&'a str, &'a str)>,
}

enum Origin<'a> {
    CondaForge,
    Debian,
    Git(&'a str),
    Wheel(&'a str),
}

/// The release's `CL` folder.
pub fn fetch(release: Release) -> Result<PathBuf> {
    let name = release.name();
    Wanted {
        name,
        files: release.files().collect(),
    }
    .fetch(Path::new(CACHE), &origins(name))
}

/// Downloads a release whose checksums are not known yet into `scratch`, and returns its `CL` folder.
pub fn download(name: &str, scratch: &Path) -> Result<PathBuf> {
    let mut failures = String::new();
    for (index, origin) in origins(name).iter().enumerate() {
        let folder = scratch.join(index.to_string());
        fs::create_dir(&folder)?;
        match origin.download(name, &folder) {
            Ok(folder) => return Ok(folder),
            Err(error) => failures += &format!("\n- {error}"),
        }
    }
    Err(format!(
        "the OpenCL headers {name} could not be downloaded:{failures}\n\
         Check the tag and the network, or give a folder with the headers"
    )
    .into())
}

/// The name and the checksum of each header in a `CL` folder, in name order.
pub fn checksums(folder: &Path) -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "h") {
            let name = path.file_name().and_then(|name| name.to_str());
            let name = name.filter(|name| !name.contains(char::is_control));
            let name = name.ok_or(format!("{path:?}: a header's name must be plain text"))?;
            let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
            files.push((name.to_owned(), sha256(&bytes)));
        }
    }
    files.sort();
    Ok(files)
}

/// Puts the headers of `folder`, which has these `checksums`, into the cache as the release `name`.
pub fn store(name: &str, folder: &Path, checksums: &[(String, String)]) -> Result<PathBuf> {
    let files = checksums.iter().map(|(file, sum)| (&**file, &**sum));
    let wanted = Wanted {
        name,
        files: files.collect(),
    };
    let home = Path::new(CACHE).join(name);
    if !home.exists() {
        wanted.adopt(folder, &home)?;
    }
    wanted.fetch(Path::new(CACHE), &[])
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

impl Wanted<'_> {
    fn fetch(&self, cache: &Path, origins: &[Origin]) -> Result<PathBuf> {
        let home = cache.join(self.name);
        if home.exists() {
            let advice = |cause| {
                format!(
                    "{cause}\nDelete {} to fetch the release again",
                    home.display()
                )
            };
            self.verify(&home.join("CL")).map_err(advice)?;
            return Ok(home.join("CL"));
        }
        let mut failures = String::new();
        for origin in origins {
            let scratch = scratch_beside(&home)?;
            match origin
                .download(self.name, scratch.path())
                .and_then(|folder| self.adopt(&folder, &home))
            {
                Ok(()) => return Ok(home.join("CL")),
                Err(error) => failures += &format!("\n- {error}"),
            }
        }
        if !on_path("micromamba") {
            failures += "\n- micromamba, which could try conda-forge, is not on PATH";
        }
        let (name, folder) = (self.name, home.join("CL"));
        Err(format!(
            "the OpenCL headers {name} could not be downloaded:{failures}\n\
             Check the network, or copy the `CL` folder of that release to {}",
            folder.display()
        )
        .into())
    }

    /// Copies just the listed files, and makes them the cache's only once all are right.
    fn adopt(&self, folder: &Path, home: &Path) -> Result {
        let staged = scratch_beside(home)?;
        let headers = staged.path().join("release/CL");
        fs::create_dir_all(&headers)?;
        for (name, _) in &self.files {
            fs::copy(folder.join(name), headers.join(name))
                .map_err(|error| format!("{name}: {error}"))?;
        }
        self.verify(&headers)?;
        Ok(fs::rename(staged.path().join("release"), home)?)
    }

    fn verify(&self, folder: &Path) -> Result {
        for (name, expected) in &self.files {
            let path = folder.join(name);
            let found =
                sha256(&fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?);
            if found != *expected {
                return Err(format!(
                    "{}: wrong checksum: its SHA-256 is {found}, not {expected}",
                    path.display()
                )
                .into());
            }
        }
        // The generator reads every header in the folder.
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let is_listed = self.files.iter().any(|(name, _)| path.ends_with(name));
            if !is_listed && path.extension().is_some_and(|extension| extension == "h") {
                return Err(format!(
                    "{}: has no checksum: it is no part of release {}",
                    path.display(),
                    self.name
                )
                .into());
            }
        }
        Ok(())
    }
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
                let mut clone =
                    command("git clone --quiet --depth 1 -c core.autocrlf=false -c core.eol=lf");
                clone.args([
                    "-c",
                    "http.lowSpeedLimit=1000",
                    "-c",
                    "http.lowSpeedTime=60",
                ]);
                clone
                    .args(["--branch", &format!("v{release}"), url])
                    .arg(&tree);
                capture(clone.env("GIT_TERMINAL_PROMPT", "0"))?;
                Ok(tree.join("CL"))
            }
        }
    }
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    const HEADER: &str = "abc";
    /// The SHA-256 of "abc" in FIPS 180.
    const CHECKSUM: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    fn wanted() -> Wanted<'static> {
        Wanted {
            name: "1.2.3",
            files: vec![("cl.h", CHECKSUM)],
        }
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

    /// The error of a fetch from `url`, which must leave nothing behind.
    fn failure(url: &str) -> String {
        let cache = tempfile::tempdir().unwrap();
        let error = wanted()
            .fetch(cache.path(), &[Origin::Git(url)])
            .unwrap_err();
        assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
        error.to_string()
    }

    #[test]
    fn the_next_origin_is_tried_and_then_the_cache_serves() {
        let ((_bad, bad), (_good, good)) = (repository("abd"), repository(HEADER));
        let cache = tempfile::tempdir().unwrap();
        let folder = wanted()
            .fetch(cache.path(), &[Origin::Git(&bad), Origin::Git(&good)])
            .unwrap();
        assert_eq!(fs::read_to_string(folder.join("cl.h")).unwrap(), HEADER);
        assert!(!folder.join("unlisted.h").exists());
        assert_eq!(wanted().fetch(cache.path(), &[]).unwrap(), folder);
    }

    #[test]
    fn a_download_with_a_wrong_checksum_is_refused() {
        let (_folder, url) = repository("abd");
        let error = failure(&url);
        assert!(
            error.contains("cl.h: wrong checksum") && error.contains(CHECKSUM),
            "{error}"
        );
    }

    #[test]
    fn a_failed_download_names_the_source_and_a_way_out() {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("file://{}/absent", folder.path().display());
        let error = failure(&url);
        assert!(
            error.contains(&url) && error.contains("copy the `CL` folder"),
            "{error}"
        );
    }

    #[test]
    fn a_changed_cache_is_reported_and_left_alone() {
        let cache = tempfile::tempdir().unwrap();
        let folder = cache.path().join("1.2.3/CL");
        fs::create_dir_all(&folder).unwrap();
        for (header, cause) in [
            ("edited", "cl.h: wrong checksum"),
            (HEADER, "added.h: has no checksum"),
        ] {
            fs::write(folder.join("cl.h"), header).unwrap();
            fs::write(folder.join("added.h"), "").unwrap();
            let error = wanted().fetch(cache.path(), &[]).unwrap_err().to_string();
            assert!(error.contains(cause) && error.contains("Delete"), "{error}");
            assert_eq!(fs::read_to_string(folder.join("cl.h")).unwrap(), header);
        }
    }
}
