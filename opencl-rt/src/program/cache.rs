//! The folder of cached programs. Any trouble with it is a miss, never an error.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::entry::hash;

const ENTRY: &str = "clprogram";
const PARTIAL: &str = "clpartial";

/// A partial file of this age was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

pub(crate) struct Cache {
    dir: PathBuf,
    limit: u64,
}

impl Cache {
    pub(crate) const DEFAULT_LIMIT: u64 = 256 << 20;

    /// `None` if the user has no cache folder.
    pub(crate) fn new(dir: Option<PathBuf>, limit: u64) -> Option<Self> {
        let variable = |name| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let absolute = |name| variable(name).filter(|path| path.is_absolute());
        let users = || match std::env::consts::OS {
            "windows" => absolute("LOCALAPPDATA"),
            "macos" => Some(absolute("HOME")?.join("Library/Caches")),
            _ => absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache"))),
        };
        let dir = dir
            .or_else(|| variable("OPENCL_RT_CACHE_DIR"))
            .or_else(|| Some(users()?.join("opencl-rt")))?;
        Some(Self {
            dir: std::path::absolute(dir).ok()?,
            limit,
        })
    }

    fn path(&self, key: &[u8]) -> PathBuf {
        self.dir.join(format!("{:016x}.{ENTRY}", hash(key)))
    }

    pub(super) fn load(&self, key: &[u8]) -> Option<Vec<u8>> {
        let path = self.path(key);
        // Opening anything but a file could block.
        fs::symlink_metadata(&path).ok().filter(Metadata::is_file)?;
        let mut file = File::open(path).ok()?;
        // A binary is code, so one that somebody else could have written is not loaded.
        file.metadata()
            .ok()
            .filter(|own| is_private(own) && own.len() <= self.limit)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let _ = file.set_modified(SystemTime::now());
        Some(entry)
    }

    /// Makes the folder. False if nothing could be stored, so that no binary need be fetched.
    pub(super) fn prepare(&self) -> bool {
        self.limit > 0 && private_dir().recursive(true).create(&self.dir).is_ok()
    }

    pub(super) fn store(&self, key: &[u8], entry: &[u8]) {
        if entry.len() as u64 > self.limit {
            return;
        }
        let _ = self.evict(self.limit - entry.len() as u64);
        let partial = self.dir.join(format!("{:016x}.{PARTIAL}", nonce()));
        // No sync: after a crash, the checksum finds a file that was only half written.
        if write_new(&partial, entry)
            .and_then(|()| fs::rename(&partial, self.path(key)))
            .is_err()
        {
            let _ = fs::remove_file(&partial);
        }
    }

    /// Removes the least recently used entries beyond `room` bytes. Other files are left alone.
    fn evict(&self, room: u64) -> io::Result<()> {
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.dir)?.flatten() {
            let (path, Ok(metadata)) = (file.path(), file.metadata()) else {
                continue;
            };
            let (extension, used) = (path.extension().unwrap_or_default(), metadata.modified()?);
            if extension == ENTRY {
                entries.push((used, metadata.len(), path));
            } else if extension == PARTIAL && used.elapsed().is_ok_and(|age| age > ABANDONED) {
                let _ = fs::remove_file(path);
            }
        }
        entries.sort();
        let mut kept = 0;
        for (_, len, path) in entries.into_iter().rev() {
            kept += len;
            if kept > room {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// A number that no other call, in any process, is likely to get.
pub(super) fn nonce() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(std::process::id())
}

fn private_dir() -> DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .write(true)
        .create_new(true)
        .open(path)?
        .write_all(bytes)
}

#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    unsafe extern "C" {
        safe fn geteuid() -> u32;
    }
    metadata.uid() == geteuid() && metadata.mode() & 0o022 == 0
}

/// Elsewhere the user's own folder is private by its access list.
#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}
