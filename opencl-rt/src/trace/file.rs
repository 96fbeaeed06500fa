//! The trace's file, which all contexts of a process share. It is whole JSON after every write.

use std::cell::Cell;
use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::label::{TrackId, name_event};
use crate::error::{Error, Result};
use crate::util::lock;

const VARIABLE: &str = "OPENCL_RT_TRACE";

/// The two groups of tracks, which the format calls processes.
const HOST: u32 = 1;
pub(super) const QUEUES: u32 = 2;

const HEAD: &str = r#"{"displayTimeUnit":"ns","traceEvents":["#;
/// Each write replaces it, and ends with it again.
const TAIL: &str = "\n]}\n";

/// The file stays open, so that a later context adds to it. The path is the variable's value.
static LATEST: Mutex<Option<(PathBuf, Arc<TraceFile>)>> = Mutex::new(None);

/// A `tid` that equals a `pid` would be taken for a main thread.
static NEXT_TRACK: AtomicU32 = AtomicU32::new(QUEUES + 1);

thread_local! {
    static THREAD_TRACK: Cell<u32> = const { Cell::new(0) };
}

pub(super) struct TraceFile {
    path: PathBuf,
    /// The file, and where its tail starts. `None` once a write has failed.
    output: Mutex<Option<(File, u64)>>,
    epoch: Instant,
    /// Lower ones belong to another file.
    first_track: u32,
    queues: AtomicU32,
}

impl TraceFile {
    pub(super) fn from_environment() -> Result<Option<Arc<Self>>> {
        let path = PathBuf::from(std::env::var_os(VARIABLE).unwrap_or_default());
        if path.as_os_str().is_empty() {
            return Ok(None);
        }
        let mut latest = lock(&LATEST);
        if let Some((named, file)) = &*latest
            && *named == path
            && file.path.exists()
        {
            return Ok(Some(file.clone()));
        }
        *latest = None;
        match Self::create(&path) {
            Ok(file) => Ok(Some(latest.insert((path, Arc::new(file))).1.clone())),
            Err(cause) => {
                let reason = format!("the file that {VARIABLE} names cannot be written: {cause}");
                let cause = io::Error::new(cause.kind(), reason);
                Err(Error::Io { path, cause })
            }
        }
    }

    pub(super) fn create(path: &Path) -> io::Result<Self> {
        // Opened only to write, a named pipe would block. This way it fails, in the first seek.
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true);
        let mut path = std::path::absolute(path)?;
        let mut file = options.open(&path)?;
        if is_taken(&file) {
            (path.as_mut_os_string()).push(format!(".{}", std::process::id()));
            file = options.open(&path)?;
        }
        if file.metadata()?.is_file() {
            file.set_len(0)?;
        }
        let groups = name_event("process", (HOST, HOST), "host")
            + &name_event("process", (QUEUES, QUEUES), "queues");
        let head = format!("{HEAD}{}", groups.trim_start_matches(','));
        write_with_tail(&mut file, 0, &head)?;
        Ok(Self {
            path,
            output: Mutex::new(Some((file, head.len() as u64))),
            epoch: Instant::now(),
            first_track: NEXT_TRACK.load(Relaxed),
            queues: AtomicU32::new(0),
        })
    }

    /// In nanoseconds, on the trace's clock.
    pub(super) fn time_of(&self, instant: Instant) -> u64 {
        instant.saturating_duration_since(self.epoch).as_nanos() as u64
    }

    pub(super) fn now(&self) -> u64 {
        self.time_of(Instant::now())
    }

    /// The number of a new queue, from 1.
    pub(super) fn count_queue(&self) -> u32 {
        self.queues.fetch_add(1, Relaxed) + 1
    }

    pub(super) fn add_track(&self, group: u32, name: &str) -> u32 {
        let id = NEXT_TRACK.fetch_add(1, Relaxed);
        self.append(&name_event("thread", (group, id), name));
        id
    }

    /// The calling thread's track.
    pub(super) fn thread_track(&self) -> TrackId {
        if THREAD_TRACK.get() < self.first_track {
            let thread = std::thread::current();
            THREAD_TRACK.set(self.add_track(HOST, thread.name().unwrap_or("thread")));
        }
        (HOST, THREAD_TRACK.get())
    }

    /// A failure, such as a full disk, ends the trace and not the program.
    pub(super) fn append(&self, events: &str) {
        let mut output = lock(&self.output);
        let Some((file, end)) = output.as_mut().filter(|_| !events.is_empty()) else {
            return;
        };
        let Err(cause) = write_with_tail(file, *end, events) else {
            *end += events.len() as u64;
            return;
        };
        let _ = file.set_len(*end + TAIL.len() as u64);
        let _ = write_with_tail(file, *end, "");
        let path = self.path.display();
        let _ = writeln!(
            io::stderr(),
            "opencl-rt: the trace {path} ends early: {cause}"
        );
        *output = None;
    }
}

fn write_with_tail(file: &mut File, at: u64, text: &str) -> io::Result<()> {
    file.seek(SeekFrom::Start(at))?;
    file.write_all(format!("{text}{TAIL}").as_bytes())
}

/// Locks the file, unless another process has. A child inherits the variable, and must not write
/// over its parent's trace.
#[cfg(unix)]
fn is_taken(file: &File) -> bool {
    use std::ffi::c_int;
    use std::os::fd::AsRawFd;
    unsafe extern "C" {
        safe fn flock(file: c_int, operation: c_int) -> c_int;
    }
    const LOCK_EX: c_int = 2;
    const LOCK_NB: c_int = 4;
    file.metadata().is_ok_and(|metadata| metadata.is_file())
        && flock(file.as_raw_fd(), LOCK_EX | LOCK_NB) != 0
        && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
}

#[cfg(not(unix))]
fn is_taken(_: &File) -> bool {
    false
}
