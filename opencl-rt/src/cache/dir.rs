//! The folder of cached programs. Any trouble with it is a miss, never an error.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};

use super::entry::{Entry, checksum};
use crate::source::{nonce, private_dir};

const ENTRY: &str = "clprogram";
const PARTIAL: &str = "clpartial";

/// A partial file of this age was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub(crate) struct CacheDir {
    dir: PathBuf,
    limit: u64,
}

impl CacheDir {
    pub(crate) const DEFAULT_LIMIT: u64 = 256 << 20;

    /// `None` if the user has no cache folder.
    pub(crate) fn new(dir: Option<PathBuf>, limit: u64) -> Option<Self> {
        let named = std::env::var_os("OPENCL_RT_CACHE_DIR").filter(|value| !value.is_empty());
        let default = || Some(choose_native_strategy().ok()?.cache_dir().join("opencl-rt"));
        let dir = dir.or(named.map(PathBuf::from)).or_else(default)?;
        Some(Self {
            dir: std::path::absolute(dir).ok()?,
            limit,
        })
    }

    fn path(&self, key: &[u8]) -> PathBuf {
        self.dir.join(format!("{:016x}.{ENTRY}", checksum(key)))
    }

    pub(super) fn load(&self, key: &[u8]) -> Option<Entry> {
        let path = self.path(key);
        // Opening anything but a file could block.
        fs::symlink_metadata(&path).ok().filter(Metadata::is_file)?;
        let mut file = File::open(path).ok()?;
        // A binary is code, so one that somebody else could have written is not loaded.
        file.metadata()
            .ok()
            .filter(|metadata| is_private(metadata) && metadata.len() <= self.limit)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let _ = file.set_modified(SystemTime::now());
        Entry::decode(&entry, key)
    }

    /// Makes the folder, or says why nothing can be stored. Then no binary need be fetched.
    pub(super) fn prepare(&self) -> Result<(), String> {
        self.check_size(1)?;
        (private_dir().recursive(true).create(&self.dir)).map_err(|cause| self.unwritable(cause))
    }

    /// Stores an entry, or says why it could not.
    pub(super) fn store(&self, key: &[u8], entry: &Entry) -> Result<(), String> {
        let entry = &entry.encode(key);
        self.check_size(entry.len())?;
        let _ = self.evict(self.limit - entry.len() as u64);
        let partial = self.dir.join(format!("{:016x}.{PARTIAL}", nonce()));
        // No sync: after a crash, the checksum finds a file that was only half written.
        let written =
            write_new(&partial, entry).and_then(|()| fs::rename(&partial, self.path(key)));
        written.map_err(|cause| {
            let _ = fs::remove_file(&partial);
            self.unwritable(cause)
        })
    }

    fn check_size(&self, bytes: usize) -> Result<(), String> {
        let limit = self.limit;
        match bytes as u64 <= limit {
            true => Ok(()),
            false => Err(format!(
                "it is larger than the cache's limit of {limit} bytes"
            )),
        }
    }

    fn unwritable(&self, cause: io::Error) -> String {
        let dir = &self.dir;
        format!("the cache's folder {dir:?} cannot be written: {cause}")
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
        entries.sort_unstable();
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
